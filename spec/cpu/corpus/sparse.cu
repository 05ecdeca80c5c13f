// y = A x for a sparse A, in three formats; and a search of the graph that A describes.
#include "common.cuh"

using index_t = int;
using real = double;

__global__ void spmv_csr_scalar(index_t rows, const index_t *ptr, const index_t *indices,
                                const real *data, const real *x, real *y) {
  const index_t row = blockDim.x * blockIdx.x + threadIdx.x;
  if (row >= rows) return;
  real dot = 0;
  for (index_t jj = ptr[row]; jj < ptr[row + 1]; jj++) dot += data[jj] * x[indices[jj]];
  y[row] = dot;
}

// Eight lanes share a row.
__global__ void spmv_csr_vector(index_t rows, const index_t *ptr, const index_t *indices,
                                const real *data, const real *x, real *y) {
  const index_t row = (blockDim.x * blockIdx.x + threadIdx.x) / 8, lane = threadIdx.x % 8;
  const unsigned mask = __ballot_sync(FULL_MASK, row < rows);
  if (row >= rows) return;
  real dot = 0;
  for (index_t jj = ptr[row] + lane; jj < ptr[row + 1]; jj += 8) dot += data[jj] * __ldg(&x[indices[jj]]);
  for (int offset = 4; offset > 0; offset /= 2) dot += __shfl_down_sync(mask, dot, offset, 8);
  if (lane == 0) y[row] = dot;
}

// Column-major, and padded with the index -1.
__global__ void spmv_ell(index_t rows, index_t width, const index_t *indices, const real *data,
                         const real *x, real *y) {
  const index_t row = blockDim.x * blockIdx.x + threadIdx.x;
  if (row >= rows) return;
  real dot = 0;
  for (index_t k = 0; k < width; k++) {
    const index_t col = indices[rows * k + row];
    if (col >= 0) dot += data[rows * k + row] * x[col];
  }
  y[row] = dot;
}

__global__ void spmv_coo(index_t entries, const index_t *rows, const index_t *cols, const real *data,
                         const real *x, real *y) {
  const index_t i = blockDim.x * blockIdx.x + threadIdx.x;
  if (i < entries) atomicAdd(y + rows[i], data[i] * x[cols[i]]);
}

__global__ void bfs_level(index_t vertices, const index_t *ptr, const index_t *indices, int *depth,
                          int level, bool *changed) {
  const index_t v = blockDim.x * blockIdx.x + threadIdx.x;
  if (v >= vertices || depth[v] != level) return;
  for (index_t e = ptr[v]; e < ptr[v + 1]; e++)
    if (atomicCAS(&depth[indices[e]], -1, level + 1) == -1) *changed = true;
}
