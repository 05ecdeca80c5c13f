/* gpu.map, and the reading of formulas, which gpu.reduce shares. */

#include "lua/ops/ops.h"
#include "lua/state/snapshot.h"

enum { OFFERED_LIMIT = 256 };

const Formula *check_formula(lua_State *L, int index, Reduction reduction) {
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

int push_operands(lua_State *L, int table, const Formula *formula) {
  luaL_checkstack(L, (int)formula->count + LUA_MINSTACK, NULL);
  for (size_t i = 0; i < formula->count; i++) {
    lua_pushstring(L, formula->names[i]);
    lua_rawget(L, table);
  }
  return lua_gettop(L) - (int)formula->count + 1;
}

Op gather_operands(lua_State *L, const Formula *formula, int first, Value *values) {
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
  Op op = gather_operands(L, formula, first, values);
  return submission_run(L, &submission, &op);
}

static const Declaration functions[] = {
    {"map", map, "statements, operands, options?", WITH_OPTIONS(name_option)}, {NULL}};

const Binding map_binding = {functions};
