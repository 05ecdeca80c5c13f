// The kernel of a flat group of maps and reduces. It comes after the generated gg_arguments,
// gg_scalars, gg_elements, gg_total, gg_begin and gg_end.
//
// A block takes a run of tiles in order, and a thread takes gg_lanes neighbouring elements of each
// tile. A reduce needs only this one launch, and has three levels:
// 1. Each thread accumulates its own elements, in order.
// 2. gg_combine adds the threads' totals in a fixed tree, which gives the block's partial result.
// 3. gg_gather passes the partials through scratch memory to one block. Its threads add them by
//    block index, and gg_combine runs again. That block then runs the epilogue, gg_end.
//
// Floating-point addition is not associative, so no total is accumulated with atomics, and the CPU
// follows the same tree. The order of the additions thus depends on the length alone: not on
// timing, alignment or the device. The scratch memory is left ready for the next launch.
enum { gg_tile = gg_threads * gg_lanes };

#ifdef __CUDACC_RTC__
#define GG_EACH_THREAD(t) for (int t = threadIdx.x, once = 1; once; once = 0)
#define GG_OWN(totals, t) totals[0]
enum { gg_emulated = 1 };
#else
// One CPU thread emulates all of a block's threads, which saves a fiber for each.
#define GG_EACH_THREAD(t) for (int t = 0; t < gg_threads; t++)
#define GG_OWN(totals, t) totals[t]
enum { gg_emulated = gg_threads };
#endif

// Loads all of `Tiles` tiles before it stores any.
template <int Tiles, int N>
GG_INLINE void gg_process(const gg_arguments &a, const gg_scalars &s, long long i, gg_total &total,
                          unsigned skipped = 0) {
  gg_elements<N> elements[Tiles];
#pragma unroll
  for (int tile = 0; tile < Tiles; tile++) elements[tile].load(a, i + tile * gg_tile);
#pragma unroll
  for (int tile = 0; tile < Tiles; tile++) {
#pragma unroll
    for (int k = 0; k < N; k++) elements[tile].run(a, s, i + tile * gg_tile, k, total, skipped);
    if (!gg_tables) elements[tile].store(a, i + tile * gg_tile);
  }
  // A table is loaded as the formula runs, and no load can move above a store.
#pragma unroll
  for (int tile = 0; gg_tables && tile < Tiles; tile++) elements[tile].store(a, i + tile * gg_tile);
}

GG_INLINE void gg_process_block(const gg_arguments &a, const gg_scalars &s, gg_total *totals) {
  long long i = blockIdx.x * a.job.tiles * gg_tile, end = i + a.job.tiles * gg_tile;
  if (end > a.job.length) end = a.job.length;
  // Only the last loop can skip members, since that means loading what they would overwrite.
  bool skips = gg_guards && a.job.skipped;
  if (a.job.aligned && !skips) {
#pragma unroll 1
    for (; gg_packs > 1 && i + gg_packs * gg_tile <= end; i += gg_packs * gg_tile)
      GG_EACH_THREAD(t) gg_process<gg_packs, gg_lanes>(a, s, i + t * gg_lanes, GG_OWN(totals, t));
#pragma unroll 1
    for (; i + gg_tile <= end; i += gg_tile)
      GG_EACH_THREAD(t) gg_process<1, gg_lanes>(a, s, i + t * gg_lanes, GG_OWN(totals, t));
  }
  // What is left goes element by element. Without a reduce, any thread may take any.
#pragma unroll 1
  for (; i < end; i += gg_tile) GG_EACH_THREAD(t) {
#pragma unroll 1
      for (int k = 0; k < gg_lanes; k++) {
        long long at = i + (gg_total::reduces ? t * gg_lanes + k : k * gg_threads + t);
        if (at >= end) break;
        if (skips) gg_process<1, 1>(a, s, at, GG_OWN(totals, t), a.job.skipped);
        else gg_process<1, 1>(a, s, at, GG_OWN(totals, t));
      }
    }
}

// Takes the innermost coordinate off a block's number, and gives it times its stride.
GG_INLINE gg_index gg_peel(int &block, const gg_axis &axis) {
  int inner = block;
  block = gg_divide(block, axis);
  return (inner - block * int(axis.size)) * gg_index(axis.stride);
}

// The elements are seen as [outer][job.rows][middle][job.columns], and a block takes a rectangle of
// rows and columns. Its warps lie four by two. Each takes a patch that is gg_width packs wide, and
// then those below it. A patch past the last row loads the first again, since a branch would keep
// the loads from starting together.
GG_INLINE void gg_process_rectangle(const gg_arguments &a, const gg_scalars &s, gg_total *totals) {
  enum { warp_rows = 32 / gg_width };
  const gg_index rows = a.job.rows, columns = a.job.columns, step = a.job.step;
  int block = blockIdx.x;
  gg_index left = gg_peel(block, a.tiling[0]), top = gg_peel(block, a.tiling[1]);
  gg_index first = gg_peel(block, a.tiling[2]);
  first += block * rows * step;
  if (first >= a.job.length) return; // the epilogue's own block
  GG_EACH_THREAD(t) {
    gg_index column = left + (t / 32 % 4 * gg_width + t % gg_width) * gg_lanes;
    gg_index row = top + t / 128 * warp_rows * gg_packs + t % 32 / gg_width;
    if (column >= columns || row >= rows) continue;
    gg_index i = first + row * step + column, end = rows - row;
    gg_elements<gg_lanes> elements[gg_packs];
#pragma unroll
    for (int p = 0; p < gg_packs; p++)
      elements[p].load(a, i + (p * warp_rows < end ? p * warp_rows : 0) * step);
#pragma unroll
    for (int p = 0; p < gg_packs; p++) {
      if (p * warp_rows >= end) continue;
#pragma unroll
      for (int k = 0; k < gg_lanes; k++)
        elements[p].run(a, s, i + p * warp_rows * step, k, totals[0], a.job.skipped);
      elements[p].store(a, i + p * warp_rows * step);
    }
  }
}

// Leaves the block's total with its first thread: halves of each warp, then warp by warp.
template <class Total> GG_INLINE void gg_combine(Total *totals) {
#ifdef __CUDACC_RTC__
  __shared__ Total warps[gg_threads / 32];
  Total &total = totals[0];
#pragma unroll
  for (int half = 16; half > 0; half /= 2)
    total.add(__shfl_down_sync(~0u, total.value, half),
              Total::indexes ? __shfl_down_sync(~0u, total.index, half) : 0);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = total;
  __syncthreads();
  if (threadIdx.x == 0)
    for (int w = 1; w < gg_threads / 32; w++) total.add(warps[w].value, warps[w].index);
#else
  for (int w = 0; w < gg_threads; w += 32) {
    for (int half = 16; half > 0; half /= 2)
      for (int t = w; t < w + half; t++)
        totals[t].add(totals[t + half].value, totals[t + half].index);
    if (w > 0) totals[0].add(totals[w].value, totals[w].index);
  }
#endif
}

// True in the one block that finishes last, which then sees all that the others wrote.
GG_INLINE bool gg_join(unsigned *arrivals) {
#ifdef __CUDACC_RTC__
  __syncthreads();
  unsigned earlier = 0;
  if (threadIdx.x == 0)
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(earlier)
                 : "l"(__cvta_generic_to_global(arrivals)), "r"(gridDim.x - 1)
                 : "memory");
  return __syncthreads_or(threadIdx.x == 0 && earlier == gridDim.x - 1);
#else
  __threadfence();
  bool last = atomicInc(arrivals, gridDim.x - 1) == gridDim.x - 1;
  __threadfence();
  return last;
#endif
}

#ifdef __CUDACC_RTC__
// A block's total, in scratch memory. The low bit of each word says that the word has been written,
// so a reader needs no fence, which would wait for all of the block's other stores. `low` has bits
// 0-62 of the value, and `high` its bit 63 and the index. The reader resets both to zero.
struct alignas(16) gg_partial {
  unsigned long long low, high;
  template <class Total> static GG_INLINE gg_partial of(const Total &total, unsigned mark) {
    unsigned long long bits = 0;
    memcpy(&bits, &total.value, sizeof total.value);
    return {bits << 1 | mark, (unsigned long long)total.index << 2 | bits >> 63 << 1 | mark};
  }
  template <class Total> GG_INLINE auto value() const {
    return gg_cast_bits<typename Total::type>(low >> 1 | high >> 1 << 63);
  }
  GG_INLINE void store(gg_partial *slot) const {
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};"
                 :
                 : "l"(__cvta_generic_to_global(slot)), "l"(low), "l"(high)
                 : "memory");
  }
  GG_INLINE void load(const gg_partial *slot) {
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(low), "=l"(high)
                 : "l"(__cvta_generic_to_global(slot))
                 : "memory");
  }
};

// True in the block with the highest index, which spins until every partial has arrived. The other
// blocks never wait, so this cannot deadlock. A resident loop may have blocks past the end of the
// grid. They have no total, but are waited for.
template <class Total> GG_INLINE bool gg_gather(const gg_job &job, Total *totals) {
  enum { at_once = 4 };
  gg_partial *slots = (gg_partial *)job.scratch + 1;
  const unsigned count = job.residents ? job.residents : gridDim.x;
  Total &total = totals[0];
  if (threadIdx.x == 0) gg_partial::of(total, 1).store(slots + blockIdx.x);
  if (blockIdx.x != count - 1) return false;
  total.clear();
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += at_once * gg_threads) {
    gg_partial partials[at_once];
    for (bool all = false; !all;) {
      all = true;
#pragma unroll
      for (int k = 0; k < at_once; k++) {
        partials[k] = {1, 1};
        if (first + k * gg_threads < count) partials[k].load(slots + first + k * gg_threads);
      }
#pragma unroll
      for (int k = 0; k < at_once; k++) all &= partials[k].low & partials[k].high & 1;
    }
#pragma unroll
    for (int k = 0; k < at_once; k++) {
      if (first + k * gg_threads >= count) break;
      gg_partial{0, 0}.store(slots + first + k * gg_threads);
      if (first + k * gg_threads < gridDim.x)
        total.add(partials[k].value<Total>(), partials[k].high >> 2);
    }
  }
  __syncthreads(); // the first thread has read what gg_combine will write again
  return true;
}

// In a resident loop, the block that has gathered tells the total to all, in the slot before the
// partials, and each runs the epilogue itself. That is sooner than a barrier after one epilogue. No
// reader can know that it is the last, so the slot is not reset. Instead its low bits turn over
// each time, to a mark that a block must have worked out before it stores its partial.
GG_INLINE unsigned gg_next_mark(const gg_job &job) {
  gg_partial told = {};
  if (job.residents && threadIdx.x == 0) told.load((gg_partial *)job.scratch);
  return ~told.low & 1;
}

template <class Total>
GG_INLINE void gg_tell(const gg_job &job, bool has_total, unsigned mark, Total &total) {
  if (threadIdx.x != 0) return;
  gg_partial told = gg_partial::of(total, mark);
  if (has_total) return told.store((gg_partial *)job.scratch);
  do told.load((gg_partial *)job.scratch);
  while (((told.low ^ mark) | (told.high ^ mark)) & 1);
  total.value = told.value<Total>(), total.index = told.high >> 2;
}
#else
GG_INLINE unsigned gg_next_mark(const gg_job &job) { return 0; }
template <class Total> GG_INLINE void gg_tell(const gg_job &, bool, unsigned, Total &) {}

// Blocks may share a thread here, so the last to finish gathers, and none waits.
template <class Total> GG_INLINE bool gg_gather(const gg_job &job, Total *totals) {
  Total *blocks = (Total *)job.scratch + 1;
  blocks[blockIdx.x] = totals[0];
  if (!gg_join((unsigned *)job.scratch)) return false;
  GG_EACH_THREAD(t) {
    totals[t].clear();
    for (unsigned b = t; b < gridDim.x; b += gg_threads) {
      totals[t].add(blocks[b].value, blocks[b].index);
      memset(&blocks[b], 0, sizeof(Total)); // split rows keep their counters here
    }
  }
  return true;
}
#endif

// True in each block that runs the epilogue, whose first thread then has the total of all.
template <class Total> GG_INLINE bool gg_finish(const gg_job &job, unsigned mark, Total *totals) {
  if (!job.scratch) return blockIdx.x == gridDim.x - 1;
  if constexpr (Total::reduces) {
    static_assert(sizeof(Total) == 16, "the scratch memory is sized for this");
    gg_combine(totals);
    if (gridDim.x == 1) return true;
    bool has_total = gg_gather(job, totals);
    if (has_total) gg_combine(totals);
    if (job.residents) gg_tell(job, has_total, mark, totals[0]);
    return has_total || job.residents;
  } else {
    return gg_join((unsigned *)job.scratch);
  }
}

__global__ void __launch_bounds__(gg_threads) gg_elementwise(const gg_arguments a) {
  gg_scalars s;
  gg_total totals[gg_emulated];
  const unsigned mark = gg_total::reduces ? gg_next_mark(a.job) : 0;
  gg_begin(a, s);
  for (gg_total &total : totals) total.clear();
  if constexpr (gg_tiled) gg_process_rectangle(a, s, totals);
  else gg_process_block(a, s, totals);
  if (gg_finish(a.job, mark, totals) && threadIdx.x == 0) gg_end(a, s, totals[0]);
  if (gg_tables) gg_send_fault(a.job.report, s.fault);
}
