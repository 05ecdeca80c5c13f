/* Dense solves, through cuSOLVER. It factors in place, so each matrix is copied to the workspace.
 */
#include "backend/cuda/libraries/library.h"

enum { STATUS_ALLOC_FAILED = 2, LOWER = 0, TRANSPOSED = 1 };

typedef int MeasureLu(void *handle, int m, int n, void *a, int lda, int *elements);
typedef int FactorLu(void *handle, int m, int n, void *a, int lda, void *scratch, int *pivots,
                     int *info);
typedef int SolveLu(void *handle, int operation, int n, int k, const void *a, int lda,
                    const int *pivots, void *b, int ldb, int *info);
typedef int MeasureCholesky(void *handle, int triangle, int n, void *a, int lda, int *elements);
typedef int FactorCholesky(void *handle, int triangle, int n, void *a, int lda, void *scratch,
                           int elements, int *info);
typedef int SolveCholesky(void *handle, int triangle, int n, int k, const void *a, int lda, void *b,
                          int ldb, int *info);

typedef struct Routines {
  MeasureLu *measure_lu;
  FactorLu *factor_lu;
  SolveLu *solve_lu;
  MeasureCholesky *measure_cholesky;
  FactorCholesky *factor_cholesky;
  SolveCholesky *solve_cholesky;
} Routines;

static struct {
  int (*create)(void **handle);
  int (*destroy)(void *handle);
  int (*set_stream)(void *handle, CUstream stream);
  Routines of[4]; /* by dtype, from float32 on */
} cusolver;

#define ROUTINES(T)                                                                                \
  "cusolverDn" T "getrf_bufferSize", "cusolverDn" T "getrf", "cusolverDn" T "getrs",               \
      "cusolverDn" T "potrf_bufferSize", "cusolverDn" T "potrf", "cusolverDn" T "potrs"

static const char *const entry_names[] = {
    "cusolverDnCreate", "cusolverDnDestroy", "cusolverDnSetStream", ROUTINES("S"),
    ROUTINES("D"),      ROUTINES("C"),       ROUTINES("Z"),         NULL};

/* The workspace has the factors, then the pivots and one int that nothing reads, then cuSOLVER's
   own scratch. */
typedef struct Parts {
  size_t pivots, scratch, end;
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
  parts->scratch = parts->pivots + aligned_bytes((size_t)(n + 1) * sizeof(int));
  parts->end = parts->scratch + (size_t)parts->scratch_elements * size;
  return 0;
}

static int measure(GpuHandle *handle, const Problem *problem, size_t *bytes) {
  Parts parts;
  LIBRARY_TRY(divide_workspace(handle->native, &problem->solve, &parts));
  *bytes = parts.end;
  return 0;
}

static int solve_in_place(void *handle, const Solve *p, char *workspace, const Parts *parts,
                          void *x, int *info) {
  const Routines *routines = &cusolver.of[p->dtype - DT_FLOAT32];
  int n = (int)p->n, k = (int)p->k, *pivots = (int *)(workspace + parts->pivots),
      *unread = pivots + n;
  void *a = workspace, *scratch = workspace + parts->scratch;
  if (p->positive) {
    LIBRARY_TRY(
        routines->factor_cholesky(handle, LOWER, n, a, n, scratch, parts->scratch_elements, info));
    return routines->solve_cholesky(handle, LOWER, n, k, a, n, x, n, unread);
  }
  LIBRARY_TRY(routines->factor_lu(handle, n, n, a, n, scratch, pivots, info));
  return routines->solve_lu(handle, TRANSPOSED, n, k, a, n, pivots, x, n, unread);
}

static int run(GpuHandle *handle, CUstream stream, const Problem *problem) {
  const Solve *p = &problem->solve;
  Parts parts;
  LIBRARY_TRY(cusolver.set_stream(handle->native, stream));
  LIBRARY_TRY(divide_workspace(handle->native, p, &parts));
  for (int64_t i = 0; i < p->batches; i++) {
    System s = system_at(p, i);
    LIBRARY_TRY(library_copy(problem->workspace, s.a, s.a_bytes, stream));
    LIBRARY_TRY(library_copy(s.x, s.b, s.b_bytes, stream));
    LIBRARY_TRY(solve_in_place(handle->native, p, problem->workspace, &parts, s.x, s.pivot));
  }
  return 0;
}

static int create(GpuHandle *handle, const Problem *problem) {
  LIBRARY_TRY(cusolver.create(&handle->native));
  handle->exists = true;
  return 0;
}

static void destroy(GpuHandle *handle) {
  cusolver.set_stream(handle->native, NULL); /* its last stream may be gone */
  cusolver.destroy(handle->native);
}

GpuLibrary cusolver_library = {
    "cuSOLVER", "cusolver", "GPUGRAPH_CUSOLVER", "solve", entry_names, &cusolver, create, destroy,
    measure,    run,        STATUS_ALLOC_FAILED};
