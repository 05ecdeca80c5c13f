/* gpu.world and its collectives. The world has one handle, which lasts as long as the state. */
#include "base/suggest.h"
#include "core/array/collective.h"
#include "core/lifecycle.h"
#include "lua/data/data.h"

/* The gpugraph program looks here, to tell the other ranks how a script has ended. */
#define REGISTERED "gpugraph.world"

static const Class world_class;

static World *self(lua_State *L) {
  object_check(L, 1, &world_class);
  return context_of(L)->world;
}

static Combiner check_combiner(lua_State *L, int index) {
  if (lua_isnil(L, index)) return COMBINE_SUM;
  Suggestion nearest = {.word = check_text(L, index, "the reduction")};
  for (Combiner combiner = COMBINE_SUM; combiner <= COMBINE_MIN; combiner++) {
    if (strcmp(nearest.word, combiner_name(combiner)) == 0) return combiner;
    suggest_offer(&nearest, combiner_name(combiner));
  }
  check(L, fail_unknown(&nearest, "reduction"));
  return COMBINE_SUM;
}

/* The op's values come first among the arguments, and then any combiner and the options. */
typedef struct Method {
  CollectiveKind kind;
  int values;
  int result; /* which value it returns, from 1; or 0 */
} Method;

enum { FIRST_VALUE = 2 };

/* False counts as nil, for `rank > 0 and rank - 1`. */
static Status run(lua_State *L, ArrayCall *call, void *data, Value *result) {
  const Method *method = data;
  Value values[COLLECTIVE_VALUES];
  Op op = {&collective_ops[method->kind], values, (size_t)method->values, self(L)};
  for (int i = 0; i < method->values; i++)
    values[i] = lua_toboolean(L, FIRST_VALUE + i)
                    ? check_value(L, FIRST_VALUE + i, op_value_name(&op, (size_t)i))
                    : (Value){VALUE_NULL};
  if (collective_combines(method->kind))
    op.options = check_combiner(L, FIRST_VALUE + method->values);
  return array_collective(call, &op);
}

static int collective(lua_State *L) {
  const Method *method = declared_data(L);
  int options = FIRST_VALUE + method->values + collective_combines(method->kind);
  run_array(L, options + 1, run, (void *)method);
  lua_settop(L, 1 + method->result);
  return method->result > 0;
}

static int abort_job(lua_State *L) {
  World *world = self(L);
  const char *reason = check_text(L, 2, "the reason");
  error_set("%.*s", (int)strcspn(reason, "\n"), reason);
  check(L, world_fail(world));
  return 0;
}

static int get_rank(lua_State *L) {
  lua_pushinteger(L, self(L)->rank);
  return 1;
}

static int get_size(lua_State *L) {
  lua_pushinteger(L, self(L)->size);
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, self(L)->device);
  return 1;
}

static int tostring(lua_State *L) {
  const World *world = self(L);
  lua_pushfstring(L, "rank %d of %d, on %s", world->rank, world->size, world->device->name);
  return 1;
}

#define COLLECTIVE(name, parameters, ...)                                                          \
  {                                                                                                \
    name, collective, parameters, WITH_OPTIONS(name_option), .data = &(const Method) {             \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
  }

static const Class world_class = {
    CLASS_WORLD,
    "gpugraph.World",
    "world",
    .methods =
        (const Declaration[]){
            COLLECTIVE("allreduce", "buffer, reduction?, options?", COLLECTIVE_ALLREDUCE, 1, 1),
            COLLECTIVE("broadcast", "buffer, root, options?", COLLECTIVE_BROADCAST, 2, 1),
            COLLECTIVE("allgather", "out, buffer, options?", COLLECTIVE_ALLGATHER, 2, 1),
            COLLECTIVE("reduce_scatter", "out, buffer, reduction?, options?",
                       COLLECTIVE_REDUCE_SCATTER, 2, 1),
            COLLECTIVE("sendrecv", "send?, to?, receive?, from?, options?", COLLECTIVE_SENDRECV, 4,
                       1 + SENDRECV_RECEIVE),
            COLLECTIVE("barrier", "options?", COLLECTIVE_BARRIER),
            {"abort", abort_job, "reason"},
            {NULL}},
    .getters =
        (const luaL_Reg[]){
            {"rank", get_rank}, {"size", get_size}, {"device", get_device}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", tostring}, {NULL, NULL}},
};

static int get_world(lua_State *L) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, REGISTERED) != LUA_TNIL) return 1;
  object_new(L, &world_class);
  Scope scope = scope_now(L);
  World *world;
  check(L, context_join(scope.context, scope.stream ? scope.stream->device : NULL, &world));
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, REGISTERED);
  return 1;
}

static const Declaration functions[] = {{"world", get_world, ""}, {NULL}};

const Binding world_binding = {functions, {&world_class}};
