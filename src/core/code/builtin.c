#include "core/code/builtin.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"

Kernel *builtin_find(Context *context, uint64_t key) { return map_get(&context->builtins, key); }

static Status keep(Module *module, const char *name, uint64_t key, Kernel **out) {
  TRY(module_kernel(module, name, out));
  if (map_set(&module->context->builtins, key, *out) == OK) return OK;
  kernel_release(*out);
  return FAILED;
}

Status builtin_compile(Device *device, uint64_t key, const Source *source, const char *name,
                       Kernel **out) {
  Module *module;
  Source sealed = *source;
  sealed.sealed = true;
  TRY(module_new(device, &sealed, &module));
  module->is_builtin = true;
  Status status = keep(module, name, key, out);
  module_release(module);
  return status;
}

/* The kernels of one source share a module. */
static Status find_in_source(Device *device, uint64_t key, const Source *source, const char *name,
                             Kernel **out) {
  const Map *builtins = &device->context->builtins;
  for (size_t i = 0; i < builtins->capacity; i++) {
    const Kernel *other = builtins->slots[i].value;
    if (other && other->module->source.size == source->size &&
        memcmp(other->module->source.text, source->text, source->size) == 0)
      return keep(other->module, name, key, out);
  }
  return builtin_compile(device, key, source, name, out);
}

Status builtin_kernel(Device *device, const char *file, const char *name, Kernel **out) {
  uint64_t key = key_of_string(name);
  if ((*out = builtin_find(device->context, key))) return OK;
  const char *text = embedded_find(file);
  return find_in_source(device, key, &(Source){text, strlen(text), file}, name, out);
}

Status builtin_variant(Device *device, const char *const *files, const char *name, Kernel **out,
                       const char *format, ...) {
  char declarations[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(declarations, sizeof declarations, format, arguments);
  va_end(arguments);
  uint64_t key = key_mix(key_of_string(name), key_of_string(declarations));
  if ((*out = builtin_find(device->context, key))) return OK;
  Text text = {0};
  for (; files[1]; files++) text_put(&text, embedded_find(*files));
  text_format(&text, "%s\n%s", declarations, embedded_find(*files));
  Status status = text_status(&text);
  if (status == OK)
    status = find_in_source(device, key, &(Source){text.data, text.size, "generated"}, name, out);
  text_free(&text);
  return status;
}

Status builtin_launch(Task *task, Kernel *kernel, Device *device, uint32_t blocks, uint32_t threads,
                      const void *const *arguments) {
  Function *function;
  TRY(kernel_function(kernel, device, &function));
  task->work.launch.grid = (Dim3){blocks, 1, 1};
  task->work.launch.block = (Dim3){threads, 1, 1};
  for (size_t i = 0; arguments && i < kernel->signature->parameters.count; i++) {
    const Parameter *parameter = &kernel->signature->parameters.at[i];
    memcpy(task->arguments + parameter->offset, arguments[i], parameter->size);
  }
  return task_launch(task, kernel, function);
}

void builtins_release(Context *context) {
  for (size_t i = 0; i < context->builtins.capacity; i++)
    kernel_release(context->builtins.slots[i].value);
  map_free(&context->builtins);
}
