/* The operators of buffers, and their methods of one element. */
#include "core/array/elementwise.h"

#include "lua/data/data.h"

static Status run(lua_State *L, ArrayCall *call, void *data, Value *result) {
  const Elementwise *function = data;
  Value arguments[3];
  for (int i = 0; i < function->arity; i++) arguments[i] = check_value(L, i + 1, function->name);
  return array_apply(call, function, arguments, result);
}

static int apply(lua_State *L, int which) {
  run_array(L, 0, run, (void *)&elementwise_functions[which]);
  return 1;
}

static int add(lua_State *L) { return apply(L, 0); }
static int subtract(lua_State *L) { return apply(L, 1); }
static int multiply(lua_State *L) { return apply(L, 2); }
static int divide(lua_State *L) { return apply(L, 3); }
static int rsqrt(lua_State *L) { return apply(L, 4); }
static int exponential(lua_State *L) { return apply(L, 5); }

static const Declaration methods[] = {{"rsqrt", rsqrt, ""}, {"exp", exponential, ""}, {NULL}};
static const luaL_Reg operators[] = {
    {"__add", add}, {"__sub", subtract}, {"__mul", multiply}, {"__div", divide}, {NULL, NULL}};

const Binding elementwise_binding = {.extensions = {{CLASS_BUFFER, methods, operators}}};
