#include "core/map/map.h"

#include "core/map/group_launch.h"
#include "core/map/schedule.h"
#include "core/task/expr.h"

static const char *value_name(const Op *op, size_t i) {
  const Formula *formula = op->data;
  return i < formula->count ? formula->names[i] : "out";
}

/* Whether the value has an element for each of the formula's, or else broadcasts. */
static bool is_elementwise(const Op *op, size_t i) {
  return op->values[i].kind == VALUE_BUFFER && !elementwise_subscripts(op, i);
}

static const Layout *layout_at(const Op *op, size_t i) { return op->values[i].buffer.layout; }

/* The first output of a map. For a reduce, its first input of the most elements, where one element
   counts as fewer than none. */
static size_t measured_operand(const Op *op) {
  const Formula *formula = op->data;
  size_t found = formula->count;
  for (size_t i = 0; i < formula->count; i++) {
    if (!is_elementwise(op, i)) continue;
    if (formula->assigned[i]) return i;
    size_t count = layout_at(op, i)->count, most = found < i ? layout_at(op, found)->count : 0;
    if (op_reduces(op) && (found > i || (count != 1 && (most == 1 || count > most)))) found = i;
  }
  return found;
}

/* A reduce's operands may each broadcast along axes of their own. If they cannot, the check of the
   operands says so. Two of one length pair up instead, unless axes are being reduced. */
size_t elementwise_shape(const Op *op, Shape *shape) {
  const Formula *formula = op->data;
  size_t measured = measured_operand(op);
  shape->rank = 0;
  if (measured == formula->count) return 1;
  const Layout *layout = layout_at(op, measured);
  shape_broadcast(shape, layout);
  if (!op_reduces(op)) return layout->count;
  for (size_t i = 0; i < formula->count; i++) {
    if (i == measured || !is_elementwise(op, i)) continue;
    size_t count = layout_at(op, i)->count;
    if (!op->options && (count == layout->count || count == 1)) continue;
    Shape wider = *shape;
    if (shape_broadcast(&wider, layout_at(op, i))) *shape = wider;
  }
  return shape_count(shape);
}

static bool is_double(DType dtype) { return dtype == DT_FLOAT64 || dtype == DT_COMPLEX128; }

DType elementwise_dtype(const Op *op, size_t i) {
  const Formula *formula = op->data;
  if (op->values[i].kind == VALUE_BUFFER) return layout_at(op, i)->dtype;
  if (op_multiplies(op)) return is_double(layout_at(op, 0)->dtype) ? DT_FLOAT64 : DT_FLOAT32;
  if (formula->number_dtype != DT_NONE) return formula->number_dtype;
  NumberKind kind = value_first_kind(&op->values[i]);
  if (kind == NUMBER_BOOLEAN) return DT_BOOL;
  if (kind == NUMBER_INTEGER) return DT_INT64;
  bool floats = false, doubles = false;
  for (size_t j = 0; j < formula->count; j++) {
    if (op->values[j].kind != VALUE_BUFFER) continue;
    DType dtype = layout_at(op, j)->dtype;
    floats |= dtypes[dtype].kind == 'f' || dtypes[dtype].kind == 'c';
    doubles |= is_double(dtype);
  }
  if (kind == NUMBER_COMPLEX) return floats && !doubles ? DT_COMPLEX64 : DT_COMPLEX128;
  return floats && !doubles ? DT_FLOAT32 : DT_FLOAT64;
}

bool elementwise_has_complex(const Op *op) {
  for (size_t i = 0; i < op->count; i++)
    if (dtypes[elementwise_dtype(op, i)].kind == 'c') return true;
  return false;
}

Axis table_subscript(const Op *op, size_t i) {
  const Layout *layout = layout_at(op, i);
  if (!op_reduces(op) && op->options)
    return (Axis){layout->shape[op->options - 1], layout->strides[op->options - 1]};
  Axes axes;
  layout_axes(layout, &axes);
  return (Axis){(int64_t)layout->count, axes.rank ? axes.at[0].stride : 0};
}

void table_axes(const Op *op, size_t i, size_t length, Axes *axes) {
  const Layout *layout = layout_at(op, i);
  axes->rank = 0;
  if (op_reduces(op) || !op->options || layout->count == 0) return;
  int along = (int)op->options - 1;
  int64_t indices = (int64_t)(length / (layout->count / (size_t)layout->shape[along]));
  for (int axis = layout->rank; axis-- > 0;)
    axes_add(axes, axis == along ? indices : layout->shape[axis],
             axis == along ? 0 : layout->strides[axis]);
}

/* A subscript steps evenly. Along an axis, the output must have the table's other axes. */
static Status check_table(const Op *op, size_t i) {
  const Value *value = &op->values[i];
  if (value->kind != VALUE_BUFFER || op_formula(op)->assigned[i])
    return fail("'%s' is subscripted, and so must be a buffer that is only read, got %s",
                value_name(op, i), value_text(value).text);
  const Layout *layout = value->buffer.layout;
  if (op_reduces(op) || !op->options) {
    Axes axes;
    layout_axes(layout, &axes);
    return axes.rank <= 1
               ? OK
               : error_within(buffer_refuse_gaps(&value->buffer), "'%s'", value_name(op, i));
  }
  Shape shape;
  elementwise_shape(op, &shape);
  int along = (int)op->options - 1, after = layout->rank - 1 - along;
  if (after >= 0 && shape.rank >= layout->rank - 1 &&
      memcmp(shape.sizes, layout->shape, along * sizeof(int64_t)) == 0 &&
      memcmp(shape.sizes + shape.rank - after, layout->shape + along + 1,
             after * sizeof(int64_t)) == 0)
    return OK;
  return fail("taking along axis %d of %s cannot give %s", along + 1, layout_text(layout).text,
              shape_text("", shape.rank, shape.sizes).text);
}

static Status check_value(const Op *op, size_t i) {
  const Value *value = &op->values[i];
  const char *name = value_name(op, i);
  if (value->kind == VALUE_BUFFER) return OK;
  if (elementwise_writes(op, i))
    return fail("'%s' is an output, and must be a buffer, got %s", name, value_text(value).text);
  if (value->kind != VALUE_NUMBER)
    return fail("'%s' must be a number or a buffer, got %s", name, value_text(value).text);
  char bytes[LARGEST_ELEMENT];
  Status status = element_store(value->number, elementwise_dtype(op, i), bytes);
  if (status == OK || op_formula(op)->name) return status;
  return error_within(status, "'%s'%s", name,
                      value->expr ? ", whose first value fixed its type" : "");
}

static Status check_output(const Op *op, size_t i) {
  const Formula *formula = op->data;
  const Buffer *out = &op->values[i].buffer;
  for (size_t j = 0; j < op->count; j++) {
    const Buffer *other = &op->values[j].buffer;
    if (j == i || op->values[j].kind != VALUE_BUFFER || !buffers_overlap(out, other)) continue;
    if (!buffers_coincide(out, other) || elementwise_subscripts(op, j))
      return fail("output '%s' overlaps '%s'%s", value_name(op, i), value_name(op, j),
                  elementwise_subscripts(op, j) ? ", which is subscripted"
                                                : " without being identical to it");
    if (elementwise_writes(op, j) && out->layout->dtype != other->layout->dtype)
      return fail("outputs '%s' and '%s' overlap with different dtypes", value_name(op, i),
                  value_name(op, j));
    if (out->layout->dtype != other->layout->dtype &&
        formula->last_use[j] > formula->first_change[i])
      return fail("'%s' is used after '%s' is assigned, which overlaps it with another dtype: use "
                  "two maps",
                  value_name(op, j), value_name(op, i));
  }
  return OK;
}

/* Blocks that go by rows store their results while others still read. */
static Status check_result_apart(const Op *op, const Shape *shape) {
  const Formula *formula = op->data;
  Fold fold;
  for (size_t i = 0; i < formula->count; i++)
    if (op->values[i].kind == VALUE_BUFFER &&
        buffers_overlap(&op->values[formula->count].buffer, &op->values[i].buffer) &&
        reduce_folds(op, shape, &fold))
      return fail("'out' overlaps '%s', which is still needed while 'out' is written",
                  value_name(op, i));
  return OK;
}

/* A position or a count is bounded by the length, so whether it fits is known beforehand. */
static Status check_result(const Op *op, const Fold *fold) {
  const Formula *formula = op->data;
  const Value *out = &op->values[formula->count];
  size_t length = fold->columns;
  if (out->buffer.layout->count != fold->rows)
    return fold->rows == 1
               ? fail("'out' must have one element, got %s", value_text(out).text)
               : fail("'out' must have %zu elements, got %s", fold->rows, value_text(out).text);
  DType dtype = out->buffer.layout->dtype;
  bool whole = dtypes[dtype].kind == 'i' || dtypes[dtype].kind == 'u';
  bool counts = formula->reduction == REDUCE_SUM && whole &&
                (formula->truth || (formula->bare && elementwise_dtype(op, 0) == DT_BOOL));
  size_t largest = formula->reduction >= REDUCE_ARGMIN ? length - 1 : counts ? length : 0;
  if (largest <= (dtypes[dtype].kind == 'c' ? 0 : dtype_counts_to(dtype))) return OK;
  return fail("'out' is %s, which cannot hold every %s up to %zu", dtypes[dtype].name,
              counts ? "count" : "index", largest);
}

static Status check_reduce(const Op *op, const Shape *shape) {
  const Formula *formula = op->data;
  if (shape->rank < RANK_LIMIT && op->options >> shape->rank)
    return fail("it reduces axis %d, which %s does not have", 32 - __builtin_clz(op->options),
                shape_text("", shape->rank, shape->sizes).text);
  Fold fold;
  fold_shape(shape, op->options ? op->options : UINT32_MAX, &fold);
  if (fold.columns == 0 && formula->reduction > REDUCE_PROD)
    return fail("an empty %s has no %s", op->options ? "axis" : "buffer",
                reduction_names[formula->reduction]);
  TRY(check_result(op, &fold));
  return check_result_apart(op, shape);
}

static Status check_operands(const Op *op) {
  const Formula *formula = op->data;
  for (size_t i = 0; i < op->count; i++)
    TRY(elementwise_subscripts(op, i) ? check_table(op, i) : check_value(op, i));
  size_t measured = measured_operand(op);
  if (measured == formula->count)
    return fail("it mentions no buffer that it does not subscript, and so has no length");
  Shape shape;
  size_t length = elementwise_shape(op, &shape);
  if (length > (size_t)1 << 60) return fail("its operands broadcast to more than 2^60 elements");
  for (size_t i = 0; i < formula->count; i++) {
    if (!is_elementwise(op, i)) continue;
    const Layout *layout = layout_at(op, i);
    if (layout->count != length && (formula->assigned[i] || !layout_broadcasts_to(layout, &shape)))
      return fail(
          "the lengths differ: '%s' has %zu elements and '%s' has %zu, and %s %s broadcast to %s",
          value_name(op, measured), layout_at(op, measured)->count, value_name(op, i),
          layout->count, layout_text(layout).text,
          formula->assigned[i] ? "is an output, so it cannot" : "does not",
          shape_text("", shape.rank, shape.sizes).text);
    if (formula->assigned[i]) TRY(check_output(op, i));
  }
  return op->count > formula->count ? check_reduce(op, &shape) : OK;
}

static Status use_operands(const Op *op, Task *task) {
  TRY(check_operands(op));
  for (size_t i = 0; i < op->count; i++)
    if (op->values[i].kind == VALUE_BUFFER)
      TRY(task_use_view(task, &op->values[i].buffer, elementwise_writes(op, i), (int)i));
  return OK;
}

Status elementwise_use(const Op *op, Task *task) {
  return formula_error(use_operands(op, task), op->data);
}

static bool may_not_compile(const Op *op) {
  if (op->compiles) return false;
  return !op_formula(op)->simple || (!op_formula(op)->name && elementwise_has_complex(op));
}

/* Recording looks at a kernel only where that can find a mistake, which then fails the call. */
static Status try_kernel(const Op *op) {
  if (!may_not_compile(op) && !(op_reduces(op) && op->options)) return OK;
  Group group;
  Kernel *kernel;
  TRY(group_begin_with(&group, op, true));
  return may_not_compile(op) ? group_kernel(&group, &kernel) : OK;
}

static Status prepare(const Op *op, Task *task) {
  TRY(elementwise_use(op, task));
  if (op->recorded) return try_kernel(op);
  Group group;
  TRY(group_begin_with(&group, op, true));
  return group_launch(&group, NULL, task);
}

static const char *name(const Op *op) {
  const Formula *formula = op->data;
  return formula->name    ? formula->name
         : op_reduces(op) ? reduction_names[formula->reduction]
                          : "map";
}

static const char *text(const Op *op) { return ((const Formula *)op->data)->text; }

static bool same_shape(const Layout *a, const Layout *b) {
  return a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

/* An operation on arrays chose its formula, and numbers such as a mean's divisor, for the shapes
   and dtypes that it was given. A plain reduction depends on neither. */
static Status check_edit(const Op *op, const Op *edited) {
  const Formula *formula = op->data;
  for (size_t i = 0; formula->name && !formula->bare && i < op->count; i++) {
    const Value *old = &op->values[i], *now = &edited->values[i];
    if (now->kind != VALUE_BUFFER) continue;
    const Layout *layout = now->buffer.layout;
    bool was_buffer = old->kind == VALUE_BUFFER;
    if (layout->dtype == elementwise_dtype(op, i) &&
        (was_buffer ? same_shape(layout, old->buffer.layout) : layout->count == 1))
      continue;
    return fail("'%s' must stay %s%s, got %s: record again for another shape or dtype",
                value_name(op, i), was_buffer ? "" : "one ",
                was_buffer ? layout_text(old->buffer.layout).text
                           : dtypes[elementwise_dtype(op, i)].name,
                layout_text(layout).text);
  }
  return OK;
}

const OpType map_op = {"map",           prepare, value_name, name, text, .check_edit = check_edit,
                       .form = FORM_MAP};
const OpType reduce_op = {
    "reduce", prepare, value_name, name, text, .check_edit = check_edit, .form = FORM_MAP};

/* DT_NONE where only a compiler can tell. */
static DType evident_dtype(const Op *op) {
  const Formula *formula = op->data;
  DType found = formula->bare ? elementwise_dtype(op, 0) : DT_NONE;
  for (size_t i = 0;
       !formula->bare && formula->arithmetic && !elementwise_has_complex(op) && i < formula->count;
       i++) {
    DType dtype = elementwise_dtype(op, i);
    if (dtypes[dtype].kind == 'f' && found != DT_FLOAT64)
      found = dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32;
  }
  return found;
}

Status reduce_check_operands(const Op *op) { return formula_error(check_operands(op), op->data); }

Status reduce_result_dtype(const Op *op, DType *dtype) {
  const Formula *formula = op->data;
  *dtype = formula->reduction >= REDUCE_ARGMIN ? DT_INT64 : evident_dtype(op);
  if (*dtype == DT_NONE) TRY(formula_dtype(op, dtype));
  char kind = dtypes[*dtype].kind;
  if (formula->reduction > REDUCE_PROD && kind == 'c')
    return formula_error(fail("complex numbers have no order"), formula);
  if (formula->reduction > REDUCE_PROD || *dtype == DT_FLOAT64 || kind == 'c') return OK;
  *dtype = kind == 'f' ? DT_FLOAT32 : kind == 'u' ? DT_UINT64 : DT_INT64;
  return OK;
}
