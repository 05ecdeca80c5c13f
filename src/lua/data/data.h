/* Devices, streams and buffers, as the folders above use them. */
#ifndef GG_LUA_DATA_DATA_H
#define GG_LUA_DATA_DATA_H

#include "core/array/call.h"
#include "core/graph/create.h"
#include "lua/state/args.h"
#include "lua/state/scope.h"

extern const Class stream_class, buffer_class;

void push_device(lua_State *L, Device *device);
Device *check_device(lua_State *L, int index); /* a device or its name; opens it */

typedef struct StreamObject {
  Object object;
  Stream *stream;
} StreamObject;

/* Pushes a blank buffer, to be given its value once nothing more can run a finalizer. */
static inline Value *new_buffer(lua_State *L) {
  return &((ValueObject *)object_new(L, &buffer_class))->value;
}

static inline const Value *check_buffer(lua_State *L, int index) {
  return &((ValueObject *)object_check(L, index, &buffer_class))->value;
}

/* What the buffer stands for in the current scope. Borrowed. */
Buffer check_buffer_now(lua_State *L, int index);

#define BUFFER_OPTION_NAMES "dtype", "device", "pinned", "name"

/* From the values of BUFFER_OPTION_NAMES, as push_options leaves them at `first`. A dtype that is
   not given is DT_NONE. */
BufferOptions buffer_options_at(lua_State *L, int first);

/* These push a new buffer: see create_empty and create_constant. */
Value *push_empty(lua_State *L, const BufferOptions *options, const Shape *shape);
Value *push_shaped_constant(lua_State *L, Device *device, DType dtype, const Shape *shape,
                            const void *data);
Value *push_constant(lua_State *L, Device *device, DType dtype, const void *data, size_t count);

#define SHAPE_HINT "a shape of several sizes is a table, such as {2, 3}"

/* Reads its arguments from the stack, and only then calls the core, since it may not raise after
   that. It may be called twice. It sets `result` to a buffer, or leaves it null. */
typedef Status ArrayFunction(lua_State *L, ArrayCall *call, void *data, Value *result);

/* Runs or records one operation on arrays. `name` is where the option "name" is, or 0. Pushes the
   result, or nil, and returns the last node that it recorded, or null. */
Node *run_array(lua_State *L, int name, ArrayFunction *function, void *data);

/* For an operation with the option "out", which is at `index`. The first gives its value, or null.
   The second is run_array, but pushes that very buffer if there is one, and returns 1. */
const Value *optional_out(lua_State *L, int index);
int run_array_into(lua_State *L, int name, int out, ArrayFunction *function, void *data);

/* These run array_copy, array_fill and array_assign on the values at those places. */
void submit_copy(lua_State *L, int to, int from, int name);
void submit_fill(lua_State *L, int buffer, int value, int name);
void submit_assign(lua_State *L, int buffer, int value, int name);

/* b[{...}], of the buffer at 1 and the table at 2. Pushes the view. */
int push_subscripted(lua_State *L);

/* An axis as the user gave it, or `otherwise` for nil. */
int64_t optional_axis(lua_State *L, int index, int64_t otherwise);

#endif
