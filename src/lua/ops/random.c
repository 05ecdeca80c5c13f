/* Generators of random numbers. */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/ops/random.h"
#include "lua/data/data.h"

static const Class generator_class;

static const char *const option_names[] = {"offset", "sequence", "device"};
enum { SEED_OPTIONS = 2 }; /* those that rng:seed takes too */

static const Value *self(lua_State *L) {
  return &((ValueObject *)object_check(L, 1, &generator_class))->value;
}

static void gather_seed(lua_State *L, int seed, int options, Value *values) {
  values[GENERATOR_SEED] = check_value(L, seed, "'seed'");
  for (int i = 0; i < SEED_OPTIONS; i++)
    values[GENERATOR_OFFSET + i] = lua_isnil(L, options + i)
                                       ? value_number(number_integer(0))
                                       : check_value(L, options + i, option_names[i]);
}

static int draw(lua_State *L, const OpType *type) {
  if (lua_gettop(L) > 2)
    refuse(L, "%s takes only a buffer: shift or scale it with map", type->kind);
  lua_settop(L, 2);
  Submission submission;
  submission_begin(L, state_of(L), &submission, 2);
  const Value *generator = self(L);
  Value values[] = {*check_buffer(L, 2), *generator};
  submission_run(L, &submission, &(Op){type, values, 2});
  lua_settop(L, 2);
  return 1;
}

static int uniform(lua_State *L) { return draw(L, &uniform_op); }
static int normal(lua_State *L) { return draw(L, &normal_op); }

static int seed(lua_State *L) {
  lua_settop(L, 3);
  int options = push_options(L, 3, option_names, SEED_OPTIONS);
  Submission submission;
  submission_begin(L, state_of(L), &submission, SEED_VALUES);
  Value values[SEED_VALUES] = {[SEED_GENERATOR] = *self(L)};
  gather_seed(L, 2, options, values);
  submission_run(L, &submission, &(Op){&seed_op, values, SEED_VALUES});
  lua_settop(L, 1);
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, buffer_device(&self(L)->buffer));
  return 1;
}

static int tostring(lua_State *L) {
  if (!push_if_closed(L, &generator_class))
    lua_pushfstring(L, "generator on %s: %p", buffer_device(&self(L)->buffer)->name,
                    lua_topointer(L, 1));
  return 1;
}

static const Class generator_class = {
    CLASS_GENERATOR,
    "gpugraph.Generator",
    "generator",
    sizeof(ValueObject),
    .close = close_value,
    .methods =
        (const luaL_Reg[]){{"uniform", uniform}, {"normal", normal}, {"seed", seed}, {NULL, NULL}},
    .getters = (const luaL_Reg[]){{"device", get_device}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", tostring}, {NULL, NULL}},
};

static void push_entropy(lua_State *L) {
  lua_Integer bits;
  if (getentropy(&bits, sizeof bits) != 0)
    refuse(L, "the system gives no seed (%s): pass one", strerror(errno));
  lua_pushinteger(L, bits);
}

static int new_generator(lua_State *L) {
  lua_settop(L, 2);
  if (lua_isnil(L, 1)) push_entropy(L);
  else lua_pushvalue(L, 1);
  int options = push_options(L, 2, option_names, COUNT_OF(option_names));
  Value values[SEED_VALUES];
  uint64_t words[GENERATOR_WORDS];
  gather_seed(L, 3, options, values);
  for (int i = 0; i < SEED_GENERATOR; i++)
    if (values[i].expr)
      refuse(L, "gpu.random cannot take a param, since it is never a node: use rng:seed");
  check(L, generator_words(values, words));

  int place = options + SEED_OPTIONS;
  Device *device = lua_isnil(L, place) ? current_device(L) : check_device(L, place);
  Value *state = push_constant(L, device, DT_UINT64, words, GENERATOR_WORDS);
  if (!(state->buffer.storage->name = mem_string("generator"))) raise_error(L);
  ValueObject *generator = object_new(L, &generator_class);
  generator->value = *state; /* moved, so that closing the generator frees it */
  *state = (Value){VALUE_NULL};
  close_object(L, lua_touserdata(L, -2));
  return 1;
}

static const luaL_Reg functions[] = {{"random", new_generator}, {NULL, NULL}};

const Binding random_binding = {functions, {&generator_class}};
