#include "core/array/elementwise.h"

#include "core/array/promote.h"
#include "core/task/expr.h"

/* One call of a function. */
typedef struct Application {
  const Elementwise *function;
  const Value *arguments;
  DType number; /* what holds its last number, or DT_NONE if it has none */
  DType dtype;  /* that its formula is written for */
  DType result;
  const char *formula;
} Application;

static bool has(const Application *a, Trait trait) { return a->function->traits & trait; }

static Status check_arguments(const Application *a, Device **device) {
  *device = NULL;
  for (int i = a->function->arity; i-- > 0;) {
    const Value *value = &a->arguments[i];
    if (value->kind == VALUE_BUFFER) *device = array_device(value);
    else if (value->kind != VALUE_NUMBER)
      return fail("expected a number or a buffer, got %s", value_text(value).text);
    else if (i == 0 && has(a, SELECTS) && value->number.kind != NUMBER_BOOLEAN)
      return fail("the condition must be a buffer or a boolean, got %s", value_text(value).text);
  }
  return *device ? OK : fail("at least one operand must be a buffer");
}

/* --- Shapes --- */

static Status refuse_shapes(const Shape *so_far, const Value *next) {
  Shape shape = layout_shape(layout_of(next));
  return fail("the shapes %s and %s do not broadcast",
              shape_text("", so_far->rank, so_far->sizes).text,
              shape_text("", shape.rank, shape.sizes).text);
}

/* The operand of an operator that has no say in the shape, or null. */
static const Value *shapeless_operand(const Application *a) {
  const Value *x = a->arguments, *y = x + 1;
  if (!has(a, OPERATOR) || x->kind != VALUE_BUFFER || y->kind != VALUE_BUFFER) return NULL;
  return layout_of(y)->count == 1 ? y : layout_of(x)->count == 1 ? x : NULL;
}

static Status find_shape(const Application *a, Shape *shape) {
  const Value *shapeless = shapeless_operand(a);
  shape->rank = 0;
  for (const Value *value = a->arguments; value < a->arguments + a->function->arity; value++)
    if (value->kind == VALUE_BUFFER && value != shapeless &&
        !shape_broadcast(shape, layout_of(value)))
      return refuse_shapes(shape, value);
  return OK;
}

/* --- Dtypes --- */

/* A recorded op keeps its dtypes, so there a param's first value decides. */
static Status kind_of(const Scope *scope, const Value *number, NumberKind *kind) {
  Value now = *number;
  if (scope->recording) now.number.kind = value_first_kind(number);
  else if (number->expr) TRY(scope_resolve(scope, number, &now));
  *kind = now.number.kind;
  return OK;
}

/* A table of two numbers is as likely to be meant for two elements, so it never makes real
   buffers complex. */
static Status add_number(Application *a, const Scope *scope, const Value *number) {
  NumberKind kind;
  TRY(kind_of(scope, number, &kind));
  if (kind == NUMBER_COMPLEX && !is_complex(a->dtype))
    return fail("the table %s is a complex number, which needs a complex buffer beside it: use "
                "astype, or gpu.buffer for a list of elements",
                number_text(number->number).text);
  a->number = widest_dtype(kind);
  a->dtype = promote_number(a->dtype, kind);
  return OK;
}

static Status promote_operands(Application *a, const Scope *scope) {
  const Value *first = a->arguments + has(a, SELECTS), *end = a->arguments + a->function->arity;
  DType floating = DT_BOOL;
  a->dtype = DT_BOOL;
  a->number = DT_NONE;
  for (const Value *value = first; value < end; value++) {
    if (value->kind != VALUE_BUFFER) continue;
    a->dtype = promote(a->dtype, layout_of(value)->dtype);
    if (has(a, FLOATS)) floating = promote(floating, promote(layout_of(value)->dtype, DT_FLOAT16));
  }
  for (const Value *value = first; value < end; value++)
    if (value->kind == VALUE_NUMBER) TRY(add_number(a, scope, value));
  if (has(a, FLOATS) && !is_inexact(a->dtype)) a->dtype = floating;
  return OK;
}

/* Whether promoting could change the answer, as it would for int64 with uint64, or for a number
   that the dtype cannot hold. */
static bool compares_exactly(const Application *a) {
  if (!has(a, COMPARES) || is_complex(a->dtype)) return false;
  return a->number != DT_NONE || !(is_inexact(layout_of(&a->arguments[0])->dtype) ||
                                   is_inexact(layout_of(&a->arguments[1])->dtype));
}

static const char *formula_for(const Elementwise *function, DType dtype) {
  if (is_complex(dtype)) return function->for_complex;
  if (dtype == DT_BOOL && function->for_bool) return function->for_bool;
  return !is_inexact(dtype) && function->for_integers ? function->for_integers
                                                      : function->for_floats;
}

static Status find_formula(Application *a) {
  if (has(a, LOGICAL)) a->dtype = DT_BOOL;
  if (has(a, DIVIDES) && !is_inexact(a->dtype)) a->dtype = DT_FLOAT64;
  if (has(a, COUNTS) && a->dtype == DT_BOOL) a->dtype = DT_INT8;
  if (has(a, NEGATES) && a->dtype == DT_BOOL)
    return fail("'-' is not defined for bool: use '~', which is both 'not' and 'exclusive or'");
  a->result = has(a, GIVES_BOOL) ? DT_BOOL : has(a, GIVES_REAL) ? real_dtype(a->dtype) : a->dtype;
  a->formula = formula_for(a->function, a->dtype);
  if (compares_exactly(a)) {
    a->formula = a->function->for_integers;
    if (a->number != DT_NONE) a->dtype = a->number;
  }
  if (a->formula) return OK;
  return fail("it needs %s, got %s", a->function->for_floats ? "real numbers" : "integers",
              dtypes[a->dtype].name);
}

static Status prepare(ArrayCall *call, Application *a, Value *out) {
  Device *device;
  Shape shape;
  TRY(check_arguments(a, &device));
  TRY(find_shape(a, &shape));
  TRY(promote_operands(a, call->scope));
  TRY(find_formula(a));
  return array_new(call, device, a->result, &shape, false, out);
}

Status array_apply(ArrayCall *call, const Elementwise *function, const Value *arguments,
                   Value *out) {
  Application a = {function, arguments};
  TRY(error_within(prepare(call, &a, out), "%s", function->name));
  Operands operands = {out, arguments, function->arity > 1 ? arguments + 1 : NULL,
                       function->arity > 2 ? arguments + 2 : NULL};
  return array_map(call, function->name, a.formula, a.dtype, operands, 0);
}
