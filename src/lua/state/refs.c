#include "lua/state/refs.h"

/* It counts as an owner only while nodes refer to it, so that a storage goes at once when its last
   node does, rather than at a later collection. */
typedef struct StorageProxy {
  Storage *storage;
  int ref;
  size_t holders; /* the values that have `ref` */
} StorageProxy;

static const char spares_key = 0;

void registry_reserve(lua_State *L, size_t count) {
  State *state = state_of(L);
  if (state->spare_proxies >= count) return;
  push_registry_table(L, &spares_key, NULL);
  while (state->spare_proxies < count) {
    *(StorageProxy *)lua_newuserdatauv(L, sizeof(StorageProxy), 0) = (StorageProxy){0};
    lua_rawseti(L, -2, (lua_Integer)state->spare_proxies + 1);
    state->spare_proxies++;
  }
  lua_pop(L, 1);
}

/* If this raises, the spare is still one. */
static void take_spare(lua_State *L, Storage *storage) {
  State *state = state_of(L);
  if (state->spare_proxies == 0) return;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &spares_key);
  lua_rawgeti(L, -1, (lua_Integer)state->spare_proxies);
  StorageProxy *proxy = lua_touserdata(L, -1);
  *proxy = (StorageProxy){storage, luaL_ref(L, LUA_REGISTRYINDEX)};
  storage_retain(storage);
  storage->proxy = proxy;
  lua_pushnil(L);
  lua_rawseti(L, -2, (lua_Integer)state->spare_proxies--);
  lua_pop(L, 1);
}

/* With no proxy to spare, as for the library's own scratch memory, the core's count serves
   alone. */
static void add_ref(lua_State *L, Value *value) {
  if (!value->buffer.storage->proxy) take_spare(L, value->buffer.storage);
  StorageProxy *proxy = value->buffer.storage->proxy;
  if (!proxy) return;
  proxy->holders++;
  value->ref = proxy->ref;
}

/* False once a param has moved the value to another storage. */
static bool ref_is_current(const Value *value) {
  const StorageProxy *proxy = value->buffer.storage->proxy;
  return proxy && proxy->ref == value->ref;
}

/* Allocates nothing, and so cannot raise. */
static void drop_ref(lua_State *L, Value *value) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, value->ref);
  StorageProxy *proxy = lua_touserdata(L, -1);
  lua_pop(L, 1);
  ASSERT(proxy->holders > 0);
  value->ref = 0;
  if (--proxy->holders > 0) return;
  Storage *storage = proxy->storage;
  storage->proxy = NULL;
  luaL_unref(L, LUA_REGISTRYINDEX, proxy->ref);
  storage_release(storage);
}

#define FOR_VALUES(value, node)                                                                    \
  for (Value *value = (node)->op.values; value < (node)->op.values + (node)->op.count; value++)

void registry_update(lua_State *L, Node *top) {
  FOR_SUBTREE(node, top) {
    FOR_VALUES(value, node) {
      if (value->ref && !ref_is_current(value)) drop_ref(L, value);
      if (!value->ref && value->kind == VALUE_BUFFER) add_ref(L, value);
    }
  }
}

void registry_release(lua_State *L, Node *top) {
  FOR_SUBTREE(node, top) {
    FOR_VALUES(value, node) {
      if (value->ref) drop_ref(L, value);
    }
  }
}
