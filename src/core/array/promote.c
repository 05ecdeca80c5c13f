#include "core/array/promote.h"

/* Each kind can stand for those before it, given the room. */
static int rank_of(DType dtype) {
  switch (dtypes[dtype].kind) {
    case 'b': return 0;
    case 'u': return 1;
    case 'i': return 2;
    case 'f': return 3;
    default: return 4;
  }
}

static DType of_size(char kind, int size) {
  for (DType dtype = 0; dtype < DT_NONE; dtype++)
    if (dtypes[dtype].kind == kind && dtypes[dtype].size == size) return dtype;
  return DT_FLOAT64;
}

DType promote(DType a, DType b) {
  if (rank_of(a) < rank_of(b)) return promote(b, a);
  if (a == b || b == DT_BOOL) return a;
  if (is_complex(a))
    return promote(real_dtype(a), real_dtype(b)) == DT_FLOAT64 ? DT_COMPLEX128 : DT_COMPLEX64;
  if (dtypes[a].size > dtypes[b].size) return a;
  if (rank_of(a) == rank_of(b) && dtypes[a].size < dtypes[b].size) return b;
  return of_size(dtypes[a].kind, 2 * dtypes[b].size);
}

DType widest_dtype(NumberKind kind) {
  static const DType widest[] = {[NUMBER_BOOLEAN] = DT_BOOL,
                                 [NUMBER_INTEGER] = DT_INT64,
                                 [NUMBER_UNSIGNED] = DT_UINT64,
                                 [NUMBER_FLOAT] = DT_FLOAT64,
                                 [NUMBER_COMPLEX] = DT_COMPLEX128};
  return widest[kind];
}

DType promote_number(DType dtype, NumberKind kind) {
  if (is_inexact(dtype)) return kind == NUMBER_COMPLEX ? promote(dtype, DT_COMPLEX64) : dtype;
  return dtype == DT_BOOL || is_inexact(widest_dtype(kind)) ? widest_dtype(kind) : dtype;
}
