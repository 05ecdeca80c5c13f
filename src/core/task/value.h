/* What operations take: numbers, buffers and bytes, and how they follow a graph's params. */
#ifndef GG_CORE_TASK_VALUE_H
#define GG_CORE_TASK_VALUE_H

#include "core/buffer/view.h"

typedef enum ValueKind {
  VALUE_NULL,
  VALUE_NUMBER,
  VALUE_BUFFER,
  VALUE_BYTES,
  /* Only launches have these, which stand for some later values of the op: see ops/arguments.h. */
  VALUE_TABLE,
  VALUE_TEXTURE
} ValueKind;

typedef struct Expr Expr;

/* Borrowed, unless it came from value_copy or another function that says it makes one. */
typedef struct Value {
  ValueKind kind;
  int ref;    /* the binding's registry reference, if a node holds it; 0 in a copy */
  Expr *expr; /* how to work it out again from params; null for a literal */
  union {
    Number number;
    Buffer buffer;
    struct {
      const void *data;
      size_t size;
    } bytes;
    struct {
      uint32_t first, count;
    } parts;
  };
} Value;

static inline Value value_number(Number number) { return (Value){VALUE_NUMBER, .number = number}; }
static inline Value value_buffer(Buffer buffer) { return (Value){VALUE_BUFFER, .buffer = buffer}; }

Status value_copy(const Value *value, Value *out); /* fails only for bytes */
void value_clear(Value *value);
bool value_equal(const Value *a, const Value *b); /* of numbers and buffers, as they are now */

typedef struct ValueText {
  char text[128];
} ValueText;

ValueText value_text(const Value *value); /* for messages: "a float64[3] buffer" */

/* These make values. A view of a buffer that follows a param follows it too. */
Status value_view(const Value *of, const View *view, Value *out);

/* The element that is `index`th in row-major order, from 0, as a buffer with no axes. */
Status value_element(const Value *of, size_t index, Value *out);

/* `count` positions along an axis from `position`, which may follow a param. A count of DROP_AXIS
   gives that one position, without the axis. */
enum { DROP_AXIS = -1 };
Status value_narrow(const Value *of, int axis, const Value *position, int64_t count, Value *out);

/* What is taken of one axis: a position, which drops the axis, or else a Slice, whose ends are null
   if they are not given. All three may follow params. */
typedef struct Subscript {
  Value position; /* null for a slice */
  Value first, last;
  int64_t step;
} Subscript;

/* Applies a subscript to each axis in turn, from `first_axis` on. */
Status value_subscript(const Value *of, int first_axis, const Subscript *subscripts, int count,
                       Value *out);

#endif
