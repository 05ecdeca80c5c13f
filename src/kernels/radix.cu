// One pass of a stable radix sort of 64-bit words: see core/array/radix.c. Each kernel works with
// blocks of one thread too, which is how the CPU runs them.
typedef unsigned long long gg_u64;

constexpr int gg_most_digits = 512, gg_most_threads = 256;

// struct Pass. `counts` has a row for each digit, with a column for each tile and then its total.
struct gg_pass {
  const gg_u64 *from;
  gg_u64 *counts, *to;
  gg_u64 length, tiles, tile_length;
  unsigned shift, digits;

  __device__ unsigned digit(gg_u64 word) const { return word >> shift & (digits - 1); }
  __device__ gg_u64 *row(unsigned digit) const { return counts + digit * (tiles + 1); }
  __device__ gg_u64 start(gg_u64 tile) const { return min(tile * tile_length, length); }
};

// The block replaces each number with the sum of those before it. Its last thread gets the total.
__device__ gg_u64 gg_scan(gg_u64 *numbers, unsigned count) {
  __shared__ gg_u64 sums[gg_most_threads];
  unsigned share = (count + blockDim.x - 1) / blockDim.x;
  unsigned first = threadIdx.x * share, end = min(first + share, count);
  gg_u64 own = 0, sum = 0;
  for (unsigned i = first; i < end; i++) own += numbers[i];
  sums[threadIdx.x] = own;
  __syncthreads();
  for (unsigned t = 0; t < threadIdx.x; t++) sum += sums[t];
  for (unsigned i = first; i < end; i++) {
    gg_u64 number = numbers[i];
    numbers[i] = sum;
    sum += number;
  }
  __syncthreads();
  return sum;
}

// A block for each tile.
__global__ void gg_radix_count(gg_pass pass) {
  __shared__ unsigned counts[gg_most_digits];
  for (unsigned d = threadIdx.x; d < pass.digits; d += blockDim.x) counts[d] = 0;
  __syncthreads();
  gg_u64 end = pass.start(blockIdx.x + 1);
  for (gg_u64 i = pass.start(blockIdx.x) + threadIdx.x; i < end; i += blockDim.x)
    atomicAdd(&counts[pass.digit(pass.from[i])], 1);
  __syncthreads();
  for (unsigned d = threadIdx.x; d < pass.digits; d += blockDim.x)
    pass.row(d)[blockIdx.x] = counts[d];
}

// A block for each digit.
__global__ void gg_radix_scan(gg_pass pass) {
  gg_u64 *row = pass.row(blockIdx.x), total = gg_scan(row, pass.tiles);
  if (threadIdx.x == blockDim.x - 1) row[pass.tiles] = total;
}

// Gives each live lane of a warp the next place for its digit, in the order of the lanes.
__device__ gg_u64 gg_claim(gg_u64 *places, unsigned digit, unsigned digits, bool live) {
  if (blockDim.x == 1) return places[digit]++;
  unsigned peers = __ballot_sync(~0u, live);
  for (unsigned bit = 1; bit < digits; bit *= 2) {
    unsigned set = __ballot_sync(~0u, digit & bit);
    peers &= digit & bit ? set : ~set;
  }
  unsigned ahead = __popc(peers & ((1u << threadIdx.x) - 1));
  gg_u64 place = places[digit] + ahead;
  __syncwarp();
  if (live && ahead == 0) places[digit] += __popc(peers);
  __syncwarp();
  return place;
}

// One warp for each tile. A place is checked, since the nodes that count may have been disabled.
__global__ void gg_radix_move(gg_pass pass) {
  __shared__ gg_u64 places[gg_most_digits];
  for (unsigned d = threadIdx.x; d < pass.digits; d += blockDim.x)
    places[d] = pass.row(d)[pass.tiles];
  __syncthreads();
  gg_scan(places, pass.digits);
  for (unsigned d = threadIdx.x; d < pass.digits; d += blockDim.x)
    places[d] += pass.row(d)[blockIdx.x];
  __syncthreads();
  gg_u64 i = pass.start(blockIdx.x) + threadIdx.x, end = pass.start(blockIdx.x + 1);
  for (gg_u64 word = i < end ? pass.from[i] : 0; i - threadIdx.x < end; i += blockDim.x) {
    gg_u64 next = i + blockDim.x < end ? pass.from[i + blockDim.x] : 0;
    gg_u64 place = gg_claim(places, pass.digit(word), pass.digits, i < end);
    if (i < end && place < pass.length) pass.to[place] = word;
    word = next;
  }
}
