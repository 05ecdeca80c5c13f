/* A Lua module that runs a command on a pseudo-terminal, as a user's terminal would. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <lauxlib.h>

/* start(command): returns the terminal's descriptor and the process's id. */
static int start(lua_State *L) {
  char *words[] = {"sh", "-c", (char *)luaL_checkstring(L, 1), NULL};
  int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0)
    return luaL_fileresult(L, 0, "a pseudo-terminal");
  ioctl(terminal, TIOCSWINSZ, &(struct winsize){.ws_row = 50, .ws_col = 200});
  const char *name = ptsname(terminal);
  pid_t process = fork();
  if (process == 0) {
    setsid();
    int own = open(name, O_RDWR);
    ioctl(own, TIOCSCTTY, 0);
    for (int standard = 0; standard < 3; standard++) dup2(own, standard);
    signal(SIGINT, SIG_DFL); /* which a background job, such as a spec, starts by ignoring */
    execv("/bin/sh", words);
    _exit(127);
  }
  if (process < 0) return luaL_fileresult(L, 0, "fork");
  lua_pushinteger(L, terminal);
  lua_pushinteger(L, process);
  return 2;
}

static int send_keys(lua_State *L) {
  size_t size;
  const char *keys = luaL_checklstring(L, 2, &size);
  return luaL_fileresult(L, write((int)luaL_checkinteger(L, 1), keys, size) == (ssize_t)size, NULL);
}

/* receive(terminal, seconds): returns more output, or nothing if it has ended or none comes. */
static int receive(lua_State *L) {
  struct pollfd output = {(int)luaL_checkinteger(L, 1), POLLIN};
  char bytes[4096];
  if (poll(&output, 1, (int)(luaL_checknumber(L, 2) * 1000)) <= 0) return 0;
  ssize_t size = read(output.fd, bytes, sizeof bytes);
  if (size > 0) lua_pushlstring(L, bytes, (size_t)size);
  return size > 0;
}

/* finish(terminal, process): kills it if it still runs, and returns its status as a shell would. */
static int finish(lua_State *L) {
  int terminal = (int)luaL_checkinteger(L, 1), status = 0;
  pid_t process = (pid_t)luaL_checkinteger(L, 2);
  struct pollfd hangup = {terminal, 0};
  if (poll(&hangup, 1, 0) == 0) kill(process, SIGKILL);
  waitpid(process, &status, 0);
  close(terminal);
  lua_pushinteger(L, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
  return 1;
}

int luaopen_terminal(lua_State *L) {
  static const luaL_Reg functions[] = {{"start", start},
                                       {"send", send_keys},
                                       {"receive", receive},
                                       {"finish", finish},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
