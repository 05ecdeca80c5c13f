/* A sparse matrix times a vector, through cuSPARSE. Its default algorithm may add in another order
   on each run, and CSR_ALG2 does not. Descriptors are plain host memory, and are made for each
   call. */
#include "backend/cuda/libraries/library.h"

enum { STATUS_ALLOC_FAILED = 2, INDEX_32I = 2, INDEX_64I = 3, BASE_ZERO = 0 };
enum { AS_IT_IS = 0, SPMV_CSR_ALG2 = 3 };

int cusparseCreate(void **handle);
int cusparseDestroy(void *handle);
int cusparseSetStream(void *handle, CUstream stream);
const char *cusparseGetErrorString(int status);
int cusparseCreateCsr(void **a, int64_t rows, int64_t columns, int64_t entries, const void *offsets,
                      const void *indices, const void *values, int offset_type, int index_type,
                      int base, cudaDataType type);
int cusparseCreateDnVec(void **x, int64_t size, const void *values, cudaDataType type);
int cusparseDestroySpMat(void *a);
int cusparseDestroyDnVec(void *x);
int cusparseSpMV_bufferSize(void *handle, int operation, const void *alpha, void *a, void *x,
                            const void *beta, void *out, cudaDataType type, int algorithm,
                            size_t *bytes);
int cusparseSpMV(void *handle, int operation, const void *alpha, void *a, void *x, const void *beta,
                 void *out, cudaDataType type, int algorithm, void *workspace);

/* clang-format off */
#define CUSPARSE_FUNCTIONS(X)                                                                      \
  X(cusparse, Create) X(cusparse, Destroy) X(cusparse, SetStream) X(cusparse, GetErrorString)      \
  X(cusparse, CreateCsr) X(cusparse, CreateDnVec) X(cusparse, DestroySpMat)                        \
  X(cusparse, DestroyDnVec) X(cusparse, SpMV_bufferSize) X(cusparse, SpMV)
/* clang-format on */

static ENTRY_POINTS(CUSPARSE_FUNCTIONS) cusparse;

typedef struct Descriptors {
  void *a, *x, *out;
} Descriptors;

/* Only measures the workspace, if given `bytes`. */
static int multiply(void *handle, const SparseProduct *p, Descriptors *d, void *workspace,
                    size_t *bytes) {
  int index = p->index_dtype == DT_INT32 ? INDEX_32I : INDEX_64I;
  cudaDataType type = data_type(p->dtype);
  _Alignas(LARGEST_ELEMENT) char one[LARGEST_ELEMENT], zero[LARGEST_ELEMENT] = {0};
  number_store(number_integer(1), p->dtype, one);
  LIBRARY_TRY(cusparse.CreateCsr(&d->a, p->m, p->k, p->entries, p->offsets, p->columns, p->values,
                                 index, index, BASE_ZERO, type));
  LIBRARY_TRY(cusparse.CreateDnVec(&d->x, p->k, p->x, type));
  LIBRARY_TRY(cusparse.CreateDnVec(&d->out, p->m, p->out, type));
  return bytes ? cusparse.SpMV_bufferSize(handle, AS_IT_IS, one, d->a, d->x, zero, d->out, type,
                                          SPMV_CSR_ALG2, bytes)
               : cusparse.SpMV(handle, AS_IT_IS, one, d->a, d->x, zero, d->out, type, SPMV_CSR_ALG2,
                               workspace);
}

static int multiply_and_clear(void *handle, const SparseProduct *p, void *workspace,
                              size_t *bytes) {
  Descriptors d = {0};
  int status = multiply(handle, p, &d, workspace, bytes);
  if (d.a) cusparse.DestroySpMat(d.a);
  if (d.x) cusparse.DestroyDnVec(d.x);
  if (d.out) cusparse.DestroyDnVec(d.out);
  return status;
}

/* It reads no array, but refuses a null one, as a temporary's is. */
static int measure(GpuHandle *handle, const Problem *problem, size_t *bytes) {
  SparseProduct p = problem->sparse;
  p.values = p.x = p.out = (void *)p.offsets;
  return multiply_and_clear(handle->native, &p, NULL, bytes);
}

static int run(GpuHandle *handle, CUstream stream, const Problem *problem) {
  LIBRARY_TRY(cusparse.SetStream(handle->native, stream));
  return multiply_and_clear(handle->native, &problem->sparse, problem->workspace, NULL);
}

static int create(GpuHandle *handle, const Problem *problem) {
  LIBRARY_TRY(cusparse.Create(&handle->native));
  handle->exists = true;
  return 0;
}

static void destroy(GpuHandle *handle) { cusparse.Destroy(handle->native); }

GpuLibrary cusparse_library = {"cuSPARSE",
                               "cusparse",
                               "GPUGRAPH_CUSPARSE",
                               "a sparse product",
                               ENTRY_NAMES(CUSPARSE_FUNCTIONS),
                               &cusparse,
                               create,
                               destroy,
                               measure,
                               run,
                               STATUS_ALLOC_FAILED,
                               &cusparse.GetErrorString};
