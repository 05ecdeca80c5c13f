/* Modules, kernels and launches, as this folder and those above use them. */
#ifndef GG_LUA_CODE_CODE_H
#define GG_LUA_CODE_CODE_H

#include "core/ops/launch_options.h"
#include "lua/data/data.h"

/* These push a blank object, and give the place for what it will own. */
Module **new_module(lua_State *L);
Kernel **new_kernel(lua_State *L);

Kernel *check_kernel(lua_State *L, int index);

/* The table of k{options} or node:configure, spread on the stack. */
typedef struct LaunchTable {
  int first;
  size_t reads, writes; /* the lengths of those lists */
  Value *items, local[LOCAL_VALUES];
} LaunchTable;

/* Reading takes two calls. The first may run finalizers; `index` may be 0 for no options. The
   second runs none, and borrows from the table and the stack. */
void launch_table_open(lua_State *L, int index, LaunchTable *table);
void launch_table_read(lua_State *L, LaunchTable *table, LaunchOptions *options);

/* Pushes the table that would configure a kernel op as it is now. `launch` fetches the op, again
   after each allocation. */
void push_launch_table(lua_State *L, const Op *(*launch)(lua_State *));

#endif
