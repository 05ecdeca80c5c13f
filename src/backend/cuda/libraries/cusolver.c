/* Dense solves. cuSOLVER factors in place, so each matrix is copied to the workspace. Its own getrs
   and potrs call cuBLAS with no workspace, which makes that allocate, and no child graph may. So we
   make those calls ourselves, to the cuBLAS that it links. */
#include "backend/cuda/libraries/library.h"

enum { STATUS_ALLOC_FAILED = 2, BLAS_WORKSPACE = 4 << 20 };
enum { LEFT = 0, LOWER = 0, UPPER = 1, AS_IT_IS = 0, TRANSPOSED = 1, ADJOINT = 2 };

typedef int MeasureLu(void *handle, int m, int n, void *a, int lda, int *elements);
typedef int FactorLu(void *handle, int m, int n, void *a, int lda, void *scratch, int *pivots,
                     int *info);
typedef int SwapRows(void *handle, int k, void *b, int ldb, int first, int last, const int *pivots,
                     int step);
typedef int MeasureCholesky(void *handle, int triangle, int n, void *a, int lda, int *elements);
typedef int FactorCholesky(void *handle, int triangle, int n, void *a, int lda, void *scratch,
                           int elements, int *info);
typedef int SolveTriangle(void *blas, int side, int triangle, int operation, int unit_diagonal,
                          int n, int k, const void *alpha, const void *a, int lda, void *b,
                          int ldb);

typedef struct Routines {
  MeasureLu *measure_lu;
  FactorLu *factor_lu;
  SwapRows *swap_rows;
  MeasureCholesky *measure_cholesky;
  FactorCholesky *factor_cholesky;
  SolveTriangle *solve_triangle;
} Routines;

static struct {
  int (*create)(void **handle);
  int (*destroy)(void *handle);
  int (*set_stream)(void *handle, CUstream stream);
  int (*blas_create)(void **blas);
  int (*blas_destroy)(void *blas);
  int (*blas_set_stream)(void *blas, CUstream stream);
  int (*blas_set_workspace)(void *blas, void *workspace, size_t bytes);
  Routines of[4]; /* by dtype, from float32 on */
} cusolver;

#define ROUTINES(T)                                                                                \
  "cusolverDn" T "getrf_bufferSize", "cusolverDn" T "getrf", "cusolverDn" T "laswp",               \
      "cusolverDn" T "potrf_bufferSize", "cusolverDn" T "potrf", "cublas" T "trsm_v2"

static const char *const entry_names[] = {
    "cusolverDnCreate", "cusolverDnDestroy",  "cusolverDnSetStream",   "cublasCreate_v2",
    "cublasDestroy_v2", "cublasSetStream_v2", "cublasSetWorkspace_v2", ROUTINES("S"),
    ROUTINES("D"),      ROUTINES("C"),        ROUTINES("Z"),           NULL};

/* The workspace has the factors, then the pivots, cuBLAS's scratch, and cuSOLVER's. */
typedef struct Parts {
  size_t pivots, blas, scratch, end;
  int scratch_elements;
} Parts;

static int divide_workspace(void *handle, const Solve *p, Parts *parts) {
  const Routines *routines = &cusolver.of[p->dtype - DT_FLOAT32];
  int n = (int)p->n;
  size_t size = dtypes[p->dtype].size;
  LIBRARY_TRY(p->positive
                  ? routines->measure_cholesky(handle, LOWER, n, NULL, n, &parts->scratch_elements)
                  : routines->measure_lu(handle, n, n, NULL, n, &parts->scratch_elements));
  parts->pivots = aligned_bytes((size_t)(p->n * p->n) * size);
  parts->blas = parts->pivots + aligned_bytes((size_t)n * sizeof(int));
  parts->scratch = parts->blas + BLAS_WORKSPACE;
  parts->end = parts->scratch + (size_t)parts->scratch_elements * size;
  return 0;
}

static int measure(GpuHandle *handle, const Problem *problem, size_t *bytes) {
  Parts parts;
  LIBRARY_TRY(divide_workspace(handle->native, &problem->solve, &parts));
  *bytes = parts.end;
  return 0;
}

static int solve_triangle(void *blas, const Solve *p, const void *a, int triangle, int operation,
                          bool unit_diagonal, void *x) {
  int n = (int)p->n;
  _Alignas(LARGEST_ELEMENT) char one[LARGEST_ELEMENT];
  number_store(number_integer(1), p->dtype, one);
  return cusolver.of[p->dtype - DT_FLOAT32].solve_triangle(
      blas, LEFT, triangle, operation, unit_diagonal, n, (int)p->k, one, a, n, x, n);
}

/* cuSOLVER sees the transpose of our matrix, and factors that as P L U. So ours is U' L' P'. */
static int solve_in_place(void *solver, void *blas, const Solve *p, char *workspace,
                          const Parts *parts, void *x, int *info) {
  const Routines *routines = &cusolver.of[p->dtype - DT_FLOAT32];
  int n = (int)p->n, *pivots = (int *)(workspace + parts->pivots);
  void *a = workspace, *scratch = workspace + parts->scratch;
  if (p->positive) {
    LIBRARY_TRY(
        routines->factor_cholesky(solver, LOWER, n, a, n, scratch, parts->scratch_elements, info));
    LIBRARY_TRY(solve_triangle(blas, p, a, LOWER, AS_IT_IS, false, x));
    return solve_triangle(blas, p, a, LOWER, ADJOINT, false, x);
  }
  LIBRARY_TRY(routines->factor_lu(solver, n, n, a, n, scratch, pivots, info));
  LIBRARY_TRY(solve_triangle(blas, p, a, UPPER, TRANSPOSED, false, x));
  LIBRARY_TRY(solve_triangle(blas, p, a, LOWER, TRANSPOSED, true, x));
  return routines->swap_rows(solver, (int)p->k, x, n, 1, n, pivots, -1);
}

/* Once a handle has solved at once, a large LU that is captured with it cannot be a child graph, as
   seen with CUDA 13.0. So captured calls have a handle of their own. */
static int run(GpuHandle *handle, CUstream stream, const Problem *problem) {
  const Solve *p = &problem->solve;
  Parts parts;
  bool captures = stream == handle->gpu->capture && stream;
  if (captures && !handle->captured) LIBRARY_TRY(cusolver.create(&handle->captured));
  void *solver = captures ? handle->captured : handle->native;
  LIBRARY_TRY(cusolver.set_stream(solver, stream));
  LIBRARY_TRY(divide_workspace(solver, p, &parts));
  LIBRARY_TRY(cusolver.blas_set_stream(handle->blas, stream));
  LIBRARY_TRY(cusolver.blas_set_workspace(handle->blas, (char *)problem->workspace + parts.blas,
                                          BLAS_WORKSPACE));
  for (int64_t i = 0; i < p->batches; i++) {
    System s = system_at(p, i);
    LIBRARY_TRY(library_copy(problem->workspace, s.a, s.a_bytes, stream));
    LIBRARY_TRY(library_copy(s.x, s.b, s.b_bytes, stream));
    LIBRARY_TRY(solve_in_place(solver, handle->blas, p, problem->workspace, &parts, s.x, s.pivot));
  }
  return 0;
}

static int create(GpuHandle *handle, const Problem *problem) {
  LIBRARY_TRY(cusolver.create(&handle->native));
  handle->exists = true;
  return cusolver.blas_create(&handle->blas);
}

static void destroy_solver(void *solver) {
  cusolver.set_stream(solver, NULL); /* its last stream may be gone */
  cusolver.destroy(solver);
}

static void destroy(GpuHandle *handle) {
  destroy_solver(handle->native);
  if (handle->captured) destroy_solver(handle->captured);
  if (!handle->blas) return;
  cusolver.blas_set_stream(handle->blas, NULL);
  cusolver.blas_destroy(handle->blas);
}

GpuLibrary cusolver_library = {
    "cuSOLVER", "cusolver", "GPUGRAPH_CUSOLVER", "solve", entry_names, &cusolver, create, destroy,
    measure,    run,        STATUS_ALLOC_FAILED};
