/* gpu.map and gpu.reduce, and the methods and operators of buffers that are built on them. */

#include <string.h>

#include "base/suggest.h"
#include "core/map/map.h"
#include "lua/data/data.h"
#include "lua/state/scripts.h"
#include "lua/state/snapshot.h"

enum { OFFERED_LIMIT = 256 };

/* The text is at `index`, and the table of operands after it. */
static const Formula *check_formula(lua_State *L, int index, Reduction reduction) {
  const char *text = check_text(L, index, "a formula"), *names[OFFERED_LIMIT];
  if (!lua_istable(L, index + 1))
    refuse(L, "the operands must be a table of names, got %s", type_name(L, index + 1));
  open_snapshot(L, index + 1);
  size_t count = 0;
  for (lua_pushnil(L); lua_next(L, index + 1); lua_pop(L, 1)) {
    if (count == OFFERED_LIMIT) refuse(L, "the table has more than %d operands", OFFERED_LIMIT);
    names[count++] = check_text(L, -2, "the name of an operand");
  }
  const Formula *formula;
  check(L, formula_find(context_of(L), text, reduction, names, count, &formula));
  return formula;
}

/* Pushes the operands that the formula mentions, and returns where the first is. */
static int push_operands(lua_State *L, int table, const Formula *formula) {
  luaL_checkstack(L, (int)formula->count + LUA_MINSTACK, NULL);
  for (size_t i = 0; i < formula->count; i++) {
    lua_pushstring(L, formula->names[i]);
    lua_rawget(L, table);
  }
  return lua_gettop(L) - (int)formula->count + 1;
}

static Op gather(lua_State *L, const Formula *formula, int first, Value *values) {
  const State *state = state_of(L);
  for (size_t i = 0; i < formula->count; i++)
    if (to_value(L, state, first + (int)i, &values[i]) != OK)
      check(L, formula_error(error_within(FAILED, "'%s'", formula->names[i]), formula));
  const OpType *type = formula->reduction == NO_REDUCTION ? &map_op : &reduce_op;
  return (Op){type, values, formula->count, (void *)formula};
}

static int map(lua_State *L) {
  enum { TEXT = 1, OPERANDS, OPTIONS, NAME };
  const Formula *formula = check_formula(L, TEXT, NO_REDUCTION);
  int first = push_operands(L, OPERANDS, formula);
  Submission submission;
  submission_begin(L, state_of(L), &submission, formula->count);
  submission_name(L, &submission, NAME);
  Value values[OPERAND_LIMIT];
  Op op = gather(L, formula, first, values);
  return submission_run(L, &submission, &op);
}

static Reduction check_reduction(lua_State *L, int index) {
  Suggestion nearest = {.word = check_text(L, index, "the kind of reduction")};
  for (Reduction reduction = 0; reduction < NO_REDUCTION; reduction++)
    if (strcmp(nearest.word, reduction_names[reduction]) == 0) return reduction;
  for (int i = 0; i < NO_REDUCTION; i++) suggest_offer(&nearest, reduction_names[i]);
  suggest_error(&nearest, "reduction");
  raise_error(L);
}

/* Returns `out`, and in a recording also the node. */
static int reduce(lua_State *L) {
  enum { KIND = 1, TEXT, OPERANDS, OUT, OPTIONS, NAME };
  const Formula *formula = check_formula(L, TEXT, check_reduction(L, KIND));
  int first = push_operands(L, OPERANDS, formula);
  Value values[OPERAND_LIMIT + 1];
  if (lua_isnil(L, OUT)) {
    Op op = gather(L, formula, first, values);
    BufferOptions options = {0};
    check(L, op_place(&op));
    check(L, reduce_result_dtype(&op, &options.dtype));
    options.device = op.device;
    push_empty(L, &options, &(Shape){1, {1}});
    lua_replace(L, OUT);
  }
  Submission submission;
  submission_begin(L, state_of(L), &submission, formula->count + 1);
  submission_name(L, &submission, NAME);
  Op op = gather(L, formula, first, values);
  values[op.count++] = *check_buffer(L, OUT);
  int nodes = submission_run(L, &submission, &op);
  lua_pushvalue(L, OUT);
  lua_insert(L, -1 - nodes);
  return 1 + nodes;
}

/* Checks the arguments where the user put them, and then moves them to where `reduce` has them. */
static int buffer_reduce(lua_State *L, const char *kind) {
  enum { SELF = 1, OUT };
  check_buffer(L, SELF);
  luaL_argcheck(L, lua_type(L, OUT) != LUA_TNUMBER, OUT,
                "a buffer for the result expected, got number: a reduction takes no axis");
  if (!lua_isnil(L, OUT)) check_buffer(L, OUT);
  lua_pushstring(L, kind);
  lua_pushliteral(L, "x");
  lua_createtable(L, 0, 1);
  lua_pushvalue(L, 1);
  lua_setfield(L, -2, "x");
  lua_remove(L, 1);
  lua_rotate(L, 1, 3);
  return reduce(L);
}

static int buffer_operator(lua_State *L, const char *name) {
  if (!object_test(L, state_of(L), 2, CLASS_BUFFER)) check_buffer(L, 1);
  if (scope_now(L).recording)
    refuse(L,
           "an operator on buffers cannot be recorded: it makes a new buffer, so x = x + y would "
           "not accumulate. Use gpu.map(\"x += y\", {x = x, y = y})");
  return script_forward(L, "operators", name);
}

static int reduce_sum(lua_State *L) { return buffer_reduce(L, "sum"); }
static int reduce_prod(lua_State *L) { return buffer_reduce(L, "prod"); }
static int reduce_min(lua_State *L) { return buffer_reduce(L, "min"); }
static int reduce_max(lua_State *L) { return buffer_reduce(L, "max"); }
static int reduce_argmin(lua_State *L) { return buffer_reduce(L, "argmin"); }
static int reduce_argmax(lua_State *L) { return buffer_reduce(L, "argmax"); }

static int operator_add(lua_State *L) { return buffer_operator(L, "add"); }
static int operator_sub(lua_State *L) { return buffer_operator(L, "sub"); }
static int operator_mul(lua_State *L) { return buffer_operator(L, "mul"); }
static int operator_div(lua_State *L) { return buffer_operator(L, "div"); }
static int operator_pow(lua_State *L) { return buffer_operator(L, "pow"); }
static int operator_idiv(lua_State *L) { return buffer_operator(L, "idiv"); }
static int operator_mod(lua_State *L) { return buffer_operator(L, "mod"); }
static int operator_unm(lua_State *L) { return buffer_operator(L, "unm"); }
static int operator_band(lua_State *L) { return buffer_operator(L, "band"); }
static int operator_bor(lua_State *L) { return buffer_operator(L, "bor"); }
static int operator_bxor(lua_State *L) { return buffer_operator(L, "bxor"); }
static int operator_bnot(lua_State *L) { return buffer_operator(L, "bnot"); }

static const Declaration methods[] = {
    {"sum", reduce_sum, "out?, options?", WITH_OPTIONS(name_option)},
    {"prod", reduce_prod, "out?, options?", WITH_OPTIONS(name_option)},
    {"min", reduce_min, "out?, options?", WITH_OPTIONS(name_option)},
    {"max", reduce_max, "out?, options?", WITH_OPTIONS(name_option)},
    {"argmin", reduce_argmin, "out?, options?", WITH_OPTIONS(name_option)},
    {"argmax", reduce_argmax, "out?, options?", WITH_OPTIONS(name_option)},
    {NULL}};

static const luaL_Reg operators[] = {{"__add", operator_add},
                                     {"__sub", operator_sub},
                                     {"__mul", operator_mul},
                                     {"__div", operator_div},
                                     {"__pow", operator_pow},
                                     {"__idiv", operator_idiv},
                                     {"__mod", operator_mod},
                                     {"__unm", operator_unm},
                                     {"__band", operator_band},
                                     {"__bor", operator_bor},
                                     {"__bxor", operator_bxor},
                                     {"__bnot", operator_bnot},
                                     {NULL, NULL}};

static const Declaration functions[] = {
    {"map", map, "statements, operands, options?", WITH_OPTIONS(name_option)},
    {"reduce", reduce, "kind, expression, operands, out?, options?", WITH_OPTIONS(name_option)},
    {NULL}};

const Binding map_binding = {functions, .extensions = {{CLASS_BUFFER, methods, operators}}};
