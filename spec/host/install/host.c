/* Links gpugraph, and runs a script that has the linked module as the global `linked`. */
#ifdef _GNU_SOURCE
#error "gpugraph's compiler flags have reached its host"
#endif

#include <stdio.h>

#include <gpugraph.h>
#include <lauxlib.h>
#include <lualib.h>

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: host script\n", stderr), 2;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  /* Not luaL_requiref: the script's `require` has to search for the module. */
  lua_pushcfunction(L, luaopen_gpugraph);
  lua_call(L, 0, 1);
  lua_setglobal(L, "linked");
  int failed = luaL_dofile(L, argv[1]);
  if (failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return failed;
}
