/* A Lua module for what specs cannot do in Lua: fork, fail Lua's allocations, close a state. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

/* fork() gives the child's id, or 0 in the child. */
static int probe_fork(lua_State *L) {
  fflush(NULL);
  pid_t child = fork();
  if (child < 0) return luaL_error(L, "fork failed");
  lua_pushinteger(L, child);
  return 1;
}

/* wait(child) gives its status as a shell would. */
static int probe_wait(lua_State *L) {
  int status;
  if (waitpid((pid_t)luaL_checkinteger(L, 1), &status, 0) < 0) return luaL_error(L, "wait failed");
  lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  return 1;
}

typedef struct Ration {
  lua_Alloc allocate;
  void *data;
  lua_Integer left;
} Ration;

/* Keeps refusing, since Lua answers one refusal by collecting and asking again. */
static void *allocate_rationed(void *data, void *block, size_t old_size, size_t new_size) {
  Ration *ration = data;
  if (new_size > (block ? old_size : 0) && --ration->left < 0) return NULL;
  return ration->allocate(ration->data, block, old_size, new_size);
}

/* ration(n, fn) calls fn with n allocations to spend. It gives whether they were enough, and
   whether fn returned, and fn's result or error. */
static int probe_ration(lua_State *L) {
  Ration ration = {.left = luaL_checkinteger(L, 1)};
  lua_settop(L, 2);
  ration.allocate = lua_getallocf(L, &ration.data);
  lua_setallocf(L, allocate_rationed, &ration);
  int status = lua_pcall(L, 0, 1, 0);
  lua_setallocf(L, ration.allocate, ration.data);
  lua_pushboolean(L, ration.left >= 0);
  lua_pushboolean(L, status == LUA_OK);
  lua_pushvalue(L, 2);
  return 3;
}

/* run_in_new_state(code) opens a state, runs the code there and closes it. */
static int probe_run_in_new_state(lua_State *L) {
  const char *code = luaL_checkstring(L, 1);
  lua_State *other = luaL_newstate();
  if (!other) return luaL_error(L, "cannot open a state");
  luaL_openlibs(other);
  int failed = luaL_dostring(other, code);
  if (failed) lua_pushstring(L, lua_tostring(other, -1));
  lua_close(other);
  return failed ? lua_error(L) : 0;
}

int luaopen_probe(lua_State *L) {
  static const luaL_Reg functions[] = {{"fork", probe_fork},
                                       {"wait", probe_wait},
                                       {"ration", probe_ration},
                                       {"run_in_new_state", probe_run_in_new_state},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
