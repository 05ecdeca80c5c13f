// The steps of a cumsum: see core/array/cumsum.c. It comes after elements.h, and after gg_from,
// gg_partial (which sums are kept in), gg_to, and gg_flags (which says that gg_from is the byte of
// a bool).
//
// A team of up to 32 lanes goes along one chunk of a line. At each turn a lane takes a pack of
// neighbouring elements and sums them, the team sums those sums by shuffles, and the last lane's is
// carried on to the next turn. On the CPU a team is one thread.
constexpr int gg_pack_length = 4, gg_packs_ahead = sizeof(gg_from) == 8 ? 2 : 4;

// Adding -0.0 changes nothing, whereas adding 0.0 would lose the sign of a zero.
constexpr gg_partial gg_nothing = -gg_partial(0);

// A view of other bytes as bool, such as a picture's mask, may hold any number for true.
GG_INLINE gg_partial gg_term(gg_from x) {
  if constexpr (gg_flags) return gg_partial(x) != 0;
  else return gg_partial(x);
}

// enum CumsumStep.
enum { gg_totals, gg_running };

// struct CumsumArguments. A block takes a `share` of the teams.
struct gg_cumsum_arguments {
  const gg_from *from;
  const gg_partial *carries;
  void *to;
  uint64_t teams, length, inner, chunk, chunks, share;
  unsigned lanes, step;
};

// The elements of one chunk.
template <class T> struct gg_chunk {
  typedef gg_pack<T, gg_pack_length> pack;
  T *first;
  uint64_t stride, length;

  GG_INLINE bool packs_at(uint64_t i) const {
    return stride == 1 && uint64_t(first) % alignof(pack) == 0 && i + gg_pack_length <= length;
  }

  GG_INLINE void load(uint64_t i, gg_partial *to) const {
    pack loaded;
    if (packs_at(i)) {
      loaded.load(first + i);
      for (int k = 0; k < gg_pack_length; k++) to[k] = gg_term(loaded.at[k]);
    } else {
      for (int k = 0; k < gg_pack_length; k++)
        to[k] = i + k < length ? gg_term(first[(i + k) * stride]) : gg_nothing;
    }
  }

  GG_INLINE void store(uint64_t i, const gg_partial *from) const {
    pack made;
    for (int k = 0; k < gg_pack_length; k++) made.at[k] = from[k];
    if (packs_at(i)) return made.store(first + i);
    for (int k = 0; k < gg_pack_length; k++)
      if (i + k < length) first[(i + k) * stride] = made.at[k];
  }
};

// Turns each lane's pack into running sums from `carry`, and returns the team's last.
GG_INLINE gg_partial gg_run_on(gg_partial carry, gg_partial *pack, unsigned lanes) {
  for (int k = 1; k < gg_pack_length; k++) pack[k] += pack[k - 1];
  if (lanes > 1) {
    unsigned lane = threadIdx.x & (lanes - 1);
    gg_partial sum = pack[gg_pack_length - 1];
    _Pragma("unroll") for (unsigned step = 1; step < 32; step *= 2) {
      gg_partial earlier = __shfl_up_sync(~0u, sum, step);
      if (lane >= step) sum += earlier;
    }
    sum = __shfl_up_sync(~0u, sum, 1);
    if (lane > 0) carry += sum;
  }
  for (int k = 0; k < gg_pack_length; k++) pack[k] += carry;
  gg_partial last = pack[gg_pack_length - 1];
  return lanes > 1 ? __shfl_sync(~0u, last, lanes - 1, lanes) : last;
}

// A team past the last has nothing to read or write, but takes part in its warp's shuffles.
GG_INLINE void gg_sum_chunk(const gg_cumsum_arguments &a, uint64_t team) {
  uint64_t column = team % a.inner, number = team / a.inner % a.chunks;
  uint64_t skipped = number * a.chunk, line = team / a.inner / a.chunks;
  uint64_t start = (line * a.length + skipped) * a.inner + column;
  uint64_t length = team < a.teams ? min(a.chunk, a.length - skipped) : 0;
  const gg_chunk<gg_from> from = {(gg_from *)a.from + start, a.inner, length};
  const gg_chunk<gg_to> to = {(gg_to *)a.to + start, a.inner, a.step == gg_running ? length : 0};
  gg_partial carry = to.length && number ? a.carries[team - a.inner] : gg_nothing;
  unsigned own = (threadIdx.x & (a.lanes - 1)) * gg_pack_length, turn = a.lanes * gg_pack_length;
  for (uint64_t i = 0; i < a.chunk; i += gg_packs_ahead * turn) {
    gg_partial packs[gg_packs_ahead][gg_pack_length];
    _Pragma("unroll") for (int p = 0; p < gg_packs_ahead; p++)
        from.load(i + p * turn + own, packs[p]);
    _Pragma("unroll") for (int p = 0; p < gg_packs_ahead; p++) {
      if (i + p * turn >= a.chunk) break;
      carry = gg_run_on(carry, packs[p], a.lanes);
      if (to.length) to.store(i + p * turn + own, packs[p]);
    }
  }
  if (a.step == gg_totals && length && own == 0) ((gg_partial *)a.to)[team] = carry;
}

__global__ void gg_cumsum(gg_cumsum_arguments a) {
  for (unsigned i = threadIdx.x / a.lanes; i < a.share; i += blockDim.x / a.lanes)
    gg_sum_chunk(a, blockIdx.x * a.share + i);
}
