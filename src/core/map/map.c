#include "core/map/map.h"

#include "core/map/group_launch.h"
#include "core/task/expr.h"

static const char *value_name(const Op *op, size_t i) {
  const Formula *formula = op->data;
  return i < formula->count ? formula->names[i] : "out";
}

/* The first output of a map; for a reduce, its first input of other than one element. */
static size_t measured_operand(const Op *op) {
  const Formula *formula = op->data;
  for (size_t i = 0; i < formula->count; i++) {
    const Value *value = &op->values[i];
    if (value->kind == VALUE_BUFFER &&
        (!op_reduces(op) ? formula->assigned[i] : value->buffer.layout->count != 1))
      return i;
  }
  return formula->count;
}

size_t elementwise_length(const Op *op) {
  size_t i = measured_operand(op);
  return i < ((const Formula *)op->data)->count ? op->values[i].buffer.layout->count : 1;
}

DType elementwise_dtype(const Op *op, size_t i) {
  Value value = op->values[i];
  if (value.kind == VALUE_BUFFER) return value.buffer.layout->dtype;
  /* A param is what its first value was, so that a new value never means a new kernel. */
  if (value.expr) value_resolve(&value, &(Map){0}, &value);
  if (value.number.kind == NUMBER_BOOLEAN) return DT_BOOL;
  if (value.number.kind == NUMBER_INTEGER) return DT_INT64;
  DType widest = DT_NONE;
  for (size_t j = 0; j < ((const Formula *)op->data)->count; j++) {
    if (op->values[j].kind != VALUE_BUFFER) continue;
    DType dtype = op->values[j].buffer.layout->dtype;
    if (dtypes[dtype].kind == 'f' && widest != DT_FLOAT64)
      widest = dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32;
  }
  return widest == DT_NONE ? DT_FLOAT64 : widest;
}

static Status check_value(const Op *op, size_t i) {
  const Value *value = &op->values[i];
  const char *name = value_name(op, i);
  if (value->kind == VALUE_BUFFER) {
    if (dtypes[value->buffer.layout->dtype].kind != 'c') return OK;
    return fail("'%s' is complex, which is not supported here: view it as real pairs", name);
  }
  if (elementwise_writes(op, i))
    return fail("'%s' is an output, and must be a buffer, got %s", name, value_text(value).text);
  if (value->kind != VALUE_NUMBER)
    return fail("'%s' must be a number or a buffer, got %s", name, value_text(value).text);
  char bytes[LARGEST_ELEMENT];
  Status status = number_store(value->number, elementwise_dtype(op, i), bytes);
  return status == OK ? OK
                      : error_within(status, "'%s'%s", name,
                                     value->expr ? ", whose first value fixed its type" : "");
}

static Status check_output(const Op *op, size_t i) {
  const Formula *formula = op->data;
  const Buffer *out = &op->values[i].buffer;
  for (size_t j = 0; j < op->count; j++) {
    const Buffer *other = &op->values[j].buffer;
    if (j == i || op->values[j].kind != VALUE_BUFFER || !buffers_overlap(out, other)) continue;
    if (out->offset != other->offset || out->layout->bytes != other->layout->bytes ||
        out->layout->count != other->layout->count)
      return fail("output '%s' overlaps '%s' without being identical to it", value_name(op, i),
                  value_name(op, j));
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

/* A position or a count is bounded by the length, so whether it fits is known beforehand. */
static Status check_result(const Op *op, size_t length) {
  const Formula *formula = op->data;
  const Value *out = &op->values[formula->count];
  if (out->buffer.layout->count != 1)
    return fail("'out' must have one element, got %s", value_text(out).text);
  DType dtype = out->buffer.layout->dtype;
  bool whole = dtypes[dtype].kind == 'i' || dtypes[dtype].kind == 'u';
  bool counts = formula->reduction == REDUCE_SUM && whole &&
                (formula->truth || (formula->bare && elementwise_dtype(op, 0) == DT_BOOL));
  size_t largest = formula->reduction >= REDUCE_ARGMIN ? length - 1 : counts ? length : 0;
  if (largest <= dtype_counts_to(dtype)) return OK;
  return fail("'out' is %s, which cannot hold every %s up to %zu", dtypes[dtype].name,
              counts ? "count" : "index", largest);
}

static Status check_operands(const Op *op) {
  const Formula *formula = op->data;
  size_t length = elementwise_length(op), buffers = 0;
  for (size_t i = 0; i < op->count; i++) TRY(check_value(op, i));
  for (size_t i = 0; i < formula->count; i++) {
    if (op->values[i].kind != VALUE_BUFFER) continue;
    size_t count = op->values[i].buffer.layout->count;
    buffers++;
    if (count != length && (count != 1 || formula->assigned[i]))
      return fail("the lengths differ: '%s' has %zu elements and '%s' has %zu",
                  value_name(op, measured_operand(op)), length, value_name(op, i), count);
    if (formula->assigned[i]) TRY(check_output(op, i));
  }
  if (buffers == 0) return fail("it mentions no buffer, and so has no length");
  if (length == 0 && op_reduces(op) && formula->reduction > REDUCE_PROD)
    return fail("an empty buffer has no %s", reduction_names[formula->reduction]);
  return op->count == formula->count ? OK : check_result(op, length);
}

static Status use_operands(const Op *op, Task *task) {
  TRY(check_operands(op));
  for (size_t i = 0; i < op->count; i++)
    if (op->values[i].kind == VALUE_BUFFER)
      TRY(task_use(task, &op->values[i].buffer, elementwise_writes(op, i), (int)i));
  return OK;
}

Status elementwise_use(const Op *op, Task *task) {
  return formula_error(use_operands(op, task), op->data);
}

static Status prepare(const Op *op, Task *task) {
  TRY(elementwise_use(op, task));
  if (op->recorded && ((const Formula *)op->data)->simple) return OK;
  Group group;
  group_begin(&group);
  group_add(&group, op, true);
  Kernel *kernel;
  if (op->recorded) return group_kernel(&group, &kernel);
  Storage *scratch = NULL;
  if (group_scratch_bytes(&group)) TRY(shared_scratch(op->device, &scratch));
  return group_launch(&group, scratch, task);
}

static const char *reduce_name(const Op *op) {
  return reduction_names[((const Formula *)op->data)->reduction];
}

static const char *text(const Op *op) { return ((const Formula *)op->data)->text; }

const OpType map_op = {"map", prepare, value_name, .text = text, .form = FORM_MAP};
const OpType reduce_op = {"reduce", prepare, value_name, reduce_name, text, .form = FORM_MAP};

/* DT_NONE where only a compiler can tell. */
static DType evident_dtype(const Op *op) {
  const Formula *formula = op->data;
  DType found = formula->bare ? elementwise_dtype(op, 0) : DT_NONE;
  for (size_t i = 0; !formula->bare && formula->arithmetic && i < formula->count; i++) {
    DType dtype = elementwise_dtype(op, i);
    if (dtypes[dtype].kind == 'f' && found != DT_FLOAT64)
      found = dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32;
  }
  return found;
}

Status reduce_result_dtype(const Op *op, DType *dtype) {
  const Formula *formula = op->data;
  TRY(formula_error(check_operands(op), formula));
  *dtype = formula->reduction >= REDUCE_ARGMIN ? DT_INT64 : evident_dtype(op);
  if (*dtype == DT_NONE) TRY(formula_dtype(op, dtype));
  if (formula->reduction > REDUCE_PROD || *dtype == DT_FLOAT64) return OK;
  char kind = dtypes[*dtype].kind;
  *dtype = kind == 'f' ? DT_FLOAT32 : kind == 'u' ? DT_UINT64 : DT_INT64;
  return OK;
}
