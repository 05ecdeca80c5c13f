/* What all the ways to make a buffer share. */
#ifndef GG_LUA_DATA_CREATE_H
#define GG_LUA_DATA_CREATE_H

#include "lua/state/args.h"

typedef struct BufferOptions {
  DType dtype; /* DT_NONE if not given */
  Placement placement;
  const char *name;
} BufferOptions;

#define BUFFER_OPTION_NAMES "dtype", "device", "pinned", "name"

/* From the values of BUFFER_OPTION_NAMES, as push_options leaves them at `first`. */
BufferOptions buffer_options_at(lua_State *L, int first);

/* These push a buffer. A graph never restores a constant, which is the library's own. */
Value *push_empty(lua_State *L, const BufferOptions *options, const Shape *shape);
Value *push_constant(lua_State *L, Device *device, DType dtype, const void *data, size_t count);

/* For a buffer that has just been given its contents. `element` fills it, or is null. */
void note_birth(lua_State *L, const Buffer *buffer, const void *element);

/* These submit an op on the buffers at those places. */
void submit_copy(lua_State *L, int to, int from);
void submit_fill(lua_State *L, int buffer, int value);

#endif
