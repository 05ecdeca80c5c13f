/* Compiling and loading a source for one device. */
#ifndef GG_CORE_CODE_LOADED_MODULE_H
#define GG_CORE_CODE_LOADED_MODULE_H

#include "compile/store.h"
#include "core/code/module.h"

/* On a lost device this only compiles. */
Status loaded_module_new(Device *device, const Source *source, LoadedModule *out);
void loaded_module_clear(LoadedModule *loaded);

/* Replacing a loaded module takes two steps. The first queues a copy of each variable that kept its
   name and type, and may fail. The second hands those variables' storages over, and empties
   `old`. */
Status loaded_module_copy_globals(const LoadedModule *old, const LoadedModule *loaded);
void loaded_module_replace(LoadedModule *old, LoadedModule *loaded);

/* Whether the `i`th variable may hold something else than its initializer gave it. */
Status global_has_changed(const LoadedModule *loaded, size_t i, bool *changed);

/* What code for the device is saved as. In check mode it is nothing that a file has. */
Target device_target(const Device *device);

/* The GPU that the CPU's code is also compiled for, or null. */
const char *cross_target(void);

/* For NVRTC alone, with no device. */
Status program_for_target(const char *target, const Source *source, Program *program);

#endif
