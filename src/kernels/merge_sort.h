// A merge sort in shared memory: see core/array/sort.c. It comes after order.h, and after gg_bits,
// gg_position and gg_piece. A block takes a `group` of short rows, or one piece of a long row.
//
// Each round merges pairs of sorted runs. A thread fills an equal share of the slots, whatever runs
// they belong to. Where its share starts inside a pair, a binary search finds how many elements of
// each run go before that ("Merge Path", Odeh et al., 2012). Only the first `keep` of a run can be
// wanted in the end, so the rest are dropped as it goes.

struct gg_slots {
  gg_bits keys[gg_piece];
  unsigned short origins[gg_piece];
};

// Fills the slots [first, end) of the merge of the runs [a, a_end) and [b, b_end), which starts
// where the first run does. Of equal keys, those of the first run go first.
__device__ __forceinline__ void gg_merge(const gg_slots &from, gg_slots &to, int a, int a_end,
                                         int b, int b_end, int first, int end) {
  int before = first - a, low = max(before - (b_end - b), 0), high = min(before, a_end - a);
  while (low < high) {
    int middle = (low + high) / 2;
    if (from.keys[b + before - 1 - middle] < from.keys[a + middle]) high = middle;
    else low = middle + 1;
  }
  a += low, b += before - low;
  gg_bits x = a < a_end ? from.keys[a] : 0, y = b < b_end ? from.keys[b] : 0;
#pragma unroll 1
  for (int i = first; i < end; i++) {
    bool second = b < b_end && (a == a_end || y < x);
    int taken = second ? b : a;
    to.keys[i] = second ? y : x;
    to.origins[i] = from.origins[taken];
    gg_bits next = taken + 1 < (second ? b_end : a_end) ? from.keys[taken + 1] : 0;
    a += !second, b += second;
    x = second ? x : next, y = second ? next : y;
  }
}

// Merges runs of `width` in pairs, each of which fills up to `span` slots. An odd share of those
// keeps the threads of a warp in different banks.
__device__ __forceinline__ void gg_round(const gg_slots &from, gg_slots &to, int rows, int length,
                                         int width, int keep) {
  unsigned span = min(2 * width, keep), pairs = ((length - 1) >> __ffs(width)) + 1;
  unsigned total = rows * pairs * span, share = (total + blockDim.x - 1) / blockDim.x | 1;
  unsigned before = threadIdx.x * share;
  if (before >= total) return;
  int left = min(share, total - before), skip = before % span;
  int row = before / span / pairs * length, a = row + before / span % pairs * 2 * width;
  for (; left > 0; left -= span - skip, skip = 0) {
    int b = min(a + width, row + length), next = min(b + width, row + length);
    int end = min(a + min(skip + left, int(span)), next);
    if (a + skip < end)
      gg_merge(from, to, a, min(b, a + keep), b, min(next, b + keep), a + skip, end);
    a = next;
    if (a == row + length) row = a;
  }
}

__global__ void gg_merge_sort(gg_sort_of<gg_bits, gg_position> sort) {
  __shared__ gg_slots slots[2];
  uint64_t row = uint64_t(blockIdx.x / unsigned(sort.pieces)) * sort.group;
  uint64_t piece = blockIdx.x % unsigned(sort.pieces), skipped = piece * gg_piece;
  uint64_t start = row * sort.length + skipped;
  int length = min(sort.length - skipped, uint64_t(gg_piece)), keep = sort.keep;
  int rows = min(sort.rows - row, uint64_t(sort.group)), count = rows * length;
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    slots[0].keys[i] = sort.key(sort.from[start + i]), slots[0].origins[i] = i;
  __syncthreads();

  int now = 0;
  for (int width = 1; width < length; width *= 2, now ^= 1) {
    gg_round(slots[now], slots[now ^ 1], rows, length, width, keep);
    __syncthreads();
  }

  uint64_t whole_pieces = sort.pieces - 1, rest = sort.length - whole_pieces * gg_piece;
  uint64_t out = row * (whole_pieces * keep + min(rest, uint64_t(keep))) + piece * keep;
  int kept = min(length, keep);
  for (int i = threadIdx.x; i < rows * kept; i += blockDim.x) {
    int base = i / kept * length, origin = slots[now].origins[base + i % kept];
    sort.to[out + i] = sort.from[start + origin];
    if (sort.to_positions)
      sort.to_positions[out + i] =
          sort.positions ? sort.positions[start + origin] : skipped + (origin - base);
  }
}
