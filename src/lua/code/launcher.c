/* Launchers. Calling one is the hottest path of the library. */
#include "lua/code/code.h"
#include "lua/state/snapshot.h"

static const Class launcher_class;

typedef struct LauncherObject {
  Object object;
  ConfiguredKernel configured;
} LauncherObject;

static LauncherObject *self(lua_State *L) { return object_check(L, 1, &launcher_class); }

/* k{options} */
static int configure(lua_State *L) {
  check_kernel(L, 1);
  if (!lua_istable(L, 2) || lua_gettop(L) > 2)
    refuse(L, "a kernel is configured before it is launched: %s {threads = n} (arguments)",
           check_kernel(L, 1)->signature->name);
  LauncherObject *object = object_new(L, &launcher_class);
  LaunchTable table;
  LaunchOptions options;
  launch_table_open(L, 2, &table);
  launch_table_read(L, &table, &options);
  check(L, kernel_configure(check_kernel(L, 1), &options, NULL, &object->configured));
  check(L, configured_kernel_check(&object->configured));
  lua_settop(L, 3);
  return 1;
}

static Status pack_vector(lua_State *L, int index, const Parameter *parameter, char *bytes) {
  open_snapshot(L, index);
  size_t count = lua_rawlen(L, index);
  if (count != parameter->lanes)
    return fail("expected a table of %d numbers, got one of %zu", parameter->lanes, count);
  for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
    Number number;
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    if (!to_number(L, -1, &number))
      return fail("expected a table of numbers, but one is %s", type_name(L, -1));
    TRY(number_store(number, parameter->dtype, bytes + i * dtypes[parameter->dtype].size));
  }
  return OK;
}

void convert_argument(lua_State *L, int index, const Kernel *kernel, size_t i, Device *device) {
  const Parameter *parameter = &kernel->signature->parameters.at[i];
  if (lua_istable(L, index) && parameter->kind == PARAMETER_VECTOR) {
    char bytes[4 * sizeof(double)] = {0};
    check(L, parameter_error(pack_vector(L, index, parameter, bytes), kernel->signature, i));
    lua_pushlstring(L, bytes, parameter->size);
  } else if (lua_istable(L, index)) {
    static const char *const wanted[] = {[PARAMETER_SCALAR] = "a number",
                                         [PARAMETER_STRUCT] = "a string.pack string",
                                         [PARAMETER_POINTER] = "a buffer"};
    check(L, parameter_error(fail("expected %s, got a table", wanted[parameter->kind]),
                             kernel->signature, i));
  } else if (lua_type(L, index) == LUA_TSTRING && parameter->kind == PARAMETER_POINTER &&
             parameter->is_char && parameter->read_only) {
    size_t size;
    const char *string = lua_tolstring(L, index, &size);
    push_constant(L, device ? device : current_device(L), DT_UINT8, string, size + 1);
  } else {
    return;
  }
  lua_replace(L, index);
}

/* Where a string must go: with the launch's buffers. Null if it has none. */
static Device *device_of_buffers(lua_State *L, size_t count) {
  for (int index = 2; index < 2 + (int)count; index++) {
    const ValueObject *buffer = object_test(L, state_of(L), index, CLASS_BUFFER);
    if (buffer && object_is_open(&buffer->object)) return buffer_device(&buffer->value.buffer);
  }
  const LauncherObject *object = self(L);
  for (size_t i = 0; i < object->configured.extras.count; i++)
    if (object->configured.extras.at[i].kind == VALUE_BUFFER)
      return buffer_device(&object->configured.extras.at[i].buffer);
  return NULL;
}

static _Noreturn void refuse_count(lua_State *L, size_t given) {
  Text *text = new_text(L);
  const Signature *signature = self(L)->configured.launcher->kernel->signature;
  signature_describe(signature, text);
  refuse(L, "kernel '%s' takes %zu arguments, got %zu: %s", signature->name,
         signature->parameters.count, given, text_string(text));
}

/* For a call whose count is not the kernel's, which a node at its end may explain. */
__attribute__((noinline)) static void recount(lua_State *L, size_t count) {
  drop_trailing_node(L);
  size_t given = (size_t)lua_gettop(L) - 1;
  if (given != count) refuse_count(L, given);
}

/* False if an argument may first need converting. */
static bool gather_arguments(lua_State *L, const LauncherObject *object, Value *values) {
  const Signature *signature = object->configured.launcher->kernel->signature;
  for (size_t i = 0; i < signature->parameters.count; i++) {
    Value *value = &values[i];
    int index = (int)i + 2;
    bool pointer = signature->parameters.at[i].kind == PARAMETER_POINTER;
    if (pointer ? to_plain_buffer(L, object->object.state, index, value)
                : to_plain_number(L, index, value))
      continue;
    if (to_value(L, object->object.state, index, value) != OK || value->kind == VALUE_BYTES ||
        (value->kind == VALUE_NUMBER && value->number.kind == NUMBER_COMPLEX))
      return false;
  }
  return true;
}

__attribute__((noinline)) static void convert_arguments(lua_State *L, const State *state,
                                                        Value *values, size_t count) {
  if (object_test(L, state, (int)count + 1, CLASS_NODE)) refuse_count(L, count - 1);
  Device *device = device_of_buffers(L, count);
  for (size_t i = 0; i < count; i++)
    convert_argument(L, (int)i + 2, self(L)->configured.launcher->kernel, i, device);
  const Signature *signature = self(L)->configured.launcher->kernel->signature;
  for (size_t i = 0; i < count; i++)
    check(L, parameter_error(to_value(L, state, (int)i + 2, &values[i]), signature, i));
}

static int launch(lua_State *L) {
  LauncherObject *object = object_if_open(L, 1, &launcher_class);
  if (!object) object = self(L);
  State *state = object->object.state;
  size_t count = object->configured.launcher->kernel->signature->parameters.count;
  size_t total = count + object->configured.extras.count;
  if ((size_t)lua_gettop(L) - 1 != count) recount(L, count);
  Value local[LOCAL_VALUES], *values = values_room(L, local, total);
  Submission submission;
  submission_begin(L, state, &submission, total);
  if (!object_is_open(&object->object)) self(L);
  if (!gather_arguments(L, object, values)) convert_arguments(L, state, values, count);
  for (size_t i = count; i < total; i++) values[i] = object->configured.extras.at[i - count];
  return submission_run(L, &submission,
                        &(Op){&kernel_op, values, total, object->configured.launcher});
}

static int get_kernel(lua_State *L) {
  Kernel **kernel = new_kernel(L);
  kernel_retain(*kernel = self(L)->configured.launcher->kernel);
  return 1;
}

static int tostring(lua_State *L) {
  if (push_if_closed(L, &launcher_class)) return 1;
  Text *text = new_text(L);
  text_put(text, "launcher of ");
  signature_describe(self(L)->configured.launcher->kernel->signature, text);
  return settle_text(L);
}

static void close_launcher(lua_State *L, void *object) {
  configured_kernel_clear(&((LauncherObject *)object)->configured);
}

static const Class launcher_class = {
    CLASS_LAUNCHER,
    "gpugraph.Launcher",
    "launcher",
    sizeof(LauncherObject),
    .close = close_launcher,
    .getters = (const luaL_Reg[]){{"kernel", get_kernel}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__call", launch}, {"__tostring", tostring}, {NULL, NULL}},
};

static const luaL_Reg kernel_metamethods[] = {{"__call", configure}, {NULL, NULL}};

const Binding launcher_binding = {
    .classes = {&launcher_class},
    .extensions = {{CLASS_KERNEL, .metamethods = kernel_metamethods}}};
