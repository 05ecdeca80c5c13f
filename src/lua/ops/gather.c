/* b:take */
#include "core/array/take.h"
#include "lua/data/data.h"

enum { SELF = 1, INDICES, OPTIONS, NAME, AXIS };
static const char *const option_names[] = {"name", "axis"};

static Status run(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  return array_take(call, check_buffer(L, SELF), check_buffer(L, INDICES),
                    optional_axis(L, AXIS, 1), result);
}

static int take(lua_State *L) {
  run_array(L, NAME, run, NULL);
  return 1;
}

static const Declaration methods[] = {
    {"take", take, "indices, options?", WITH_OPTIONS(option_names)}, {NULL}};

const Binding gather_binding = {.extensions = {{CLASS_BUFFER, methods}}};
