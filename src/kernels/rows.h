// What the kernel of a group that reduces along axes is made of. It comes after the generated
// constants, and before the kernel, which core/map/codegen_rows.c writes from these parts.
//
// The data is seen as a matrix: its "columns" are the positions along the reduced axes, and its
// "rows" those along the others. gg_width threads share a row. Each takes gg_packs packs of
// gg_lanes elements at a time, and all of that together is a chunk. Threads that are neighbours
// should read neighbouring memory, so there are two arrangements:
// - If the last axis is reduced, neighbouring threads and a pack's lanes lie along a row.
// - Otherwise they lie across the rows (gg_across), and each thread has gg_lanes totals.
//
// If a row is one chunk (gg_resident), its elements stay in registers, and every thread learns the
// row's total. So work that uses the total, and further reduces, need no second read. A longer row
// goes by in chunks. Where the rows are too few to fill the GPU, each is split between blocks,
// which leave their totals in scratch memory for the last to arrive.
//
// A product's lead is a second copy of all this, with its own constants in its own namespace.
//
// Totals are added in an order that depends on the shape alone: a thread's own elements, then a
// butterfly within the warp, then warp by warp, then the same again over the splits.
enum {
  gg_rows = gg_across ? gg_lanes : 1,               // of one thread
  gg_pack_columns = gg_across ? 1 : gg_lanes,       // of one pack
  gg_apart = gg_across ? gg_threads / gg_width : 1, // from one thread of a row to the next
  gg_chunk = gg_width * gg_packs * gg_pack_columns
};

// What one thread covers.
struct gg_place {
  unsigned tile, split; // the block's run of rows, and its part of those
  int turn;             // among the threads of its row
  gg_index top;         // the block's first row
  gg_index row, first, end;
  bool has_row;

  GG_INLINE gg_place(const gg_job &job) {
    unsigned height = blockDim.x / gg_width, tiles = gridDim.x / (unsigned)job.splits;
    tile = gg_resident ? blockIdx.x : blockIdx.x % tiles;
    split = gg_resident ? 0 : blockIdx.x / tiles;
    turn = threadIdx.x / gg_apart % gg_width;
    top = gg_index(tile) * gg_index(height) * gg_rows;
    row = top + gg_index(gg_across ? threadIdx.x % gg_apart : threadIdx.x / gg_width) * gg_rows;
    has_row = row < gg_index(job.rows);
    gg_index span = gg_index(job.tiles) * gg_chunk;
    first = gg_index(split) * span;
    end = !has_row                               ? 0
          : gg_index(job.columns) - first < span ? gg_index(job.columns)
                                                 : first + span;
    first += turn * gg_pack_columns;
  }

  // In a lead, the block's first threads take one row.
  GG_INLINE gg_place(const gg_job &job, gg_index only)
      : tile(0), split(0), turn(threadIdx.x % gg_width), top(only), row(only),
        first(turn * gg_pack_columns), end(threadIdx.x < gg_width ? gg_index(job.columns) : 0),
        has_row(threadIdx.x < gg_width) {}
};

// Where one pack of a product's terms is.
struct gg_terms {
  gg_index column;
  bool inside;

  GG_INLINE gg_terms(const gg_place &p, gg_index chunk, int pack) {
    column = chunk + pack * gg_width * gg_pack_columns;
    inside = gg_whole_chunks || column < p.end;
    if (!inside) column = 0;
  }
  template <class T> GG_INLINE T kept(T term) const { return inside ? term : T(0); }
};

// In these, `p` is the place. A pack starts at `column`; its lane `k` is in row `j` of the
// thread's.
#define GG_EACH_CHUNK                                                                              \
  _Pragma("unroll 1") for (gg_index chunk = p.first;                                               \
                           gg_resident ? chunk == p.first : chunk < p.end; chunk += gg_chunk)
#define GG_EACH_PACK                                                                               \
  _Pragma("unroll") for (int b = 0; b < gg_packs;                                                  \
                         b++) if (gg_index column = chunk + b * gg_width * gg_pack_columns;        \
                                  column < p.end)
#define GG_UNROLLED_PACKS _Pragma("unroll") for (int b = 0; b < gg_packs; b++)
// A product has no branch for each pack, since the compiler would then end one load before it began
// the next. A pack that is not `inside` the row reads its first column, and adds nothing.
#define GG_EACH_PACK_OF_TERMS                                                                      \
  if (p.has_row) GG_UNROLLED_PACKS                                                                 \
  if (const gg_terms terms(p, chunk, b); true)                                                     \
    if ([[maybe_unused]] const gg_index column = terms.column; true)
#define GG_EACH_LANE _Pragma("unroll") for (int k = 0, j = 0; k < gg_lanes; k++, j += gg_across)
#define GG_EACH_ROW _Pragma("unroll") for (int j = 0; j < gg_rows; j++)

// A total as it goes through memory.
template <class Total, bool = Total::indexes> struct gg_saved {
  typename Total::type value;
  GG_INLINE void save(const Total &total) { value = total.value; }
  GG_INLINE void add_to(Total &total) const { total.add(value, 0); }
};

template <class Total> struct gg_saved<Total, true> {
  typename Total::type value;
  long long index;
  GG_INLINE void save(const Total &total) { value = total.value, index = total.index; }
  GG_INLINE void add_to(Total &total) const { total.add(value, index); }
};

template <class T> GG_INLINE T gg_exchange(T mine, int distance) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &mine, sizeof mine);
#pragma unroll
  for (unsigned &word : words) word = __shfl_xor_sync(~0u, word, distance);
  memcpy(&mine, words, sizeof mine);
  return mine;
}

// Both lanes of a pair must get the same bits, even from 0 and -0, so the lower lane's goes first.
// Of a product, only the lowest lane's is used.
template <class Total> GG_INLINE void gg_combine_in_warp(Total &total) {
#pragma unroll
  for (int distance = (gg_width * gg_apart < 32 ? gg_width * gg_apart : 32) / 2;
       distance >= gg_apart; distance /= 2) {
    Total other = total;
    other.value = gg_exchange(total.value, distance);
    if constexpr (Total::indexes) other.index = gg_exchange(total.index, distance);
    bool upper = !gg_multiplies && threadIdx.x & distance;
    Total second = upper ? total : other;
    if (upper) total = other;
    total.add(second.value, second.index);
  }
}

// A unit is the threads that have no row in common, or have combined theirs by shuffles.
enum {
  gg_unit = gg_apart < 32 ? 32 : gg_apart,
  gg_units = (gg_width * gg_apart + gg_unit - 1) / gg_unit, // that share a row
  gg_slots = gg_units > 1 ? gg_threads / gg_unit *gg_apart *gg_rows : 1
};

// Reduces take turns at two buffers, so that one barrier each is enough.
GG_INLINE void *gg_buffer(int number) {
  __shared__ uint4 buffers[gg_reduces > 1 && !gg_multiplies ? 2 : 1][gg_slots];
  return buffers[number % 2];
}

// Leaves each thread with the totals of its rows over the whole block. After a product no element
// needs them, so only the first thread of a row adds them up.
template <class Total> GG_INLINE void gg_combine(const gg_place &p, Total *totals, int number) {
  static_assert(sizeof(gg_saved<Total>) <= 16, "buffers and scratch memory are sized for this");
  GG_EACH_ROW gg_combine_in_warp(totals[j]);
  if constexpr (gg_units > 1) {
    enum { per_unit = gg_apart * gg_rows };
    int unit = threadIdx.x / gg_unit;
    gg_saved<Total> *slots = (gg_saved<Total> *)gg_buffer(number) + threadIdx.x % gg_apart;
    if (threadIdx.x % gg_unit < gg_apart)
      GG_EACH_ROW slots[unit * per_unit + j * gg_apart].save(totals[j]);
    __syncthreads();
    if (gg_multiplies && p.turn != 0) return;
    slots += unit / gg_units * gg_units * per_unit;
    GG_EACH_ROW {
      totals[j].clear();
#pragma unroll
      for (int u = 0; u < gg_units; u++) slots[u * per_unit + j * gg_apart].add_to(totals[j]);
    }
  }
}

// True in the last block of a tile to arrive, which then sees all that the others saved. It leaves
// the counter at 0.
GG_INLINE bool gg_arrive(unsigned *counter, unsigned splits) {
  __threadfence();
  __syncthreads();
  bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(counter, splits - 1) == splits - 1);
  __threadfence();
  return last;
}

// Finishes the `number`th reduce. False in a thread that has no more to do, as in a block whose
// totals another block will finish.
template <class Total>
GG_INLINE bool gg_finish(const gg_job &job, const gg_place &p, Total *totals, int number) {
  bool goes_on = !gg_multiplies || p.turn == 0;
  gg_combine(p, totals, number);
  if (gg_resident || job.splits == 1) return goes_on;
  gg_saved<Total> *saved = (gg_saved<Total> *)((char *)job.scratch + gg_partials_at) + p.row;
  if (p.has_row && p.turn == 0) GG_EACH_ROW saved[p.split * job.rows + j].save(totals[j]);
  if (!gg_arrive((unsigned *)job.scratch + p.tile, job.splits)) return false;
  GG_EACH_ROW totals[j].clear();
#pragma unroll 4
  for (int split = p.turn; split < (p.has_row ? job.splits : 0); split += gg_width)
    GG_EACH_ROW saved[split * job.rows + j].add_to(totals[j]);
  gg_combine(p, totals, number);
  return goes_on;
}
