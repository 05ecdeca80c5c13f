/* gpu.reduce, and the methods of a buffer that reduce it. */
#include "core/array/reduce.h"

#include <string.h>

#include "base/suggest.h"
#include "lua/ops/ops.h"

/* Each call ends in "out or axis, options". Its options follow in this order. */
enum { LAST, OPTIONS, NAME, AXIS, OUT, DTYPE, KEEPDIMS, DDOF };
static const char *const option_names[] = {"name", "axis", "out", "dtype", "keepdims"};
static const char *const variance_options[] = {"name", "axis", "out", "dtype", "keepdims", "ddof"};
static const char *const softmax_options[] = {"name", "axis", "out", "dtype"};

typedef struct Request {
  int base;               /* where LAST is */
  int which;              /* a Reduction or a Statistic */
  const Formula *formula; /* the user's, or null */
  int operands;
} Request;

/* Moves a last argument to the option that it is short for. */
static void spread_last(lua_State *L, int base) {
  if (lua_isnil(L, base + LAST)) return;
  bool is_axis = lua_type(L, base + LAST) == LUA_TNUMBER ||
                 object_test(L, state_of(L), base + LAST, CLASS_PARAM); /* refused as an axis */
  if (!is_axis) check_buffer(L, base + LAST);
  int option = base + (is_axis ? AXIS : OUT);
  if (!lua_isnil(L, option)) refuse(L, "'%s' is given twice", is_axis ? "axis" : "out");
  lua_copy(L, base + LAST, option);
}

static void read_options(lua_State *L, const Request *request, Shape *axes,
                         ReduceOptions *options) {
  int base = request->base;
  *options =
      (ReduceOptions){.dtype = lua_isnil(L, base + DTYPE) ? DT_NONE : check_dtype(L, base + DTYPE)};
  if (lua_istable(L, base + AXIS)) check_shape(L, base + AXIS, axes);
  else axes->rank = 1, axes->sizes[0] = optional_axis(L, base + AXIS, -1);
  bool softmax = request->which == STATISTIC_SOFTMAX;
  if (softmax || !lua_isnil(L, base + AXIS)) options->axes = axes;
  if (!lua_isnil(L, base + OUT)) options->out = check_buffer(L, base + OUT);
  if (!lua_isnil(L, base + KEEPDIMS))
    options->keepdims = check_boolean(L, base + KEEPDIMS, "'keepdims'");
  if (!lua_isnil(L, base + DDOF)) options->ddof = check_whole(L, base + DDOF, "'ddof'");
}

static Status run(lua_State *L, ArrayCall *call, void *data, Value *result) {
  const Request *request = data;
  Shape axes;
  ReduceOptions options;
  Value made, values[OPERAND_LIMIT + 1];
  read_options(L, request, &axes, &options);
  if (options.out) result = &made; /* the caller has its handle */
  if (!request->formula)
    return array_statistic(call, request->which, check_buffer(L, 1), &options, result);
  Op op = gather_operands(L, request->formula, request->operands, values);
  return array_reduce(call, &op, &options, result);
}

/* Returns the result. A single node is returned too, unless all that it makes is a temporary, which
   is part of an expression. */
static int finish(lua_State *L, Request *request) {
  bool records = scope_now(L).recording;
  if (records) object_new(L, state_of(L)->classes[CLASS_NODE]);
  int blank = lua_gettop(L);
  Node *node = run_array(L, request->base + NAME, run, request);
  if (lua_isnil(L, -1)) lua_copy(L, request->base + OUT, -1);
  if (!records || !node || node->op.defines || request->which >= NO_REDUCTION ||
      !push_graph(L, node->graph)) {
    lua_settop(L, blank + 1);
    return 1;
  }
  lua_pushvalue(L, blank);
  settle_node(L, blank + 2, node);
  lua_remove(L, -2);
  return 2;
}

static Reduction check_reduction(lua_State *L, int index) {
  Suggestion nearest = {.word = check_text(L, index, "the kind of reduction")};
  for (Reduction reduction = 0; reduction < NO_REDUCTION; reduction++)
    if (strcmp(nearest.word, reduction_names[reduction]) == 0) return reduction;
  for (int i = 0; i < NO_REDUCTION; i++) suggest_offer(&nearest, reduction_names[i]);
  suggest_error(&nearest, "reduction");
  raise_error(L);
}

static int reduce(lua_State *L) {
  enum { KIND = 1, TEXT, OPERANDS, BASE };
  lua_settop(L, BASE + DDOF);
  Request request = {BASE, (int)check_reduction(L, KIND)};
  request.formula = check_formula(L, TEXT, (Reduction)request.which);
  spread_last(L, BASE);
  request.operands = push_operands(L, OPERANDS, request.formula);
  return finish(L, &request);
}

static int method(lua_State *L, int which) {
  enum { SELF = 1, BASE };
  check_buffer(L, SELF);
  lua_settop(L, BASE + DDOF);
  spread_last(L, BASE);
  return finish(L, &(Request){BASE, which});
}

static int method_sum(lua_State *L) { return method(L, REDUCE_SUM); }
static int method_prod(lua_State *L) { return method(L, REDUCE_PROD); }
static int method_min(lua_State *L) { return method(L, REDUCE_MIN); }
static int method_max(lua_State *L) { return method(L, REDUCE_MAX); }
static int method_argmin(lua_State *L) { return method(L, REDUCE_ARGMIN); }
static int method_argmax(lua_State *L) { return method(L, REDUCE_ARGMAX); }
static int method_mean(lua_State *L) { return method(L, STATISTIC_MEAN); }
static int method_var(lua_State *L) { return method(L, STATISTIC_VAR); }
static int method_std(lua_State *L) { return method(L, STATISTIC_STD); }
static int method_any(lua_State *L) { return method(L, STATISTIC_ANY); }
static int method_all(lua_State *L) { return method(L, STATISTIC_ALL); }
static int method_softmax(lua_State *L) { return method(L, STATISTIC_SOFTMAX); }

static const Declaration methods[] = {
    {"sum", method_sum, "axis?, options?", WITH_OPTIONS(option_names)},
    {"prod", method_prod, "axis?, options?", WITH_OPTIONS(option_names)},
    {"min", method_min, "axis?, options?", WITH_OPTIONS(option_names)},
    {"max", method_max, "axis?, options?", WITH_OPTIONS(option_names)},
    {"argmin", method_argmin, "axis?, options?", WITH_OPTIONS(option_names)},
    {"argmax", method_argmax, "axis?, options?", WITH_OPTIONS(option_names)},
    {"mean", method_mean, "axis?, options?", WITH_OPTIONS(option_names)},
    {"var", method_var, "axis?, options?", WITH_OPTIONS(variance_options)},
    {"std", method_std, "axis?, options?", WITH_OPTIONS(variance_options)},
    {"any", method_any, "axis?, options?", WITH_OPTIONS(option_names)},
    {"all", method_all, "axis?, options?", WITH_OPTIONS(option_names)},
    {"softmax", method_softmax, "axis?, options?", WITH_OPTIONS(softmax_options)},
    {NULL}};

static const Declaration functions[] = {
    {"reduce", reduce, "kind, expression, operands, out?, options?", WITH_OPTIONS(option_names)},
    {NULL}};

const Binding reduce_binding = {functions, .extensions = {{CLASS_BUFFER, methods}}};
