/* The module's table, which the files of the binding fill. */
#include "base/suggest.h"
#include "gpugraph.h"
#include "lua/state/args.h"
#include "lua/state/scripts.h"
#include "lua/state/version.h"

/* Each file of the binding defines one `const Binding <name>_binding`, and is named here after any
   whose class it extends. */
/* clang-format off */
#define BINDINGS(X)                                                                                \
  X(args) X(scope)                                                                                 \
  X(device) X(stream) X(use) X(buffer) X(views) X(arrays) X(create) X(param) X(sparse) X(file)     \
  X(module) X(kernel) X(launcher) X(texture)                                                       \
  X(map) X(reduce) X(elementwise) X(gather) X(build) X(matmul) X(random)                           \
  X(fft) X(algebra) X(sort) X(world)                                                               \
  X(graph) X(node) X(replay) X(control) X(graphed) X(saved)                                        \
  X(holders) X(inspect) X(reports) X(profiler) X(repl) X(testing)
/* clang-format on */

#define DECLARE(name) extern const Binding name##_binding;
#define ADDRESS(name) &name##_binding,

BINDINGS(DECLARE)
static const Binding *const bindings[] = {BINDINGS(ADDRESS)};

/* Tools probe tables for names with underscores, and for positions. */
static int unknown_function(lua_State *L) {
  if (lua_type(L, 2) != LUA_TSTRING || lua_tostring(L, 2)[0] == '_') return 0;
  Suggestion nearest = {.word = lua_tostring(L, 2)};
  for (size_t i = 0; i < COUNT_OF(bindings); i++)
    for (const Declaration *function = bindings[i]->functions; function && function->name;
         function++)
      suggest_offer(&nearest, function->name);
  suggest_offer(&nearest, "null");
  check(L, error_within(fail_unknown(&nearest, "field"), "gpugraph"));
  return 0;
}

/* The module's table is on top. */
static void add_binding(lua_State *L, const Binding *binding) {
  declare(L, NULL, binding->functions);
  for (size_t i = 0; i < COUNT_OF(binding->classes) && binding->classes[i]; i++)
    class_register(L, binding->classes[i]);
  for (size_t i = 0; i < COUNT_OF(binding->extensions); i++) {
    const Extension *extension = &binding->extensions[i];
    if (extension->methods || extension->metamethods) class_extend(L, extension);
  }
  if (binding->open) binding->open(L);
}

int luaopen_gpugraph(lua_State *L) {
  static const char library_key = 0;
  check_lua_version(L);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &library_key) == LUA_TTABLE) return 1;
  state_open(L);
  lua_newtable(L);
  for (size_t i = 0; i < COUNT_OF(bindings); i++) add_binding(L, bindings[i]);
  set_string(L, "version", GG_VERSION);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, unknown_function);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
  lua_pushvalue(L, -1);
  script_provide(L, "gpugraph");
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &library_key);
  return 1;
}
