#include "signals.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <lauxlib.h>

#include "gpugraph.h"

enum { INSISTENT = 2, FATAL = 3 };         /* presses */
enum { LOOP_GRACE = 1, KERNEL_GRACE = 3 }; /* seconds */
static const char repl_source[] = "=gpugraph.repl";

/* These are static because a signal handler takes no context. */
static pthread_t lua_thread;
static gg_interrupter *_Atomic interrupter;
static lua_State *_Atomic running; /* the coroutine, or null while the state closes */
static atomic_int presses, alarms, exit_status;
static atomic_bool is_typing, has_session, prefers_exit;

static void raise_interrupt(lua_State *L, lua_Debug *call) {
  lua_getinfo(L, "Sl", call);
  if (presses > 0 && strncmp(call->source, repl_source, sizeof repl_source - 1) == 0) return;
  if (presses < INSISTENT) lua_sethook(L, NULL, 0, 0);
  /* A wait may have reported it already. */
  if (gg_interrupt_take(interrupter) || presses >= INSISTENT) {
    lua_pushfstring(L, "%s:%d: interrupted", call->short_src, call->currentline);
    lua_error(L);
  }
}

/* lua_sethook is the one call that Lua allows a handler. */
static void set_hook(lua_State *L) { lua_sethook(L, raise_interrupt, LUA_MASKCOUNT, 1); }

static void die_of(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

static void on_interrupt(int number) {
  int saved = errno;
  if (!pthread_equal(pthread_self(), lua_thread)) {
    pthread_kill(lua_thread, number);
  } else if (++presses >= FATAL && !has_session) {
    die_of(number);
  } else if (!is_typing) {
    gg_interrupt(interrupter);
    if (running) set_hook(running);
  }
  errno = saved;
}

static void on_alarm(int number) {
  static const char message[] = "gpugraph: leaving a kernel that has not finished\n";
  if (++alarms == 1) {
    gg_interrupt(interrupter);
    alarm(KERNEL_GRACE);
    return;
  }
  (void)!write(STDERR_FILENO, message, sizeof message - 1);
  _exit(exit_status);
}

/* A hook belongs to one coroutine, so the program has its own coroutine.resume and coroutine.wrap,
   which note the one that runs. */
static void switch_to(lua_State *L) {
  running = L;
  if (presses > 0) set_hook(L);
}

/* Passes the top `count` values to the coroutine, and replaces them by what comes back, or by an
   error. Returns how many those are, or -1 for an error. */
static int run_coroutine(lua_State *L, lua_State *coroutine, int count) {
  if (!lua_checkstack(coroutine, count)) {
    lua_pushliteral(L, "too many arguments to resume");
    return -1;
  }
  lua_State *resumer = running;
  lua_xmove(L, coroutine, count);
  if (resumer) switch_to(coroutine);
  int status = lua_resume(coroutine, L, count, &count);
  if (resumer) switch_to(resumer);
  if (status != LUA_OK && status != LUA_YIELD) {
    lua_xmove(coroutine, L, 1);
    return -1;
  }
  if (!lua_checkstack(L, count + 1)) {
    lua_pop(coroutine, count);
    lua_pushliteral(L, "too many results to resume");
    return -1;
  }
  lua_xmove(coroutine, L, count);
  return count;
}

static int resume(lua_State *L) {
  luaL_argexpected(L, lua_isthread(L, 1), 1, "coroutine");
  int count = run_coroutine(L, lua_tothread(L, 1), lua_gettop(L) - 1);
  int values = count >= 0 ? count : 1;
  lua_pushboolean(L, count >= 0);
  lua_insert(L, -values - 1);
  return values + 1;
}

static int resume_wrapped(lua_State *L) {
  lua_State *coroutine = lua_tothread(L, lua_upvalueindex(1));
  int count = run_coroutine(L, coroutine, lua_gettop(L));
  if (count >= 0) return count;
  int status = lua_status(coroutine);
  if (status != LUA_OK && status != LUA_YIELD) {
    status = lua_resetthread(coroutine); /* which closes its variables, and may change the error */
    lua_xmove(coroutine, L, 1);
  }
  if (status != LUA_ERRMEM && lua_type(L, -1) == LUA_TSTRING) {
    luaL_where(L, 1);
    lua_insert(L, -2);
    lua_concat(L, 2);
  }
  return lua_error(L);
}

static int wrap(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_State *coroutine = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, coroutine, 1);
  lua_pushcclosure(L, resume_wrapped, 1);
  return 1;
}

void signals_prefer_exit(void) { prefers_exit = true; }

void signals_open(lua_State *L) {
  lua_thread = pthread_self();
  interrupter = gg_lua_interrupter(L);
  running = L;
  lua_getglobal(L, "coroutine");
  luaL_setfuncs(L, (const luaL_Reg[]){{"resume", resume}, {"wrap", wrap}, {NULL, NULL}}, 0);
  lua_pop(L, 1);

  struct sigaction inherited; /* a shell has background jobs ignore it */
  sigaction(SIGINT, NULL, &inherited);
  /* Without SA_RESTART, so that a script's blocked read ends. */
  if (inherited.sa_handler != SIG_IGN)
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
}

void signals_close_state(lua_State *L, bool hurry, int status) {
  enum { BEFORE_CLOSING = FATAL - 2 }; /* one more press stops the loops, and the next is fatal */
  bool interrupted = presses > 0;
  running = NULL;
  lua_sethook(L, NULL, 0, 0);
  has_session = false;
  presses = BEFORE_CLOSING;
  exit_status = status;
  if (interrupted) signals_stop_loops();
  if (hurry || interrupted) {
    fflush(NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    alarm(LOOP_GRACE);
  }
  lua_close(L);
  alarm(0);
  gg_interrupter_release(atomic_exchange(&interrupter, NULL));
  if (presses == BEFORE_CLOSING && (prefers_exit || !(interrupted && status != 0))) return;
  fflush(NULL);
  die_of(SIGINT); /* which tells a shell to stop its own script too */
}

bool signals_calm(void) {
  has_session = true;
  bool pressed = atomic_exchange(&presses, 0) > 0;
  gg_interrupt_take(interrupter);
  return pressed;
}

bool signals_pressed(void) { return presses > 0; }
void signals_set_typing(bool typing) { is_typing = typing; }

void signals_stop_loops(void) {
  gg_interrupt(interrupter);
  gg_interrupt_take(interrupter);
}
