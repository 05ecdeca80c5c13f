#include "core/ops/conditional.h"

#include "core/code/builtin.h"

#define CONTROL "kernels/control.cu"

static const char *while_value_name(const Op *op, size_t i) {
  static const char *const names[WHILE_VALUES] = {"flag", "max", "count", NULL};
  return names[i];
}

/* `counts` is for those that hold a position or a count rather than a truth. */
static Status use_element(const Op *op, size_t i, bool counts, bool write, Task *task) {
  const Value *value = &op->values[i];
  const char *name = op_value_name(op, i);
  if (value->kind != VALUE_BUFFER || value->buffer.layout->count != 1)
    return fail("%s: '%s' must be a buffer of one element, got %s", op->type->kind, name,
                value_text(value).text);
  const DTypeInfo *type = &dtypes[value->buffer.layout->dtype];
  if (type->kind == 'c' || (counts && (type->kind == 'b' || (type->kind == 'f' && type->size < 4))))
    return fail("%s: '%s' cannot be %s", op->type->kind, name, type->name);
  return task_use(task, &value->buffer, write, (int)i);
}

static Status loop_limit(const Op *op, int64_t *max) {
  const Value *value = &op->values[WHILE_MAX];
  *max = INT64_MAX;
  if (value->kind == VALUE_NULL ||
      (value->kind == VALUE_NUMBER && value->number.kind != NUMBER_BOOLEAN &&
       number_whole(value->number, max) && *max >= 0))
    return OK;
  return fail("while: 'max' must be a whole number, 0 or more, got %s", value_text(value).text);
}

/* The dtype holds every whole number from 0 to this. */
static int64_t largest_count(const DTypeInfo *type) {
  if (type->kind == 'f') return INT64_C(1) << (type->size == 4 ? 24 : 53);
  if (type->size == 8) return INT64_MAX;
  return (INT64_C(1) << (8 * type->size - (type->kind == 'i'))) - 1;
}

/* Few loops outgrow 32 bits, so such a count needs no `max`: gg_store marks it if one does. */
static Status use_count(const Op *op, int64_t max, Task *task) {
  TRY(use_element(op, WHILE_COUNT, true, true, task));
  const DTypeInfo *type = &dtypes[op->values[WHILE_COUNT].buffer.layout->dtype];
  long long largest = largest_count(type);
  bool has_max = op->values[WHILE_MAX].kind != VALUE_NULL;
  if (has_max ? max <= largest : type->size >= 4) return OK;
  return fail("while: 'count' is %s, which could overflow: give a 'max' of at most %lld, or a "
              "wider 'count'",
              type->name, largest);
}

static Status while_prepare(const Op *op, Task *task) {
  int64_t max;
  TRY(loop_limit(op, &max));
  if (op->values[WHILE_FLAG].kind != VALUE_NULL || op->values[WHILE_MAX].kind == VALUE_NULL)
    TRY(use_element(op, WHILE_FLAG, false, false, task));
  if (op->values[WHILE_COUNT].kind != VALUE_NULL) TRY(use_count(op, max, task));
  return task_use(task, &op->values[WHILE_PASSES].buffer, true, -1);
}

const OpType while_op = {"while", while_prepare, while_value_name, .form = FORM_WHILE};

static Status branch_prepare(const Op *op, Task *task) {
  return use_element(op, 0, op->type->form == FORM_SWITCH, false, task);
}

static const char *branch_value_name(const Op *op, size_t i) {
  return op->type->form == FORM_SWITCH ? "index" : "flag";
}

const OpType if_op = {"if", branch_prepare, branch_value_name, .form = FORM_IF};
const OpType switch_op = {"switch", branch_prepare, branch_value_name, .form = FORM_SWITCH};

static Element element_of(const Value *value, bool disabled) {
  if (disabled || value->kind != VALUE_BUFFER) return (Element){0};
  const DTypeInfo *type = &dtypes[value->buffer.layout->dtype];
  return (Element){buffer_address(&value->buffer), type->kind, type->size};
}

/* The back end writes the real one over it: see ExecNode.decides. */
static const uint64_t handle_to_come;

Status loop_test_arguments(const Op *op, bool disabled, Task *task, LoopTest *test) {
  TRY(while_prepare(op, task));
  *test = (LoopTest){element_of(&op->values[WHILE_FLAG], disabled),
                     element_of(&op->values[WHILE_COUNT], disabled),
                     buffer_address(&op->values[WHILE_PASSES].buffer)};
  if (!disabled) TRY(loop_limit(op, &test->max));
  return device_stop_flag(op->device, &test->stop);
}

Status launch_loop_test(const Op *op, bool entering, bool disabled, Task *task) {
  LoopTest test;
  Kernel *kernel;
  TRY(loop_test_arguments(op, disabled, task, &test));
  TRY(builtin_kernel(op->device, CONTROL, "gg_test_loop", &kernel));
  return builtin_launch(task, kernel, op->device, 1, 1,
                        (const void *[]){&handle_to_come, &test, &entering});
}

Status launch_choice(const Op *op, int32_t only, bool disabled, Task *task) {
  TRY(branch_prepare(op, task));
  Element chooser = element_of(&op->values[0], disabled);
  bool indexes = op->type->form == FORM_SWITCH;
  Kernel *kernel;
  TRY(builtin_kernel(op->device, CONTROL, "gg_choose", &kernel));
  return builtin_launch(task, kernel, op->device, 1, 1,
                        (const void *[]){&handle_to_come, &chooser, &indexes, &only});
}

Status launch_idle(Device *device, Task *task) {
  Kernel *kernel;
  TRY(builtin_kernel(device, CONTROL, "gg_idle", &kernel));
  return builtin_launch(task, kernel, device, 1, 1, NULL);
}

/* --- On the host. These agree with gg_test and gg_choose in the control kernels. --- */

static Status read_element(const Value *value, double *out) {
  uint64_t element;
  const Layout *layout = value->buffer.layout;
  TRY(buffer_read(&value->buffer, 0, &element, layout->bytes));
  *out = number_real(number_load(layout->dtype, &element));
  return OK;
}

static Status write_count(const Buffer *count, int64_t passes, Stream *current) {
  const DTypeInfo *type = &dtypes[count->layout->dtype];
  uint64_t element = UINT64_MAX;
  bool fits = passes <= largest_count(type);
  if (fits || type->kind == 'f')
    TRY(number_store(number_integer(fits ? passes : -1), count->layout->dtype, &element));
  return buffer_write(count, 0, &element, type->size, current);
}

Status host_test_loop(const Op *op, int64_t passes, Stream *current, bool *again) {
  const Value *flag = &op->values[WHILE_FLAG], *count = &op->values[WHILE_COUNT];
  int64_t max;
  double truth = 1;
  TRY(loop_limit(op, &max));
  if (flag->kind == VALUE_BUFFER) TRY(read_element(flag, &truth));
  *again = truth != 0 && passes < max;
  return count->kind == VALUE_BUFFER ? write_count(&count->buffer, passes, current) : OK;
}

Status host_choose(const Op *op, uint32_t *body) {
  double x;
  TRY(read_element(&op->values[0], &x));
  if (op->type->form == FORM_IF) *body = x == 0;
  else *body = x >= 1 && x <= BRANCH_LIMIT && x == (uint32_t)x ? (uint32_t)x - 1 : BRANCH_LIMIT;
  return OK;
}
