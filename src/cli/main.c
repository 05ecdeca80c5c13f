/* The gpugraph program: Lua 5.4 with the module built in. */
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#include "chunks.h"
#include "console.h"
#include "gpugraph.h"
#include "signals.h"

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: gpugraph [--device D] [--check] [-e code] [-i] [script [args]]\n"
    "       gpugraph [--device D] [-i] file.gpugraph\n"
    "\n"
    "Runs Lua that compiles CUDA C kernels and replays them as graphs.\n"
    "\n"
    "  -d, --device D  run on D (cuda, cuda:1, cpu), whatever GPUGRAPH_DEVICE says\n"
    "      --check     run kernels on the CPU, and report bad accesses and races\n"
    "  -e code         run code before the script, with the module as `gpu`\n"
    "  -i              open the REPL afterwards, even after an error\n"
    "      --info      describe the devices, the compilers and the cache\n"
    "  -v, --version   print the version\n"
    "  -h, --help      print this\n"
    "\n"
    "With nothing to run, it opens the REPL. A script named - is read from standard input.\n"
    "A saved graph is listed, and with -i is also loaded as `g`.\n";

typedef struct Command {
  int argc;
  char **argv;
  int script; /* its index in argv; argc if there is none */
  const char *device;
  const char **snippets;
  int snippet_count;
  bool check;
  bool info;
  bool repl;       /* asked for, or there is nothing else to do */
  bool persistent; /* -i */
} Command;

static int add_traceback(lua_State *L) {
  if (lua_isstring(L, 1)) {
    luaL_traceback(L, L, lua_tostring(L, 1), 1);
  } else if (!luaL_callmeta(L, 1, "__tostring") || !lua_isstring(L, -1)) {
    const char *message = lua_pushfstring(L, "(error object is a %s value)", luaL_typename(L, 1));
    luaL_traceback(L, L, message, 1);
  }
  return 1;
}

/* Calls the user's code, which lies below its arguments. Its errors go on with a traceback. */
static void call_traced(lua_State *L, int arguments) {
  int handler = lua_gettop(L) - arguments;
  lua_pushcfunction(L, add_traceback);
  lua_insert(L, handler);
  if (lua_pcall(L, arguments, 0, handler) != LUA_OK) lua_error(L);
  lua_remove(L, handler);
}

static void push_module(lua_State *L) { luaL_requiref(L, "gpugraph", luaopen_gpugraph, 0); }

static void set_arg(lua_State *L, const Command *command) {
  int zero = command->script < command->argc ? command->script : 0;
  lua_newtable(L);
  for (int i = 0; i < command->argc; i++) {
    lua_pushstring(L, command->argv[i]);
    lua_rawseti(L, -2, i - zero);
  }
  lua_setglobal(L, "arg");
}

/* Calls a function of the module with one string or none, and leaves its result. */
static void call_module(lua_State *L, const char *function, const char *argument) {
  push_module(L);
  lua_getfield(L, -1, function);
  lua_remove(L, -2);
  if (argument) lua_pushstring(L, argument);
  lua_call(L, argument ? 1 : 0, 1);
}

static void run_snippet(lua_State *L, const char *code) {
  push_module(L);
  lua_setglobal(L, "gpu");
  load_snippet(L, code);
  call_traced(L, 0);
}

/* A null path is standard input. */
static void run_script(lua_State *L, const char *path, char **arguments, int count) {
  load_script(L, path);
  luaL_checkstack(L, count + 1, "too many arguments to the script");
  for (int i = 0; i < count; i++) lua_pushstring(L, arguments[i]);
  call_traced(L, count);
}

static void print_info(lua_State *L, const char *path) {
  call_module(L, "info", path);
  size_t size;
  const char *info = luaL_tolstring(L, -1, &size);
  printf("%s%s", info, size > 0 && info[size - 1] == '\n' ? "" : "\n");
}

static bool is_saved_graph(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, ".gpugraph") == 0;
}

static void open_saved_graph(lua_State *L, const Command *command) {
  const char *path = command->argv[command->script];
  if (command->script + 1 < command->argc)
    luaL_error(L, "a saved graph takes no arguments, got '%s': options go before its name",
               command->argv[command->script + 1]);
  print_info(L, path);
  if (!command->persistent) return;
  call_module(L, "load", path);
  lua_setglobal(L, "g");
  puts("The graph is loaded as g.");
}

static int prepare(lua_State *L) {
  const Command *command = lua_touserdata(L, 1);
  luaL_checkversion(L);
  luaL_openlibs(L);
  push_module(L);
  set_arg(L, command);
  lua_gc(L, LUA_GCGEN, 0, 0);
  signals_open(L);
  console_install(L, command->persistent);
  if (command->device) call_module(L, "device", command->device);
  return 0;
}

static int run_code(lua_State *L) {
  const Command *command = lua_touserdata(L, 1);
  if (command->info) print_info(L, NULL);
  for (int i = 0; i < command->snippet_count; i++) run_snippet(L, command->snippets[i]);

  if (command->script < command->argc) {
    char **script = command->argv + command->script;
    const char *path = strcmp(*script, "-") == 0 ? NULL : *script;
    if (is_saved_graph(*script)) open_saved_graph(L, command);
    else run_script(L, path, script + 1, command->argc - command->script - 1);
  }
  return 0;
}

/* Returns false if piped input failed. At a terminal, the user has already seen the error. */
static int run_repl(lua_State *L) {
  push_module(L);
  lua_getfield(L, -1, "help");
  lua_setglobal(L, "help");
  lua_setglobal(L, "gpu");
  signals_calm();
  call_module(L, "repl", NULL);
  lua_pushboolean(L, lua_toboolean(L, -1) || isatty(STDIN_FILENO));
  return 1;
}

/* Pushes nil unless the script has called gpu.world. */
static bool push_world(lua_State *L) {
  return lua_getfield(L, LUA_REGISTRYINDEX, "gpugraph.world") != LUA_TNIL;
}

static bool has_other_ranks(lua_State *L) {
  return push_world(L) && lua_getfield(L, -1, "size") && lua_tointeger(L, -1) > 1;
}

/* A report of check mode must not be lost because nothing waited for its kernel, nor a collective
   because another rank was late. */
static int await_work(lua_State *L) {
  const char *setting = getenv("GPUGRAPH_CHECK");
  if ((setting && strcmp(setting, "1") == 0) || has_other_ranks(L)) call_module(L, "sync", NULL);
  return 0;
}

/* Its argument is the script's error. */
static int tell_other_ranks(lua_State *L) {
  if (!has_other_ranks(L)) return 0;
  signals_prefer_exit();
  push_world(L);
  lua_getfield(L, -1, "abort");
  lua_insert(L, -2);
  lua_pushvalue(L, 1);
  lua_call(L, 2, 0);
  return 0;
}

static int complain(const char *message) {
  fflush(stdout);
  fprintf(stderr, "gpugraph: %s\n", message);
  return EXIT_FAILURE;
}

/* A stage fails by raising, or by returning false. */
static bool run_stage(lua_State *L, lua_CFunction stage, Command *command) {
  lua_settop(L, 0);
  lua_pushcfunction(L, stage);
  lua_pushlightuserdata(L, command);
  if (lua_pcall(L, 1, 1, 0) == LUA_OK) return lua_isnil(L, -1) || lua_toboolean(L, -1);
  complain(lua_tostring(L, -1));
  lua_pushcfunction(L, tell_other_ranks);
  lua_insert(L, -2);
  lua_pcall(L, 1, 0, 0); /* world:abort raises */
  return false;
}

static int run(Command *command) {
  /* The variable makes it the default of every coroutine, and of the script's own children. */
  if ((command->device && setenv("GPUGRAPH_DEVICE", command->device, 1) != 0) ||
      (command->check && setenv("GPUGRAPH_CHECK", "1", 1) != 0))
    return complain("not enough memory");
  lua_State *L = luaL_newstate();
  if (!L) return complain("not enough memory");
  bool ready = run_stage(L, prepare, command);
  bool ok = ready && run_stage(L, run_code, command);
  bool opens_repl = ready && command->repl;
  if (opens_repl) ok &= run_stage(L, run_repl, command);
  if (ok) ok = run_stage(L, await_work, command);
  int status = ok ? EXIT_SUCCESS : EXIT_FAILURE;
  signals_close_state(L, opens_repl && isatty(STDIN_FILENO), status);
  return status;
}

static int parse_and_run(Command *command) {
  static const struct option options[] = {
      {"device", required_argument, NULL, 'd'}, {"check", no_argument, NULL, 'C'},
      {"info", no_argument, NULL, 'I'},         {"version", no_argument, NULL, 'v'},
      {"help", no_argument, NULL, 'h'},         {0}};
  int option;
  /* The + stops at the script, whose options are its own. */
  while ((option = getopt_long(command->argc, command->argv, "+d:e:hiv", options, NULL)) != -1) {
    switch (option) {
      case 'd': command->device = optarg; break;
      case 'e': command->snippets[command->snippet_count++] = optarg; break;
      case 'i': command->persistent = true; break;
      case 'C': command->check = true; break;
      case 'I': command->info = true; break;
      case 'v': puts("gpugraph " GG_VERSION " (" LUA_RELEASE ")"); return EXIT_SUCCESS;
      case 'h': fputs(usage, stdout); return EXIT_SUCCESS;
      default: fputs("Try 'gpugraph --help'.\n", stderr); return EXIT_USAGE;
    }
  }
  command->script = optind;
  /* A saved graph has no options of its own, so -i may also follow it. */
  if (optind + 2 == command->argc && is_saved_graph(command->argv[optind]) &&
      strcmp(command->argv[optind + 1], "-i") == 0) {
    command->persistent = true;
    command->argc--;
  }
  command->repl = command->persistent ||
                  (optind == command->argc && command->snippet_count == 0 && !command->info);
  return run(command);
}

int main(int argc, char **argv) {
  Command command = {.argc = argc, .argv = argv, .snippets = calloc(argc, sizeof(char *))};
  if (!command.snippets) return complain("not enough memory");
  int status = parse_and_run(&command);
  free(command.snippets);
  return status;
}
