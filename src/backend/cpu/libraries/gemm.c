/* Dense products. OpenBLAS does those that it can, if it is installed. The rest go a tile at a
   time. Tiles hold doubles in row-major order, so that one inner loop serves every dtype and
   transposition. */
#include <limits.h>

#include "backend/cpu/libraries/library.h"
#include "backend/cpu/libraries/openblas.h"

enum { SIDE = 64, LANES = 8 };

typedef double Tile[SIDE][SIDE];

typedef struct Tiles {
  Tile a, b, sums;
} Tiles;

/* Element (row, column) is number `first + row * down + column * across`. */
typedef struct Matrix {
  void *data;
  DType dtype;
  int64_t first, down, across;
} Matrix;

static Matrix matrix_of(const GemmMatrix *m, DType dtype, int64_t batch) {
  return (Matrix){m->data, dtype, batch * m->stride, m->transposed ? 1 : m->leading,
                  m->transposed ? m->leading : 1};
}

static int64_t place(const Matrix *matrix, int64_t row, int64_t column) {
  return matrix->first + row * matrix->down + column * matrix->across;
}

static double load(const Matrix *matrix, int64_t at) {
  if (matrix->dtype == DT_FLOAT32) return ((const float *)matrix->data)[at];
  if (matrix->dtype == DT_FLOAT64) return ((const double *)matrix->data)[at];
  return number_load(matrix->dtype, (const uint16_t *)matrix->data + at).real;
}

static void store(const Matrix *matrix, int64_t at, double x) {
  if (matrix->dtype == DT_FLOAT32) ((float *)matrix->data)[at] = (float)x;
  else if (matrix->dtype == DT_FLOAT64) ((double *)matrix->data)[at] = x;
  else number_store(number_float(x), matrix->dtype, (uint16_t *)matrix->data + at);
}

static int span(int64_t from, int64_t size) {
  return size - from < SIDE ? (int)(size - from) : SIDE;
}

/* Pads each row with zeros to a whole number of lanes. */
static void load_tile(Tile tile, const Matrix *matrix, int64_t row, int64_t column, int rows,
                      int columns) {
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < columns; j++) tile[i][j] = load(matrix, place(matrix, row + i, column + j));
    for (int j = columns; j % LANES; j++) tile[i][j] = 0;
  }
}

static void accumulate(Tiles *tiles, int rows, int columns, int depth) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j += LANES) {
      double sums[LANES];
      memcpy(sums, &tiles->sums[i][j], sizeof sums);
      for (int k = 0; k < depth; k++)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
          sums[lane] += tiles->a[i][k] * tiles->b[k][j + lane];
      memcpy(&tiles->sums[i][j], sums, sizeof sums);
    }
}

static void multiply_tile(const Gemm *p, Tiles *tiles, int64_t batch, int64_t row, int64_t column) {
  Matrix a = matrix_of(&p->a, p->dtype, batch), b = matrix_of(&p->b, p->dtype, batch);
  Matrix out = matrix_of(&p->out, p->out_dtype, batch);
  int rows = span(row, p->m), columns = span(column, p->n);
  memset(tiles->sums, 0, rows * sizeof *tiles->sums);
  for (int64_t k = 0; k < p->k; k += SIDE) {
    int depth = span(k, p->k);
    load_tile(tiles->a, &a, row, k, rows, depth);
    load_tile(tiles->b, &b, k, column, depth, columns);
    accumulate(tiles, rows, columns, depth);
  }
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) {
      int64_t at = place(&out, row + i, column + j);
      double x = p->alpha * tiles->sums[i][j];
      store(&out, at, p->beta == 0 ? x : x + p->beta * load(&out, at));
    }
}

/* The loops above would cope with more, but a BLAS would not. */
static void assert_suits_blas(const Gemm *p) {
  ASSERT(p->m > 0 && p->n > 0 && p->k > 0 && p->batches > 0);
  ASSERT(p->a.leading >= (p->a.transposed ? p->m : p->k) && p->a.stride >= 0);
  ASSERT(p->b.leading >= (p->b.transposed ? p->k : p->n) && p->b.stride >= 0);
  ASSERT(p->out.leading >= p->n && !p->out.transposed && (p->out.stride > 0 || p->batches == 1));
}

static bool goes_to_blas(const CpuHandle *handle, const Gemm *p) {
  int64_t sizes = p->m | p->n | p->k | p->a.leading | p->b.leading | p->out.leading;
  return handle->has_blas && dtypes[p->dtype].size > 2 && sizes <= INT_MAX;
}

static void run(const CpuHandle *handle, const Problem *problem) {
  const Gemm *p = &problem->gemm;
  assert_suits_blas(p);
  if (goes_to_blas(handle, p)) {
    openblas_gemm(p, handle->threads);
    return;
  }
  for (int64_t batch = 0; batch < p->batches; batch++)
    for (int64_t row = 0; row < p->m; row += SIDE)
      for (int64_t column = 0; column < p->n; column += SIDE)
        multiply_tile(p, problem->workspace, batch, row, column);
}

static size_t measure(const CpuHandle *handle, const Problem *problem) {
  return goes_to_blas(handle, &problem->gemm) ? 0 : sizeof(Tiles);
}

static Status create(CpuHandle *handle, const Problem *problem) {
  handle->has_blas = openblas_load("matmul") == OK;
  return OK;
}

const CpuLibrary cpu_gemm = {run, measure, create};
