/* The variables that a body can see, and the check that it leaves no temporary in one.

   `x = x + y` in a body looks as if it accumulates. But the body's Lua runs once, so every pass and
   replay would start from the old x. So before a body runs, we list the variables that hold
   buffers or numbers: its upvalues, and then, breadth first, the upvalues and fields of the
   functions and tables that those lead to, the globals among them. A budget keeps that cheap.
   Afterwards, none of them may have changed to a temporary.

   The same search tells a graph what the script calls its buffers, for printing. */
#include "core/graph/temporary.h"
#include "lua/graph/graph.h"

enum { SEARCH_LIMIT = 2048, FIELD_LIMIT = 256 }; /* variables in all, and in one table */

/* Each variable takes these places in the list. The key of an upvalue is its number, and the
   storage id of a variable that holds a number is 0. */
enum { HOLDER = 1, KEY, STORAGE_ID, PLACES = STORAGE_ID };

typedef struct Search {
  const State *state;
  const Recording *recording;
  int list, names, queue, loaded; /* on the stack; the queue is also the set of its entries */
  int listed, queued, budget;
} Search;

static const Storage *storage_at(lua_State *L, const State *state, int index) {
  Value value;
  bool is_buffer = to_plain_buffer(L, state, index, &value) && value.kind == VALUE_BUFFER;
  return is_buffer ? value.buffer.storage : NULL;
}

static void enqueue(lua_State *L, Search *s, int index) {
  if (!lua_istable(L, index) && (!lua_isfunction(L, index) || lua_iscfunction(L, index))) return;
  lua_pushvalue(L, index);
  if (lua_rawget(L, s->queue) == LUA_TNIL) {
    lua_pushvalue(L, index);
    lua_pushboolean(L, true);
    lua_rawset(L, s->queue);
    lua_pushvalue(L, index);
    lua_rawseti(L, s->queue, ++s->queued);
  }
  lua_pop(L, 1);
}

/* The stack has a holder, a key and its value on top, and loses the value. Returns the id of the
   storage if the variable is listed with one, or else 0. */
static lua_Integer visit(lua_State *L, Search *s) {
  const Storage *storage = storage_at(L, s->state, -1);
  bool is_number = lua_type(L, -1) == LUA_TNUMBER || object_test(L, s->state, -1, CLASS_PARAM);
  s->budget--;
  enqueue(L, s, lua_gettop(L));
  lua_pop(L, 1);
  if (!storage && !is_number) return 0;
  if (storage && storage_is_temporary(storage) && !temporary_is_in_reach(s->recording, storage))
    return 0;
  lua_Integer id = storage ? (lua_Integer)storage->id : 0;
  lua_pushvalue(L, -2);
  lua_rawseti(L, s->list, s->listed + HOLDER);
  lua_pushvalue(L, -1);
  lua_rawseti(L, s->list, s->listed + KEY);
  lua_pushinteger(L, id);
  lua_rawseti(L, s->list, s->listed + STORAGE_ID);
  s->listed += PLACES;
  return id;
}

static bool lacks_name(lua_State *L, const Search *s, lua_Integer id) {
  bool lacks = lua_rawgeti(L, s->names, id) == LUA_TNIL;
  lua_pop(L, 1);
  return id && lacks;
}

/* A module has many fields, and hardly ever a buffer. Its name and its table are on top. */
static bool is_module(lua_State *L, const Search *s) {
  if (!lua_istable(L, -1) || !lua_istable(L, s->loaded)) return false;
  lua_pushvalue(L, -2);
  lua_rawget(L, s->loaded);
  bool same = lua_rawequal(L, -1, -2);
  lua_pop(L, 1);
  return same;
}

/* These two search the holder on top. */
static void search_fields(lua_State *L, Search *s) {
  int holder = lua_gettop(L);
  lua_pushnil(L);
  for (int i = 0; i < FIELD_LIMIT && lua_next(L, holder); i++) {
    if (is_module(L, s)) {
      lua_pop(L, 1);
      continue;
    }
    lua_Integer id = visit(L, s);
    if (!id || lua_type(L, -1) != LUA_TSTRING || !lacks_name(L, s, id)) continue;
    lua_pushvalue(L, -1);
    lua_rawseti(L, s->names, id);
  }
  lua_settop(L, holder);
}

static void search_upvalues(lua_State *L, Search *s) {
  int holder = lua_gettop(L);
  for (int i = 1;; i++, lua_settop(L, holder)) {
    lua_pushinteger(L, i);
    const char *name = lua_getupvalue(L, holder, i);
    if (!name) break;
    lua_Integer id = visit(L, s);
    if (!id || name[0] == '(' || !lacks_name(L, s, id)) continue; /* stripped code has no names */
    lua_pushstring(L, name);
    lua_rawseti(L, s->names, id);
  }
  lua_settop(L, holder);
}

void variables_watch(lua_State *L, int frame_index, int first, int count) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int top = lua_gettop(L), graph = top + 1;
  Search s = {state_of(L), NULL, top + 2, top + 3, top + 4, top + 5, .budget = SEARCH_LIMIT};
  lua_getiuservalue(L, frame_index, FRAME_GRAPH);
  lua_newtable(L);
  if (lua_getiuservalue(L, graph, GRAPH_NAMES) != LUA_TTABLE) {
    lua_newtable(L);
    lua_replace(L, s.names);
  }
  lua_createtable(L, 16, 16);
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  for (int i = 0; i < count; i++) enqueue(L, &s, first + i);
  const Frame *frame = lua_touserdata(L, frame_index);
  s.recording = &frame->recording;
  for (int next = 1; next <= s.queued && s.budget > 0; next++, lua_pop(L, 1))
    (lua_rawgeti(L, s.queue, next) == LUA_TTABLE ? search_fields : search_upvalues)(L, &s);
  lua_settop(L, s.names);
  lua_setiuservalue(L, graph, GRAPH_NAMES);
  lua_setiuservalue(L, frame_index, FRAME_VARIABLES);
  lua_settop(L, top);
}

/* Pushes the value of the variable whose holder and key are on top, and returns its name. */
static const char *push_variable(lua_State *L) {
  if (!lua_istable(L, -2)) return lua_getupvalue(L, -2, (int)lua_tointeger(L, -1));
  const char *name = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  lua_pushvalue(L, -1);
  lua_rawget(L, -3);
  return name;
}

static void refuse_variable(lua_State *L, const char *name, bool held_buffer,
                            const Storage *temporary) {
  const char *x = name ? name : "x", *quote = name ? "'" : "";
  refuse(L,
         "%s%s%s held a %s, and the body left the temporary made at %s in it. A body's Lua "
         "runs only once, so %s = %s + y would not carry over to the next pass or replay: %swrite "
         "%s:assign(%s + y), or use a new local",
         quote, name ? name : "an element of a table", quote, held_buffer ? "buffer" : "number",
         temporary->made_at, x, x, held_buffer ? "" : "make it a buffer and ", x, x);
}

void variables_check(lua_State *L, int frame_index) {
  const State *state = state_of(L);
  int list = lua_gettop(L) + 1;
  lua_getiuservalue(L, frame_index, FRAME_VARIABLES);
  for (int at = 0; lua_rawgeti(L, list, at + HOLDER) != LUA_TNIL; at += PLACES) {
    lua_rawgeti(L, list, at + KEY);
    const char *name = push_variable(L);
    const Storage *now = storage_at(L, state, -1);
    lua_rawgeti(L, list, at + STORAGE_ID);
    lua_Integer before = lua_tointeger(L, -1);
    if (now && storage_is_temporary(now) && (lua_Integer)now->id != before)
      refuse_variable(L, name, before != 0, now);
    lua_settop(L, list);
  }
  lua_settop(L, list - 1);
}
