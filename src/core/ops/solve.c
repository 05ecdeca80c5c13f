#include "core/ops/solve.h"

#include <limits.h>

#include "core/code/builtin.h"
#include "core/device/index_fault.h"
#include "core/ops/library_call.h"

static const Buffer *buffer_at(const Op *op, int i) { return &op->values[i].buffer; }

/* An operand that is not as the user would give it has no name, and so cannot be edited: vectors
   that have been transposed, or a matrix that has been conjugated. */
static const char *solve_value_name(const Op *op, size_t i) {
  const Layout *rows = buffer_at(op, SOLVE_ROWS)->layout;
  if (i == SOLVE_A)
    return op->options & SOLVE_POSITIVE && dtypes[rows->dtype].kind == 'c' ? NULL : "a";
  return i == SOLVE_B && op->options & SOLVE_VECTORS ? "b" : NULL;
}

/* Whether `rows` is what a solve leaves for these right sides. */
static bool has_rows_for(const Layout *rows, const Layout *b, bool vectors) {
  if (rows->rank != 2 || rows->dtype != b->dtype || b->rank < 2 - vectors || b->count == 0)
    return false;
  int64_t each = b->shape[b->rank - 1] * (vectors ? 1 : b->shape[b->rank - 2]);
  return each <= INT_MAX && rows->shape[1] == each + 1 &&
         rows->shape[0] == (int64_t)b->count / each;
}

bool solve_is_sound(const Op *op) {
  const Layout *a = buffer_at(op, SOLVE_A)->layout, *b = buffer_at(op, SOLVE_B)->layout,
               *rows = buffer_at(op, SOLVE_ROWS)->layout;
  if (!has_rows_for(rows, b, op->options & SOLVE_VECTORS) || a->rank < 2) return false;
  int64_t n = b->shape[b->rank - 1];
  return a->dtype == b->dtype && a->shape[a->rank - 1] == n && n <= INT_MAX / n &&
         a->count % (size_t)(n * n) == 0 && (int64_t)a->count / (n * n) == rows->shape[0];
}

static Status solve_prepare(const Op *op, Task *task) {
  for (int i = 0; i < SOLVE_VALUES; i++) TRY(library_use(op, i, i == SOLVE_ROWS, task));
  const Layout *a = buffer_at(op, SOLVE_A)->layout, *rows = buffer_at(op, SOLVE_ROWS)->layout;
  int64_t n = a->shape[a->rank - 1];
  Solve solve = {buffer_address(buffer_at(op, SOLVE_A)),
                 buffer_address(buffer_at(op, SOLVE_B)),
                 buffer_address(buffer_at(op, SOLVE_ROWS)),
                 n,
                 (rows->shape[1] - 1) / n,
                 rows->shape[0],
                 a->dtype,
                 op->options & SOLVE_POSITIVE};
  return library_call(op, &(Problem){.library = LIBRARY_SOLVER, .solve = solve},
                      library_variant(op), task);
}

const OpType solve_op = {"solve", solve_prepare, solve_value_name,
                         .check_edit = library_keep_shapes, .calls_library = true};

/* --- The solution --- */

static const char *solution_name(const Op *op) { return "solve"; }

static const char *solution_value_name(const Op *op, size_t i) {
  return i == SOLUTION_OUT ? "out" : NULL;
}

bool solution_is_sound(const Op *op) {
  return has_rows_for(buffer_at(op, SOLUTION_ROWS)->layout, buffer_at(op, SOLUTION_OUT)->layout,
                      op->options & SOLVE_VECTORS);
}

static Status solution_prepare(const Op *op, Task *task) {
  static const char *const files[] = {"kernels/bounds.h", "kernels/solution.h", NULL};
  enum { THREADS = 256, MOST_BLOCKS = 1 << 16 };
  for (int i = 0; i < SOLUTION_VALUES; i++) TRY(library_use(op, i, i == SOLUTION_OUT, task));
  const Layout *out = buffer_at(op, SOLUTION_OUT)->layout;
  const void *from = buffer_address(buffer_at(op, SOLUTION_ROWS)),
             *to = buffer_address(buffer_at(op, SOLUTION_OUT));
  int64_t count = (int64_t)out->count,
          k = op->options & SOLVE_VECTORS ? 1 : out->shape[out->rank - 1],
          n = (buffer_at(op, SOLUTION_ROWS)->layout->shape[1] - 1) / k;
  IndexReport report;
  const char *origin;
  Kernel *kernel;
  TRY(device_index_report(op->device, &report));
  TRY(op_fault_origin(op,
                      op->options & SOLVE_POSITIVE ? ": the matrix is not positive definite"
                                                   : ": the matrix is singular",
                      "", &origin));
  TRY(builtin_variant(op->device, files, "gg_solution", &kernel, "constexpr int gg_words = %d;",
                      dtypes[out->dtype].size / 4));
  size_t blocks = divide_up(out->count, THREADS);
  return builtin_launch(task, kernel, op->device,
                        blocks < MOST_BLOCKS ? (uint32_t)blocks : MOST_BLOCKS, THREADS,
                        (const void *[]){&from, &to, &count, &n, &k, &report, &origin});
}

const OpType solution_op = {"solution", solution_prepare, solution_value_name, solution_name,
                            .check_edit = library_keep_shapes};
