// Finding a strided operand's elements. It comes after elements.h and bounds.h, and after gg_index,
// which is `int` wherever every count and offset fits one.

// struct Job.
struct gg_job {
  unsigned long long conditional;
  long long length, tiles;
  unsigned aligned, skipped;
  void *scratch;       // null unless the blocks join
  long long residents; // the blocks of a resident loop, if all are to learn the total; or 0
  long long rows, columns, step, splits;
  gg_report report;
};

// One axis of an index map. Dividing by `size` is a multiplication by `magic`, and a shift.
struct gg_axis {
  long long size, stride;
  unsigned long long magic;
  long long shift;
};

GG_INLINE int gg_divide(int n, const gg_axis &axis) {
  return (__umulhi(n, (unsigned)axis.magic) + n) >> (int)axis.shift;
}

GG_INLINE long long gg_divide(long long n, const gg_axis &axis) {
  return (__umul64hi(n, axis.magic) + n) >> (int)axis.shift;
}

// How many elements from the first the `i`th lies. The axes start with the innermost. A rank of -1
// stands for a contiguous operand.
template <int Rank> GG_INLINE auto gg_offset(const gg_axis *axes, long long i) {
  if constexpr (Rank < 0) {
    return i;
  } else if constexpr (Rank == 0) {
    return gg_index(0);
  } else if constexpr (Rank == 1) {
    return gg_index(i) * gg_index(axes->stride);
  } else {
    gg_index outer = gg_divide(gg_index(i), *axes);
    return (gg_index(i) - outer * gg_index(axes->size)) * gg_index(axes->stride) +
           gg_offset<Rank - 1>(axes + 1, outer);
  }
}

// enum Spacing: how the elements of one pack lie.
enum { gg_adjacent, gg_same, gg_even, gg_scattered };

// The offset of lane `k` of the pack that starts at element `i`.
template <int Spacing, int Rank>
GG_INLINE auto gg_lane_offset(const gg_axis *axes, long long i, int k) {
  if constexpr (Spacing == gg_scattered) return gg_offset<Rank>(axes, i + k);
  else if constexpr (Spacing == gg_even)
    return gg_offset<Rank>(axes, i) + k * gg_index(axes->stride);
  else return gg_offset<Rank>(axes, i) + k * (Spacing == gg_adjacent);
}

template <int Spacing, int Rank, class T, int N>
GG_INLINE void gg_load(gg_pack<T, N> &pack, const T *base, const gg_axis *axes, long long i) {
  if constexpr (Spacing == gg_adjacent) {
    pack.load(base + gg_offset<Rank>(axes, i));
  } else {
#pragma unroll
    for (int k = 0; k < N; k++) pack.at[k] = base[gg_lane_offset<Spacing, Rank>(axes, i, k)];
  }
}

template <int Spacing, int Rank, class T, int N>
GG_INLINE void gg_store(const gg_pack<T, N> &pack, T *base, const gg_axis *axes, long long i) {
  if constexpr (Spacing == gg_adjacent) {
    pack.store(base + gg_offset<Rank>(axes, i));
  } else {
#pragma unroll
    for (int k = 0; k < N; k++) base[gg_lane_offset<Spacing, Rank>(axes, i, k)] = pack.at[k];
  }
}

// struct TableArgument.
template <class T> struct gg_table_argument {
  const T *base;
  long long stride, bound;
  const char *origin;
};

// An operand that a formula subscripts. A fault waits in registers until the thread ends, since a
// store here would keep the compiler from starting later loads early.
template <class T> struct gg_table {
  gg_table_argument<T> of;
  gg_fault &fault;

  GG_INLINE gg_table(gg_table_argument<T> whole, long long offset, gg_fault &noted)
      : of(whole), fault(noted) {
    of.base += offset;
  }

  template <class Index> GG_INLINE T operator[](Index index) const {
    static_assert(gg_is_whole<Index>, "a subscript must be an integer");
    if ((unsigned long long)index < (unsigned long long)of.bound)
      return of.base[(long long)index * of.stride];
    fault = {(long long)index, of.bound, of.origin};
    return T{};
  }
};
