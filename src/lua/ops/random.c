/* Generators of random numbers. */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/array/draw.h"
#include "core/ops/random.h"
#include "lua/data/data.h"

static const Class generator_class;

/* Both lists start with the options that go with a seed. */
enum { SEED_OPTIONS = 2 };
static const char *const option_names[] = {"offset", "sequence", "device"};
static const char *const seed_options[] = {"offset", "sequence", "name"};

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

enum { BUFFER = 2, LOW, HIGH };

static Status run_draw(lua_State *L, ArrayCall *call, void *type, Value *result) {
  Value values[] = {*check_buffer(L, BUFFER), *self(L), {VALUE_NULL}, {VALUE_NULL}};
  if (type != &integers_op) return array_draw(call, &(Op){type, values, DRAW_LOW});
  values[DRAW_LOW] = check_value(L, LOW, "integers: 'low'");
  values[DRAW_HIGH] = check_value(L, HIGH, "integers: 'high'");
  return array_draw(call, &(Op){type, values, COUNT_OF(values)});
}

/* The table of options is at `options`, and the name after it. */
static int draw(lua_State *L, const OpType *type, int options) {
  self(L);
  check_buffer(L, BUFFER);
  run_array(L, options + 1, run_draw, (void *)type);
  lua_settop(L, BUFFER);
  return 1;
}

static int uniform(lua_State *L) { return draw(L, &uniform_op, BUFFER + 1); }
static int normal(lua_State *L) { return draw(L, &normal_op, BUFFER + 1); }
static int integers(lua_State *L) { return draw(L, &integers_op, HIGH + 1); }

static Status run_categorical(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  return array_categorical(call, self(L), check_buffer(L, BUFFER), result);
}

static int categorical(lua_State *L) {
  enum { OPTIONS = BUFFER + 1, NAME };
  self(L);
  run_array(L, NAME, run_categorical, NULL);
  return 1;
}

static int seed(lua_State *L) {
  enum { SEED = 2, OPTIONS, OFFSET, SEQUENCE, NAME };
  Submission submission;
  submission_begin(L, state_of(L), &submission, SEED_VALUES);
  submission_name(L, &submission, NAME);
  Value values[SEED_VALUES] = {[SEED_GENERATOR] = *self(L)};
  gather_seed(L, SEED, OFFSET, values);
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
        (const Declaration[]){
            {"uniform", uniform, "buffer, options?", WITH_OPTIONS(name_option),
             .hint = "it takes only a buffer, so scale that, as in b * 2 + 1"},
            {"normal", normal, "buffer, options?", WITH_OPTIONS(name_option),
             .hint = "it takes only a buffer, so scale that, as in b * 2 + 1"},
            {"integers", integers, "buffer, low, high, options?", WITH_OPTIONS(name_option)},
            {"categorical", categorical, "logits, options?", WITH_OPTIONS(name_option)},
            {"seed", seed, "seed, options?", WITH_OPTIONS(seed_options)},
            {NULL}},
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
  enum { SEED = 1, OPTIONS, OFFSET, SEQUENCE, DEVICE };
  if (lua_isnil(L, SEED)) push_entropy(L);
  else lua_pushvalue(L, SEED);
  Value values[SEED_VALUES];
  uint64_t words[GENERATOR_WORDS];
  gather_seed(L, lua_gettop(L), OFFSET, values);
  for (int i = 0; i < SEED_GENERATOR; i++)
    if (values[i].expr)
      refuse(L, "gpu.random cannot take a param, since it is never a node: use rng:seed");
  check(L, generator_words(values, words));

  Device *device = lua_isnil(L, DEVICE) ? current_device(L) : check_device(L, DEVICE);
  Value *state = push_constant(L, device, DT_UINT64, words, GENERATOR_WORDS);
  if (!(state->buffer.storage->name = mem_string("generator"))) raise_error(L);
  ValueObject *generator = object_new(L, &generator_class);
  generator->value = *state; /* moved, so that closing the generator frees it */
  *state = (Value){VALUE_NULL};
  close_object(L, lua_touserdata(L, -2));
  return 1;
}

static const Declaration functions[] = {
    {"random", new_generator, "seed?, options?", WITH_OPTIONS(option_names)}, {NULL}};

const Binding random_binding = {functions, {&generator_class}};
