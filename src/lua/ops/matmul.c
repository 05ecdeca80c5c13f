/* gpu.matmul and a:matmul */

#include "core/array/matmul.h"
#include "core/map/product.h"
#include "lua/data/data.h"

/* The stack, once the options are spread out. */
enum { A = 1, B, OUT, OPTIONS, NAME, OUT_OPTION, DTYPE, ALPHA, BETA, FIRST_FLAG };
static const char *const option_names[] = {"name", "out",         "dtype",       "alpha",
                                           "beta", "transpose_a", "transpose_b", "tf32"};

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

static Status run(lua_State *L, ArrayCall *call, void *ordinary, Value *result) {
  if (object_test(L, state_of(L), A, CLASS_SPARSE) || object_test(L, state_of(L), B, CLASS_SPARSE))
    refuse(L, "a sparse matrix multiplies only by its own method, from the left: a:matmul(x)");
  Value values[MATMUL_VALUES];
  values[MATMUL_A] = *check_buffer(L, A);
  values[MATMUL_B] = *check_buffer(L, B);
  values[MATMUL_OUT] = lua_isnil(L, OUT) ? (Value){VALUE_NULL} : *check_buffer(L, OUT);
  values[MATMUL_ALPHA] = scalar_or(L, ALPHA, "'alpha'", 1);
  values[MATMUL_BETA] = scalar_or(L, BETA, "'beta'", 0);
  Op op = {&matmul_op, values, MATMUL_VALUES, .options = check_flags(L)};
  DType dtype = lua_isnil(L, DTYPE) ? DT_NONE : check_dtype(L, DTYPE);
  return array_matmul(call, &op, dtype, *(bool *)ordinary, result);
}

static int multiply(lua_State *L, bool ordinary) {
  if (!lua_isnil(L, OUT_OPTION)) {
    if (!lua_isnil(L, OUT)) refuse(L, "matmul: 'out' is given twice");
    Value out = check_value(L, OUT_OPTION, "'out'");
    if (out.kind != VALUE_BUFFER)
      refuse(L, "matmul: 'out' must be a buffer, got %s", value_text(&out).text);
    lua_copy(L, OUT_OPTION, OUT);
  }
  run_array(L, NAME, run, &ordinary);
  if (!lua_isnil(L, OUT)) lua_settop(L, OUT);
  return 1;
}

static int matmul_function(lua_State *L) { return multiply(L, true); }

static int matmul_method(lua_State *L) {
  lua_pushnil(L);
  lua_insert(L, OUT);
  return multiply(L, false);
}

static const Declaration functions[] = {
    {"matmul", matmul_function, "a, b, out?, options?", WITH_OPTIONS(option_names)}, {NULL}};

static const Declaration methods[] = {
    {"matmul", matmul_method, "b, options?", WITH_OPTIONS(option_names)}, {NULL}};

const Binding matmul_binding = {functions, .extensions = {{CLASS_BUFFER, methods}}};
