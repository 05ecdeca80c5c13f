/* Operators, and the other functions that work element by element. Each is one map. */
#ifndef GG_CORE_ARRAY_ELEMENTWISE_H
#define GG_CORE_ARRAY_ELEMENTWISE_H

#include "core/array/call.h"

enum { ARITY_LIMIT = 3 };

/* How a function departs from the usual, which is to broadcast its operands, and to compute and
   give the dtype that they promote to. */
typedef enum Trait {
  FLOATS = 1 << 0,   /* integers count as the narrowest float that holds them */
  DIVIDES = 1 << 1,  /* integers count as float64 */
  COUNTS = 1 << 2,   /* bool counts as int8 */
  NEGATES = 1 << 3,  /* bool is refused */
  LOGICAL = 1 << 4,  /* everything counts as bool */
  SELECTS = 1 << 5,  /* the first operand is a condition, and is not promoted */
  COMPARES = 1 << 6, /* its formula for integers is exact for any two reals, as they come */
  GIVES_BOOL = 1 << 7,
  GIVES_REAL = 1 << 8,
  OPERATOR = 1 << 9 /* an operand of one element takes the other's shape, whatever its own rank */
} Trait;

typedef struct Elementwise {
  const char *name;
  int arity;
  unsigned traits;
  /* Formulas, as formula_own takes them. Without one for floats or for complex numbers, it refuses
     those. Integers fall back on that for floats, and bool on that for integers. */
  const char *for_floats, *for_complex, *for_integers, *for_bool;
} Elementwise;

/* Ends with a null name. */
extern const Elementwise elementwise_functions[];

/* The name must be one of those. This searches, so operators do it beforehand. */
const Elementwise *elementwise_named(const char *name);

/* `arguments` should be numbers and buffers, of which at least one is a buffer. */
Status array_apply(ArrayCall *call, const Elementwise *function, const Value *arguments,
                   Value *out);

#endif
