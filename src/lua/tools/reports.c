/* b:show, g:dot, g:draw, g:profile and gpu.benchmark are written in Lua. Here are their ways in,
   and the probes that they import. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/filter.h"
#include "core/buffer/downsample.h"
#include "core/file/disk.h"
#include "core/profile/timestamps.h"
#include "lua/graph/graph.h"
#include "lua/state/scripts.h"

static void refuse_recording(lua_State *L, const char *what) {
  if (scope_now(L).recording) refuse(L, "%s runs what it times, and cannot be recorded", what);
}

static int show(lua_State *L) {
  check_buffer(L, 1);
  return script_forward(L, "show", "buffer");
}

static int dot(lua_State *L) {
  check_graph(L, 1);
  return script_forward(L, "dot", "text");
}

static int draw(lua_State *L) {
  check_graph(L, 1);
  check_text(L, 2, "the path");
  return script_forward(L, "dot", "draw");
}

static int profile(lua_State *L) {
  check_graph(L, 1);
  refuse_recording(L, "a profile");
  return script_forward(L, "profile", "take");
}

static int benchmark(lua_State *L) {
  if (object_test(L, state_of(L), 1, CLASS_GRAPH)) check_graph(L, 1);
  else if (!lua_isfunction(L, 1)) luaL_typeerror(L, 1, "function or graph");
  refuse_recording(L, "a benchmark");
  return script_forward(L, "benchmark", "run");
}

static const Declaration functions[] = {{"benchmark", benchmark, "subject, options?"}, {NULL}};

/* refuse(message) raises at the user's line. */
static int refuse_for_script(lua_State *L) { refuse(L, "%s", luaL_checkstring(L, 1)); }

/* options(table, name...) gives each one's value, and refuses any other. */
static int options(lua_State *L) {
  const char *names[8];
  int count = lua_gettop(L) - 1;
  luaL_argcheck(L, count <= (int)COUNT_OF(names), count, "too many options");
  for (int i = 0; i < count; i++) names[i] = luaL_checkstring(L, i + 2);
  push_options(L, 1, names, count);
  return count;
}

/* whole(value, what, least, most) */
static int whole(lua_State *L) {
  const char *what = luaL_checkstring(L, 2);
  lua_Integer n = check_whole(L, 1, what), least = lua_tointeger(L, 3), most = lua_tointeger(L, 4);
  if (n < least || n > most)
    refuse(L, "%s must be from %lld to %lld, got %lld", what, least, most, n);
  lua_pushinteger(L, n);
  return 1;
}

/* boolean(value, what) */
static int boolean(lua_State *L) {
  lua_pushboolean(L, check_boolean(L, 1, luaL_checkstring(L, 2)));
  return 1;
}

static int seconds(lua_State *L) {
  lua_pushnumber(L, (double)host_nanoseconds() * 1e-9);
  return 1;
}

/* terminal(descriptor) gives its columns, its rows and whether to colour it, or nothing. */
static int terminal(lua_State *L) {
  int descriptor = (int)luaL_checkinteger(L, 1);
  const char *kind = getenv("TERM"), *no_color = getenv("NO_COLOR");
  if (!isatty(descriptor) || (kind && strcmp(kind, "dumb") == 0)) return 0;
  struct winsize size = {0};
  ioctl(descriptor, TIOCGWINSZ, &size);
  lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
  lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
  lua_pushboolean(L, !no_color || !*no_color);
  return 3;
}

/* device_of(graph) gives the device of its first node that has one. */
static int device_of(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  FOR_NODES(node, graph) {
    if (node->op.type->spans_devices) continue;
    push_device(L, node->op.device);
    return 1;
  }
  return 0;
}

static void set_number(lua_State *L, const char *name, double x) {
  lua_pushnumber(L, x);
  lua_setfield(L, -2, name);
}

/* summarise(buffer, width, rows, columns) gives the cells, row after row. */
static int summarise(lua_State *L) {
  size_t width = (size_t)lua_tointeger(L, 2), rows = (size_t)lua_tointeger(L, 3),
         columns = (size_t)lua_tointeger(L, 4);
  Cell *cells = lua_newuserdatauv(L, rows * columns * sizeof *cells, 0);
  Buffer buffer = check_buffer_now(L, 1);
  check_readable(L, &buffer, 0, buffer.layout->bytes);
  check(L, buffer_downsample(&buffer, width, cells, rows, columns));
  lua_createtable(L, (int)(rows * columns), 0);
  for (size_t i = 0; i < rows * columns; i++) {
    lua_createtable(L, 0, 7);
    set_number(L, "min", cells[i].min);
    set_number(L, "max", cells[i].max);
    set_number(L, "mean", cells[i].mean);
    set_integer(L, "finite", cells[i].finite);
    set_integer(L, "nans", cells[i].nans);
    set_integer(L, "above", cells[i].above);
    set_integer(L, "below", cells[i].below);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

/* graphviz(text, option) gives what `dot` makes of the text. */
static int graphviz(lua_State *L) {
  size_t size;
  const char *source = luaL_checklstring(L, 1, &size), *option = luaL_checkstring(L, 2);
  check(L, filter_run((const char *[]){"dot", option, NULL},
                      "drawing needs Graphviz, and there is no 'dot' program on PATH: install "
                      "graphviz, or draw to a .dot file",
                      source, size, new_text(L)));
  return settle_text(L);
}

/* write(path, bytes) */
static int write_file(lua_State *L) {
  size_t size;
  const char *path = check_text(L, 1, "the path"), *bytes = luaL_checklstring(L, 2, &size);
  Draft draft;
  Status status = draft_begin(&draft, path);
  if (status == OK) status = draft_end(&draft, disk_write(draft.descriptor, bytes, size));
  check(L, error_within(status, "cannot write '%s'", path));
  return 0;
}

static void provide(lua_State *L) {
  static const luaL_Reg probes[] = {{"refuse", refuse_for_script},
                                    {"options", options},
                                    {"whole", whole},
                                    {"boolean", boolean},
                                    {"seconds", seconds},
                                    {"terminal", terminal},
                                    {"device_of", device_of},
                                    {"summarise", summarise},
                                    {"graphviz", graphviz},
                                    {"write", write_file},
                                    {NULL, NULL}};
  luaL_newlib(L, probes);
  script_provide(L, "probes");
}

static const Declaration buffer_methods[] = {{"show", show, "options?"}, {NULL}};
static const Declaration graph_methods[] = {{"dot", dot, "options?"},
                                            {"draw", draw, "path, options?"},
                                            {"profile", profile, "options?"},
                                            {NULL}};

const Binding reports_binding = {
    functions, .extensions = {{CLASS_BUFFER, buffer_methods}, {CLASS_GRAPH, graph_methods}},
    .open = provide};
