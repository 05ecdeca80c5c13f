/* Sparse products: each element of the result is a sum in double precision, in the order of its
   row's entries. */
#include <complex.h>

#include "backend/cpu/libraries/library.h"

static int64_t index_at(const SparseProduct *p, const void *indices, int64_t i) {
  return p->index_dtype == DT_INT32 ? ((const int32_t *)indices)[i] : ((const int64_t *)indices)[i];
}

/* NOLINTBEGIN(bugprone-macro-parentheses): they are types */
#define DEFINE_PRODUCT(name, Element, Sum)                                                         \
  static void name(const SparseProduct *p) {                                                       \
    const Element *values = p->values, *x = p->x;                                                  \
    Element *out = p->out;                                                                         \
    for (int64_t row = 0; row < p->m; row++) {                                                     \
      int64_t first = index_at(p, p->offsets, row), end = index_at(p, p->offsets, row + 1);        \
      for (int64_t j = 0; j < p->n; j++) {                                                         \
        Sum sum = 0;                                                                               \
        for (int64_t k = first; k < end; k++)                                                      \
          sum += (Sum)values[k] * x[index_at(p, p->columns, k) * p->n + j];                        \
        *out++ = (Element)sum;                                                                     \
      }                                                                                            \
    }                                                                                              \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_PRODUCT(multiply_float32, float, double)
DEFINE_PRODUCT(multiply_float64, double, double)
DEFINE_PRODUCT(multiply_complex64, float complex, double complex)
DEFINE_PRODUCT(multiply_complex128, double complex, double complex)

static void run(const CpuHandle *handle, const Problem *problem) {
  static void (*const products[])(const SparseProduct *) = {
      multiply_float32, multiply_float64, multiply_complex64, multiply_complex128};
  products[problem->sparse.dtype - DT_FLOAT32](&problem->sparse);
}

const CpuLibrary cpu_sparse = {run};
