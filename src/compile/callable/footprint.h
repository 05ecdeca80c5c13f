/* Which bytes each thread of a launch may touch, as far as its PTX and its arguments show. */
#ifndef GG_COMPILE_CALLABLE_FOOTPRINT_H
#define GG_COMPILE_CALLABLE_FOOTPRINT_H

#include "compile/callable/callable.h"

/* A thread is known by x, y and z within its block, and then those of the block. */
enum { COORDINATES = 6 };

/* A thread stays within `width` bytes from: start, plus each coordinate times its step, plus any
   multiple of `period`. */
typedef struct AccessPattern {
  int64_t start;
  int32_t width; /* 0 if nothing is known */
  int32_t period;
  int32_t steps[COORDINATES];
} AccessPattern;

/* Covers both. */
AccessPattern access_union(AccessPattern a, AccessPattern b);

/* What is done through one pointer parameter, in bytes from where it points. */
typedef struct PointerUse {
  bool reads, writes;
  AccessPattern read, written;
} PointerUse;

typedef struct Footprint {
  uint64_t key;
  bool wanders;      /* it uses an address that comes from no pointer parameter */
  PointerUse uses[]; /* for each parameter */
} Footprint;

/* `extents` has the sizes of the block and of the grid. The footprint lasts until the next call for
   the same callable, and costs little if only pointers and floats have changed. */
Status callable_footprint(Callable *callable, const uint32_t extents[COORDINATES],
                          const void *arguments, const Footprint **out);

/* Whether footprints can depend on the parameter's value. */
static inline bool parameter_is_followed(const Parameter *parameter) {
  return parameter->kind != PARAMETER_POINTER &&
         (parameter->kind == PARAMETER_STRUCT || dtypes[parameter->dtype].kind != 'f');
}

#endif
