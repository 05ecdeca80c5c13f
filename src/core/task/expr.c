#include "core/task/expr.h"

#include <inttypes.h>
#include <math.h>

enum { EXPR_LIMIT = 2000 };

Status position_whole(Number position, int64_t *out) {
  if (position.kind != NUMBER_BOOLEAN && number_whole(position, out)) return OK;
  return fail("a position must be a whole number, got %s", number_text(position).text);
}

Status window_offset(const Window *window, Number first, size_t *offset) {
  int64_t row;
  TRY(position_whole(first, &row));
  int64_t skipped = row < 0 ? window->rows + row : row - 1;
  if (skipped >= 0 && window->count <= window->rows && skipped <= window->rows - window->count) {
    *offset = (size_t)skipped * window->stride;
    return OK;
  }
  if (window->count == 1)
    return fail("position %" PRId64 " is out of range 1..%" PRId64, row, window->rows);
  return fail("%" PRId64 " rows from position %" PRId64 " are out of range 1..%" PRId64,
              window->count, row, window->rows);
}

void expr_release(Expr *expr) {
  if (!expr || !refs_drop(&expr->refs)) return;
  expr_release(expr->left);
  expr_release(expr->right);
  layout_release(expr->layout);
  mem_free(expr->name);
  mem_free(expr);
}

bool expr_follows(const Expr *expr, const Expr *param) {
  if (!expr) return false;
  return expr == param || expr_follows(expr->left, param) || expr_follows(expr->right, param);
}

Status expr_new(ExprKind kind, Expr *left, Expr *right, Expr **out) {
  int size = 1 + (left ? left->size : 0) + (right ? right->size : 0);
  if (size > EXPR_LIMIT) return fail("an expression on params has more than %d terms", EXPR_LIMIT);
  Expr *expr = mem_alloc(sizeof *expr);
  if (!expr) return FAILED;
  *expr = (Expr){1, kind, size, left, right};
  expr->borrowed = (left && left->borrowed) || (right && right->borrowed);
  if (left) refs_add(&left->refs);
  if (right) refs_add(&right->refs);
  *out = expr;
  return OK;
}

Status expr_shifted(Expr *of, size_t offset, Expr **out) {
  bool folds = of->kind == EXPR_SHIFT;
  TRY(expr_new(EXPR_SHIFT, folds ? of->left : of, NULL, out));
  (*out)->offset = offset + (folds ? of->offset : 0);
  return OK;
}

Status expr_window(const Value *of, Expr *first, const Window *window, Expr **out) {
  TRY(expr_new(EXPR_WINDOW, of->expr, first, out));
  (*out)->offset = of->buffer.offset;
  (*out)->window = *window;
  return OK;
}

Status value_param(const char *name, const Value *first, Value *out) {
  if (first->expr) return fail("the first value of param '%s' cannot itself follow a param", name);
  if (first->kind == VALUE_BUFFER && storage_is_temporary(first->buffer.storage))
    return storage_refuse_temporary(first->buffer.storage, "cannot be the value of a param");
  Expr *expr;
  TRY(expr_new(EXPR_PARAM, NULL, NULL, &expr));
  if (!(expr->name = mem_string(name))) {
    expr_release(expr);
    return FAILED;
  }
  expr->key = key_of_string(name);
  if (first->kind == VALUE_BUFFER) {
    expr->storage_id = first->buffer.storage->id;
    expr->offset = first->buffer.offset;
    expr->layout = first->buffer.layout;
    refs_add(&expr->layout->refs);
  } else {
    expr->number = first->number;
  }
  value_copy(first, out);
  out->expr = expr;
  return OK;
}

Value param_first_value(const Expr *param, const Value *user) {
  if (!param->layout) return value_number(param->number);
  return value_buffer((Buffer){user->buffer.storage, param->offset, param->layout});
}

static Status integer_arithmetic(ExprKind kind, int64_t a, int64_t b, int64_t *out) {
  bool overflow = false;
  if (kind == EXPR_ADD) overflow = __builtin_add_overflow(a, b, out);
  else if (kind == EXPR_SUBTRACT) overflow = __builtin_sub_overflow(a, b, out);
  else if (kind == EXPR_MULTIPLY) overflow = __builtin_mul_overflow(a, b, out);
  else if (b == 0) return fail("integer division by zero in arithmetic on a param");
  else if (b == -1) overflow = __builtin_sub_overflow(0, kind == EXPR_MODULO ? 0 : a, out);
  else {
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    *out = kind == EXPR_MODULO ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
  }
  return overflow ? fail("integer overflow in arithmetic on a param") : OK;
}

static Status arithmetic(ExprKind kind, Number a, Number b, Number *out) {
  if (a.kind > NUMBER_FLOAT || b.kind > NUMBER_FLOAT)
    return fail("arithmetic on a param needs real numbers, got %s",
                number_text(a.kind > NUMBER_FLOAT ? a : b).text);
  bool gives_float = kind == EXPR_DIVIDE || kind == EXPR_POWER;
  if (a.kind == NUMBER_INTEGER && b.kind == NUMBER_INTEGER && !gives_float) {
    int64_t whole;
    TRY(integer_arithmetic(kind, a.integer, b.integer, &whole));
    *out = number_integer(whole);
    return OK;
  }
  double x = number_real(a), y = number_real(b), z;
  switch (kind) {
    case EXPR_ADD: z = x + y; break;
    case EXPR_SUBTRACT: z = x - y; break;
    case EXPR_MULTIPLY: z = x * y; break;
    case EXPR_DIVIDE: z = x / y; break;
    case EXPR_FLOOR_DIVIDE: z = floor(x / y); break;
    case EXPR_POWER: z = y == 2 ? x * x : pow(x, y); break;
    default:
      z = fmod(x, y);
      if (z != 0 && (z < 0) != (y < 0)) z += y;
  }
  *out = number_float(z);
  return OK;
}

static Status expr_of_number(const Value *value, Expr **out) {
  if ((*out = value->expr)) {
    refs_add(&value->expr->refs);
    return OK;
  }
  TRY(expr_new(EXPR_NUMBER, NULL, NULL, out));
  (*out)->number = value->number;
  return OK;
}

static Status combine(ExprKind kind, const Value *a, const Value *b, Number now, Value *out) {
  Value result = value_number(now);
  Expr *left = NULL, *right = NULL;
  Status status = expr_of_number(a, &left);
  if (status == OK) status = expr_of_number(b, &right);
  if (status == OK) status = expr_new(kind, left, right, &result.expr);
  expr_release(left);
  expr_release(right);
  if (status == OK) *out = result;
  return status;
}

Status value_arithmetic(ExprKind kind, const Value *a, const Value *b, Value *out) {
  Number result;
  TRY(arithmetic(kind, a->number, b->number, &result));
  return combine(kind, a, b, result, out);
}

static Status span_count(Number low, Number high, int64_t rows, int64_t *count) {
  Slice slice = {.step = 1, .has_first = true, .has_last = true};
  View line = {.shape = {1, {rows}}};
  TRY(position_whole(low, &slice.first));
  TRY(position_whole(high, &slice.last));
  TRY(view_slice(&line, 0, slice));
  *count = line.shape.sizes[0];
  return OK;
}

Status value_span(const Value *low, const Value *high, int64_t rows, Value *out, int64_t *count) {
  TRY(span_count(low->number, high->number, rows, count));
  TRY(combine(EXPR_SPAN, low, high, low->number, out));
  out->expr->window = (Window){rows, *count};
  return OK;
}

static Status span_start(const Window *window, Number low, Number high, Number *out) {
  int64_t count;
  TRY(span_count(low, high, window->rows, &count));
  *out = low;
  if (count == window->count) return OK;
  return fail("slice %s..%s has %" PRId64 " positions, and was recorded with %" PRId64
              ": params can move a slice, but cannot change its length",
              number_text(low).text, number_text(high).text, count, window->count);
}

/* A graph's param of the same name but another type is not the one that `param` means. */
static const Value *look_up(const Expr *param, const Map *params) {
  const Value *value = map_get(params, param->key);
  if (!value || (value->kind == VALUE_BUFFER) != (param->layout != NULL)) return NULL;
  return !param->layout || layout_equal(param->layout, value->buffer.layout) ? value : NULL;
}

static Status evaluate(const Expr *expr, const Map *params, Number *out) {
  if (!expr->left) {
    const Value *bound = expr->kind == EXPR_PARAM ? look_up(expr, params) : NULL;
    *out = bound ? bound->number : expr->number;
    return OK;
  }
  Number a, b;
  TRY(evaluate(expr->left, params, &a));
  TRY(evaluate(expr->right, params, &b));
  if (expr->kind == EXPR_SPAN) return span_start(&expr->window, a, b, out);
  return arithmetic(expr->kind, a, b, out);
}

/* The buffer's storage stays as it is unless a param replaces it. */
static Status locate(const Expr *expr, const Map *params, Buffer *buffer) {
  const Value *bound = expr->kind == EXPR_PARAM ? look_up(expr, params) : NULL;
  if (bound) buffer->storage = bound->buffer.storage;
  if (expr->left) TRY(locate(expr->left, params, buffer));
  else buffer->offset = bound ? bound->buffer.offset : expr->offset;
  size_t shift = expr->kind == EXPR_SHIFT ? expr->offset : 0;
  if (expr->kind == EXPR_WINDOW) {
    Number first;
    TRY(evaluate(expr->right, params, &first));
    TRY(window_offset(&expr->window, first, &shift));
  }
  buffer->offset += shift;
  return OK;
}

Status value_resolve(const Value *value, const Map *params, Value *out) {
  if (out != value) *out = *value;
  if (!value->expr) return OK;
  if (value->kind == VALUE_NUMBER) return evaluate(value->expr, params, &out->number);
  Buffer now = value->buffer;
  TRY(locate(value->expr, params, &now));
  const DTypeInfo *type = &dtypes[now.layout->dtype];
  if ((uintptr_t)buffer_address(&now) % type->size != 0)
    return fail("the view is not aligned for %s", type->name);
  out->buffer = now;
  return OK;
}

Status value_refresh(Value *value, const Map *params) {
  Storage *old = value->kind == VALUE_BUFFER ? value->buffer.storage : NULL;
  TRY(value_resolve(value, params, value));
  if (old && old != value->buffer.storage) {
    storage_retain(value->buffer.storage);
    storage_release(old);
  }
  return OK;
}

NumberKind value_first_kind(const Value *value) {
  Number first = value->number;
  if (value->expr) evaluate(value->expr, &(Map){0}, &first);
  return first.kind;
}
