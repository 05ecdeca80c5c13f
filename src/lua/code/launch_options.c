/* The table of k{options}, node:configure and node.config. */
#include "lua/code/code.h"
#include "lua/state/tables.h"

enum { THREADS, GRID, BLOCK, SHARED, CLUSTER, COOPERATIVE, NAME, READS, WRITES, OPTION_COUNT };

static const char *const names[OPTION_COUNT] = {"threads",     "grid", "block", "shared", "cluster",
                                                "cooperative", "name", "reads", "writes"};

void launch_table_open(lua_State *L, int index, LaunchTable *table) {
  table->first = push_options(L, index, names, OPTION_COUNT);
  table->reads = optional_list(L, table->first + READS, names[READS]);
  table->writes = optional_list(L, table->first + WRITES, names[WRITES]);
  table->items = values_room(L, table->local, table->reads + table->writes);
}

static Value check_size(lua_State *L, int index, const char *name) {
  if (object_test(L, state_of(L), index, CLASS_PARAM)) return check_value(L, index, name);
  return value_number(number_integer(check_whole(L, index, name)));
}

/* A number, or for all but `shared` also {x, y, z}. */
static void read_sizes(lua_State *L, int first, int option, Sizes *sizes) {
  int index = first + option;
  sizes->rank = !lua_isnil(L, index);
  if (!sizes->rank) return;
  if (!lua_istable(L, index) || option == SHARED) {
    sizes->at[0] = check_size(L, index, names[option]);
    return;
  }
  size_t rank = check_list(L, index, names[option]);
  if (rank < 1 || rank > 3) refuse(L, "%s has 1 to 3 sizes, got %zu", names[option], rank);
  sizes->rank = (int)rank;
  for (int i = 0; i < sizes->rank; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, i + 1);
    sizes->at[i] = check_size(L, -1, names[option]);
  }
}

static Declared read_declared(lua_State *L, int first, int option, Value *items, size_t count) {
  for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, first + option, (lua_Integer)i + 1) == LUA_TSTRING)
      items[i] = check_value(L, -1, names[option]);
    else if (object_test(L, state_of(L), -1, CLASS_BUFFER)) items[i] = *check_buffer(L, -1);
    else
      refuse(L, "%s lists buffers and names of parameters, got %s", names[option],
             type_name(L, -1));
  }
  return (Declared){!lua_isnil(L, first + option), items, count};
}

void launch_table_read(lua_State *L, LaunchTable *table, LaunchOptions *options) {
  int first = table->first;
  read_sizes(L, first, THREADS, &options->threads);
  read_sizes(L, first, GRID, &options->grid);
  read_sizes(L, first, BLOCK, &options->block);
  read_sizes(L, first, SHARED, &options->shared);
  read_sizes(L, first, CLUSTER, &options->cluster);
  options->has_cooperative = !lua_isnil(L, first + COOPERATIVE);
  options->cooperative =
      options->has_cooperative && check_boolean(L, first + COOPERATIVE, names[COOPERATIVE]);
  options->reads = read_declared(L, first, READS, table->items, table->reads);
  options->writes = read_declared(L, first, WRITES, table->items + table->reads, table->writes);
  options->name = optional_text(L, first + NAME, names[NAME]);
}

/* A number for one size, and a list for more. Ones at the end are left out, down to `least`. */
static void set_sizes(lua_State *L, int option, const int64_t sizes[3], int least) {
  int rank = 3;
  while (rank > least && sizes[rank - 1] == 1) rank--;
  push_table(L, sizes, DT_INT64, &(Shape){rank > 1, {rank}});
  lua_setfield(L, -2, names[option]);
}

/* The op's own config, with what the sizes that follow params are now. */
static Config current_config(const Op *op) {
  Config config = op_launcher(op)->config;
  const Value *followed = op->values + op->count - config_extras(&config);
  for (int i = 0; i < SIZE_COUNT; i++)
    if (config.follows >> i & 1) config.sizes[i] = (int64_t)number_real(followed++->number);
  return config;
}

/* The `i`th buffer that the op declares for `option`, or null past the last. */
static const Value *declared_buffer(const Op *op, int option, size_t i) {
  const Config *config = &op_launcher(op)->config;
  const Value *writes = op->values + op->count - config->writes;
  if (option == WRITES) return i < config->writes ? writes + i : NULL;
  return i < config->reads ? writes - config->reads + i : NULL;
}

static void set_declared(lua_State *L, int option, const Op *(*launch)(lua_State *)) {
  lua_Integer count = 0;
  lua_newtable(L);
  for (size_t i = 0; declared_buffer(launch(L), option, i); i++) {
    new_buffer(L);
    const Value *buffer = declared_buffer(launch(L), option, i);
    if (!buffer) refuse(L, "a finalizer changed the node meanwhile");
    settle_value(L, buffer);
    lua_rawseti(L, -2, ++count);
  }
  for (size_t i = 0; i < op_launcher(launch(L))->kernel->signature->parameters.count; i++) {
    if (op_launcher(launch(L))->overrides[i] != (option == READS ? 'r' : 'w')) continue;
    lua_pushstring(L, op_value_name(launch(L), i));
    lua_rawseti(L, -2, ++count);
  }
  if (count) lua_setfield(L, -2, names[option]);
  else lua_pop(L, 1);
}

void push_launch_table(lua_State *L, const Op *(*launch)(lua_State *)) {
  Config config = current_config(launch(L));
  Dim3 cluster = config.cluster;
  lua_newtable(L);
  set_sizes(L, config.in_threads ? THREADS : GRID, config.sizes + SIZE_EXTENT, config.rank);
  if (config.has_block) set_sizes(L, BLOCK, config.sizes + SIZE_BLOCK, 1);
  if (cluster.x) set_sizes(L, CLUSTER, (int64_t[]){cluster.x, cluster.y, cluster.z}, 1);
  set_integer(L, names[SHARED], (size_t)config.sizes[SIZE_SHARED]);
  lua_pushboolean(L, config.cooperative);
  lua_setfield(L, -2, names[COOPERATIVE]);
  set_string(L, names[NAME], op_launcher(launch(L))->name);
  set_declared(L, READS, launch);
  set_declared(L, WRITES, launch);
}
