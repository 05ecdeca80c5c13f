#include "lua/state/scripts.h"

#include <string.h>

#include "base/embedded.h"
#include "lua/state/environment.h"

static const char scripts_key = 0; /* all that has been imported or provided, by name */

void script_provide(lua_State *L, const char *name) {
  push_registry_table(L, &scripts_key, NULL);
  lua_insert(L, -2);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

static int import(lua_State *L) {
  push_script(L, luaL_checkstring(L, 1));
  return 1;
}

/* A chunk gets the module's table and `import`, which is its `require`: the host may have no
   package library, and the user's path must not shadow these files. */
void push_script(lua_State *L, const char *name) {
  secure_string_methods(L);
  push_registry_table(L, &scripts_key, NULL);
  int scripts = lua_gettop(L);
  if (lua_getfield(L, scripts, name) == LUA_TNIL) {
    const char *text =
        embedded_lookup(embedded_scripts, lua_pushfstring(L, "lua/gpugraph/%s.lua", name));
    if (!text) refuse(L, "the library has no script '%s'", name);
    const char *chunk = lua_pushfstring(L, "=gpugraph.%s", name);
    if (luaL_loadbufferx(L, text, strlen(text), chunk, "t") != LUA_OK) lua_error(L);
    push_environment(L);
    lua_setupvalue(L, -2, 1);
    lua_getfield(L, scripts, "gpugraph");
    lua_pushcfunction(L, import);
    lua_call(L, 2, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, scripts, name);
  }
  lua_replace(L, scripts);
  lua_settop(L, scripts);
}

static int finish_forward(lua_State *L, int status, lua_KContext unused) { return lua_gettop(L); }

int script_forward(lua_State *L, const char *name, const char *function) {
  push_script(L, name);
  lua_getfield(L, -1, function);
  lua_insert(L, 1);
  lua_pop(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, finish_forward);
  return finish_forward(L, LUA_OK, 0);
}
