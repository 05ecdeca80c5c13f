/* Devices, streams and buffers, as the folders above use them. */
#ifndef GG_LUA_DATA_DATA_H
#define GG_LUA_DATA_DATA_H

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
Value *push_constant(lua_State *L, Device *device, DType dtype, const void *data, size_t count);

#define SHAPE_HINT "a shape of several sizes is a table, such as {2, 3}"

/* These submit an op on the buffers at those places. `name` is where that option is, or 0. */
void submit_copy(lua_State *L, int to, int from, int name);
void submit_fill(lua_State *L, int buffer, int value, int name);

#endif
