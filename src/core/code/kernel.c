#include "core/code/kernel.h"

#include <inttypes.h>
#include <string.h>

#include "compile/callable/callable.h"
#include "compile/prebuilt.h"

const char *const attribute_names[ATTRIBUTE_COUNT] = {
    "max_threads_per_block",
    "shared_size_bytes",
    "const_size_bytes",
    "local_size_bytes",
    "num_regs",
    "ptx_version",
    "binary_version",
    "cache_mode_ca",
    "max_dynamic_shared_size_bytes",
    "preferred_shared_memory_carveout",
    "cluster_size_must_be_set",
    "required_cluster_width",
    "required_cluster_height",
    "required_cluster_depth",
    "non_portable_cluster_size_allowed",
    "cluster_scheduling_policy_preference",
};

Kernel *kernel_new(Module *module, const Signature *signature) {
  Kernel *kernel = mem_alloc(sizeof *kernel);
  if (kernel) *kernel = (Kernel){.module = module, .signature = signature};
  return kernel;
}

void kernel_free(Kernel *kernel) {
  mem_free(kernel->functions.at);
  mem_free(kernel);
}

void kernel_retain(Kernel *kernel) {
  refs_add(&kernel->users);
  refs_add(&kernel->module->refs);
}

void kernel_release(Kernel *kernel) {
  if (!kernel) return;
  Module *module = kernel->module;
  refs_drop(&kernel->users);
  module_release(module);
}

static Status read_bound(Function *function, FunctionAttribute which, uint32_t *out) {
  int value;
  TRY(DEVICE_CALL(function->device, get_attribute, function->handle, which, &value));
  *out = (uint32_t)value;
  return OK;
}

static Status read_bounds(Function *function) {
  function->id = context_id(function->device->context);
  TRY(read_bound(function, ATTRIBUTE_MAX_THREADS_PER_BLOCK, &function->max_threads));
  TRY(read_bound(function, ATTRIBUTE_SHARED_SIZE_BYTES, &function->static_shared));
  TRY(read_bound(function, ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &function->max_dynamic_shared));
  if (!function->device->properties.clusters) return OK;
  TRY(read_bound(function, ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, &function->required_cluster.x));
  TRY(read_bound(function, ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, &function->required_cluster.y));
  return read_bound(function, ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, &function->required_cluster.z);
}

Status kernel_add_function(Kernel *kernel, Device *device, Function **out) {
  LoadedModule *loaded;
  TRY(module_on_device(kernel->module, device, &loaded));
  const char *name = kernel->signature->name;
  TRY(program_check_refused(loaded_program(loaded), name));
  const Signature *signature = program_find_kernel(loaded_program(loaded), name);
  if (!signature || !signature_matches(signature, kernel->signature))
    return fail("kernel '%s' has another signature on %s", name, device->name);
  Function function = {.device = device,
                       .loaded = *loaded,
                       .pdl_safe = signature->pdl_safe,
                       .uses = signature->uses};
  Handle module = ((const Code *)loaded->code->owner)->handle;
  TRY(DEVICE_CALL(device, function, module, signature, &function.handle));
  /* Settings follow the kernel to new code and other devices, wherever those accept them. */
  for (FunctionAttribute which = 0; which < ATTRIBUTE_COUNT; which++)
    if (kernel->settings_made >> which & 1)
      DEVICE_CALL(device, set_attribute, function.handle, which, kernel->settings[which]);
  TRY(read_bounds(&function));
  TRY(VECTOR_PUSH(kernel->functions, function));
  *out = &kernel->functions.at[kernel->functions.count - 1];
  return OK;
}

Status kernel_get_attribute(Kernel *kernel, Device *device, FunctionAttribute which, int *value) {
  Function *function;
  TRY(kernel_function(kernel, device, &function));
  return error_within(DEVICE_CALL(device, get_attribute, function->handle, which, value),
                      "cannot read '%s' on %s", attribute_names[which], device->name);
}

static Status check_shared(const Function *function, int64_t bytes) {
  const Device *device = function->device;
  if (bytes < 0) return fail("shared memory cannot be negative, got %" PRId64, bytes);
  if (bytes <= (int64_t)device->properties.max_shared - function->static_shared) return OK;
  return fail("%" PRId64 " bytes of dynamic shared memory and %u static exceed the %u that a block "
              "can have on %s",
              bytes, function->static_shared, device->properties.max_shared, device->name);
}

static Status set_attribute(Function *function, FunctionAttribute which, int value) {
  if (which == ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) TRY(check_shared(function, value));
  TRY(DEVICE_CALL(function->device, set_attribute, function->handle, which, value));
  return read_bounds(function);
}

Status kernel_set_attribute(Kernel *kernel, Device *device, FunctionAttribute which, int value) {
  const char *name = attribute_names[which];
  if (which < ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      which == ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET)
    return fail("attribute '%s' is read-only", name);
  Function *function;
  TRY(kernel_function(kernel, device, &function));
  TRY(error_within(set_attribute(function, which, value), "cannot set '%s' to %d", name, value));
  kernel->settings[which] = value;
  kernel->settings_made |= 1u << which;
  /* Executables keep the attributes that they were built with. */
  for (size_t i = 0; i < kernel->functions.count; i++) {
    Function *other = &kernel->functions.at[i];
    if (other != function && !device_lost(other->device)) set_attribute(other, which, value);
    other->loaded.code->changed = ++device->context->epoch;
  }
  return OK;
}

Status function_allow_shared(Function *function, int64_t bytes) {
  TRY(check_shared(function, bytes));
  if (bytes <= function->max_dynamic_shared) return OK;
  return set_attribute(function, ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes);
}

Status function_callable(Function *function, const Kernel *kernel, Callable **out) {
  if ((*out = function->callable)) return OK;
  Code *code = function->loaded.code->owner;
  const Program *program = code->device->backend->host_memory ? &code->twin : &code->program;
  const Signature *signature = program_find_kernel(program, kernel->signature->name);
  /* PTX from elsewhere may be of another version than our compiler writes. */
  bool has_ptx = signature && !source_is_prebuilt(&kernel->module->source);
  TRY(VECTOR_RESERVE(code->callables, code->callables.count + 1));
  TRY(callable_new(has_ptx ? text_string(&program->ptx) : "", signature, kernel->module->is_builtin,
                   out));
  function->callable = code->callables.at[code->callables.count++] = *out;
  return OK;
}

Status kernel_occupancy(Kernel *kernel, Device *device, int64_t block, int64_t shared,
                        Occupancy *out) {
  Function *function;
  TRY(kernel_function(kernel, device, &function));
  if (block < 0 || block > function->max_threads)
    return fail("a block of %" PRId64 " threads is out of range 1..%u", block,
                function->max_threads);
  TRY(function_allow_shared(function, shared));
  out->block = (int)block;
  TRY(DEVICE_CALL(device, occupancy, function->handle, (uint32_t)shared, &out->block,
                  &out->blocks_per_processor));
  size_t resident = round_up((size_t)out->block, 32) * (size_t)out->blocks_per_processor;
  out->share = (double)resident / device->properties.max_threads_per_processor;
  return OK;
}

Status task_launch(Task *task, Kernel *kernel, const Function *function) {
  task->work.kind = WORK_LAUNCH;
  task->work.launch.function = function->handle;
  task->work.launch.pdl_safe = function->pdl_safe;
  task->work.arguments_size = kernel->signature->size;
  task->label = kernel->signature->name;
  task->kernel = kernel;
  const Program *program = loaded_program(&function->loaded);
  for (size_t i = 0; i < program->variables.count; i++)
    TRY(task_use_storage(task, function->loaded.globals[i], !program->variables.at[i].constant));
  return task_use_storage(task, function->loaded.code, false);
}

void signature_describe(const Signature *signature, Text *text) {
  text_format(text, "%s(", signature->name);
  for (size_t i = 0; i < signature->parameters.count; i++) {
    const Parameter *parameter = &signature->parameters.at[i];
    const char *gap = parameter->type[strlen(parameter->type) - 1] == '*' ? "" : " ";
    text_format(text, "%s%s%s%s", i ? ", " : "", parameter->type, gap, parameter->name);
  }
  text_put(text, ")");
}
