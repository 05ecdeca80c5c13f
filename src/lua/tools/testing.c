/* require "gpugraph.testing": what the specs need to see inside. It is no part of the interface. */
#include "base/dependency.h"
#include "core/merge/merge.h"
#include "core/plan/lower.h"
#include "core/saved/container.h"
#include "lua/graph/graph.h"
#include "lua/state/gc.h"

static int counts(lua_State *L) {
  const Object *objects = &state_of(L)->objects;
  size_t open = 0, blocks = (size_t)mem_blocks();
  for (const Object *object = objects->next; object != objects; object = object->next)
    open += object->class->id != CLASS_FRAME;
  lua_createtable(L, 0, 3);
  set_integer(L, "objects", open);
  set_integer(L, "compiles", context_of(L)->compiles);
  set_integer(L, "blocks", blocks);
  return 1;
}

static int collecting(lua_State *L) {
  Collecting done = gc_done(L);
  lua_createtable(L, 0, 3);
  set_integer(L, "steps", done.steps);
  set_integer(L, "full", done.full);
  lua_pushnumber(L, (double)done.nanoseconds * 1e-9);
  lua_setfield(L, -2, "seconds");
  return 1;
}

static int fail_at(lua_State *L) {
  lua_pushinteger(L, mem_fail_at((long)luaL_checkinteger(L, 1)));
  return 1;
}

/* starve_at(n), on the current device: see device_starve_at. */
static int starve_at(lua_State *L) {
  lua_pushinteger(L, device_starve_at(current_device(L), (long)luaL_checkinteger(L, 1)));
  return 1;
}

/* without("libzip") hides an optional library, and without() shows it again. */
static int without(lua_State *L) {
  dependency_hide(luaL_optstring(L, 1, ""));
  return 0;
}

static int break_rule(lua_State *L) {
  broken_rule = lua_isnoneornil(L, 1) ? NO_REASON : luaL_checkoption(L, 1, NULL, reason_names);
  return 0;
}

static int merge(lua_State *L) {
  merging_is_off = !lua_toboolean(L, 1);
  return 0;
}

/* break_proofs(wait) lets no step of a merge wait for more than "thread", or "block". */
static int break_proofs(lua_State *L) {
  longest_wait =
      luaL_checkoption(L, 1, "all", (const char *const[]){"thread", "block", "all", NULL});
  return 0;
}

/* For each slot of the plan that the graph last replayed, whether its edges are programmatic. */
static int early_steps(lua_State *L) {
  lua_newtable(L);
  const Plan *plan;
  for (size_t i = 0; (plan = check_graph(L, 1)->plan) && i < plan->slots.count; i++) {
    lua_pushboolean(L, plan->slots.at[i].pdl);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

/* Likewise, how many of its uses may be loaded before its wait: see core/plan/hasten.c. */
static int settled_uses(lua_State *L) {
  lua_newtable(L);
  const Plan *plan;
  for (size_t i = 0; (plan = check_graph(L, 1)->plan) && i < plan->slots.count; i++) {
    lua_pushinteger(L, __builtin_popcount(plan->slots.at[i].settled));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

/* lowered(graph, pass) gives the graph as that pass leaves it: see core/plan/listing.c. */
static int lowered(lua_State *L) {
  const char *pass = check_text(L, 2, "the name of a pass");
  Text *text = new_text(L);
  check(L, graph_list_lowered(check_graph(L, 1), pass, text));
  return settle_text(L);
}

/* checksum(bytes), as in a .gpugraph file. */
static int checksum(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 1, &size);
  lua_pushinteger(L, (lua_Integer)checksum_of(bytes, size));
  return 1;
}

static int open_testing(lua_State *L) {
  static const luaL_Reg functions[] = {{"counts", counts},
                                       {"fail_at", fail_at},
                                       {"break_rule", break_rule},
                                       {"early_steps", early_steps},
                                       {"lowered", lowered},
                                       {"starve_at", starve_at},
                                       {"collecting", collecting},
                                       {"merge", merge},
                                       {"without", without},
                                       {"break_proofs", break_proofs},
                                       {"settled_uses", settled_uses},
                                       {"checksum", checksum},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  lua_pushboolean(L, ASSERTIONS);
  lua_setfield(L, -2, "assertions");
  return 1;
}

static void preload(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, open_testing);
  lua_setfield(L, -2, "gpugraph.testing");
  lua_pop(L, 1);
}

const Binding testing_binding = {.open = preload};
