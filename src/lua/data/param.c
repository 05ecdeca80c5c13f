/* gpu.param, and the numbers that follow params. */
#include "core/graph/params.h"
#include "lua/data/data.h"

static const Class param_class;

static const Value *check_param(lua_State *L, int index) {
  return &((ValueObject *)object_check(L, index, &param_class))->value;
}

static Value check_operand(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TNUMBER && !object_test(L, state_of(L), index, CLASS_PARAM))
    refuse(L, "arithmetic on a param needs numbers, got %s", type_name(L, index));
  return check_value(L, index, "arithmetic on a param");
}

static int arithmetic(lua_State *L, ExprKind kind, const char *event) {
  lua_settop(L, 2);
  if (object_test(L, state_of(L), 2, CLASS_BUFFER) && luaL_getmetafield(L, 2, event) != LUA_TNIL) {
    lua_insert(L, 1);
    lua_call(L, 2, 1);
    return 1;
  }
  ValueObject *result = object_new(L, &param_class);
  Value a = check_operand(L, 1), b = check_operand(L, 2);
  check(L, value_arithmetic(kind, &a, &b, &result->value));
  return 1;
}

static int add(lua_State *L) { return arithmetic(L, EXPR_ADD, "__add"); }
static int subtract(lua_State *L) { return arithmetic(L, EXPR_SUBTRACT, "__sub"); }
static int multiply(lua_State *L) { return arithmetic(L, EXPR_MULTIPLY, "__mul"); }
static int divide(lua_State *L) { return arithmetic(L, EXPR_DIVIDE, "__div"); }
static int floor_divide(lua_State *L) { return arithmetic(L, EXPR_FLOOR_DIVIDE, "__idiv"); }
static int modulo(lua_State *L) { return arithmetic(L, EXPR_MODULO, "__mod"); }
static int power(lua_State *L) { return arithmetic(L, EXPR_POWER, "__pow"); }

static int negate(lua_State *L) {
  lua_settop(L, 1);
  lua_pushinteger(L, -1);
  return multiply(L);
}

static int compare(lua_State *L) {
  refuse(L, "a param cannot be compared: a graph's Lua runs once, so decide on the device with "
            "gpu.if_");
}

static void refuse_borrowed(lua_State *L, const char *verb) {
  refuse(L,
         "cannot %s a number argument of a graphed function on the host, since its Lua runs only "
         "once: pass it in a table, where it stays a plain number",
         verb);
}

/* Lua asks only about two different userdata, so `param == 1` is false without our knowing. */
static int equal(lua_State *L) {
  const ValueObject *a = object_if_open(L, 1, &param_class),
                    *b = object_if_open(L, 2, &param_class);
  if (a && b && (a->value.expr->borrowed || b->value.expr->borrowed)) refuse_borrowed(L, "compare");
  lua_pushboolean(L, false);
  return 1;
}

/* Only a Lua step runs at every call of a graphed function, so only it may read an argument. */
static Number current_number(lua_State *L) {
  Scope scope = scope_now(L);
  Value value;
  bool in_step = scope.params && !scope.recording;
  if (check_param(L, 1)->expr->borrowed && !in_step) refuse_borrowed(L, "read");
  check(L, scope_resolve(&scope, check_param(L, 1), &value));
  return value.number;
}

static int get_value(lua_State *L) {
  push_number(L, current_number(L));
  return 1;
}

static int get_name(lua_State *L) {
  lua_pushstring(L, check_param(L, 1)->expr->name);
  return 1;
}

static int tostring(lua_State *L) {
  if (push_if_closed(L, &param_class)) return 1;
  const char *name = check_param(L, 1)->expr->name;
  lua_pushfstring(L, "param %s = %s", name ? name : "expression",
                  number_text(current_number(L)).text);
  return 1;
}

static const Class param_class = {
    CLASS_PARAM,
    "gpugraph.Param",
    "param",
    sizeof(ValueObject),
    .close = close_value,
    .getters = (const luaL_Reg[]){{"value", get_value}, {"name", get_name}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__add", add},
                                      {"__sub", subtract},
                                      {"__mul", multiply},
                                      {"__div", divide},
                                      {"__idiv", floor_divide},
                                      {"__mod", modulo},
                                      {"__pow", power},
                                      {"__unm", negate},
                                      {"__eq", equal},
                                      {"__lt", compare},
                                      {"__le", compare},
                                      {"__tostring", tostring},
                                      {NULL, NULL}},
};

static int param(lua_State *L) {
  const char *name = check_text(L, 1, "the name of a param");
  ValueKind kind = check_value(L, 2, "the first value of a param").kind;
  if (kind != VALUE_NUMBER && kind != VALUE_BUFFER) luaL_typeerror(L, 2, "number or buffer");
  ValueObject *object = object_new(L, kind == VALUE_BUFFER ? &buffer_class : &param_class);
  Value first = check_value(L, 2, name);
  check(L, value_param(name, &first, &object->value));
  const Recording *recording = scope_now(L).recording;
  if (recording && recording->graph) check(L, params_declare(recording->graph, &object->value));
  return 1;
}

static const Declaration functions[] = {{"param", param, "name, first"}, {NULL}};

const Binding param_binding = {functions, {&param_class}};
