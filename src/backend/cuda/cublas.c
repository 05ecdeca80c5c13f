/* GEMM through cuBLAS, which is loaded on first use.

   The little that is needed of its interface is declared here, so that a build made without cuBLAS
   finds it once it is installed. */
#include <dlfcn.h>
#include <library_types.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/cuda_backend.h"
#include "backend/cuda/loader/toolkit.h"

enum { STATUS_ALLOC_FAILED = 3 };
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32F_FAST_TF32 = 77 };
enum { MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16, GEMM_DEFAULT = -1 };

#define CUBLAS_FUNCTIONS(X)                                                                        \
  X(int, Create_v2, void **handle)                                                                 \
  X(int, Destroy_v2, void *handle)                                                                 \
  X(int, SetMathMode, void *handle, int mode)                                                      \
  X(int, SetStream_v2, void *handle, CUstream stream)                                              \
  X(int, SetWorkspace_v2, void *handle, void *workspace, size_t bytes)                             \
  X(const char *, GetStatusString, int status)                                                     \
  X(int, GemmEx_64, void *handle, int transpose_a, int transpose_b, int64_t m, int64_t n,          \
    int64_t k, const void *alpha, const void *a, cudaDataType a_type, int64_t lda, const void *b,  \
    cudaDataType b_type, int64_t ldb, const void *beta, void *c, cudaDataType c_type, int64_t ldc, \
    int compute, int algorithm)                                                                    \
  X(int, GemmStridedBatchedEx_64, void *handle, int transpose_a, int transpose_b, int64_t m,       \
    int64_t n, int64_t k, const void *alpha, const void *a, cudaDataType a_type, int64_t lda,      \
    long long stride_a, const void *b, cudaDataType b_type, int64_t ldb, long long stride_b,       \
    const void *beta, void *c, cudaDataType c_type, int64_t ldc, long long stride_c,               \
    int64_t batches, int compute, int algorithm)

/* Written under the lock until `loaded` is set, and constant from then on. */
static struct {
  pthread_mutex_t lock;
  bool loaded;
#define X(result, name, ...) result (*name)(__VA_ARGS__);
  CUBLAS_FUNCTIONS(X)
#undef X
} cublas = {PTHREAD_MUTEX_INITIALIZER};

static Status load_library(void) {
  const char *named = secure_getenv("GPUGRAPH_CUBLAS");
  void *library =
      named && *named ? dlopen(named, RTLD_LAZY) : toolkit_open("cublas", cu.version / 1000);
  if (!library)
    return fail("matmul needs cuBLAS on a GPU: install it with the CUDA Toolkit, or set "
                "GPUGRAPH_CUBLAS to the library's path (%s)",
                dlerror());
#define X(result, name, ...)                                                                       \
  if (!(*(void **)&cublas.name = dlsym(library, "cublas" #name)))                                  \
    return fail("matmul needs cuBLAS 12 or later, and the library has no cublas" #name);
  CUBLAS_FUNCTIONS(X)
#undef X
  cublas.loaded = true;
  return OK;
}

static Status ensure_library(void) {
  pthread_mutex_lock(&cublas.lock);
  Status status = cublas.loaded ? OK : load_library();
  pthread_mutex_unlock(&cublas.lock);
  return status;
}

/* cuBLAS reports an earlier kernel's fault as its own failure, so the driver is asked first.
   When there is no room for its code, it says that it did not start or that a kernel failed. */
static Status check_cublas(const Gpu *gpu, int status, const char *action) {
  if (status == 0) return OK;
  TRY(check(cu.StreamSynchronize(gpu->internal_stream), action));
  const char *why = cublas.GetStatusString(status);
  if (status == STATUS_ALLOC_FAILED || memory_is_scarce())
    return fail_as(EXHAUSTED, "cuBLAS cannot %s: out of memory (%s)", action, why);
  return fail("cuBLAS cannot %s: %s", action, why);
}

static cudaDataType data_type(DType dtype) {
  switch (dtype) {
    case DT_FLOAT16: return CUDA_R_16F;
    case DT_BFLOAT16: return CUDA_R_16BF;
    case DT_FLOAT32: return CUDA_R_32F;
    default: return CUDA_R_64F;
  }
}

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
static Status run_gemm(void *data, void *stream, const void *arguments) {
  const Gpu *gpu = data;
  Gemm p;
  memcpy(&p, arguments, sizeof p);
  int status = cublas.SetStream_v2(gpu->blas, stream);
  if (status == 0) status = cublas.SetWorkspace_v2(gpu->blas, p.workspace, p.workspace_bytes);
  if (status == 0) status = gemm(gpu->blas, &p);
  return check_cublas(gpu, status, "multiply the matrices");
}

/* The math mode keeps the partial sums of halves in float32. */
static Status create_handle(Gpu *gpu) {
  void *handle;
  TRY(check_cublas(gpu, cublas.Create_v2(&handle), "start"));
  int status = cublas.SetMathMode(handle, MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  if (status == 0) gpu->blas = handle;
  else cublas.Destroy_v2(handle);
  return check_cublas(gpu, status, "start");
}

Status cuda_gemm(Handle device, Call *call, size_t *workspace) {
  Gpu *gpu = device;
  if (!gpu->blas) {
    int major = 0;
    cu.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu->device);
    gpu->blas_workspace = major >= 9 ? 32 << 20 : 4 << 20; /* as its manual advises */
    TRY(ensure_library());
    TRY(gpu_enter(gpu));
    TRY(gpu_leave(create_handle(gpu)));
  }
  *call = (Call){run_gemm, gpu};
  *workspace = gpu->blas_workspace;
  return OK;
}

void blas_destroy(Gpu *gpu) {
  if (!gpu->blas) return;
  cublas.SetStream_v2(gpu->blas, NULL); /* its last stream may be gone */
  cublas.Destroy_v2(gpu->blas);
}
