/* Operators, and the functions of one element. */
#ifndef GG_CORE_ARRAY_ELEMENTWISE_H
#define GG_CORE_ARRAY_ELEMENTWISE_H

#include "core/array/call.h"

typedef struct Elementwise {
  const char *name;
  int arity;
  const char *for_floats, *for_integers; /* without the second, integers give float64 */
} Elementwise;

/* Ends with a null name. */
extern const Elementwise elementwise_functions[];

/* `arguments` are numbers and buffers, of which at least one is a buffer. */
Status array_apply(ArrayCall *call, const Elementwise *function, const Value *arguments,
                   Value *out);

#endif
