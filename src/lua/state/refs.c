#include "lua/state/refs.h"

/* It counts as an owner only while nodes refer to it, so that a storage goes at once when its last
   node does, rather than at a later collection. */
typedef struct StorageProxy {
  Storage *storage;
  size_t refs;
} StorageProxy;

static const char proxies_key = 0; /* by storage id */
static const char spares_key = 0;

void registry_reserve(lua_State *L, size_t count) {
  State *state = state_of(L);
  if (state->spare_proxies >= count) return;
  push_registry_table(L, &proxies_key, NULL);
  push_registry_table(L, &spares_key, NULL);
  while (state->spare_proxies < count) {
    *(StorageProxy *)lua_newuserdatauv(L, sizeof(StorageProxy), 0) = (StorageProxy){0};
    lua_rawseti(L, -2, (lua_Integer)state->spare_proxies + 1);
    state->spare_proxies++;
  }
  lua_pop(L, 2);
}

/* Replaces the nil on top, above the proxies, by a new proxy for the storage. */
static bool take_spare(lua_State *L, const Storage *storage) {
  State *state = state_of(L);
  if (state->spare_proxies == 0) return false;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &spares_key);
  lua_rawgeti(L, -1, (lua_Integer)state->spare_proxies);
  lua_copy(L, -1, -3);
  lua_rawseti(L, -4, (lua_Integer)storage->id);
  lua_pushnil(L);
  lua_rawseti(L, -2, (lua_Integer)state->spare_proxies--);
  lua_pop(L, 1);
  return true;
}

/* The proxies are on top. With none to spare, as for the library's own scratch memory, the core's
   count serves alone. */
static void add_ref(lua_State *L, Value *value) {
  Storage *storage = value->buffer.storage;
  if (lua_rawgeti(L, -1, (lua_Integer)storage->id) == LUA_TNIL && !take_spare(L, storage)) {
    lua_pop(L, 1);
    return;
  }
  StorageProxy *proxy = lua_touserdata(L, -1);
  value->ref = luaL_ref(L, LUA_REGISTRYINDEX);
  proxy->storage = storage;
  if (proxy->refs++ == 0) storage_retain(storage);
}

static StorageProxy *proxy_of(lua_State *L, const Value *value) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, value->ref);
  StorageProxy *proxy = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return proxy;
}

/* Allocates nothing, and so cannot raise. */
static void drop_ref(lua_State *L, Value *value) {
  StorageProxy *proxy = proxy_of(L, value);
  Storage *storage = proxy->storage;
  ASSERT(proxy->refs > 0);
  bool last = --proxy->refs == 0;
  luaL_unref(L, LUA_REGISTRYINDEX, value->ref);
  value->ref = 0;
  if (!last) return;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &proxies_key);
  lua_pushnil(L);
  lua_rawseti(L, -2, (lua_Integer)storage->id);
  lua_pop(L, 1);
  storage_release(storage);
}

#define FOR_VALUES(value, node)                                                                    \
  for (Value *value = (node)->op.values; value < (node)->op.values + (node)->op.count; value++)

void registry_update(lua_State *L, Node *top) {
  bool ready = lua_rawgetp(L, LUA_REGISTRYINDEX, &proxies_key) == LUA_TTABLE;
  FOR_SUBTREE(node, top) {
    FOR_VALUES(value, node) {
      if (value->ref && proxy_of(L, value)->storage != value->buffer.storage) drop_ref(L, value);
      if (ready && !value->ref && value->kind == VALUE_BUFFER) add_ref(L, value);
    }
  }
  lua_pop(L, 1);
}

void registry_release(lua_State *L, Node *top) {
  FOR_SUBTREE(node, top) {
    FOR_VALUES(value, node) {
      if (value->ref) drop_ref(L, value);
    }
  }
}
