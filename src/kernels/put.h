// The stages of a put: see core/array/put.c. It comes after elements.h, bounds.h and early.h, and
// after gg_element, gg_partial (which sums are kept in), gg_parts, gg_rank, gg_chunk and
// gg_are_few. The stage for few indices is a kernel of its own, since its time goes in fetching
// instructions.
typedef unsigned long long gg_u64;

// enum PutStage.
enum { gg_put_few, gg_put_keys, gg_put_last, gg_put_sums, gg_put_carries };

// Axes, the innermost first, and padded with ones of size 1.
struct gg_walk {
  struct {
    long long size, stride;
  } axes[gg_rank];

  GG_INLINE long long offset(long long i) const {
    long long sum = 0;
#pragma unroll
    for (int k = 0; k < gg_rank - 1; k++) {
      if (i < axes[k].size) return sum + i * axes[k].stride;
      sum += i % axes[k].size * axes[k].stride;
      i /= axes[k].size;
    }
    return sum + i * axes[gg_rank - 1].stride;
  }
};

// A real number has one part, and a complex one two.
template <class T> struct gg_number {
  T parts[gg_parts];

  template <class U> GG_INLINE gg_number<U> as() const {
    gg_number<U> converted;
    for (int k = 0; k < gg_parts; k++) converted.parts[k] = parts[k];
    return converted;
  }
  template <class U> GG_INLINE void add(const gg_number<U> &other) {
    for (int k = 0; k < gg_parts; k++) parts[k] = parts[k] + other.parts[k];
  }
};

typedef gg_number<gg_element> gg_value;
typedef gg_number<gg_partial> gg_total;

// struct PutArguments, and then its walks.
struct gg_put_arguments {
  gg_value *buffer;
  const void *indices, *values; // `values` is null for a number
  void *made;
  long long items, share, count, entries, inner, bound, stride;
  int stage, adds, index_size, index_signed;
  int position_bits, releases;
  union {
    gg_value number;
    gg_u64 room[2];
  };
  gg_report report;
  const char *origin;
  gg_walk index_walk, buffer_outer, buffer_inner, value_outer, value_walk, value_inner;

  template <class Signed, class Unsigned> GG_INLINE long long load_index(long long at) const {
    Unsigned bits = ((const Unsigned *)indices)[at];
    return index_signed ? (long long)(Signed)bits : (long long)bits;
  }
  GG_INLINE long long index(long long position) const {
    return index_at(index_walk.offset(position));
  }
  GG_INLINE long long index_at(long long at) const {
    if (index_size == 8) return load_index<long long, gg_u64>(at);
    if (index_size == 4) return load_index<int, unsigned>(at);
    if (index_size == 2) return load_index<short, unsigned short>(at);
    return load_index<signed char, unsigned char>(at);
  }
  GG_INLINE bool admits(long long index) const {
    if (gg_u64(index) < gg_u64(bound)) return true;
    gg_send_fault(report, {index, bound, origin});
    return false;
  }

  // These take apart the sorted words, which are then the `indices`. A word is no more trusted than
  // an index, since the nodes that sort may have been disabled.
  GG_INLINE gg_u64 word(long long i) const {
    return ((const gg_u64 *)indices)[i * index_walk.axes[0].stride];
  }
  GG_INLINE gg_u64 key(gg_u64 word) const { return word >> position_bits; }
  GG_INLINE long long position(gg_u64 word) const {
    return min(word & ((1ull << position_bits) - 1), gg_u64(count - 1));
  }
};

// A line of the buffer along the axis, and the values that go into it.
struct gg_line {
  const gg_put_arguments &a;
  long long to, from;

  GG_INLINE gg_value value(long long position) const {
    return value_at(a.value_walk.offset(position));
  }
  GG_INLINE gg_value value_at(long long at) const {
    return a.values ? ((const gg_value *)a.values)[from + at] : a.number;
  }
  GG_INLINE gg_total carry(long long position) const {
    return ((const gg_total *)a.values)[from + a.value_walk.offset(position)];
  }
  GG_INLINE gg_value &operator[](long long index) const { return a.buffer[to + index * a.stride]; }
  GG_INLINE void add(gg_u64 key, const gg_total &total) const {
    if (key < gg_u64(a.bound)) (*this)[key].add(total);
  }
};

// Of the positions that have one index, the last does the work. Finding the offsets is much of a
// small put's time, so a thread does that for its first item before it waits.
GG_INLINE void gg_few(const gg_put_arguments &a, const gg_line &line, long long position,
                      bool waits) {
  long long value_at = a.value_walk.offset(position), index_at = a.index_walk.offset(position);
  if (waits) gg_wait();
  gg_value value = line.value_at(value_at); // which loads while the index does
  long long index = a.index_at(index_at);
  if (!a.admits(index)) return;
#pragma unroll 1
  for (long long later = position + 1; later < a.count; later++)
    if (a.index(later) == index) return;
  if (!a.adds) {
    line[index] = value;
    return;
  }
  gg_total total = line[index].as<gg_partial>();
#pragma unroll 1
  for (long long p = 0; p <= position; p++)
    if (a.index(p) == index) total.add(line.value(p));
  line[index] = total.as<gg_element>();
}

GG_INLINE void gg_keys(const gg_put_arguments &a, long long position) {
  long long index = a.index(position);
  ((gg_u64 *)a.made)[position] =
      gg_u64(a.admits(index) ? index : a.bound) << a.position_bits | position;
}

GG_INLINE void gg_last(const gg_put_arguments &a, const gg_line &line, long long i) {
  gg_u64 word = a.word(i), key = a.key(word);
  if (key < gg_u64(a.bound) && (i + 1 == a.count || a.key(a.word(i + 1)) != key))
    line[key] = line.value(a.position(word));
}

// Sums each run of a chunk. The first goes to `carry`, if there is one. Loads come in batches,
// since none could start ahead of a store before it.
GG_INLINE void gg_sums(const gg_put_arguments &a, const gg_line &line, long long chunk,
                       gg_total *carry) {
  constexpr int batch = 4;
  long long first = chunk * gg_chunk, end = min(first + gg_chunk, a.count);
  gg_u64 key = 0;
  gg_total total = {};
  for (long long i = first; i < end; i += batch) {
    gg_u64 words[batch];
    gg_total terms[batch];
#pragma unroll
    for (int k = 0; k < batch; k++) words[k] = a.word(min(i + k, end - 1));
#pragma unroll
    for (int k = 0; k < batch; k++)
      terms[k] = a.stage == gg_put_carries ? line.carry(min(i + k, end - 1))
                                           : line.value(a.position(words[k])).as<gg_partial>();
#pragma unroll
    for (int k = 0; k < batch; k++) {
      if (i + k >= end) break;
      if (i + k > first && a.key(words[k]) == key) {
        total.add(terms[k]);
        continue;
      }
      if (i + k > first && carry) *carry = total, carry = nullptr;
      else if (i + k > first) line.add(key, total);
      key = a.key(words[k]);
      total = terms[k];
    }
  }
  if (carry) *carry = total;
  else line.add(key, total);
}

// An item is one entry (a position, or a chunk of them) of one line, in row-major order.
GG_INLINE void gg_item(const gg_put_arguments &a, long long item, bool is_first) {
  if (!gg_are_few && a.stage == gg_put_keys) return gg_keys(a, item);
  long long rest = item / a.inner, inner = item - rest * a.inner;
  long long outer = rest / a.entries, entry = rest - outer * a.entries;
  gg_line line = {a, a.buffer_outer.offset(outer) + a.buffer_inner.offset(inner),
                  a.value_outer.offset(outer) + a.value_inner.offset(inner)};
  if constexpr (gg_are_few) gg_few(a, line, entry, is_first);
  else if (a.stage == gg_put_last) gg_last(a, line, entry);
  else gg_sums(a, line, entry, a.made ? (gg_total *)a.made + item : nullptr);
}

__global__ void __launch_bounds__(256) gg_put(const gg_put_arguments a) {
  long long first = blockIdx.x * a.share, end = min(first + a.share, a.items);
  if (a.releases) gg_release();
  first += threadIdx.x;
  if (!gg_are_few || first >= end) gg_wait();
  for (long long item = first; item < end; item += blockDim.x) gg_item(a, item, item == first);
}
