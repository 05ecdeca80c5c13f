#include "core/array/algebra.h"

#include <limits.h>

#include "core/array/assign.h"
#include "core/array/elementwise.h"
#include "core/array/library.h"
#include "core/array/promote.h"
#include "core/ops/solve.h"
#include "core/ops/sparse.h"

/* A solver's batch is a loop of calls, each of which a graph holds as some nodes. */
enum { SOLVE_BATCH_LIMIT = 4096 };

/* Starts a result from the two operands. */
static Status meet(const char *name, const Value *a, const Value *b, const Value *out,
                   Result *result) {
  DType dtype = library_dtype(promote(layout_of(a)->dtype, layout_of(b)->dtype));
  *result = (Result){name, array_device(a), dtype, .out = out};
  if (array_device(a) == array_device(b)) return OK;
  return fail("%s mixes devices: the matrix is on %s and %s is on %s; move that with b:to(device)",
              name, array_device(a)->name, layout_text(layout_of(b)).text, array_device(b)->name);
}

Status array_sparse_product(ArrayCall *call, const Pattern *pattern, const Value *entries,
                            const Value *x, const Value *out, Value *result) {
  Result product;
  TRY(meet("matmul", entries, x, out, &product));
  TRY(sparse_result(pattern_height(pattern), pattern->width, layout_of(x), &product.shape));
  TRY(result_check(&product));
  Value values[SPARSE_VALUES] = {[SPARSE_OFFSETS] = value_buffer(pattern->offsets),
                                 [SPARSE_COLUMNS] = value_buffer(pattern->columns),
                                 [SPARSE_WIDTH] = value_number(number_integer(pattern->width))};
  TRY(library_operand(call, entries, product.dtype, &values[SPARSE_ENTRIES]));
  TRY(library_operand(call, x, product.dtype, &values[SPARSE_X]));
  TRY(result_place(call, &product, values, SPARSE_OUT, result));
  values[SPARSE_OUT] = *result;
  TRY(array_submit(call,
                   &(Op){&sparse_op, values, SPARSE_VALUES, .options = sparse_options(pattern)}));
  return result_deliver(call, &product, result);
}

/* --- Solving --- */

typedef struct Sizes {
  Shape batch;
  int64_t n, k;
  bool vectors; /* `b` has no axis for k */
} Sizes;

static Status find_sizes(const Layout *a, const Layout *b, Sizes *s) {
  if (a->rank < 2 || a->shape[a->rank - 1] != a->shape[a->rank - 2])
    return fail("'a' must be a square matrix");
  if (b->rank == 0) return fail("'b' must be a vector or a matrix");
  *s = (Sizes){.n = a->shape[a->rank - 1], .vectors = b->rank == 1};
  s->k = s->vectors ? 1 : b->shape[b->rank - 1];
  if (b->shape[s->vectors ? 0 : b->rank - 2] != s->n)
    return fail("'b' must have as many rows as 'a'");
  s->batch.rank = (a->rank > b->rank ? a->rank : b->rank) - 2;
  for (int back = 1; back <= s->batch.rank; back++) {
    int64_t x = back + 2 <= a->rank ? a->shape[a->rank - 2 - back] : 1;
    int64_t y = back + 2 <= b->rank ? b->shape[b->rank - 2 - back] : 1;
    if (x != y && x != 1 && y != 1) return fail("the batch axes do not broadcast");
    s->batch.sizes[s->batch.rank - back] = x == 1 ? y : x;
  }
  if (shape_count(&s->batch) > SOLVE_BATCH_LIMIT)
    return fail("a batch has at most %d matrices", SOLVE_BATCH_LIMIT);
  if (s->n > 0 && (s->n > INT_MAX / s->n || s->k > INT_MAX / s->n))
    return fail("a matrix has fewer than 2^31 elements");
  return OK;
}

static Shape batch_of(const Sizes *s, bool vectors, int64_t columns) {
  Shape shape = s->batch;
  shape.sizes[shape.rank++] = s->n;
  if (!vectors) shape.sizes[shape.rank++] = columns;
  return shape;
}

static Status pack(ArrayCall *call, const Value *from, const Shape *shape, bool transposes,
                   DType dtype, Value *out) {
  View view;
  TRY(view_broadcast(layout_of(from), shape, &view));
  if (transposes) view_swap_axes(&view, shape->rank - 2, shape->rank - 1);
  TRY(array_view(call, from, &view, out));
  return library_operand(call, out, dtype, out);
}

Status array_solve(ArrayCall *call, const Value *a, const Value *b, bool positive, const Value *out,
                   Value *result) {
  Result x;
  Sizes s;
  TRY(meet("solve", a, b, out, &x));
  TRY(error_within(find_sizes(layout_of(a), layout_of(b), &s), "cannot solve %s for %s",
                   layout_text(layout_of(a)).text, layout_text(layout_of(b)).text));
  x.shape = batch_of(&s, s.vectors, s.k);
  TRY(result_check(&x));
  if (shape_count(&x.shape) == 0) { /* a node must still define it */
    TRY(result_place(call, &x, NULL, 0, result));
    return array_fill(call, result, (Value[]){value_number(number_integer(0))});
  }

  Value values[SOLVE_VALUES], matrix = *a;
  Shape square = batch_of(&s, false, s.n);
  uint32_t options = (positive ? SOLVE_POSITIVE : 0) | (s.vectors ? SOLVE_VECTORS : 0);
  if (positive && is_complex(layout_of(a)->dtype))
    TRY(array_apply(call, elementwise_named("conj"), a, &matrix));
  TRY(pack(call, &matrix, &square, false, x.dtype, &values[SOLVE_A]));
  TRY(pack(call, b, &x.shape, !s.vectors, x.dtype, &values[SOLVE_B]));
  TRY(array_new(call, x.device, x.dtype,
                &(Shape){2, {(int64_t)shape_count(&s.batch), s.n * s.k + 1}}, false,
                &values[SOLVE_ROWS]));
  TRY(array_submit(call, &(Op){&solve_op, values, SOLVE_VALUES, .options = options}));

  TRY(result_place(call, &x, NULL, 0, result));
  TRY(array_submit(call, &(Op){&solution_op, (Value[]){values[SOLVE_ROWS], *result},
                               SOLUTION_VALUES, .options = options}));
  return result_deliver(call, &x, result);
}
