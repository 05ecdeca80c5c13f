/* Kernels: their signatures, attributes and occupancy. */
#include <string.h>

#include "lua/code/code.h"
#include "lua/state/snapshot.h"

static const Class kernel_class;

typedef struct KernelObject {
  Object object;
  Kernel *kernel;
} KernelObject;

Kernel **new_kernel(lua_State *L) {
  return &((KernelObject *)object_new(L, &kernel_class))->kernel;
}

Kernel *check_kernel(lua_State *L, int index) {
  return ((KernelObject *)object_check(L, index, &kernel_class))->kernel;
}

static const Signature *own_signature(lua_State *L) { return check_kernel(L, 1)->signature; }

static int get_name(lua_State *L) {
  lua_pushstring(L, own_signature(L)->name);
  return 1;
}

static int get_params(lua_State *L) {
  lua_newtable(L);
  for (size_t i = 0; i < own_signature(L)->parameters.count; i++) {
    lua_createtable(L, 0, 3);
    set_string(L, "name", own_signature(L)->parameters.at[i].name);
    set_string(L, "type", own_signature(L)->parameters.at[i].type);
    const Parameter *parameter = &own_signature(L)->parameters.at[i];
    if (parameter->kind == PARAMETER_POINTER)
      set_string(L, "access", parameter->read_only ? "read" : "write");
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int get_module(lua_State *L) {
  Module **module = new_module(L);
  *module = check_kernel(L, 1)->module;
  refs_add(&(*module)->refs);
  return 1;
}

/* One that this driver lacks is left out. */
static int list_attributes(lua_State *L) {
  Device *device = current_device(L);
  Function *function;
  check(L, kernel_function(check_kernel(L, 1), device, &function));
  lua_createtable(L, 0, ATTRIBUTE_COUNT);
  for (FunctionAttribute which = 0; which < ATTRIBUTE_COUNT; which++) {
    int value;
    if (kernel_get_attribute(check_kernel(L, 1), device, which, &value) != OK) continue;
    lua_pushinteger(L, value);
    lua_setfield(L, -2, attribute_names[which]);
  }
  return 1;
}

static int set_attributes(lua_State *L) {
  for (lua_pushnil(L); lua_next(L, 2); lua_settable(L, 1)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  return 0;
}

static int get_attributes(lua_State *L) {
  return push_snapshot(L, list_attributes, set_attributes);
}

static bool to_attribute(lua_State *L, FunctionAttribute *which) {
  for (*which = 0; lua_type(L, 2) == LUA_TSTRING && *which < ATTRIBUTE_COUNT; ++*which)
    if (strcmp(lua_tostring(L, 2), attribute_names[*which]) == 0) return true;
  return false;
}

static int get_attribute(lua_State *L) {
  FunctionAttribute which;
  int value;
  if (!to_attribute(L, &which)) return -1;
  check(L, kernel_get_attribute(check_kernel(L, 1), current_device(L), which, &value));
  lua_pushinteger(L, value);
  return 1;
}

static int set_attribute(lua_State *L) {
  FunctionAttribute which;
  if (!to_attribute(L, &which)) return -1;
  const char *name = attribute_names[which];
  int64_t value = lua_isboolean(L, 3) ? lua_toboolean(L, 3) : check_whole(L, 3, name);
  if (value < INT_MIN || value > INT_MAX)
    refuse(L, "%s is out of range for '%s'", number_text(number_integer(value)).text, name);
  check(L, kernel_set_attribute(check_kernel(L, 1), current_device(L), which, (int)value));
  return 0;
}

static int64_t check_block(lua_State *L, int index) {
  if (lua_isnoneornil(L, index)) return 0;
  Shape shape;
  check_shape(L, index, &shape);
  int64_t threads = 1;
  for (int i = 0; i < shape.rank; i++)
    if (shape.sizes[i] < 1 || __builtin_mul_overflow(threads, shape.sizes[i], &threads))
      refuse(L, "the sizes of a block must be positive, and within the kernel's limit");
  return threads;
}

static int occupancy(lua_State *L) {
  Kernel *kernel = check_kernel(L, 1);
  int64_t block = check_block(L, 2),
          shared = lua_isnoneornil(L, 3) ? 0 : check_whole(L, 3, "shared");
  Occupancy found;
  check(L, kernel_occupancy(kernel, current_device(L), block, shared, &found));
  lua_createtable(L, 0, 3);
  set_integer(L, "block", (size_t)found.block);
  set_integer(L, "blocks_per_sm", (size_t)found.blocks_per_processor);
  lua_pushnumber(L, found.share);
  lua_setfield(L, -2, "occupancy");
  return 1;
}

/* On a device where it is loaded already, so that printing compiles nothing. */
static void describe_resources(Kernel *kernel, Text *text) {
  Device *device = kernel->module->loaded.at->code->device;
  int registers, shared;
  if (kernel_get_attribute(kernel, device, ATTRIBUTE_NUM_REGS, &registers) != OK ||
      kernel_get_attribute(kernel, device, ATTRIBUTE_SHARED_SIZE_BYTES, &shared) != OK)
    return;
  text_format(text, "\n  %s%d registers, %d bytes of shared memory on %s",
              device->backend->host_memory ? "nominally " : "", registers, shared, device->name);
}

static int tostring(lua_State *L) {
  if (push_if_closed(L, &kernel_class)) return 1;
  Text *text = new_text(L);
  text_put(text, "kernel ");
  signature_describe(own_signature(L), text);
  describe_resources(check_kernel(L, 1), text);
  return settle_text(L);
}

static int equal(lua_State *L) {
  const KernelObject *a = object_test(L, state_of(L), 1, CLASS_KERNEL);
  const KernelObject *b = object_test(L, state_of(L), 2, CLASS_KERNEL);
  lua_pushboolean(L, a && b && a->kernel && a->kernel == b->kernel);
  return 1;
}

static void close_kernel(lua_State *L, void *closing) {
  KernelObject *object = closing;
  kernel_release(object->kernel);
  object->kernel = NULL;
}

static const Class kernel_class = {
    CLASS_KERNEL,
    "gpugraph.Kernel",
    "kernel",
    sizeof(KernelObject),
    .close = close_kernel,
    .methods = (const Declaration[]){{"occupancy", occupancy, "block?, shared?"}, {NULL}},
    .getters = (const luaL_Reg[]){{"name", get_name},
                                  {"params", get_params},
                                  {"module", get_module},
                                  {"attributes", get_attributes},
                                  {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", tostring}, {"__eq", equal}, {NULL, NULL}},
    .index = get_attribute,
    .newindex = set_attribute,
    .other_keys = attribute_names,
    .other_key_count = ATTRIBUTE_COUNT,
};

const Binding kernel_binding = {.classes = {&kernel_class}};
