// Counts elements into bins. It comes after elements.h and bounds.h, and after gg_element and
// gg_edge.

// Up to this many bins are counted in shared memory first.
constexpr int gg_few_bins = 8192;

// The last bin whose lower edge is not above x, which lies between the outer edges. The guess is
// for bins of one width, and then is wrong only by rounding, close to an edge.
GG_INLINE int gg_find_bin(gg_edge x, gg_edge guess, const gg_edge *edges, int bins) {
  int low = guess < bins ? min(int(guess), bins - 1) : bins - 1, high = bins - 1;
  if (edges[low] <= x && x < edges[low + 1]) return low;
  for (low = 0; low < high;) {
    int middle = high - (high - low) / 2;
    if (edges[middle] <= x) low = middle;
    else high = middle - 1;
  }
  return low;
}

// Each block takes a run of `share` elements, and checks its part of the edges. The ends of a range
// are finite even if they overflow as floats, and so leave infinities out.
__global__ void __launch_bounds__(512)
    gg_histogram(const gg_element *from, uint64_t count, uint64_t share, const gg_edge *edges,
                 int bins, int has_range, unsigned long long *counts, gg_report report,
                 const char *origin) {
  constexpr int ahead = 4;
  __shared__ unsigned own[gg_few_bins];
  for (int b = blockIdx.x * blockDim.x + threadIdx.x; b < bins; b += gridDim.x * blockDim.x)
    if (!(edges[b] <= edges[b + 1])) gg_send_fault(report, {b + 1, INT64_MIN, origin});
  int owned = bins <= gg_few_bins ? bins : 0;
  for (int b = threadIdx.x; b < owned; b += blockDim.x) own[b] = 0;
  __syncthreads();
  gg_edge low = edges[0], high = edges[bins], scale = bins / (high - low);
  constexpr float greatest = 0x1.fffffep127f;
  if (has_range && low == -INFINITY) low = -greatest;
  if (has_range && high == INFINITY) high = greatest;
  from += blockIdx.x * share;
  unsigned end = min(share, count - blockIdx.x * share);
  for (unsigned i = threadIdx.x; i < end; i += ahead * blockDim.x) {
    gg_edge xs[ahead];
    _Pragma("unroll") for (int k = 0; k < ahead; k++) xs[k] =
        i + k * blockDim.x < end ? gg_edge(from[i + k * blockDim.x]) : gg_edge(NAN);
    _Pragma("unroll") for (gg_edge x : xs) {
      if (!(x >= low && x <= high)) continue;
      int bin = gg_find_bin(x, (x - low) * scale, edges, bins);
      if (!owned) atomicAdd(&counts[bin], 1);
      else if (blockDim.x == 1) own[bin]++;
      else atomicAdd(&own[bin], 1);
    }
  }
  __syncthreads();
  for (int b = threadIdx.x; b < owned; b += blockDim.x)
    if (own[b]) atomicAdd(&counts[b], own[b]);
}
