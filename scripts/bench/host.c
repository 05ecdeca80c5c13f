/* What the benchmark needs from the host and Lua lacks. */
#include <lauxlib.h>
#include <malloc.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static int now(lua_State *L) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  lua_pushnumber(L, (double)time.tv_sec + 1e-9 * (double)time.tv_nsec);
  return 1;
}

/* The bytes that malloc has given out, Lua's included. */
static int heap(lua_State *L) {
  struct mallinfo2 info = mallinfo2();
  lua_pushinteger(L, (lua_Integer)(info.uordblks + info.hblkhd));
  return 1;
}

/* deadline(seconds): ends the process then. 0 cancels it. */
static int deadline(lua_State *L) {
  alarm((unsigned)luaL_checkinteger(L, 1));
  return 0;
}

static int survive_broken_pipes(lua_State *L) {
  signal(SIGPIPE, SIG_IGN);
  return 0;
}

/* saxpy(n, a, x, y): the plain loop, on the addresses of two buffers of the CPU. */
static int saxpy(lua_State *L) {
  lua_Integer n = luaL_checkinteger(L, 1);
  float a = (float)luaL_checknumber(L, 2);
  const float *x = (const float *)luaL_checkinteger(L, 3);
  float *y = (float *)luaL_checkinteger(L, 4);
  for (lua_Integer i = 0; i < n; i++) y[i] += a * x[i];
  return 0;
}

int luaopen_host(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"now", now},           {"heap", heap},
      {"deadline", deadline}, {"survive_broken_pipes", survive_broken_pipes},
      {"saxpy", saxpy},       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
