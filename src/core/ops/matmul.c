#include "core/ops/matmul.h"

#include <stdio.h>
#include <string.h>

#include "core/code/builtin.h"

static const char *matmul_value_name(const Op *op, size_t i) {
  static const char *const names[MATMUL_VALUES] = {"a", "b", "out", "alpha", "beta"};
  return names[i];
}

static const Buffer *buffer_at(const Op *op, int i) { return &op->values[i].buffer; }

static Status refuse_value(const Op *op, int i, const char *wanted) {
  return fail("matmul: '%s' must be %s, got %s", matmul_value_name(op, i), wanted,
              value_text(&op->values[i]).text);
}

/* --- Shapes --- */

/* `a` or `b`, after any transposition. A vector has only its inner size. */
typedef struct Factor {
  const Layout *layout;
  bool is_matrix, transposed;
  int64_t outer, inner, batches;
  int batch_rank;
} Factor;

static Status read_factor(const Op *op, int i, Factor *out) {
  const Layout *layout = op->values[i].kind == VALUE_BUFFER ? buffer_at(op, i)->layout : NULL;
  if (!layout || layout->rank == 0) return refuse_value(op, i, "a vector or a matrix");
  if (dtypes[layout->dtype].kind != 'f')
    return refuse_value(op, i, "float16, bfloat16, float32 or float64");
  *out = (Factor){layout, .outer = 1, .inner = layout->shape[0], .batches = 1};
  if (layout->rank == 1) return OK;
  out->is_matrix = true;
  out->transposed = op->options & (i == MATMUL_A ? MATMUL_TRANSPOSE_A : MATMUL_TRANSPOSE_B);
  out->batch_rank = layout->rank - 2;
  bool inner_is_last = (i == MATMUL_A) != out->transposed;
  out->inner = layout->shape[out->batch_rank + inner_is_last];
  out->outer = layout->shape[out->batch_rank + !inner_is_last];
  for (int axis = 0; axis < out->batch_rank; axis++) out->batches *= layout->shape[axis];
  return OK;
}

/* Counts from the last batch axis, and is 1 past the first. */
static int64_t batch_size(const Factor *factor, int back) {
  return back < factor->batch_rank ? factor->layout->shape[factor->batch_rank - 1 - back] : 1;
}

static Status refuse_pair(const Factor *a, const Factor *b, const char *why) {
  return fail("matmul: cannot multiply %s%s by %s%s: %s", layout_text(a->layout).text,
              a->transposed ? " transposed" : "", layout_text(b->layout).text,
              b->transposed ? " transposed" : "", why);
}

static Status read_factors(const Op *op, Factor *a, Factor *b) {
  TRY(read_factor(op, MATMUL_A, a));
  TRY(read_factor(op, MATMUL_B, b));
  if (a->layout->dtype != b->layout->dtype) return refuse_pair(a, b, "the dtypes differ");
  if (a->inner != b->inner) return refuse_pair(a, b, "the inner sizes differ");
  for (int back = 0; a->batches != 1 && b->batches != 1 && back < RANK_LIMIT; back++)
    if (batch_size(a, back) != batch_size(b, back))
      return refuse_pair(a, b, "the batch axes must be the same, unless one is a single matrix");
  return OK;
}

static int product_shape(const Factor *a, const Factor *b, int64_t *shape) {
  int rank = a->batch_rank > b->batch_rank ? a->batch_rank : b->batch_rank;
  for (int back = 0; back < rank; back++)
    shape[rank - 1 - back] = batch_size(a->batches != 1 ? a : b, back);
  if (a->is_matrix) shape[rank++] = a->outer;
  if (b->is_matrix) shape[rank++] = b->outer;
  return rank;
}

Status matmul_result_shape(const Op *op, Shape *shape) {
  const Value *beta = &op->values[MATMUL_BETA];
  if (beta->expr || (beta->kind == VALUE_NUMBER && number_real(beta->number) != 0))
    return fail("matmul: 'beta' scales what 'out' holds, so 'out' must be given");
  Factor a, b;
  TRY(read_factors(op, &a, &b));
  shape->rank = product_shape(&a, &b, shape->sizes);
  return OK;
}

static Status check_out(const Op *op, const Factor *a, const Factor *b) {
  int64_t shape[RANK_LIMIT];
  int rank = product_shape(a, b, shape);
  const Buffer *out = buffer_at(op, MATMUL_OUT);
  if (op->values[MATMUL_OUT].kind != VALUE_BUFFER) return refuse_value(op, MATMUL_OUT, "a buffer");
  const Layout *given = out->layout;
  bool fits = rank == 0
                  ? given->count == 1
                  : given->rank == rank && memcmp(given->shape, shape, rank * sizeof *shape) == 0;
  if (!fits || given->dtype != a->layout->dtype) {
    Layout *wanted;
    TRY(layout_new(a->layout->dtype, rank, shape, &wanted));
    LayoutText text = layout_text(wanted);
    layout_release(wanted);
    return refuse_value(op, MATMUL_OUT, text.text);
  }
  for (int i = MATMUL_A; i <= MATMUL_B; i++)
    if (buffers_overlap(out, buffer_at(op, i)))
      return fail("matmul: 'out' overlaps '%s', which is still needed while 'out' is written",
                  matmul_value_name(op, i));
  return OK;
}

/* Rounded as the library will take it, so that every back end agrees on what is zero. */
static Status read_scalar(const Op *op, int i, DType dtype, double *out) {
  const Value *value = &op->values[i];
  if (value->kind != VALUE_NUMBER || value->number.kind == NUMBER_BOOLEAN ||
      value->number.kind == NUMBER_COMPLEX)
    return refuse_value(op, i, "a real number");
  *out = number_real(value->number);
  if (dtype != DT_FLOAT64) *out = (float)*out;
  return OK;
}

/* All but the workspace. */
static Status read_gemm(const Op *op, Gemm *p) {
  Factor a, b;
  TRY(read_factors(op, &a, &b));
  TRY(check_out(op, &a, &b));
  *p = (Gemm){.a = buffer_address(buffer_at(op, MATMUL_A)),
              .b = buffer_address(buffer_at(op, MATMUL_B)),
              .out = buffer_address(buffer_at(op, MATMUL_OUT)),
              .m = a.outer,
              .n = b.outer,
              .k = a.inner,
              .batches = a.batches != 1 ? a.batches : b.batches,
              .stride_a = a.batches != 1 ? a.outer * a.inner : 0,
              .stride_b = b.batches != 1 ? b.outer * b.inner : 0,
              .dtype = a.layout->dtype,
              .transpose_a = a.transposed,
              .transpose_b = b.transposed,
              .tf32 = op->options & MATMUL_TF32};
  if (b.batches == 1 && !a.transposed) { /* the batch is one tall matrix */
    p->m *= p->batches;
    p->batches = 1;
  }
  TRY(read_scalar(op, MATMUL_ALPHA, p->dtype, &p->alpha));
  return read_scalar(op, MATMUL_BETA, p->dtype, &p->beta);
}

/* --- Work --- */

/* For a product with no terms, on which libraries do not agree. */
static Status scale_out(const Op *op, const Gemm *p, Task *task) {
  enum { THREADS = 256 };
  const Layout *layout = buffer_at(op, MATMUL_OUT)->layout;
  if (p->beta == 0) {
    task->work.kind = WORK_FILL;
    task->work.fill = (Fill){p->out, layout->bytes / 2, .width = 2};
    return OK;
  }
  char name[32];
  snprintf(name, sizeof name, "gg_scale_%s", dtypes[p->dtype].name);
  uint64_t count = layout->count;
  Kernel *kernel;
  TRY(builtin_kernel(op->device, "kernels/scale.cu", name, &kernel));
  return builtin_launch(task, kernel, op->device, (uint32_t)((count + THREADS - 1) / THREADS),
                        THREADS, (const void *[]){&p->out, &count, &p->beta});
}

static int64_t alignment(const void *address) { return __builtin_ctzll((uintptr_t)address | 16); }

/* A digest of what a library chooses its kernels by. */
static uint64_t variant_of(const Gemm *p) {
  const int64_t inputs[] = {p->m,
                            p->n,
                            p->k,
                            p->batches,
                            p->stride_a,
                            p->stride_b,
                            p->dtype,
                            p->beta == 0,
                            alignment(p->a),
                            alignment(p->b),
                            alignment(p->out),
                            p->transpose_a,
                            p->transpose_b};
  uint64_t digest = 0;
  for (size_t i = 0; i < COUNT_OF(inputs); i++)
    digest = (digest ^ digest >> 29 ^ (uint64_t)inputs[i]) * 0x9E3779B97F4A7C15u;
  return digest;
}

static Status matmul_prepare(const Op *op, Task *task) {
  Gemm gemm;
  TRY(read_gemm(op, &gemm));
  TRY(task_use(task, buffer_at(op, MATMUL_A), false, MATMUL_A));
  TRY(task_use(task, buffer_at(op, MATMUL_B), false, MATMUL_B));
  TRY(task_use(task, buffer_at(op, MATMUL_OUT), true, MATMUL_OUT));
  const Buffer *workspace = buffer_at(op, MATMUL_WORKSPACE);
  TRY(task_use(task, workspace, true, MATMUL_WORKSPACE));
  if (buffer_at(op, MATMUL_OUT)->layout->count == 0) return OK;
  if (gemm.k == 0 || gemm.alpha == 0) return scale_out(op, &gemm, task);

  gemm.workspace = buffer_address(workspace);
  gemm.workspace_bytes = workspace->layout->bytes;
  size_t useful;
  TRY(DEVICE_CALL(op->device, gemm, &task->work.call, &useful));
  task->work.kind = WORK_CALL;
  task->work.call.variant = variant_of(&gemm);
  task->work.arguments_size = sizeof gemm;
  memcpy(task->arguments, &gemm, sizeof gemm);
  task->label = op->type->kind;
  return OK;
}

/* About as much as the operands take, so that small products stay small. */
static Status matmul_workspace_bytes(Op *op, size_t *bytes) {
  Factor a, b;
  Call call;
  size_t useful, operands = 0, size = LEAST_WORKSPACE;
  TRY(read_factors(op, &a, &b));
  if (op->values[MATMUL_OUT].kind != VALUE_BUFFER) return refuse_value(op, MATMUL_OUT, "a buffer");
  TRY(op_place(op));
  TRY(device_usable(op->device));
  TRY(DEVICE_CALL(op->device, gemm, &call, &useful));
  for (int i = MATMUL_A; i <= MATMUL_OUT; i++) operands += buffer_at(op, i)->layout->bytes;
  while (size < operands && size < useful) size *= 4;
  *bytes = size < useful ? size : useful;
  return OK;
}

const OpType matmul_op = {"matmul", matmul_prepare, matmul_value_name,
                          .workspace_bytes = matmul_workspace_bytes, .shares_workspace = true};
