/* Reading the table of k{options} and node:configure. */
#include "lua/code/code.h"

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
  options->name = lua_isnil(L, first + NAME) ? NULL : check_text(L, first + NAME, names[NAME]);
}
