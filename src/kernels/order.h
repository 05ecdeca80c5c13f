// What the kernels of a sort share. They move elements as bits, so one kernel serves all the dtypes
// of a size.
#include <stdint.h>

// struct SortArguments.
template <class Bits, class Position> struct gg_sort_of {
  const Bits *from;
  const Position *positions;
  Position *counts;
  Bits *to;
  Position *to_positions;
  uint64_t rows, length, pieces;
  uint64_t magnitude, infinity, flip;
  unsigned shift, keep, group;

  // An unsigned number that puts an element in its place. A float's sign and magnitude become two's
  // complement, in which its zeros are equal, and every NaN gets the last key. An integer is all
  // magnitude. `flip` then turns the sign bit over, or all the others for a descending order.
  __device__ __forceinline__ Bits key(Bits x) const {
    Bits size = x & Bits(magnitude);
    return size > Bits(infinity) ? ~Bits(0) : (size == x ? x : -size) ^ Bits(flip);
  }

  // An element with the last key. With all its bits set, a float is a NaN.
  __device__ Bits last() const { return Bits(~magnitude) ? ~Bits(0) : ~flip; }
};
