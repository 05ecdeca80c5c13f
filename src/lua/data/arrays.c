/* Running an operation on arrays from Lua, and those that the rest of this folder needs. */
#include "core/array/assign.h"
#include "lua/data/data.h"
#include "lua/state/gc.h"
#include "lua/state/refs.h"
#include "lua/state/tables.h"

enum { USUAL_STORAGES = 8 }; /* of one call; any further ones are held by the core alone */

static Status attempt(lua_State *L, int name, ArrayFunction *function, void *data, Value *out,
                      Node **last) {
  const State *state = state_of(L);
  Scope scope;
  scope_find(L, state, &scope);
  if (scope.recording) scope_begin_nodes(L, state, &scope, USUAL_STORAGES);
  if (name) scope.name = optional_text(L, name, "'name'");
  ArrayCall call;
  Value result = {VALUE_NULL};
  TRY(array_begin(&call, &scope));
  Status status = function(L, &call, data, &result);
  TRY(array_end(&call, status, &result, out));
  for (Node *node = array_first_node(&call); node; node = node->next)
    registry_update(L, *last = node);
  return OK;
}

Node *run_array(lua_State *L, int name, ArrayFunction *function, void *data) {
  gc_pace(L);
  Value *out = new_buffer(L);
  int top = lua_gettop(L);
  Node *last = NULL;
  CHECK_RETRYING(L, attempt(L, name, function, data, out, &last));
  lua_settop(L, top);
  if (out->kind == VALUE_BUFFER) return last;
  close_object(L, lua_touserdata(L, top));
  lua_pushnil(L);
  lua_replace(L, top);
  return last;
}

const Value *optional_out(lua_State *L, int index) {
  if (lua_isnil(L, index)) return NULL;
  if (!object_test(L, state_of(L), index, CLASS_BUFFER))
    refuse(L, "'out' must be a buffer, got %s", type_name(L, index));
  return check_buffer(L, index);
}

int run_array_into(lua_State *L, int name, int out, ArrayFunction *function, void *data) {
  run_array(L, name, function, data);
  if (lua_isnil(L, out)) return 1;
  close_object(L, lua_touserdata(L, -1));
  lua_pushvalue(L, out);
  return 1;
}

typedef struct Pair {
  Status (*run)(ArrayCall *call, const Value *to, const Value *from);
  const char *what;
  int to, from;
} Pair;

static Status run_pair(lua_State *L, ArrayCall *call, void *data, Value *result) {
  const Pair *pair = data;
  Value from = check_value(L, pair->from, pair->what);
  return pair->run(call, check_buffer(L, pair->to), &from);
}

/* It makes no buffer for Lua, and so needs neither a blank one nor pacing. */
static void submit_pair(lua_State *L, Pair pair, int name) {
  int top = lua_gettop(L);
  Node *last;
  CHECK_RETRYING(L, attempt(L, name, run_pair, &pair, NULL, &last));
  lua_settop(L, top);
}

void submit_copy(lua_State *L, int to, int from, int name) {
  check_buffer(L, from);
  submit_pair(L, (Pair){array_copy, "copy", to, from}, name);
}

void submit_fill(lua_State *L, int buffer, int value, int name) {
  submit_pair(L, (Pair){array_fill, "fill", buffer, value}, name);
}

/* A table is elements, unless it can be one complex number. */
void submit_assign(lua_State *L, int buffer, int value, int name) {
  DType dtype = check_buffer(L, buffer)->buffer.layout->dtype;
  Number pair;
  if (!lua_istable(L, value) || (dtypes[dtype].kind == 'c' && to_number(L, value, &pair))) {
    submit_pair(L, (Pair){array_assign, "assign", buffer, value}, name);
    return;
  }
  Shape shape;
  size_t count;
  const void *elements = pack_table(L, value, &dtype, &shape, &count);
  push_shaped_constant(L, buffer_device(&check_buffer(L, buffer)->buffer), dtype, &shape, elements);
  submit_pair(L, (Pair){array_assign, "assign", buffer, lua_gettop(L)}, name);
  close_object(L, lua_touserdata(L, -1));
  lua_pop(L, 2);
}

int64_t optional_axis(lua_State *L, int index, int64_t otherwise) {
  return lua_isnil(L, index) ? otherwise : check_whole(L, index, "'axis'");
}

enum { SELF = 1 };

static int assign(lua_State *L) {
  enum { VALUE = 2, OPTIONS, NAME };
  submit_assign(L, SELF, VALUE, NAME);
  lua_settop(L, SELF);
  return 1;
}

static Status convert(lua_State *L, ArrayCall *call, void *dtype, Value *result) {
  return array_convert(call, check_buffer(L, SELF), *(DType *)dtype, result);
}

static int astype(lua_State *L) {
  enum { DTYPE = 2, OPTIONS, NAME };
  check_buffer(L, SELF);
  run_array(L, NAME, convert, &(DType){check_dtype(L, DTYPE)});
  return 1;
}

/* The result is always a handle of its own, so closing it is safe whether or not it is a copy. */
static Status make_contiguous(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  return array_contiguous(call, check_buffer(L, SELF), result);
}

static int contiguous(lua_State *L) {
  enum { OPTIONS = 2, NAME };
  run_array(L, NAME, make_contiguous, NULL);
  return 1;
}

static const Declaration methods[] = {
    {"assign", assign, "value, options?", WITH_OPTIONS(name_option)},
    {"astype", astype, "dtype, options?", WITH_OPTIONS(name_option)},
    {"contiguous", contiguous, "options?", WITH_OPTIONS(name_option)},
    {NULL}};

const Binding arrays_binding = {.extensions = {{CLASS_BUFFER, methods}}};
