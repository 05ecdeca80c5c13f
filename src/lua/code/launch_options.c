/* Reading the table of k{config} and node:configure. */
#include <string.h>

#include "base/suggest.h"
#include "lua/state/args.h"

enum { THREADS, GRID, BLOCK, SHARED, CLUSTER, COOPERATIVE, NAME, READS, WRITES, OPTION_COUNT };

static const char *const names[OPTION_COUNT] = {"threads",     "grid", "block", "shared", "cluster",
                                                "cooperative", "name", "reads", "writes"};

static Value check_size(lua_State *L, int index, const char *name) {
  if (object_test(L, state_of(L), index, CLASS_PARAM)) return check_value(L, index, name);
  return value_number(number_integer(check_whole(L, index, name)));
}

/* A number or {x, y, z}. Returns how many were given. */
static int check_sizes(lua_State *L, int index, const char *name, Value sizes[3]) {
  sizes[0] = sizes[1] = sizes[2] = value_number(number_integer(1));
  if (!lua_istable(L, index)) {
    sizes[0] = check_size(L, index, name);
    return 1;
  }
  size_t rank = check_list(L, index, name);
  if (rank < 1 || rank > 3) refuse(L, "%s has 1 to 3 sizes, got %zu", name, rank);
  for (size_t i = 0; i < rank; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    sizes[i] = check_size(L, -1, name);
  }
  return (int)rank;
}

static Dim3 check_cluster(lua_State *L, int index) {
  Value sizes[3];
  uint32_t n[3];
  check_sizes(L, index, names[CLUSTER], sizes);
  for (int i = 0; i < 3; i++) {
    if (sizes[i].expr || sizes[i].number.integer < 1 || sizes[i].number.integer > 1024)
      refuse(L, "the sizes of a cluster must be plain numbers from 1 to 1024");
    n[i] = (uint32_t)sizes[i].number.integer;
  }
  return (Dim3){n[0], n[1], n[2]};
}

static void add_extra(lua_State *L, LauncherObject *object, const Value *value) {
  check(L, VECTOR_RESERVE(object->extras, object->extras.count + 1));
  value_copy(value, &object->extras.at[object->extras.count++]);
}

static void override(lua_State *L, Launcher *launcher, const char *name, char access) {
  const Signature *signature = launcher->kernel->signature;
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < signature->parameters.count; i++) {
    const Parameter *parameter = &signature->parameters.at[i];
    suggest_offer(&nearest, parameter->name);
    if (strcmp(parameter->name, name) != 0) continue;
    if (parameter->kind != PARAMETER_POINTER)
      refuse(L, "parameter '%s' is not a pointer: list the buffers that it leads to", name);
    launcher->overrides[i] = access;
    return;
  }
  check(L, fail_unknown(&nearest, "parameter"));
}

/* Returns how many buffers the list has. Without a list, those of `kept` stay. */
static uint32_t declare(lua_State *L, LauncherObject *object, int first, int option,
                        const Value *kept, uint32_t kept_count) {
  Launcher *launcher = object->launcher;
  size_t before = object->extras.count;
  int index = first + option;
  char access = names[option][0];
  if (lua_isnil(L, index)) {
    for (uint32_t i = 0; i < kept_count; i++) add_extra(L, object, &kept[i]);
    return kept_count;
  }
  for (size_t i = 0; i < launcher->kernel->signature->parameters.count; i++)
    if (launcher->overrides[i] == access) launcher->overrides[i] = 0;
  size_t count = check_list(L, index, names[option]);
  for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TSTRING) {
      override(L, launcher, lua_tostring(L, -1), access);
    } else if (object_test(L, state_of(L), -1, CLASS_BUFFER)) {
      add_extra(L, object, check_buffer(L, -1));
    } else {
      refuse(L, "%s lists buffers and names of parameters, got %s", names[option],
             type_name(L, -1));
    }
  }
  return (uint32_t)(object->extras.count - before);
}

static void read_sizes(lua_State *L, int first, Config *config, Value sizes[SIZE_COUNT]) {
  bool threads = !lua_isnil(L, first + THREADS), grid = !lua_isnil(L, first + GRID);
  if (threads && grid) refuse(L, "a launch takes 'threads' or 'grid', not both");
  if (threads || grid) {
    int option = threads ? THREADS : GRID;
    config->in_threads = threads;
    config->rank = (uint8_t)check_sizes(L, first + option, names[option], sizes + SIZE_EXTENT);
  }
  if (!config->rank) refuse(L, "a launch needs 'threads' or 'grid'");
  if (!lua_isnil(L, first + BLOCK)) {
    check_sizes(L, first + BLOCK, names[BLOCK], sizes + SIZE_BLOCK);
    config->has_block = true;
  }
  if (!lua_isnil(L, first + SHARED))
    sizes[SIZE_SHARED] = check_size(L, first + SHARED, names[SHARED]);
  if (!lua_isnil(L, first + CLUSTER)) config->cluster = check_cluster(L, first + CLUSTER);
  if (!lua_isnil(L, first + COOPERATIVE))
    config->cooperative = check_boolean(L, first + COOPERATIVE, names[COOPERATIVE]);
}

void launcher_configure(lua_State *L, LauncherObject *object, Kernel *kernel, int options,
                        const Op *base) {
  int first = push_options(L, options, names, OPTION_COUNT);
  check(L, launcher_new(kernel, &object->launcher));
  Launcher *launcher = object->launcher;
  const Launcher *old = base ? base->data : NULL;
  Config *config = &launcher->config;
  Value sizes[SIZE_COUNT];
  const Value *kept = sizes; /* none, without a base */
  if (old) {
    *config = old->config;
    kept = base->values + base->count - config_extras(config);
    memcpy(launcher->overrides, old->overrides, kernel->signature->parameters.count);
  }
  for (int i = 0; i < SIZE_COUNT; i++)
    sizes[i] = config->follows >> i & 1 ? *kept++ : value_number(number_integer(config->sizes[i]));
  read_sizes(L, first, config, sizes);
  config->follows = 0;
  for (int i = 0; i < SIZE_COUNT; i++) {
    config->sizes[i] = sizes[i].expr ? 0 : sizes[i].number.integer;
    if (!sizes[i].expr) continue;
    config->follows |= 1 << i;
    add_extra(L, object, &sizes[i]);
  }
  const Value *kept_writes = kept + config->reads;
  config->reads = declare(L, object, first, READS, kept, config->reads);
  config->writes = declare(L, object, first, WRITES, kept_writes, config->writes);
  const char *name = old ? old->name : NULL;
  if (!lua_isnil(L, first + NAME)) name = check_text(L, first + NAME, names[NAME]);
  if (name && !(launcher->name = mem_string(name))) raise_error(L);
  lua_settop(L, first - 1);
}
