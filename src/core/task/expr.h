/* How a number, or the place of a buffer, is worked out from a graph's params.

   Expressions are immutable and own no storage, so that a param's first buffer can die. */
#ifndef GG_CORE_TASK_EXPR_H
#define GG_CORE_TASK_EXPR_H

#include "core/task/value.h"

typedef enum ExprKind {
  EXPR_PARAM,
  EXPR_NUMBER,
  EXPR_ADD,
  EXPR_SUBTRACT,
  EXPR_MULTIPLY,
  EXPR_DIVIDE,
  EXPR_FLOOR_DIVIDE,
  EXPR_MODULO,
  EXPR_POWER,
  EXPR_SPAN,  /* position `left`, provided that it and `right` are still the ends of the window */
  EXPR_SHIFT, /* `offset` bytes into `left` */
  EXPR_WINDOW /* from row `right` of `left`, or of what starts at `offset` if there is no `left` */
} ExprKind;

/* `count` of the `rows` positions along one axis. A negative stride, in bytes, has wrapped. */
typedef struct Window {
  int64_t rows, count;
  size_t stride;
} Window;

Status position_whole(Number position, int64_t *out);
Status window_offset(const Window *window, Number first, size_t *offset);

struct Expr {
  Refs refs;
  ExprKind kind;
  int size; /* of the whole tree */
  Expr *left, *right;
  Number number; /* also the first value of a number param */
  size_t offset;
  Window window;
  /* A param's name, and for a buffer what its first value was, with `offset`. */
  char *name;
  uint64_t key, storage_id;
  Layout *layout;
  bool borrowed; /* it follows an argument of a graphed function */
};

Status expr_new(ExprKind kind, Expr *left, Expr *right, Expr **out); /* either may be null */
void expr_release(Expr *expr);
bool expr_follows(const Expr *expr, const Expr *param);
Status expr_shifted(Expr *of, size_t offset, Expr **out);
Status expr_window(const Value *of, Expr *first, const Window *window, Expr **out);

/* These make values. Arithmetic is Lua's. */
Status value_param(const char *name, const Value *first, Value *out);
Status value_arithmetic(ExprKind kind, const Value *a, const Value *b, Value *out);

/* The start of a slice of `rows` whose ends may follow params, and how many positions it has. A
   shape is fixed, so later values that give another count are refused. */
Status value_span(const Value *low, const Value *high, int64_t rows, Value *out, int64_t *count);

/* The first value of `param`, which is part of `user`'s expression. Borrowed. */
Value param_first_value(const Expr *param, const Value *user);

/* What `value` is under `params`, which maps the keys of names to Values. A param that is not there
   has its first value. `out` is borrowed, and may be `value` itself if that is. */
Status value_resolve(const Value *value, const Map *params, Value *out);

/* The kind of a number with every param at its first value. A kernel is made for that kind, so that
   a new value never means a new kernel. */
NumberKind value_first_kind(const Value *value);

/* As value_resolve, in place, for a value that is owned. */
Status value_refresh(Value *value, const Map *params);

#endif
