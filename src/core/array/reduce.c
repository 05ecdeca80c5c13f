#include "core/array/reduce.h"

#include <inttypes.h>

#include "core/array/promote.h"

/* What a reduction of one shape comes to. */
typedef struct Reduced {
  uint32_t axes; /* as in a reduce's options */
  Shape kept;    /* with a 1 for each reduced axis, so that it broadcasts back */
  Shape result;
  int64_t count; /* of the elements behind each result */
} Reduced;

/* With no axis named, the result has one, as a sum always has had. */
static Status find_reduced(const char *what, const Shape *shape, const ReduceOptions *options,
                           Reduced *r) {
  r->axes = 0;
  if (options->axes) TRY(shape_axes(what, shape, options->axes, &r->axes));
  r->kept = *shape;
  r->result.rank = 0;
  r->count = 1;
  for (int i = 0; i < shape->rank; i++) {
    bool reduced = !r->axes || r->axes >> i & 1;
    if (reduced) r->count *= shape->sizes[i], r->kept.sizes[i] = 1;
    if (!reduced || options->keepdims) r->result.sizes[r->result.rank++] = r->kept.sizes[i];
  }
  if (!options->axes && !options->keepdims) r->result = (Shape){1, {1}};
  return OK;
}

static bool same_but_for_ones(const Layout *layout, const Shape *shape) {
  int i = 0, j = 0;
  for (;; i++, j++) {
    while (i < layout->rank && layout->shape[i] == 1) i++;
    while (j < shape->rank && shape->sizes[j] == 1) j++;
    if (i == layout->rank || j == shape->rank) return i == layout->rank && j == shape->rank;
    if (layout->shape[i] != shape->sizes[j]) return false;
  }
}

static Status find_result(ArrayCall *call, const ReduceOptions *options, Device *device,
                          DType dtype, const Shape *shape, bool ordinary, Value *result) {
  if (!options->out)
    return array_new(call, device, options->dtype == DT_NONE ? dtype : options->dtype, shape,
                     ordinary, result);
  *result = *options->out;
  const Layout *layout = layout_of(result);
  if (options->dtype != DT_NONE && options->dtype != layout->dtype)
    return fail("'dtype' is %s, but 'out' is %s", dtypes[options->dtype].name,
                layout_text(layout).text);
  if (same_but_for_ones(layout, shape)) return OK;
  if (shape_count(shape) == 1)
    return fail("'out' must have one element, got %s", value_text(result).text);
  return fail("'out' must have the shape %s, got %s",
              shape_text("", shape->rank, shape->sizes).text, value_text(result).text);
}

/* A call with none of the later options gives an ordinary buffer, unless it reduces a temporary. */
Status array_reduce(ArrayCall *call, Op *op, const ReduceOptions *options, Value *result) {
  DType dtype = DT_NONE;
  op->recorded = call->scope->recording != NULL;
  op->options = options->axes != NULL; /* until the shape is known, and with it which they are */
  TRY(op_place(op));
  TRY(reduce_check_operands(op));
  Shape shape;
  Reduced r;
  elementwise_shape(op, &shape);
  const char *what = op_formula(op)->bare ? dtypes[elementwise_dtype(op, 0)].name : "";
  TRY(formula_error(find_reduced(what, &shape, options, &r), op->data));
  op->options = r.axes;
  if (!options->out && options->dtype == DT_NONE) TRY(reduce_result_dtype(op, &dtype));
  bool ordinary = !options->axes && !options->keepdims && options->dtype == DT_NONE &&
                  !op_mentions_temporary(op);
  TRY(formula_error(find_result(call, options, op->device, dtype, &r.result, ordinary, result),
                    op->data));
  op->values[op->count++] = *result;
  return array_submit(call, op);
}

/* --- Statistics --- */

static const char *const statistic_names[] = {
    [STATISTIC_MEAN] = "mean", [STATISTIC_VAR] = "var", [STATISTIC_STD] = "std",
    [STATISTIC_ANY] = "any",   [STATISTIC_ALL] = "all", [STATISTIC_SOFTMAX] = "softmax"};

/* One statistic of one buffer. */
typedef struct Job {
  ArrayCall *call;
  const char *name;
  const Value *x;
  Reduced reduced;
  DType dtype; /* that it is worked out in */
} Job;

/* Reduces a formula of x and y into a new intermediate. */
static Status fold(const Job *job, Reduction reduction, const char *text, const Value *x,
                   const Value *y, DType dtype, Value *out) {
  TRY(array_intermediate(job->call, array_device(job->x), dtype, &job->reduced.kept, out));
  return array_fold(job->call, job->name, reduction, text, job->dtype, (Operands){out, x, y},
                    job->reduced.axes);
}

static Status divide(const Job *job, const char *text, const Value *sum, int64_t count,
                     const Value *out) {
  Value by = value_number(number_integer(count));
  return array_map(job->call, job->name, text, real_dtype(job->dtype), (Operands){out, sum, &by},
                   0);
}

static Status mean(const Job *job, const Value *out) {
  Value sum;
  TRY(fold(job, REDUCE_SUM, "(@)x", job->x, NULL, job->dtype, &sum));
  return divide(job, "z = x / y", &sum, job->reduced.count, out);
}

/* In two passes, since a sum of squares less the square of a sum can lose every digit. */
static Status variance(const Job *job, bool root, int64_t ddof, const Value *out) {
  Value centre, squares;
  int64_t count = job->reduced.count;
  if (ddof < 0) return fail("%s: 'ddof' cannot be negative, got %" PRId64, job->name, ddof);
  TRY(array_intermediate(job->call, array_device(job->x), job->dtype, &job->reduced.kept, &centre));
  TRY(mean(job, &centre));
  const char *square = is_complex(job->dtype) ? "norm((@)x - y)" : "((@)x - y) * ((@)x - y)";
  TRY(fold(job, REDUCE_SUM, square, job->x, &centre, real_dtype(job->dtype), &squares));
  return divide(job, root ? "z = sqrt(x / y)" : "z = x / y", &squares,
                count > ddof ? count - ddof : 0, out);
}

/* Taking the greatest from each element keeps exp from overflowing. */
static Status softmax(const Job *job, const Value *out) {
  Value greatest, powers, sum;
  Shape shape = layout_shape(layout_of(job->x));
  if (is_complex(job->dtype))
    return fail("softmax needs real numbers, got %s", layout_text(layout_of(job->x)).text);
  if (layout_of(job->x)->count == 0)
    return array_map(job->call, job->name, "z = x", job->dtype, (Operands){out, job->x}, 0);
  TRY(fold(job, REDUCE_MAX, "(@)x", job->x, NULL, job->dtype, &greatest));
  TRY(array_intermediate(job->call, array_device(job->x), job->dtype, &shape, &powers));
  TRY(array_map(job->call, job->name, "z = exp((@)x - y)", job->dtype,
                (Operands){&powers, job->x, &greatest}, 0));
  TRY(fold(job, REDUCE_SUM, "x", &powers, NULL, job->dtype, &sum));
  return array_map(job->call, job->name, "z = x * (1 / y)", job->dtype,
                   (Operands){out, &powers, &sum}, 0);
}

/* As in NumPy, a sum or a product converts each element to the dtype that is asked for. */
static Status plain_reduction(ArrayCall *call, Reduction reduction, const Value *x,
                              const ReduceOptions *options, Value *result) {
  const Formula *formula;
  DType from = layout_of(x)->dtype, to = options->dtype;
  DType result_dtype = options->out ? layout_of(options->out)->dtype : to == DT_NONE ? from : to;
  if (is_complex(from) && (reduction > REDUCE_PROD || !is_complex(result_dtype)))
    return fail("%s: complex numbers have no order, and fit no real dtype: take b:real(), b:imag() "
                "or b:abs()",
                reduction_names[reduction]);
  bool converts = to != DT_NONE && reduction <= REDUCE_PROD;
  TRY(formula_own(call->scope->context, reduction_names[reduction], converts ? "(@)x" : "x",
                  reduction, converts ? to : from, &formula));
  return array_reduce(call, &(Op){&reduce_op, (Value[2]){*x}, 1, (void *)formula}, options, result);
}

static DType working_dtype(DType from, DType to) {
  bool wide = !is_inexact(from) || real_dtype(from) == DT_FLOAT64 || real_dtype(to) == DT_FLOAT64;
  return is_complex(from) ? wide ? DT_COMPLEX128 : DT_COMPLEX64 : wide ? DT_FLOAT64 : DT_FLOAT32;
}

Status array_statistic(ArrayCall *call, int which, const Value *x, const ReduceOptions *options,
                       Value *result) {
  if (which < NO_REDUCTION) return plain_reduction(call, (Reduction)which, x, options, result);
  Job job = {call, statistic_names[which], x};
  Shape shape = layout_shape(layout_of(x));
  DType from = layout_of(x)->dtype, dtype = is_inexact(from) ? from : DT_FLOAT64;
  if (which == STATISTIC_VAR || which == STATISTIC_STD) dtype = real_dtype(dtype);
  if (which == STATISTIC_ANY || which == STATISTIC_ALL) dtype = DT_BOOL;
  TRY(error_within(find_reduced(dtypes[from].name, &shape, options, &job.reduced), "%s", job.name));
  TRY(error_within(find_result(call, options, array_device(x), dtype,
                               which == STATISTIC_SOFTMAX ? &shape : &job.reduced.result, false,
                               result),
                   "%s", job.name));
  if (dtype == DT_BOOL && layout_of(result)->dtype != DT_BOOL)
    return fail("%s: the result is bool, and cannot be %s", job.name,
                dtypes[layout_of(result)->dtype].name);
  if (is_complex(dtype) && !is_complex(layout_of(result)->dtype))
    return fail("%s: %s cannot hold complex numbers", job.name,
                dtypes[layout_of(result)->dtype].name);
  job.dtype = working_dtype(from, layout_of(result)->dtype);
  switch (which) {
    case STATISTIC_MEAN: return mean(&job, result);
    case STATISTIC_SOFTMAX: return softmax(&job, result);
    case STATISTIC_VAR:
    case STATISTIC_STD: return variance(&job, which == STATISTIC_STD, options->ddof, result);
    default:
      return array_fold(call, job.name, which == STATISTIC_ANY ? REDUCE_SUM : REDUCE_PROD, "x != 0",
                        from, (Operands){result, x}, job.reduced.axes);
  }
}
