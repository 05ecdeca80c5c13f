/* What the files of this folder share. */
#ifndef GG_LUA_OPS_OPS_H
#define GG_LUA_OPS_OPS_H

#include "lua/data/data.h"

/* The text is at `index`, and the table of operands after it. */
const Formula *check_formula(lua_State *L, int index, Reduction reduction);

/* Pushes the operands that the formula mentions, and returns where the first is. */
int push_operands(lua_State *L, int table, const Formula *formula);

/* The op borrows from those, and from `values`. */
Op gather_operands(lua_State *L, const Formula *formula, int first, Value *values);

#endif
