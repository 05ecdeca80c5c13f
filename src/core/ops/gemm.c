/* A BLAS takes matrices whose rows, or whose columns, are runs of elements that lie a constant
   distance apart and do not overlap. It also takes one batch loop, with a stride for each operand.

   So batch axes that continue one another are merged as they are added. One along which `b` stays
   the same may also continue the rows of `a` and `out`, and is then folded into those, since a tall
   product is faster than many short ones. The same goes for `a` and the columns. At most one batch
   loop may be left. */
#include "core/ops/gemm.h"

/* Makes `inner` do the work of both loops, if it can. */
static bool merge(GemmLoop *inner, const GemmLoop *outer) {
  if (inner->size == 1) return *inner = *outer, true;
  for (int i = 0; i < GEMM_OPERANDS; i++)
    if (inner->size * inner->strides[i] != outer->strides[i]) return false;
  inner->size *= outer->size;
  return true;
}

void gemm_add_batch(GemmNest *nest, const GemmLoop *loop) {
  if (loop->size == 1) return;
  if (nest->batch_rank == 0 || !merge(&nest->batch[nest->batch_rank - 1], loop))
    nest->batch[nest->batch_rank++] = *loop;
}

/* --- Matrices --- */

/* The stride of an axis of one element means nothing, and must not sway a library's choices. */
static bool lies_in_runs(Axis runs, Axis run, int64_t *leading) {
  *leading = runs.size == 1 ? run.size : runs.stride;
  return (run.size == 1 || run.stride == 1) && *leading >= run.size;
}

static bool describe(const GemmLoop *rows, const GemmLoop *columns, int operand, GemmMatrix *m) {
  Axis down = {rows->size, rows->strides[operand]};
  Axis across = {columns->size, columns->strides[operand]};
  if (down.size == 0 || across.size == 0) return true; /* nothing will read it */
  m->transposed = !lies_in_runs(down, across, &m->leading);
  return !m->transposed || lies_in_runs(across, down, &m->leading);
}

static bool describe_all(const GemmLoop *rows, const GemmLoop *columns, const GemmLoop *terms,
                         Gemm *p) {
  return describe(rows, terms, GEMM_A, &p->a) && describe(terms, columns, GEMM_B, &p->b) &&
         describe(rows, columns, GEMM_OUT, &p->out);
}

/* --- The call --- */

/* Folds a batch loop into the rows or the columns, if a BLAS can take the larger matrices. */
static bool fold(GemmLoop *rows, GemmLoop *columns, const GemmLoop *terms, const GemmLoop *loop) {
  GemmLoop taller = *rows, wider = *columns;
  Gemm trial;
  if (loop->strides[GEMM_B] == 0 && merge(&taller, loop) &&
      describe_all(&taller, columns, terms, &trial))
    return *rows = taller, true;
  if (loop->strides[GEMM_A] == 0 && merge(&wider, loop) &&
      describe_all(rows, &wider, terms, &trial))
    return *columns = wider, true;
  return false;
}

/* A BLAS cannot write a transposed matrix, but out' = b' * a'. */
static void transpose_product(Gemm *p) {
  Gemm old = *p;
  p->a = old.b, p->b = old.a;
  p->m = old.n, p->n = old.m;
  p->a.transposed = !old.b.transposed;
  p->b.transposed = !old.a.transposed;
  p->out.transposed = false;
}

bool gemm_arrange(const GemmNest *nest, Gemm *p) {
  GemmLoop rows = nest->rows, columns = nest->columns, batch = {1};
  for (const GemmLoop *loop = nest->batch; loop < nest->batch + nest->batch_rank; loop++)
    if (!fold(&rows, &columns, &nest->terms, loop) && !merge(&batch, loop)) return false;
  for (int i = 0; i < GEMM_OPERANDS; i++)
    if (batch.strides[i] < 0) return false;
  if (!describe_all(&rows, &columns, &nest->terms, p)) return false;
  p->m = rows.size, p->n = columns.size, p->k = nest->terms.size, p->batches = batch.size;
  p->a.stride = batch.strides[GEMM_A];
  p->b.stride = batch.strides[GEMM_B];
  p->out.stride = batch.strides[GEMM_OUT];
  if (p->out.transposed) transpose_product(p);
  return true;
}

static bool has_one_batch_stride(const GemmNest *nest, int operand) {
  Axes axes = {0};
  for (int i = 0; i < nest->batch_rank; i++)
    axes_add(&axes, nest->batch[i].size, nest->batch[i].strides[operand]);
  return axes.rank == 0 || (axes.rank == 1 && axes.at[0].stride >= 0);
}

/* Matrices come first, since once they are packed the batch may fold. */
int gemm_obstacle(const GemmNest *nest) {
  GemmMatrix unused;
  if (!describe(&nest->rows, &nest->terms, GEMM_A, &unused)) return GEMM_A;
  if (!describe(&nest->terms, &nest->columns, GEMM_B, &unused)) return GEMM_B;
  if (!describe(&nest->rows, &nest->columns, GEMM_OUT, &unused)) return GEMM_OUT;
  if (!has_one_batch_stride(nest, GEMM_OUT)) return GEMM_OUT;
  return has_one_batch_stride(nest, GEMM_A) ? GEMM_B : GEMM_A;
}
