/* What the core asks of a back end's numerical libraries. No size in a problem is 0, and what a
   problem writes overlaps nothing that it reads. */
#ifndef GG_BACKEND_PROBLEM_H
#define GG_BACKEND_PROBLEM_H

#include "base/dtype.h"

/* Element (i, j) of the batch's matrix number h is `h * stride + i * leading + j` elements from
   `data`, with i and j exchanged if it is transposed. Its rows, as stored, do not overlap. */
typedef struct GemmMatrix {
  void *data;
  int64_t leading, stride; /* a stride is never negative, and is 0 if the batch shares a matrix */
  bool transposed;
} GemmMatrix;

/* out = alpha * a * b + beta * out, for each of a batch, where `a` is m x k and `b` is k x n. `out`
   is not transposed. With a beta of 0, it is not read. */
typedef struct Gemm {
  GemmMatrix a, b, out;
  int64_t m, n, k, batches;
  double alpha, beta;
  DType dtype, out_dtype; /* the same real float, or a half and float32 */
  bool tf32;
} Gemm;

/* The three below take contiguous arrays of float32, float64, complex64 or complex128. */

typedef enum FftKind { FFT_FORWARD, FFT_INVERSE, FFT_FROM_REAL, FFT_TO_REAL } FftKind;

enum { FFT_RANK_LIMIT = 3 };

/* All that a plan depends on. It has no padding, so two can be compared as bytes. */
typedef struct FftShape {
  int64_t batches, sizes[FFT_RANK_LIMIT]; /* of the signal; those past the rank are 0 */
  int64_t rank;
  FftKind kind;
  DType dtype; /* of the complex side */
} FftShape;

/* Fourier transforms, with no scaling. Beside n reals, the last axis has n / 2 + 1 complex numbers.
   FFT_TO_REAL has one axis, takes only what could be the transform of reals, and may overwrite
   it. */
typedef struct Fft {
  void *in, *out;
  FftShape shape;
} Fft;

/* out = a * x, where `a` is m x k as core/buffer/pattern.h describes it, and `x` is k x n. Every
   run gives the same bits. On a GPU, n is 1. On the CPU, there may be no entries, and k may be 0.
 */
typedef struct SparseProduct {
  const void *offsets, *columns, *values, *x;
  void *out;
  int64_t m, n, k, entries;
  DType dtype, index_dtype;
} SparseProduct;

/* Solves a * x = b, for each of a batch of n x n matrices and k vectors for each. The vectors of
   `b` follow one another, as do those of `out`. There one more element follows each matrix's k. It
   starts with an int32, which is 0, or else the first pivot that failed, from 1.

   Libraries see `a` transposed. So if it is `positive`, and Cholesky's method reads only its upper
   triangle, it is the conjugate of `a` that is solved for. */
typedef struct Solve {
  const void *a, *b;
  void *out;
  int64_t n, k, batches; /* n * n and n * k fit an int */
  DType dtype;
  bool positive;
} Solve;

/* One of a Solve's batch. */
typedef struct System {
  const char *a, *b;
  char *x;
  int *pivot;
  size_t a_bytes, b_bytes;
} System;

static inline System system_at(const Solve *p, int64_t batch) {
  size_t i = (size_t)batch, size = dtypes[p->dtype].size;
  size_t a = (size_t)(p->n * p->n) * size, b = (size_t)(p->n * p->k) * size;
  char *x = (char *)p->out + i * (b + size);
  return (System){(const char *)p->a + i * a, (const char *)p->b + i * b, x, (int *)(x + b), a, b};
}

typedef enum Library { LIBRARY_BLAS, LIBRARY_FFT, LIBRARY_SPARSE, LIBRARY_SOLVER } Library;

typedef struct Problem {
  void *workspace; /* aligned to 256 bytes; it holds nothing from one call to the next */
  size_t workspace_bytes;
  Library library;
  union {
    Gemm gemm;
    Fft fft;
    SparseProduct sparse;
    Solve solve;
  };
} Problem;

#endif
