/* Between nested Lua tables and packed elements. */
#ifndef GG_LUA_STATE_TABLES_H
#define GG_LUA_STATE_TABLES_H

#include "lua/state/args.h"

/* Pushes a userdata with the elements of the table or number at `index`, and returns its bytes.
   A `*dtype` of DT_NONE becomes bool or float32, by the first element. */
const void *pack_table(lua_State *L, int index, DType *dtype, Shape *shape, size_t *count);

void push_table(lua_State *L, const void *elements, DType dtype, const Shape *shape);

#endif
