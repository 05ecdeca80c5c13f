#include "lua/state/refs.h"

/* It counts as an owner only while pinned, so that a storage goes at once when its last node does,
   rather than at a later collection. */
typedef struct Anchor {
  Storage *storage;
  size_t pins;
} Anchor;

static const char anchors_key = 0; /* by storage id */
static const char spares_key = 0;

void pins_reserve(lua_State *L, size_t count) {
  State *state = state_of(L);
  if (state->spare_anchors >= count) return;
  push_registry_table(L, &anchors_key, NULL);
  push_registry_table(L, &spares_key, NULL);
  while (state->spare_anchors < count) {
    *(Anchor *)lua_newuserdatauv(L, sizeof(Anchor), 0) = (Anchor){0};
    lua_rawseti(L, -2, (lua_Integer)state->spare_anchors + 1);
    state->spare_anchors++;
  }
  lua_pop(L, 2);
}

/* Replaces the nil on top, above the anchors, by a new anchor for the storage. */
static bool take_spare(lua_State *L, const Storage *storage) {
  State *state = state_of(L);
  if (state->spare_anchors == 0) return false;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &spares_key);
  lua_rawgeti(L, -1, (lua_Integer)state->spare_anchors);
  lua_copy(L, -1, -3);
  lua_rawseti(L, -4, (lua_Integer)storage->id);
  lua_pushnil(L);
  lua_rawseti(L, -2, (lua_Integer)state->spare_anchors--);
  lua_pop(L, 1);
  return true;
}

/* The anchors are on top. With none to spare, as for the library's own scratch memory, the core's
   count serves alone. */
static void pin(lua_State *L, Value *value) {
  Storage *storage = value->buffer.storage;
  if (lua_rawgeti(L, -1, (lua_Integer)storage->id) == LUA_TNIL && !take_spare(L, storage)) {
    lua_pop(L, 1);
    return;
  }
  Anchor *anchor = lua_touserdata(L, -1);
  value->pin = luaL_ref(L, LUA_REGISTRYINDEX);
  anchor->storage = storage;
  if (anchor->pins++ == 0) storage_retain(storage);
}

static Anchor *anchor_of(lua_State *L, const Value *value) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, value->pin);
  Anchor *anchor = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return anchor;
}

/* Allocates nothing, and so cannot raise. */
static void unpin(lua_State *L, Value *value) {
  Anchor *anchor = anchor_of(L, value);
  Storage *storage = anchor->storage;
  bool last = --anchor->pins == 0;
  luaL_unref(L, LUA_REGISTRYINDEX, value->pin);
  value->pin = 0;
  if (!last) return;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &anchors_key);
  lua_pushnil(L);
  lua_rawseti(L, -2, (lua_Integer)storage->id);
  lua_pop(L, 1);
  storage_release(storage);
}

#define FOR_VALUES(value, node)                                                                    \
  for (Value *value = (node)->op.values; value < (node)->op.values + (node)->op.count; value++)

void pins_update(lua_State *L, Node *top) {
  bool ready = lua_rawgetp(L, LUA_REGISTRYINDEX, &anchors_key) == LUA_TTABLE;
  FOR_SUBTREE(node, top) {
    FOR_VALUES(value, node) {
      if (value->pin && anchor_of(L, value)->storage != value->buffer.storage) unpin(L, value);
      if (ready && !value->pin && value->kind == VALUE_BUFFER) pin(L, value);
    }
  }
  lua_pop(L, 1);
}

void pins_drop(lua_State *L, Node *top) {
  FOR_SUBTREE(node, top) {
    FOR_VALUES(value, node) {
      if (value->pin) unpin(L, value);
    }
  }
}
