/* gpu.matmul */

#include "core/ops/matmul.h"
#include "lua/data/data.h"
#include "lua/state/gc.h"

/* The stack, once the options are spread out. */
enum { A = 1, B, OUT, OPTIONS, NAME, ALPHA, BETA, FIRST_FLAG };
static const char *const option_names[] = {"name",        "alpha",       "beta",
                                           "transpose_a", "transpose_b", "tf32"};

static uint32_t check_flags(lua_State *L) {
  static const struct {
    const char *name;
    uint32_t bit;
  } flags[] = {{"'transpose_a'", MATMUL_TRANSPOSE_A},
               {"'transpose_b'", MATMUL_TRANSPOSE_B},
               {"'tf32'", MATMUL_TF32}};
  uint32_t options = 0;
  for (int i = 0; i < (int)COUNT_OF(flags); i++)
    if (!lua_isnil(L, FIRST_FLAG + i) && check_boolean(L, FIRST_FLAG + i, flags[i].name))
      options |= flags[i].bit;
  return options;
}

static Value scalar_or(lua_State *L, int index, const char *what, int otherwise) {
  return lua_isnil(L, index) ? value_number(number_integer(otherwise))
                             : check_value(L, index, what);
}

static Op gather(lua_State *L, Value values[MATMUL_VALUES]) {
  values[MATMUL_A] = *check_buffer(L, A);
  values[MATMUL_B] = *check_buffer(L, B);
  values[MATMUL_OUT] = lua_isnil(L, OUT) ? (Value){VALUE_NULL} : *check_buffer(L, OUT);
  values[MATMUL_ALPHA] = scalar_or(L, ALPHA, "'alpha'", 1);
  values[MATMUL_BETA] = scalar_or(L, BETA, "'beta'", 0);
  values[MATMUL_WORKSPACE] = (Value){VALUE_NULL};
  return (Op){&matmul_op, values, MATMUL_VALUES, .options = check_flags(L)};
}

static void make_out(lua_State *L) {
  Value values[MATMUL_VALUES];
  Op op = gather(L, values);
  Shape shape;
  check(L, matmul_result_shape(&op, &shape));
  check(L, op_place(&op));
  BufferOptions options = {values[MATMUL_A].buffer.layout->dtype, op.device};
  push_empty(L, &options, &shape);
  lua_replace(L, OUT);
}

static Status multiply(lua_State *L) {
  Submission submission;
  submission_begin(L, state_of(L), &submission, MATMUL_VALUES);
  submission_name(L, &submission, NAME);
  Value values[MATMUL_VALUES];
  Op op = gather(L, values);
  Node *node;
  TRY(submit(&submission.scope, &op, &node));
  submission_finish(L, &submission, node);
  return OK;
}

static int matmul(lua_State *L) {
  if (lua_isnil(L, OUT)) make_out(L);
  CHECK_RETRYING(L, multiply(L));
  lua_settop(L, OUT);
  return 1;
}

static const Declaration functions[] = {
    {"matmul", matmul, "a, b, out?, options?", WITH_OPTIONS(option_names)}, {NULL}};

const Binding matmul_binding = {functions};
