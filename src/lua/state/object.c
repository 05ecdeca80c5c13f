#include "lua/state/object.h"

#include <string.h>

#include "base/suggest.h"
#include "core/lifecycle.h"
#include "lua/state/gc.h"

enum { OBJECTS_PER_LOOK = 1024 }; /* at the size of the heap */

static const char state_key = 0;

bool find_caller(lua_State *L, lua_Debug *call) {
  for (int level = 1; lua_getstack(L, level, call); level++) {
    lua_getinfo(L, "Sl", call);
    if (call->currentline > 0 && strncmp(call->source, "=gpugraph.", 10) != 0) return true;
  }
  return false;
}

void raise_error(lua_State *L) {
  /* Pushed first, since a finalizer may fail too, and replace it. */
  lua_pushstring(L, error_message());
  lua_Debug call;
  if (find_caller(L, &call)) lua_pushfstring(L, "%s:%d: ", call.short_src, call.currentline);
  else lua_pushliteral(L, "");
  lua_insert(L, -2);
  lua_concat(L, 2);
  lua_error(L);
  __builtin_unreachable();
}

State *state_of(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
  State *state = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return state;
}

Context *context_of(lua_State *L) {
  State *state = state_of(L);
  if (!state || !state->context) refuse(L, "gpugraph is closed in this Lua state");
  return state->context;
}

/* Lua finalizes the state last of ours, and never what a finalizer makes during lua_close. */
static int state_close(lua_State *L) {
  State *state = lua_touserdata(L, 1);
  Context *context = state->context;
  state->context = NULL;
  while (state->objects.next != &state->objects) close_object(L, state->objects.next);
  if (context) context_release(context);
  return 0;
}

static void push_table(lua_State *L, const char *mode) {
  lua_newtable(L);
  if (!mode) return;
  lua_createtable(L, 0, 1);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

void state_open(lua_State *L) {
  if (state_of(L)) return;
  State *state = lua_newuserdatauv(L, sizeof *state, 0);
  *state = (State){.objects = {&state->objects, &state->objects}};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, state_close);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  push_table(L, "v");
  state->graphs_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  if (!(state->context = context_new())) raise_error(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &state_key);
}

void push_registry_table(lua_State *L, const void *key, const char *mode) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, key) == LUA_TTABLE) return;
  lua_pop(L, 1);
  push_table(L, mode);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

void *object_new_in(lua_State *L, State *state, const Class *class) {
  if (class->close && ++state->objects_made % OBJECTS_PER_LOOK == 0) gc_watch_heap(L);
  Object *object = memset(lua_newuserdatauv(L, class->size, class->user_values), 0, class->size);
  if (!state->context) context_of(L);
  push_metatable(L, state, class);
  lua_setmetatable(L, -2);
  if (!class->close) return object;
  *object = (Object){&state->objects, state->objects.next, class, state};
  object->previous->next = object->next->previous = object;
  return object;
}

void close_object(lua_State *L, Object *object) {
  if (!object_is_open(object)) return;
  object->previous->next = object->next;
  object->next->previous = object->previous;
  const Class *class = object->class;
  *object = (Object){.state = object->state};
  class->close(L, object);
}

void *object_check_any(lua_State *L, int index, const Class *class) {
  void *object = object_test(L, state_of(L), index, class->id);
  if (!object) luaL_typeerror(L, index, class->name);
  return object;
}

void *object_check(lua_State *L, int index, const Class *class) {
  void *object = class->close ? object_if_open(L, index, class) : NULL;
  if (object) return object;
  object = object_check_any(L, index, class);
  if (class->close && !object_is_open(object)) refuse(L, "attempt to use a closed %s", class->noun);
  return object;
}

bool push_if_closed(lua_State *L, const Class *class) {
  if (object_is_open(object_check_any(L, 1, class))) return false;
  lua_pushfstring(L, "closed %s", class->noun);
  return true;
}

/* The metamethods below have two upvalues: the class, and its members by name. A member is a
   method, or the luaL_Reg of a getter or setter. */
static const Class *own_class(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

static int close_method(lua_State *L) {
  close_object(L, object_check_any(L, 1, own_class(L)));
  return 0;
}

static const Declaration closing[] = {{"close", close_method, ""}, {NULL}};

/* Offers each method and getter of the class, and says whether one is the very word. */
static bool offer_members(lua_State *L, const Class *class, Suggestion *nearest) {
  bool exact = false;
  push_class_members(L, class);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING) continue;
    suggest_offer(nearest, lua_tostring(L, -2));
    exact |= strcmp(lua_tostring(L, -2), nearest->word) == 0;
  }
  return exact;
}

static int unknown_field(lua_State *L, const Class *class) {
  if (lua_type(L, 2) != LUA_TSTRING)
    refuse(L, "a %s cannot be indexed with a %s", class->noun, luaL_typename(L, 2));
  Suggestion nearest = {.word = lua_tostring(L, 2)};
  for (size_t i = 0; i < class->other_key_count; i++) suggest_offer(&nearest, class->other_keys[i]);
  if (offer_members(L, class, &nearest))
    refuse(L, "field '%s' of a %s is read-only", nearest.word, class->noun);
  check(L, error_within(fail_unknown(&nearest, "field"), "%s", class->noun));
  return 0;
}

static int push_member(lua_State *L) {
  lua_pushvalue(L, 2);
  return lua_rawget(L, lua_upvalueindex(2));
}

/* For a member, on top, that is no method. */
static int dispatch(lua_State *L, int arguments, lua_CFunction otherwise) {
  const luaL_Reg *accessor = lua_touserdata(L, -1);
  lua_pop(L, 1);
  lua_settop(L, arguments);
  if (accessor) return accessor->func(L);
  int results = otherwise ? otherwise(L) : -1;
  return results >= 0 ? results : unknown_field(L, own_class(L));
}

static int index_object(lua_State *L) {
  return push_member(L) == LUA_TFUNCTION ? 1 : dispatch(L, 2, own_class(L)->index);
}

static int newindex_object(lua_State *L) {
  push_member(L);
  return dispatch(L, 3, own_class(L)->newindex);
}

static void push_members(lua_State *L, const luaL_Reg *accessors) {
  lua_newtable(L);
  for (; accessors && accessors->name; accessors++) {
    lua_pushlightuserdata(L, (void *)accessors);
    lua_setfield(L, -2, accessors->name);
  }
}

/* Sets a field of the metatable, which lies below the members, and pops those. */
static void set_dispatcher(lua_State *L, const Class *class, const char *name, lua_CFunction f) {
  lua_pushlightuserdata(L, (void *)class);
  lua_insert(L, -2);
  lua_pushcclosure(L, f, 2);
  lua_setfield(L, -2, name);
}

void class_register(lua_State *L, const Class *class) {
  if (state_of(L)->metatables[class->id]) return;
  lua_newtable(L);
  int metatable = lua_gettop(L);
  lua_pushstring(L, class->name);
  lua_setfield(L, metatable, "__name");
  if (class->metamethods) luaL_setfuncs(L, class->metamethods, 0);
  push_members(L, class->getters);
  declare(L, class, class->methods);
  if (class->close) {
    lua_pushlightuserdata(L, (void *)class);
    lua_pushcclosure(L, close_method, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, metatable, "__gc");
    lua_setfield(L, metatable, "__close");
    declare(L, class, closing);
  }
  set_dispatcher(L, class, "__index", index_object);
  push_members(L, class->setters);
  set_dispatcher(L, class, "__newindex", newindex_object);
  const void *address = lua_topointer(L, metatable);
  int ref = luaL_ref(L, LUA_REGISTRYINDEX);
  state_of(L)->metatable_refs[class->id] = ref;
  state_of(L)->metatables[class->id] = address;
  state_of(L)->classes[class->id] = class;
}

void class_extend(lua_State *L, const Extension *extension) {
  const Class *class = state_of(L)->classes[extension->id];
  ASSERT(class);
  push_metatable(L, state_of(L), class);
  if (extension->metamethods) luaL_setfuncs(L, extension->metamethods, 0);
  push_class_members(L, class);
  declare(L, class, extension->methods);
  lua_pop(L, 2);
}

void push_class_members(lua_State *L, const Class *class) {
  push_metatable(L, state_of(L), class);
  lua_getfield(L, -1, "__index");
  if (!lua_getupvalue(L, -1, 2)) refuse(L, "the metatable of a %s has been changed", class->noun);
  lua_replace(L, -3);
  lua_pop(L, 1);
}
