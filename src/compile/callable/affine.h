/* What footprint.c knows of an integer or an address, and arithmetic on that knowledge. */
#ifndef GG_COMPILE_CALLABLE_AFFINE_H
#define GG_COMPILE_CALLABLE_AFFINE_H

#include "compile/callable/footprint.h"

/* What a value is an offset from, if not from a pointer parameter, which is its number. */
enum { BASE_UNSET = -4, BASE_LOST, BASE_PRIVATE, BASE_NONE };

/* The value is its base, plus `constant`, plus each coordinate times its step, plus something from
   0 to `slack`, plus any multiple of `period`. So a period of 1 says nothing. Like the hardware's
   own sums, this holds modulo 2^32 in a register of 32 bits. */
typedef struct Affine {
  int64_t base, constant, slack, period, steps[COORDINATES];
} Affine;

/* How an instruction takes its operands. */
typedef struct IntegerType {
  int bits; /* 0 for a float or a predicate */
  bool is_signed;
} IntegerType;

static inline Affine affine_constant(int64_t n) { return (Affine){BASE_NONE, n}; }
static inline Affine affine_unknown(int64_t base) { return (Affine){base, .period = 1}; }

bool affine_is_constant(const Affine *a);

Affine affine_add(Affine a, Affine b);
Affine affine_multiply(Affine a, Affine b);
Affine affine_or(Affine a, Affine b, const uint32_t *extents);

/* What a register of that type holds, as a true integer. */
Affine affine_extend(Affine a, IntegerType type, const uint32_t *extents);

/* These take true integers, and a constant. */
Affine affine_divide(Affine a, int64_t by, bool remainder, const uint32_t *extents);
Affine affine_and(Affine a, int64_t mask, const uint32_t *extents);

/* Covers both. If they differ by a constant, so may the passes of a loop, and that becomes the
   period, unless the choice is made `once`. */
Affine affine_join(Affine a, Affine b, bool once);

#endif
