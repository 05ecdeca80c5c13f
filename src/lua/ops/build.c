/* gpu.concat, gpu.stack, gpu.linspace and gpu.eye */
#include "core/array/build.h"

#include "lua/data/data.h"

enum { LIST = 1, JOIN_OPTIONS, JOIN_NAME, JOIN_AXIS, JOIN_DTYPE, PARTS };
static const char *const join_options[] = {"name", "axis", "dtype"};

/* The buffers are on the stack from PARTS on, and after them room for their values. */
static Status run_join(lua_State *L, ArrayCall *call, void *data, Value *result) {
  Join *join = data;
  Value *parts = lua_touserdata(L, PARTS + (int)join->count);
  for (size_t i = 0; i < join->count; i++) parts[i] = *check_buffer(L, PARTS + (int)i);
  join->parts = parts;
  return array_join(call, join, result);
}

static int push_joined(lua_State *L, const char *name, bool stacks) {
  enum { PART_LIMIT = 1 << 16 };
  Join join = {NULL, check_list(L, LIST, "'list'"), optional_axis(L, JOIN_AXIS, 1),
               lua_isnil(L, JOIN_DTYPE) ? DT_NONE : check_dtype(L, JOIN_DTYPE), stacks};
  if (join.count > PART_LIMIT) refuse(L, "%s takes at most %d buffers", name, PART_LIMIT);
  luaL_checkstack(L, (int)join.count + LUA_MINSTACK, "too many buffers");
  for (size_t i = 1; i <= join.count; i++) {
    lua_rawgeti(L, LIST, (lua_Integer)i);
    if (check_value(L, lua_gettop(L), "an entry of 'list'").kind != VALUE_BUFFER)
      refuse(L, "%s: entry %zu of the list is not a buffer", name, i);
  }
  lua_newuserdatauv(L, join.count * sizeof(Value), 0);
  run_array(L, JOIN_NAME, run_join, &join);
  return 1;
}

static int concat(lua_State *L) { return push_joined(L, "concat", false); }
static int stack(lua_State *L) { return push_joined(L, "stack", true); }

/* `first` is where the values of BUFFER_OPTION_NAMES are. */
static BufferOptions float_options_at(lua_State *L, int first) {
  BufferOptions options = buffer_options_at(L, first);
  if (options.dtype == DT_NONE) options.dtype = DT_FLOAT32;
  return options;
}

enum { START = 1, STOP, COUNT, SPACE_OPTIONS };
enum { SPACE_BUFFER = SPACE_OPTIONS + 1, SPACE_NAME = SPACE_BUFFER + 3, ENDPOINT };
static const char *const linspace_options[] = {BUFFER_OPTION_NAMES, "endpoint"};

static Status run_linspace(lua_State *L, ArrayCall *call, void *options, Value *result) {
  Value start = check_value(L, START, "'start'"), stop = check_value(L, STOP, "'stop'");
  bool endpoint = lua_isnil(L, ENDPOINT) || check_boolean(L, ENDPOINT, "'endpoint'");
  return array_linspace(call, options, &start, &stop, check_whole(L, COUNT, "the length"), endpoint,
                        result);
}

static int linspace(lua_State *L) {
  BufferOptions options = float_options_at(L, SPACE_BUFFER);
  run_array(L, SPACE_NAME, run_linspace, &options);
  return 1;
}

enum { ROWS = 1, COLUMNS, EYE_OPTIONS, EYE_BUFFER, EYE_NAME = EYE_BUFFER + 3, DIAGONAL };
static const char *const eye_options[] = {BUFFER_OPTION_NAMES, "k"};

static Status run_eye(lua_State *L, ArrayCall *call, void *options, Value *result) {
  int64_t rows = check_whole(L, ROWS, "'rows'");
  int64_t columns = lua_isnil(L, COLUMNS) ? rows : check_whole(L, COLUMNS, "'columns'");
  int64_t diagonal = lua_isnil(L, DIAGONAL) ? 0 : check_whole(L, DIAGONAL, "'k'");
  return array_eye(call, options, rows, columns, diagonal, result);
}

static int eye(lua_State *L) {
  if (lua_type(L, COLUMNS) == LUA_TSTRING && lua_isnil(L, EYE_OPTIONS)) { /* a dtype */
    lua_copy(L, COLUMNS, EYE_BUFFER);
    lua_copy(L, EYE_OPTIONS, COLUMNS);
  }
  BufferOptions options = float_options_at(L, EYE_BUFFER);
  run_array(L, EYE_NAME, run_eye, &options);
  return 1;
}

#define LIST_HINT "the buffers go in a list, such as {a, b}"

static const Declaration functions[] = {
    {"concat", concat, "list, options?", WITH_OPTIONS(join_options), .hint = LIST_HINT},
    {"stack", stack, "list, options?", WITH_OPTIONS(join_options), .hint = LIST_HINT},
    {"linspace", linspace, "start, stop, n, options?", WITH_OPTIONS(linspace_options)},
    {"eye", eye, "rows, columns?, options?", WITH_OPTIONS(eye_options)},
    {NULL}};

const Binding build_binding = {functions};
