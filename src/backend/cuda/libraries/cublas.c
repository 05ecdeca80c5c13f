/* Dense products, through cuBLAS. */
#include "backend/cuda/libraries/library.h"

enum { STATUS_ALLOC_FAILED = 3 };
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32F_FAST_TF32 = 77 };
enum { MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16, GEMM_DEFAULT = -1 };

int cublasCreate_v2(void **handle);
int cublasDestroy_v2(void *handle);
int cublasSetMathMode(void *handle, int mode);
int cublasSetStream_v2(void *handle, CUstream stream);
int cublasSetWorkspace_v2(void *handle, void *workspace, size_t bytes);
const char *cublasGetStatusString(int status);
int cublasGemmEx_64(void *handle, int transpose_a, int transpose_b, int64_t m, int64_t n, int64_t k,
                    const void *alpha, const void *a, cudaDataType a_type, int64_t lda,
                    const void *b, cudaDataType b_type, int64_t ldb, const void *beta, void *c,
                    cudaDataType c_type, int64_t ldc, int compute, int algorithm);
int cublasGemmStridedBatchedEx_64(void *handle, int transpose_a, int transpose_b, int64_t m,
                                  int64_t n, int64_t k, const void *alpha, const void *a,
                                  cudaDataType a_type, int64_t lda, long long stride_a,
                                  const void *b, cudaDataType b_type, int64_t ldb,
                                  long long stride_b, const void *beta, void *c,
                                  cudaDataType c_type, int64_t ldc, long long stride_c,
                                  int64_t batches, int compute, int algorithm);

/* clang-format off */
#define CUBLAS_FUNCTIONS(X)                                                                        \
  X(cublas, Create_v2) X(cublas, Destroy_v2) X(cublas, SetMathMode) X(cublas, SetStream_v2)        \
  X(cublas, SetWorkspace_v2) X(cublas, GetStatusString) X(cublas, GemmEx_64)                       \
  X(cublas, GemmStridedBatchedEx_64)
/* clang-format on */

static ENTRY_POINTS(CUBLAS_FUNCTIONS) cublas;

/* cuBLAS is column-major, and so sees each of our matrices transposed. Since out' = b' * a', it is
   given the factors in the other order. */
static int gemm(void *handle, const Gemm *p) {
  cudaDataType type = data_type(p->dtype), out_type = data_type(p->out_dtype);
  bool wide = p->dtype == DT_FLOAT64, tf32 = p->tf32 && p->dtype == DT_FLOAT32;
  int compute = wide ? COMPUTE_64F : tf32 ? COMPUTE_32F_FAST_TF32 : COMPUTE_32F;
  float narrow[] = {(float)p->alpha, (float)p->beta};
  const void *alpha = wide ? (const void *)&p->alpha : &narrow[0];
  const void *beta = wide ? (const void *)&p->beta : &narrow[1];
  const GemmMatrix *a = &p->a, *b = &p->b, *out = &p->out;
  if (p->batches == 1)
    return cublas.GemmEx_64(handle, b->transposed, a->transposed, p->n, p->m, p->k, alpha, b->data,
                            type, b->leading, a->data, type, a->leading, beta, out->data, out_type,
                            out->leading, compute, GEMM_DEFAULT);
  return cublas.GemmStridedBatchedEx_64(
      handle, b->transposed, a->transposed, p->n, p->m, p->k, alpha, b->data, type, b->leading,
      b->stride, a->data, type, a->leading, a->stride, beta, out->data, out_type, out->leading,
      out->stride, p->batches, compute, GEMM_DEFAULT);
}

/* Setting the stream resets the workspace. Without one, a captured GEMM would allocate, which no
   child graph or loop may do. */
static int run(GpuHandle *handle, CUstream stream, const Problem *p) {
  LIBRARY_TRY(cublas.SetStream_v2(handle->native, stream));
  LIBRARY_TRY(cublas.SetWorkspace_v2(handle->native, p->workspace, p->workspace_bytes));
  return gemm(handle->native, &p->gemm);
}

/* About as much as the operands take, so that small products stay small. */
static int measure(GpuHandle *handle, const Problem *problem, size_t *bytes) {
  const Gemm *p = &problem->gemm;
  double m = (double)p->m, n = (double)p->n, k = (double)p->k;
  double operands = (m * k + k * n + m * n) * (double)p->batches * dtypes[p->dtype].size;
  *bytes = 128 << 10;
  while ((double)*bytes < operands && *bytes < handle->workspace_bytes) *bytes *= 4;
  if (*bytes > handle->workspace_bytes) *bytes = handle->workspace_bytes;
  return 0;
}

/* The math mode keeps the partial sums of halves in float32. */
static int create(GpuHandle *handle, const Problem *problem) {
  int major = 0;
  cu.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle->gpu->device);
  handle->workspace_bytes = major >= 9 ? 32 << 20 : 4 << 20; /* the most, as its manual advises */
  LIBRARY_TRY(cublas.Create_v2(&handle->native));
  handle->exists = true;
  return cublas.SetMathMode(handle->native, MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}

static void destroy(GpuHandle *handle) {
  cublas.SetStream_v2(handle->native, NULL); /* its last stream may be gone */
  cublas.Destroy_v2(handle->native);
}

GpuLibrary cublas_library = {"cuBLAS",
                             "cublas",
                             "GPUGRAPH_CUBLAS",
                             "matmul",
                             ENTRY_NAMES(CUBLAS_FUNCTIONS),
                             &cublas,
                             create,
                             destroy,
                             measure,
                             run,
                             STATUS_ALLOC_FAILED,
                             &cublas.GetStatusString};
