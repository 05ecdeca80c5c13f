/* Launchers. Calling one is the hottest path of the library. */
#include "lua/code/arguments.h"
#include "lua/state/refs.h"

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

/* False unless each argument is one value as it stands. */
static bool gather_arguments(lua_State *L, const LauncherObject *object, Value *values) {
  const Signature *signature = object->configured.launcher->kernel->signature;
  for (size_t i = 0; i < signature->parameters.count; i++) {
    Value *value = &values[i];
    int index = (int)i + 2;
    bool pointer = signature->parameters.at[i].kind == PARAMETER_POINTER;
    if (pointer ? to_plain_buffer(L, object->object.state, index, value)
                : to_plain_number(L, index, value))
      continue;
    if (lua_istable(L, index) || to_value(L, object->object.state, index, value) != OK ||
        value->kind == VALUE_BYTES)
      return false;
  }
  return true;
}

static Arguments own_arguments(lua_State *L) {
  const ConfiguredKernel *configured = &self(L)->configured;
  return (Arguments){configured->launcher, 2, .extras = configured->extras.at};
}

/* For a call with a table, a texture or a string. A string goes where the launch's buffers are. */
__attribute__((noinline)) static int launch_slowly(lua_State *L, const Submission *submission,
                                                   size_t count) {
  if (object_test(L, state_of(L), (int)count + 1, CLASS_NODE)) refuse_count(L, count - 1);
  Arguments arguments = own_arguments(L);
  size_t total = arguments_read(L, &arguments, NULL, 0);
  for (size_t i = 0; i < count; i++)
    convert_string(L, (int)i + 2, self(L)->configured.launcher->kernel, i, arguments.device);
  Value local[LOCAL_VALUES], *values = values_room(L, local, total);
  if (submission->scope.recording) registry_reserve(L, total);
  arguments = own_arguments(L);
  arguments_read(L, &arguments, values, total);
  return submission_run(L, submission,
                        &(Op){&kernel_op, values, total, self(L)->configured.launcher});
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
  if (!gather_arguments(L, object, values)) return launch_slowly(L, &submission, count);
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
