/* Linked into a host, this has lua_gc answer as it did before Lua 5.4.4: never with -1. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include <lua.h>

/* Only options without arguments come before the module has refused. */
int lua_gc(lua_State *L, int what, ...) {
  int (*real)(lua_State *, int, ...) = dlsym(RTLD_NEXT, "lua_gc");
  int answer = real(L, what);
  return answer < 0 ? 0 : answer;
}
