/* What the operations on arrays share. Each is a few ops, mostly maps and reduces with formulas of
   our own, so it runs at once or is recorded as those are, and the plan fuses it like any others.

   One call of the user's lies between array_begin and array_end. The values that the functions of
   this folder give are borrowed from the call, and last until its end. */
#ifndef GG_CORE_ARRAY_CALL_H
#define GG_CORE_ARRAY_CALL_H

#include "core/graph/record.h"
#include "core/map/map.h"

enum { DEFERRED_LIMIT = 8, OWN_OPERANDS = 4 };

typedef struct ArrayCall {
  const Scope *scope;
  RecordingMark mark;
  size_t owned_count;
  Value first_owned; /* most calls make one value, and so allocate no list */
  VECTOR(Value) owned;
  /* Outside a recording, the ops that follow array_intermediate wait here to be fused. */
  bool defers;
  size_t deferred_count;
  Op deferred[DEFERRED_LIMIT];
  Value deferred_values[DEFERRED_LIMIT][OWN_OPERANDS];
} ArrayCall;

Status array_begin(ArrayCall *call, const Scope *scope);

/* Takes the call's status so far, and gives its last. After a failure no node of it remains, and
   after EXHAUSTED it may be tried again. Makes `out` a copy of `result` if that is a buffer. */
Status array_end(ArrayCall *call, Status status, const Value *result, Value *out);

/* The first of the nodes that a call has recorded, which the others follow; or null. */
Node *array_first_node(const ArrayCall *call);

/* A new buffer with no contents yet. While recording it is a temporary, unless it must be
 * `ordinary`. */
Status array_new(ArrayCall *call, Device *device, DType dtype, const Shape *shape, bool ordinary,
                 Value *out);

/* A temporary even outside a recording, which is stored only if the rest of the call is more than
   one kernel. That rest must be maps and reduces from array_map and array_fold. */
Status array_intermediate(ArrayCall *call, Device *device, DType dtype, const Shape *shape,
                          Value *out);

Status array_view(ArrayCall *call, const Value *of, const View *view, Value *out);

/* The elements of a contiguous buffer, in another shape. */
Status array_reshape(ArrayCall *call, const Value *of, const Shape *shape, Value *out);

Status array_submit(ArrayCall *call, Op *op);

/* The operands of one of the library's own formulas: see formula_own. */
typedef struct Operands {
  const Value *z, *x, *y, *w;
} Operands;

/* Runs a formula of our own, with those op options. For a reduce, z is the result. */
Status array_map(ArrayCall *call, const char *name, const char *text, DType dtype,
                 Operands operands, uint32_t options);
Status array_fold(ArrayCall *call, const char *name, Reduction reduction, const char *text,
                  DType dtype, Operands operands, uint32_t axes);

static inline const Layout *layout_of(const Value *value) { return value->buffer.layout; }
static inline Device *array_device(const Value *value) { return buffer_device(&value->buffer); }

#endif
