#include "core/ops/matmul.h"

#include <stdio.h>

#include "core/code/builtin.h"
#include "core/ops/gemm.h"
#include "core/ops/library_call.h"

const char *matmul_value_name(const Op *op, size_t i) {
  static const char *const names[MATMUL_VALUES] = {"a", "b", "out", "alpha", "beta"};
  return names[i];
}

static const Buffer *buffer_at(const Op *op, int i) { return &op->values[i].buffer; }

static Status refuse_value(const Op *op, int i, const char *wanted) {
  return fail("matmul: '%s' must be %s, got %s", matmul_value_name(op, i), wanted,
              value_text(&op->values[i]).text);
}

/* --- Shapes --- */

/* `a` or `b`, after any transposition. A vector has only its inner axis. */
typedef struct Factor {
  const Layout *layout;
  bool is_matrix, transposed;
  Axis outer, inner;
  int batch_rank;
} Factor;

static Axis axis_of(const Layout *layout, int axis) {
  return (Axis){layout->shape[axis], layout->strides[axis]};
}

static Status read_factor(const Op *op, int i, Factor *out) {
  const Layout *layout = op->values[i].kind == VALUE_BUFFER ? buffer_at(op, i)->layout : NULL;
  if (!layout || layout->rank == 0) return refuse_value(op, i, "a vector or a matrix");
  if (dtypes[layout->dtype].kind != 'f')
    return refuse_value(op, i, "float16, bfloat16, float32 or float64");
  *out = (Factor){layout, .outer = {1}, .inner = axis_of(layout, 0)};
  if (layout->rank == 1) return OK;
  out->is_matrix = true;
  out->transposed = op->options & (i == MATMUL_A ? MATMUL_TRANSPOSE_A : MATMUL_TRANSPOSE_B);
  out->batch_rank = layout->rank - 2;
  bool inner_is_last = (i == MATMUL_A) != out->transposed;
  out->inner = axis_of(layout, out->batch_rank + inner_is_last);
  out->outer = axis_of(layout, out->batch_rank + !inner_is_last);
  return OK;
}

/* Counts from the last batch axis. Past the first, or where it broadcasts, the stride is 0. */
static Axis batch_axis(const Factor *factor, int back) {
  int axis = factor->batch_rank - 1 - back;
  if (axis < 0 || factor->layout->shape[axis] == 1) return (Axis){1, 0};
  return (Axis){factor->layout->shape[axis],
                factor->layout->count ? factor->layout->strides[axis] : 0};
}

typedef struct Factors {
  Factor a, b;
  int batch_rank;
  Shape shape;
} Factors;

static Status refuse_product(const Factors *p, const char *why) {
  return fail("matmul: cannot multiply %s%s by %s%s: %s", layout_text(p->a.layout).text,
              p->a.transposed ? " transposed" : "", layout_text(p->b.layout).text,
              p->b.transposed ? " transposed" : "", why);
}

static Status read_product(const Op *op, Factors *p) {
  const Factor *a = &p->a, *b = &p->b;
  TRY(read_factor(op, MATMUL_A, &p->a));
  TRY(read_factor(op, MATMUL_B, &p->b));
  if (a->layout->dtype != b->layout->dtype) return refuse_product(p, "the dtypes differ");
  if (a->inner.size != b->inner.size) return refuse_product(p, "the inner sizes differ");
  p->shape.rank = p->batch_rank = a->batch_rank > b->batch_rank ? a->batch_rank : b->batch_rank;
  for (int back = 0; back < p->batch_rank; back++) {
    int64_t x = batch_axis(a, back).size, y = batch_axis(b, back).size;
    if (x != y && x != 1 && y != 1) return refuse_product(p, "the batch axes do not broadcast");
    p->shape.sizes[p->batch_rank - 1 - back] = x == 1 ? y : x;
  }
  if (a->is_matrix) p->shape.sizes[p->shape.rank++] = a->outer.size;
  if (b->is_matrix) p->shape.sizes[p->shape.rank++] = b->outer.size;
  return OK;
}

/* Halves are added up in float32, and so need not be rounded again. */
static bool can_give(const Factors *p, DType dtype) {
  DType own = p->a.layout->dtype;
  return dtype == own || (dtype == DT_FLOAT32 && dtypes[own].size == 2);
}

Status matmul_result(const Op *op, DType *dtype, Shape *shape) {
  Factors p;
  TRY(read_product(op, &p));
  *shape = p.shape;
  if (*dtype == DT_NONE) *dtype = p.a.layout->dtype;
  if (can_give(&p, *dtype)) return OK;
  return fail("matmul: a product of %s cannot be %s: 'dtype' must be the factors' own, or float32 "
              "for halves",
              dtypes[p.a.layout->dtype].name, dtypes[*dtype].name);
}

static Status check_out(const Op *op, const Factors *p) {
  if (op->values[MATMUL_OUT].kind != VALUE_BUFFER) return refuse_value(op, MATMUL_OUT, "a buffer");
  const Buffer *out = buffer_at(op, MATMUL_OUT);
  const Shape *shape = &p->shape;
  bool fits = shape->rank == 0 ? out->layout->count == 1
                               : layout_has_shape(out->layout, shape->rank, shape->sizes);
  DType dtype = can_give(p, out->layout->dtype) ? out->layout->dtype : p->a.layout->dtype;
  if (!fits || dtype != out->layout->dtype)
    return refuse_value(op, MATMUL_OUT,
                        shape_text(dtypes[dtype].name, shape->rank, shape->sizes).text);
  for (int i = MATMUL_A; i <= MATMUL_B; i++)
    if (buffers_overlap(out, buffer_at(op, i)))
      return fail("matmul: 'out' overlaps '%s', which is still needed while 'out' is written",
                  matmul_value_name(op, i));
  return out->layout->repeats ? error_within(buffer_refuse_write(out), "matmul: 'out'") : OK;
}

/* --- Strides --- */

static void find_loops(const Factors *p, const Layout *out, GemmNest *nest) {
  const Factor *a = &p->a, *b = &p->b;
  int64_t down = a->is_matrix ? out->strides[p->batch_rank] : 0;
  int64_t across = b->is_matrix ? out->strides[out->rank - 1] : 0;
  nest->rows = (GemmLoop){a->outer.size, {a->outer.stride, 0, down}};
  nest->columns = (GemmLoop){b->outer.size, {0, b->outer.stride, across}};
  nest->terms = (GemmLoop){a->inner.size, {a->inner.stride, b->inner.stride, 0}};
  nest->batch_rank = 0;
  for (int back = 0, axis = p->batch_rank - 1; axis >= 0; back++, axis--) {
    GemmLoop loop = {out->shape[axis],
                     {batch_axis(a, back).stride, batch_axis(b, back).stride, out->strides[axis]}};
    gemm_add_batch(nest, &loop);
  }
}

/* Fills in what the buffers settle, unless there is an obstacle or `out` is empty. */
static Status read_buffers(const Op *op, Gemm *gemm, int *obstacle) {
  static const int operands[] = {[GEMM_A] = MATMUL_A, [GEMM_B] = MATMUL_B, [GEMM_OUT] = MATMUL_OUT};
  Factors p;
  TRY(read_product(op, &p));
  TRY(check_out(op, &p));
  const Layout *out = buffer_at(op, MATMUL_OUT)->layout;
  *gemm = (Gemm){.a = {buffer_address(buffer_at(op, MATMUL_A))},
                 .b = {buffer_address(buffer_at(op, MATMUL_B))},
                 .out = {buffer_address(buffer_at(op, MATMUL_OUT))},
                 .dtype = p.a.layout->dtype,
                 .out_dtype = out->dtype,
                 .tf32 = op->options & MATMUL_TF32};
  *obstacle = MATMUL_NO_OBSTACLE;
  if (out->count == 0) return OK;
  GemmNest nest;
  find_loops(&p, out, &nest);
  if (!gemm_arrange(&nest, gemm)) *obstacle = operands[gemm_obstacle(&nest)];
  return OK;
}

Status matmul_find_obstacle(const Op *op, int *which) {
  Gemm unused;
  return read_buffers(op, &unused, which);
}

/* Only an edit can come to this, since a new product packs what it must. */
static Status refuse_strides(const Op *op, int i) {
  const Layout *layout = buffer_at(op, i)->layout;
  return fail("matmul: this node cannot take '%s', which is %s with strides %s, without a copy: "
              "give it a contiguous buffer with all of the batch axes",
              matmul_value_name(op, i), layout_text(layout).text,
              shape_text("", layout->rank, layout->strides).text);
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

Status matmul_read(const Op *op, Gemm *p) {
  int obstacle;
  TRY(read_buffers(op, p, &obstacle));
  if (obstacle != MATMUL_NO_OBSTACLE) return refuse_strides(op, obstacle);
  TRY(read_scalar(op, MATMUL_ALPHA, p->dtype, &p->alpha));
  return read_scalar(op, MATMUL_BETA, p->dtype, &p->beta);
}

bool matmul_adds(const Op *op) {
  double beta = 0;
  read_scalar(op, MATMUL_BETA, buffer_at(op, MATMUL_A)->layout->dtype, &beta);
  return beta != 0;
}

void matmul_axes(const Op *op, int factor, Axes *results, Axis *terms) {
  Factors p = {0};
  read_product(op, &p);
  const Factor *own = factor == MATMUL_A ? &p.a : &p.b;
  *terms = own->inner;
  results->rank = 0;
  axes_add(results, p.b.outer.size, factor == MATMUL_B ? p.b.outer.stride : 0);
  axes_add(results, p.a.outer.size, factor == MATMUL_A ? p.a.outer.stride : 0);
  for (int back = 0; back < p.batch_rank; back++)
    axes_add(results, p.shape.sizes[p.batch_rank - 1 - back], batch_axis(own, back).stride);
}

/* --- Work --- */

/* For a product with no terms, on which libraries do not agree. */
static Status scale_out(const Op *op, const Gemm *p, Task *task) {
  enum { THREADS = 256 };
  const Layout *layout = buffer_at(op, MATMUL_OUT)->layout;
  if (p->beta == 0 && layout->contiguous) {
    task->work.kind = WORK_FILL;
    task->work.fill = (Fill){p->out.data, layout->bytes / 2, .width = 2};
    return OK;
  }
  char name[32];
  snprintf(name, sizeof name, "gg_scale_%s", dtypes[p->out_dtype].name);
  uint64_t count = layout->count;
  Kernel *kernel;
  TRY(builtin_kernel(op->device, "kernels/scale.cu", name, &kernel));
  return builtin_launch(task, kernel, op->device, (uint32_t)((count + THREADS - 1) / THREADS),
                        THREADS,
                        (const void *[]){&p->out.data, &count, &p->m, &p->n, &p->out.leading,
                                         &p->out.stride, &p->beta});
}

static uint64_t digest(uint64_t state, const int64_t *inputs, size_t count) {
  for (size_t i = 0; i < count; i++) state = key_mix(state, (uint64_t)inputs[i]);
  return state;
}

/* A digest of what a library chooses its kernels by. */
static uint64_t variant_of(const Gemm *p) {
  const int64_t sizes[] = {p->m, p->n, p->k, p->batches, p->dtype, p->out_dtype, p->beta == 0};
  const GemmMatrix *matrices[] = {&p->a, &p->b, &p->out};
  uint64_t variant = digest(0, sizes, COUNT_OF(sizes));
  for (size_t i = 0; i < COUNT_OF(matrices); i++) {
    const GemmMatrix *m = matrices[i];
    const int64_t layout[] = {(int64_t)alignment_class(m->data), m->leading, m->stride,
                              m->transposed};
    variant = digest(variant, layout, COUNT_OF(layout));
  }
  return variant;
}

Status matmul_use(const Op *op, Task *task) {
  for (int i = MATMUL_A; i <= MATMUL_OUT; i++)
    TRY(task_use_view(task, buffer_at(op, i), i == MATMUL_OUT, i));
  return OK;
}

Status matmul_prepare_call(const Op *op, const Gemm *gemm, Task *task) {
  if (buffer_at(op, MATMUL_OUT)->layout->count == 0) return OK;
  if (gemm->k == 0 || gemm->alpha == 0) return scale_out(op, gemm, task);
  return library_call(op, &(Problem){.library = LIBRARY_BLAS, .gemm = *gemm}, variant_of(gemm),
                      task);
}
