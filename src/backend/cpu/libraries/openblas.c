/* OpenBLAS has threads of its own, and one setting for how many to use, which the host may have
   made too. So our calls take turns, and each puts that setting back. A fork waits for its turn as
   well, since OpenBLAS then stops its threads, which it cannot do in the middle of a call. */
#include "backend/cpu/libraries/openblas.h"

#include <signal.h>

#include "backend/cpu/libraries/library.h"
#include "backend/cpu/trap.h"
#include "base/dependency.h"

#ifndef GG_LIBOPENBLAS
#define GG_LIBOPENBLAS NULL
#endif

enum { ROW_MAJOR = 101, AS_IT_IS = 111 }; /* and 112 is transposed */

/* LAPACK is Fortran, which takes pointers, and then the length of each string. */
typedef struct Routines {
  void (*factor_lu)(const int *m, const int *n, void *a, const int *lda, int *pivots, int *info);
  void (*solve_lu)(const char *operation, const int *n, const int *k, const void *a, const int *lda,
                   const int *pivots, void *b, const int *ldb, int *info, size_t length);
  void (*factor_cholesky)(const char *triangle, const int *n, void *a, const int *lda, int *info,
                          size_t length);
  void (*solve_cholesky)(const char *triangle, const int *n, const int *k, const void *a,
                         const int *lda, void *b, const int *ldb, int *info, size_t length);
} Routines;

static struct {
  int (*get_threads)(void);
  void (*set_threads)(int threads);
  void (*sgemm)(int order, int a_operation, int b_operation, int m, int n, int k, float alpha,
                const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
  void (*dgemm)(int order, int a_operation, int b_operation, int m, int n, int k, double alpha,
                const double *a, int lda, const double *b, int ldb, double beta, double *c,
                int ldc);
  Routines of[4]; /* by dtype, from float32 on */
} blas;

#define ROUTINES(T) T "getrf_", T "getrs_", T "potrf_", T "potrs_"

static const char *const entry_names[] = {"openblas_get_num_threads",
                                          "openblas_set_num_threads",
                                          "cblas_sgemm",
                                          "cblas_dgemm",
                                          ROUTINES("s"),
                                          ROUTINES("d"),
                                          ROUTINES("c"),
                                          ROUTINES("z"),
                                          NULL};

static Dependency openblas = {"OpenBLAS", "libopenblas-dev", GG_LIBOPENBLAS, entry_names, &blas};

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void take_turn(void) { pthread_mutex_lock(&turn); }
static void end_turn(void) { pthread_mutex_unlock(&turn); }

/* A fork runs the latest handler first, so this comes after OpenBLAS has set its own. */
static void watch_forks(void) { pthread_atfork(take_turn, end_turn, end_turn); }

/* It starts its threads as it loads, and those must not take the program's signals. */
Status openblas_load(const char *user) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  sigset_t before;
  trap_block_signals(&before);
  Status status = dependency_load(&openblas, user);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (status == OK) pthread_once(&once, watch_forks);
  return status;
}

/* Returns the setting to put back. */
static int begin(int threads) {
  take_turn();
  int before = blas.get_threads();
  if (threads < before) blas.set_threads(threads);
  return before;
}

static void end(int before) {
  if (blas.get_threads() != before) blas.set_threads(before);
  end_turn();
}

/* --- Products --- */

#define GEMM(routine, T)                                                                           \
  routine(ROW_MAJOR, AS_IT_IS + p->a.transposed, AS_IT_IS + p->b.transposed, (int)p->m, (int)p->n, \
          (int)p->k, (T)p->alpha, (T *)p->a.data + i * p->a.stride, (int)p->a.leading,             \
          (T *)p->b.data + i * p->b.stride, (int)p->b.leading, (T)p->beta,                         \
          (T *)p->out.data + i * p->out.stride, (int)p->out.leading)

void openblas_gemm(const Gemm *p, int threads) {
  int before = begin(threads);
  for (int64_t i = 0; i < p->batches; i++) {
    if (p->dtype == DT_FLOAT32) GEMM(blas.sgemm, float);
    else GEMM(blas.dgemm, double);
  }
  end(before);
}

/* --- Solves. The workspace has the factors, and then the pivots. --- */

static size_t measure(const CpuHandle *handle, const Problem *problem) {
  const Solve *p = &problem->solve;
  return (size_t)(p->n * p->n) * dtypes[p->dtype].size + (size_t)p->n * sizeof(int);
}

static void solve(const Solve *p, const System *s, char *a) {
  const Routines *routines = &blas.of[p->dtype - DT_FLOAT32];
  int n = (int)p->n, k = (int)p->k, unread, *pivots = (int *)(a + s->a_bytes);
  memcpy(a, s->a, s->a_bytes);
  memcpy(s->x, s->b, s->b_bytes);
  if (p->positive) routines->factor_cholesky("L", &n, a, &n, s->pivot, 1);
  else routines->factor_lu(&n, &n, a, &n, pivots, s->pivot);
  if (*s->pivot != 0) return;
  if (p->positive) routines->solve_cholesky("L", &n, &k, a, &n, s->x, &n, &unread, 1);
  else routines->solve_lu("T", &n, &k, a, &n, pivots, s->x, &n, &unread, 1);
}

static void run(const CpuHandle *handle, const Problem *problem) {
  int before = begin(handle->threads);
  for (int64_t i = 0; i < problem->solve.batches; i++)
    solve(&problem->solve, (System[]){system_at(&problem->solve, i)}, problem->workspace);
  end(before);
}

static Status create(CpuHandle *handle, const Problem *problem) {
  return openblas_load("solve on the CPU");
}

const CpuLibrary cpu_solver = {run, measure, create};
