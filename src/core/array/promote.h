/* Which dtype operands of different dtypes meet in. The rules are NumPy 2's. */
#ifndef GG_CORE_ARRAY_PROMOTE_H
#define GG_CORE_ARRAY_PROMOTE_H

#include "base/dtype.h"

static inline bool is_complex(DType dtype) { return dtypes[dtype].kind == 'c'; }
static inline bool is_inexact(DType dtype) {
  return dtypes[dtype].kind == 'f' || is_complex(dtype);
}

/* The dtype of each part of a complex number. A real dtype is its own. */
static inline DType real_dtype(DType dtype) {
  return dtype == DT_COMPLEX64 ? DT_FLOAT32 : dtype == DT_COMPLEX128 ? DT_FLOAT64 : dtype;
}

/* The narrowest dtype that holds both, or the widest float where none does. */
DType promote(DType a, DType b);

/* The dtype that holds any number of a kind. */
DType widest_dtype(NumberKind kind);

/* A number is weak: it takes the dtype beside it, unless it is of a higher kind. */
DType promote_number(DType dtype, NumberKind kind);

#endif
