/* The operators of buffers, their elementwise methods, and gpu.where. */
#include "core/array/elementwise.h"

#include "lua/data/data.h"

typedef struct Alias {
  const char *alias, *name;
} Alias;

static const Alias operators[] = {{"__add", "add"},
                                  {"__sub", "subtract"},
                                  {"__mul", "multiply"},
                                  {"__div", "divide"},
                                  {"__idiv", "floor_divide"},
                                  {"__mod", "remainder"},
                                  {"__pow", "pow"},
                                  {"__unm", "negative"},
                                  {"__band", "bitwise_and"},
                                  {"__bor", "bitwise_or"},
                                  {"__bxor", "bitwise_xor"},
                                  {"__bnot", "bitwise_invert"},
                                  {"__shl", "bitwise_left_shift"},
                                  {"__shr", "bitwise_right_shift"}};

static const Alias short_names[] = {{"lt", "less"},    {"le", "less_equal"},
                                    {"gt", "greater"}, {"ge", "greater_equal"},
                                    {"eq", "equal"},   {"ne", "not_equal"}};

/* The operands are first on the stack. */
static Status run(lua_State *L, ArrayCall *call, void *data, Value *result) {
  const Elementwise *function = data;
  const State *state = state_of(L);
  Value arguments[ARITY_LIMIT];
  for (int i = 0; i < function->arity; i++)
    TRY(error_within(to_value(L, state, i + 1, &arguments[i]), "%s", function->name));
  return array_apply(call, function, arguments, result);
}

static int apply(lua_State *L, const Elementwise *function, int name) {
  run_array(L, name, run, (void *)function);
  return 1;
}

static int operate(lua_State *L) {
  lua_settop(L, 2);
  return apply(L, lua_touserdata(L, lua_upvalueindex(1)), 0);
}

static int clip(lua_State *L) {
  enum { SELF = 1, LOW, HIGH, OPTIONS, NAME };
  bool low = !lua_isnil(L, LOW), high = !lua_isnil(L, HIGH);
  check_buffer(L, SELF);
  if (!low) lua_copy(L, HIGH, LOW);
  const char *name = low ? high ? "clip" : "maximum" : high ? "minimum" : "positive";
  return apply(L, elementwise_named(name), NAME);
}

static int where(lua_State *L) {
  enum { OPTIONS = 4, NAME };
  return apply(L, elementwise_named("where"), NAME);
}

/* --- The methods of one and two operands, which are declared from the core's table --- */

static int call_method(lua_State *L) {
  check_buffer(L, 1);
  return apply(L, declared_data(L), lua_gettop(L));
}

/* The table of methods is on top. */
static void add_method(lua_State *L, const char *name, const Elementwise *function) {
  const char *parameters = function->arity == 1 ? "options?" : "y, options?";
  Declaration method = {name, call_method, parameters, WITH_OPTIONS(name_option), .data = function};
  declare(L, &buffer_class, (Declaration[]){method, {NULL}});
}

static void open_elementwise(lua_State *L) {
  push_class_members(L, &buffer_class);
  for (const Elementwise *function = elementwise_functions; function->name; function++)
    if (function->arity <= 2) add_method(L, function->name, function);
  for (size_t i = 0; i < COUNT_OF(short_names); i++)
    add_method(L, short_names[i].alias, elementwise_named(short_names[i].name));
  push_metatable(L, state_of(L), &buffer_class);
  for (size_t i = 0; i < COUNT_OF(operators); i++) {
    lua_pushlightuserdata(L, (void *)elementwise_named(operators[i].name));
    lua_pushcclosure(L, operate, 1);
    lua_setfield(L, -2, operators[i].alias);
  }
  lua_pop(L, 2);
}

static const Declaration functions[] = {
    {"where", where, "condition, x, y, options?", WITH_OPTIONS(name_option)}, {NULL}};
static const Declaration methods[] = {
    {"clip", clip, "low?, high?, options?", WITH_OPTIONS(name_option)}, {NULL}};

const Binding elementwise_binding = {functions, .extensions = {{CLASS_BUFFER, methods}},
                                     .open = open_elementwise};
