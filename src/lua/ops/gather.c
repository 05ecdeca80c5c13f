/* b:take and b:put */
#include "core/array/take.h"
#include "lua/data/data.h"

enum { SELF = 1, INDICES };

enum { TAKE_OPTIONS = INDICES + 1, TAKE_NAME, TAKE_AXIS };
static const char *const take_options[] = {"name", "axis"};

static Status run_take(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  return array_take(call, check_buffer(L, SELF), check_buffer(L, INDICES),
                    optional_axis(L, TAKE_AXIS, 1), result);
}

static int take(lua_State *L) {
  run_array(L, TAKE_NAME, run_take, NULL);
  return 1;
}

enum { VALUES = INDICES + 1, PUT_OPTIONS, PUT_NAME, PUT_AXIS, PUT_ADD };
static const char *const put_options[] = {"name", "axis", "add"};

static Status run_put(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  const Value *into = check_buffer(L, SELF), *indices = check_buffer(L, INDICES);
  Value values = check_value(L, VALUES, "put: 'values'");
  bool adds = !lua_isnil(L, PUT_ADD) && check_boolean(L, PUT_ADD, "'add'");
  return array_put(call, into, indices, &values, optional_axis(L, PUT_AXIS, 1), adds);
}

static int put(lua_State *L) {
  run_array(L, PUT_NAME, run_put, NULL);
  lua_settop(L, SELF);
  return 1;
}

static const Declaration methods[] = {
    {"take", take, "indices, options?", WITH_OPTIONS(take_options)},
    {"put", put, "indices, values, options?", WITH_OPTIONS(put_options)},
    {NULL}};

const Binding gather_binding = {.extensions = {{CLASS_BUFFER, methods}}};
