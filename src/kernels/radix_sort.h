// One pass of a radix sort: see core/array/sort.c. It comes after order.h, and after gg_bits,
// gg_position, gg_threads and gg_items. A block takes a tile, with gg_threads threads or with one.
// Places are kept inside their row whatever the counts say, since a node that counts may have been
// disabled.
typedef gg_sort_of<gg_bits, gg_position> gg_sort;

constexpr int gg_digits = 256, gg_warps = gg_threads / 32, gg_tile_length = gg_threads * gg_items;

struct gg_tile {
  const gg_sort &sort;
  unsigned number = blockIdx.x % unsigned(sort.pieces);
  uint64_t row = blockIdx.x / unsigned(sort.pieces), row_start = row * sort.length;
  uint64_t skipped = uint64_t(number) * gg_tile_length, start = row_start + skipped;
  int length = min(sort.length - skipped, uint64_t(gg_tile_length));

  __device__ unsigned digit(gg_bits x) const { return sort.key(x) >> sort.shift & (gg_digits - 1); }

  // A row's counts go by digit and then by tile, which is the order of the result.
  __device__ gg_position *count(int digit) const {
    return sort.counts + (row * gg_digits + digit) * sort.pieces + number;
  }
  __device__ gg_position first_place(int digit) const {
    return digit || number ? count(digit)[-1] : 0;
  }

  __device__ gg_position position(int i) const {
    return sort.positions ? sort.positions[start + i] : skipped + i;
  }

  // Calls visit(k, i) for each kth element of this thread's, which is the ith of the tile.
  template <class Visit> __device__ __forceinline__ void for_own(Visit visit) const {
#pragma unroll
    for (int k = 0; k < gg_items; k++)
      if (k * gg_threads + threadIdx.x < length) visit(k, k * gg_threads + threadIdx.x);
  }
};

__global__ void __launch_bounds__(gg_threads) gg_radix_count(gg_sort sort) {
  __shared__ unsigned counts[gg_digits];
  const gg_tile tile = {sort};
  const gg_bits *from = sort.from + tile.start;
  for (int d = threadIdx.x; d < gg_digits; d += blockDim.x) counts[d] = 0;
  __syncthreads();
  if (blockDim.x == 1) {
#pragma unroll 1
    for (int i = 0; i < tile.length; i++) counts[tile.digit(from[i])]++;
  } else {
    gg_bits items[gg_items];
    tile.for_own([&](int k, int i) { items[k] = from[i]; });
    tile.for_own([&](int k, int) { atomicAdd(&counts[tile.digit(items[k])], 1); });
  }
  __syncthreads();
  for (int d = threadIdx.x; d < gg_digits; d += blockDim.x) *tile.count(d) = counts[d];
}

// What a pass comes to. The rest of this file does the same with a block of many threads.
template <bool Pairs> __device__ void gg_move_alone(const gg_sort &sort, gg_position *places) {
  const gg_tile tile = {sort};
  for (int d = 0; d < gg_digits; d++) places[d] = tile.first_place(d);
  for (int i = 0; i < tile.length; i++) {
    gg_bits x = sort.from[tile.start + i];
    gg_position place = places[tile.digit(x)]++;
    if (place >= sort.length) continue;
    sort.to[tile.row_start + place] = x;
    if (Pairs) sort.to_positions[tile.row_start + place] = tile.position(i);
  }
}

// Those of `lanes` whose digits agree with this one's in a bit and the next. A pass is bound by
// these instructions, of which the compiler would take more.
__device__ __forceinline__ unsigned gg_agreeing(unsigned lanes, unsigned digit, unsigned bit) {
#ifdef __CUDACC_RTC__
  asm volatile("{ .reg .pred p; .reg .b32 a, b;\n"
               "and.b32 a, %2, %3; setp.ne.u32 p, a, 0;\n"
               "vote.sync.ballot.b32 a, p, 0xffffffff; @!p not.b32 a, a;\n"
               "and.b32 b, %2, %4; setp.ne.u32 p, b, 0;\n"
               "vote.sync.ballot.b32 b, p, 0xffffffff; @!p not.b32 b, b;\n"
               "lop3.b32 %0, %1, a, b, 0x80; }"
               : "=r"(lanes)
               : "r"(lanes), "r"(digit), "r"(bit), "r"(2 * bit));
#else
  for (unsigned b = bit; b <= 2 * bit; b *= 2)
    lanes &= __ballot_sync(~0u, digit & b) ^ (digit & b ? 0 : ~0u);
#endif
  return lanes;
}

// The lanes of the warp that have the same digit as this one. __match_any_sync is slower.
__device__ __forceinline__ unsigned gg_peers(unsigned digit) {
  unsigned peers = ~0u;
#pragma unroll
  for (unsigned bit = 1; bit < gg_digits; bit *= 4) peers = gg_agreeing(peers, digit, bit);
  return peers;
}

// For each of the first gg_digits threads, the sum of `own` over those before it. All must call it.
__device__ __forceinline__ unsigned gg_sum_before(unsigned own) {
  __shared__ unsigned totals[gg_warps];
  unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, sum = own;
#pragma unroll
  for (int step = 1; step < 32; step *= 2) {
    unsigned earlier = __shfl_up_sync(~0u, sum, step);
    if (lane >= step) sum += earlier;
  }
  if (lane == 31) totals[warp] = sum;
  __syncthreads();
#pragma unroll
  for (int w = 0; w < gg_digits / 32; w++) sum += w < warp ? totals[w] : 0;
  return sum - own;
}

// The tile is first sorted in shared memory, so that neighbouring threads store to neighbouring
// places. Each warp goes through a stretch of it in order, and ranks each element among those of
// its digit there. Summing the warps' counts then turns a rank into a slot. What lies past the end
// of the row has the last key, and so gets the last slots.
template <bool Pairs> __device__ __forceinline__ void gg_move(const gg_sort &sort) {
  __shared__ gg_position places[gg_digits];
  __shared__ unsigned short counts[gg_warps][gg_digits];
  __shared__ union {
    gg_bits elements[gg_tile_length];
    gg_position positions[Pairs ? gg_tile_length : 1];
  } sorted;
#ifdef __GPUGRAPH_CPU__
  if (blockDim.x == 1) return gg_move_alone<Pairs>(sort, places);
#endif
  const gg_tile tile = {sort};
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, first = warp * 32 * gg_items + lane;
  const gg_bits *from = sort.from + tile.start + first;
  gg_bits items[gg_items];
  unsigned slots[gg_items]; // at first a rank, with the digit above it
#pragma unroll
  for (int k = 0; k < gg_items; k++)
    items[k] = 32 * k < tile.length - first ? from[32 * k] : sort.last();
  gg_position first_place = threadIdx.x < gg_digits ? tile.first_place(threadIdx.x) : 0;
#pragma unroll
  for (int d = 0; d < gg_digits; d += 32) counts[warp][d + lane] = 0;
  __syncwarp();
#pragma unroll
  for (int k = 0; k < gg_items; k++) {
    unsigned digit = tile.digit(items[k]);
    unsigned peers = gg_peers(digit);
    unsigned rank = counts[warp][digit] + __popc(peers & ((1u << lane) - 1));
    __syncwarp();
    if (!(peers & ~1u << lane)) counts[warp][digit] = rank + 1; // the last of them
    __syncwarp();
    slots[k] = digit << 16 | rank;
  }
  __syncthreads();

  unsigned total = 0;
  if (threadIdx.x < gg_digits)
    for (int w = 0; w < gg_warps; w++) total += counts[w][threadIdx.x];
  unsigned slot = gg_sum_before(total);
  if (threadIdx.x < gg_digits) {
    gg_position latest = sort.length - min(total, tile.length - slot);
    places[threadIdx.x] = min(first_place, latest) - slot;
    for (int w = 0; w < gg_warps; w++) {
      unsigned count = counts[w][threadIdx.x];
      counts[w][threadIdx.x] = slot;
      slot += count;
    }
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < gg_items; k++) {
    slots[k] = counts[warp][slots[k] >> 16] + (slots[k] & 0xffff);
    sorted.elements[slots[k]] = items[k];
  }
  __syncthreads();

  gg_position found[gg_items];
  gg_bits *to = sort.to + tile.row_start;
  tile.for_own([&](int k, int i) {
    gg_bits x = sorted.elements[i];
    to[found[k] = places[tile.digit(x)] + i] = x;
  });
  if constexpr (Pairs) {
    __syncthreads();
#pragma unroll
    for (int k = 0, i = first; k < gg_items; k++, i += 32)
      sorted.positions[slots[k]] = i < tile.length ? tile.position(i) : 0;
    __syncthreads();
    gg_position *to_positions = sort.to_positions + tile.row_start;
    tile.for_own([&](int k, int i) { to_positions[found[k]] = sorted.positions[i]; });
  }
}

// On Hopper these many blocks to a multiprocessor are quickest.
__global__ void __launch_bounds__(gg_threads, 3) gg_radix_move(gg_sort sort) {
  gg_move<false>(sort);
}
__global__ void __launch_bounds__(gg_threads, 2) gg_radix_move_pairs(gg_sort sort) {
  gg_move<true>(sort);
}
