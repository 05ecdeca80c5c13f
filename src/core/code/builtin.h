/* The library's own kernels, compiled on first use and kept for the life of the context. */
#ifndef GG_CORE_CODE_BUILTIN_H
#define GG_CORE_CODE_BUILTIN_H

#include "core/code/kernel.h"

/* A kernel of an embedded file, such as "kernels/control.cu". The context holds it. */
Status builtin_kernel(Device *device, const char *file, const char *name, Kernel **out);

/* A kernel of a generated source, kept under `key`; null if there is none yet. */
Kernel *builtin_find(Context *context, uint64_t key);
Status builtin_compile(Device *device, uint64_t key, const Source *source, const char *name,
                       Kernel **out);

/* Makes the task a launch of `blocks` blocks. `arguments` points at each argument's bytes, or is
   null if the task has them already. */
Status builtin_launch(Task *task, Kernel *kernel, Device *device, uint32_t blocks, uint32_t threads,
                      const void *const *arguments);

void builtins_release(Context *context);

#endif
