/* Runs its argument in a state with gpugraph and no standard library, and prints the result. */
#include <stdio.h>

#include <lauxlib.h>

#include "gpugraph.h"

static int open_module(lua_State *L) {
  luaL_requiref(L, "gpu", luaopen_gpugraph, 1);
  return 0;
}

int main(int argc, char **argv) {
  lua_State *L = luaL_newstate();
  lua_pushcfunction(L, open_module);
  int failed = lua_pcall(L, 0, 0, 0) || luaL_dostring(L, argv[1]);
  fputs(luaL_tolstring(L, -1, NULL), failed ? stderr : stdout);
  lua_close(L);
  return failed;
}
