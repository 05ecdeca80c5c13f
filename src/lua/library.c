/* The module's table. */
#include "base/suggest.h"
#include "gpugraph.h"
#include "lua/state/args.h"

static const char library_key = 0;

static const Class *const classes[] = {
    &device_class, &stream_class, &event_class,    &buffer_class,  &param_class, &null_class,
    &module_class, &kernel_class, &launcher_class, &graph_class,   &node_class,  &generator_class,
    &frame_class,  &text_class,   &input_class,    &profiler_class};

static const luaL_Reg *const functions[] = {
    device_functions,      stream_functions, scope_functions,  create_functions,   param_functions,
    module_functions,      graph_functions,  random_functions, matmul_functions,   flow_functions,
    elementwise_functions, file_functions,   repl_functions,   benchmark_functions};

/* Tools probe tables for names with underscores, and for positions. */
static int unknown_function(lua_State *L) {
  if (lua_type(L, 2) != LUA_TSTRING || lua_tostring(L, 2)[0] == '_') return 0;
  Suggestion nearest = {.word = lua_tostring(L, 2)};
  for (size_t i = 0; i < COUNT_OF(functions); i++)
    for (const luaL_Reg *function = functions[i]; function->name; function++)
      suggest_offer(&nearest, function->name);
  suggest_offer(&nearest, "null");
  check(L, error_within(fail_unknown(&nearest, "field"), "gpugraph"));
  return 0;
}

void push_library(lua_State *L) { lua_rawgetp(L, LUA_REGISTRYINDEX, &library_key); }

int luaopen_gpugraph(lua_State *L) {
  luaL_checkversion(L);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &library_key) == LUA_TTABLE) return 1;
  state_open(L);
  for (size_t i = 0; i < COUNT_OF(classes); i++) class_register(L, classes[i]);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, open_testing);
  lua_setfield(L, -2, "gpugraph.testing");

  lua_newtable(L);
  for (size_t i = 0; i < COUNT_OF(functions); i++) luaL_setfuncs(L, functions[i], 0);
  set_string(L, "version", GG_VERSION);
  object_new(L, &null_class);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &null_class.name);
  lua_setfield(L, -2, "null");
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, unknown_function);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &library_key);
  return 1;
}
