/* Devices. Each has one handle, which lasts as long as the state. */
#include <string.h>

#include "core/device/pool.h"
#include "core/saved/saved.h"
#include "lua/data/data.h"
#include "lua/state/snapshot.h"

static const Class device_class;

void push_device(lua_State *L, Device *device) {
  static const char devices_key = 0;
  push_registry_table(L, &devices_key, NULL);
  if (lua_rawgetp(L, -1, device) == LUA_TNIL) {
    lua_pop(L, 1);
    *(Device **)object_new(L, &device_class) = device;
    lua_pushvalue(L, -1);
    lua_rawsetp(L, -3, device);
  }
  lua_remove(L, -2);
}

static Device *unopened(lua_State *L, int index) {
  context_of(L); /* a device lasts exactly as long as that */
  return *(Device **)object_check(L, index, &device_class);
}

Device *check_device(lua_State *L, int index) {
  Device *device;
  if (lua_type(L, index) == LUA_TSTRING) {
    const char *name = check_text(L, index, "a device");
    if (context_device(context_of(L), name, &device) == OK) return device;
    for (DType dtype = 0; dtype < DT_NONE; dtype++)
      if (strcmp(name, dtypes[dtype].name) == 0) refuse(L, "'%s' is a dtype, not a device", name);
    raise_error(L);
  }
  if (!object_test(L, state_of(L), index, CLASS_DEVICE))
    refuse(L, "expected a device or its name, got %s", type_name(L, index));
  device = unopened(L, index);
  check(L, device_open(device));
  return device;
}

static Device *self(lua_State *L) {
  unopened(L, 1);
  return check_device(L, 1);
}

static int get_name(lua_State *L) {
  lua_pushstring(L, unopened(L, 1)->name);
  return 1;
}

static int get_model(lua_State *L) {
  lua_pushstring(L, self(L)->properties.model);
  return 1;
}

static int get_attributes(lua_State *L) {
  Device *device = self(L);
  check(L, device_usable(device));
  lua_newtable(L);
  const char *name;
  for (int i = 0, value; device->backend->attribute(device->handle, i, &name, &value); i++) {
    if (!name) continue;
    lua_pushinteger(L, value);
    lua_setfield(L, -2, name);
  }
  return 1;
}

static int get_memory_limit(lua_State *L) {
  size_t limit = unopened(L, 1)->pool.limit;
  if (limit == SIZE_MAX) lua_pushnil(L);
  else lua_pushinteger(L, (lua_Integer)limit);
  return 1;
}

static int set_memory_limit(lua_State *L) {
  Device *device = unopened(L, 1);
  bool lifted = lua_isnil(L, 3) || (lua_type(L, 3) == LUA_TNUMBER && lua_tonumber(L, 3) >= 0x1p63);
  int64_t limit = lifted ? 0 : check_whole(L, 3, "memory_limit");
  if (limit < 0) refuse(L, "memory_limit cannot be negative");
  device->pool.limit = lifted ? SIZE_MAX : (size_t)limit;
  return 0;
}

static const char *const limit_names[LIMIT_COUNT] = {[LIMIT_STACK] = "stack_size",
                                                     [LIMIT_PRINTF_FIFO] = "printf_fifo_size",
                                                     [LIMIT_MALLOC_HEAP] = "malloc_heap_size"};

static int list_limits(lua_State *L) {
  lua_createtable(L, 0, LIMIT_COUNT);
  for (Limit which = 0; which < LIMIT_COUNT; which++) {
    size_t bytes;
    check(L, device_get_limit(self(L), which, &bytes));
    set_integer(L, limit_names[which], bytes);
  }
  return 1;
}

/* From the table on top of the stack. */
static int set_limits(lua_State *L) {
  if (!lua_istable(L, -1)) refuse(L, "limits must be a table, got %s", type_name(L, -1));
  int first = push_options(L, -1, limit_names, LIMIT_COUNT);
  for (Limit which = 0; which < LIMIT_COUNT; which++) {
    if (lua_isnil(L, first + (int)which)) continue;
    int64_t bytes = check_whole(L, first + (int)which, limit_names[which]);
    check(L, error_within(device_set_limit(self(L), which, bytes), "%s", limit_names[which]));
  }
  return 0;
}

static int get_limits(lua_State *L) { return push_snapshot(L, list_limits, set_limits); }

static int memory(lua_State *L) {
  Usage usage = pool_usage(self(L));
  lua_createtable(L, 0, 4);
  set_integer(L, "total", self(L)->properties.memory);
  set_integer(L, "live", usage.live);
  set_integer(L, "cached", usage.cached);
  set_integer(L, "peak", usage.peak);
  return 1;
}

static int trim(lua_State *L) {
  check(L, pool_trim(self(L)));
  return 0;
}

static const Class device_class = {
    CLASS_DEVICE,
    "gpugraph.Device",
    "device",
    sizeof(Device *),
    .methods = (const Declaration[]){{"memory", memory, ""}, {"trim", trim, ""}, {NULL}},
    .getters = (const luaL_Reg[]){{"name", get_name},
                                  {"model", get_model},
                                  {"attributes", get_attributes},
                                  {"limits", get_limits},
                                  {"memory_limit", get_memory_limit},
                                  {NULL, NULL}},
    .setters = (const luaL_Reg[]){{"limits", set_limits},
                                  {"memory_limit", set_memory_limit},
                                  {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", get_name}, {NULL, NULL}},
};

static int device(lua_State *L) {
  push_device(L, lua_isnoneornil(L, 1) ? current_device(L) : check_device(L, 1));
  return 1;
}

static int devices(lua_State *L) {
  Context *context = context_of(L);
  check(L, context_list_devices(context));
  lua_newtable(L);
  for (size_t i = 0; i < context->devices.count; i++) {
    push_device(L, context->devices.at[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int sync_all(lua_State *L) {
  Scope scope = scope_now(L);
  check(L, context_sync(scope.context));
  Device *current = scope.stream ? scope.stream->device : scope.context->default_device;
  if (current) check(L, device_usable(current));
  return 0;
}

static int info(lua_State *L) {
  const char *path = optional_text(L, 1, "a path");
  Text *text = new_text(L);
  if (path) check(L, saved_describe(path, text));
  else context_describe(context_of(L), text);
  return settle_text(L);
}

static const Declaration functions[] = {{"device", device, "name?"},
                                        {"devices", devices, ""},
                                        {"sync", sync_all, ""},
                                        {"info", info, "path?"},
                                        {NULL}};

const Binding device_binding = {functions, {&device_class}};
