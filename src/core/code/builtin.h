/* The library's own kernels, compiled on first use and kept for the life of the context. */
#ifndef GG_CORE_CODE_BUILTIN_H
#define GG_CORE_CODE_BUILTIN_H

#include "core/code/kernel.h"

/* A kernel of an embedded file, such as "kernels/control.cu". The context holds it. */
Status builtin_kernel(Device *device, const char *file, const char *name, Kernel **out);

/* A kernel of the embedded `files`, put end to end; that list ends with null. The last is written
   in terms of types and constants, which are declared just before it by `format`, in under 256
   bytes. */
PRINTF_LIKE(5)
Status builtin_variant(Device *device, const char *const *files, const char *name, Kernel **out,
                       const char *format, ...);

/* A kernel of a generated source, kept under `key`; null if there is none yet. */
Kernel *builtin_find(Context *context, uint64_t key);
Status builtin_compile(Device *device, uint64_t key, const Source *source, const char *name,
                       Kernel **out);

/* Makes the task a launch of `blocks` blocks. `arguments` points at each argument's bytes, or is
   null if the task has them already. */
Status builtin_launch(Task *task, Kernel *kernel, Device *device, uint32_t blocks, uint32_t threads,
                      const void *const *arguments);

/* For a kernel that also works with blocks of one thread, which the CPU runs quickest. When it
   checks, it runs what a GPU would. */
static inline uint32_t builtin_threads(const Device *device, uint32_t on_gpu) {
  return device->backend->host_memory && !device->properties.checks ? 1 : on_gpu;
}

void builtins_release(Context *context);

#endif
