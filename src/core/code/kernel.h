/* One kernel of a module, on every device and across reloads. */
#ifndef GG_CORE_CODE_KERNEL_H
#define GG_CORE_CODE_KERNEL_H

#include "core/code/module.h"
#include "core/task/task.h"

/* A kernel on one device, with the attributes that bound a launch. */
typedef struct Function {
  Device *device;
  Handle handle;
  uint64_t id;         /* new whenever any of this changes */
  LoadedModule loaded; /* borrowed */
  uint32_t max_threads, static_shared, max_dynamic_shared;
  Dim3 required_cluster;
  bool pdl_safe;             /* the signature's, in the code for this device */
  uint8_t uses;              /* likewise */
  struct Callable *callable; /* its code's; null until it is asked for */
} Function;

/* Its module owns it. A user holds the module, and keeps a reload from changing the signature. */
struct Kernel {
  Module *module;
  Refs users;
  const Signature *signature; /* replaced by a matching one on reload */
  VECTOR(Function) functions;
  uint32_t settings_made; /* a bit for each attribute that the user has set */
  int settings[ATTRIBUTE_COUNT];
};

Kernel *kernel_new(Module *module, const Signature *signature);
void kernel_free(Kernel *kernel);
void kernel_retain(Kernel *kernel);
void kernel_release(Kernel *kernel);

Status kernel_add_function(Kernel *kernel, Device *device, Function **out);

/* The pointer lasts until the next call. */
static inline Status kernel_function(Kernel *kernel, Device *device, Function **out) {
  for (size_t i = 0; i < kernel->functions.count; i++) {
    *out = &kernel->functions.at[i];
    if ((*out)->device == device) return device_usable(device);
  }
  return kernel_add_function(kernel, device, out);
}

extern const char *const attribute_names[ATTRIBUTE_COUNT];

Status kernel_get_attribute(Kernel *kernel, Device *device, FunctionAttribute which, int *value);
Status kernel_set_attribute(Kernel *kernel, Device *device, FunctionAttribute which, int value);

/* Opts in to `bytes` of dynamic shared memory, if the device has room beside the static ones. */
Status function_allow_shared(Function *function, int64_t bytes);

/* Reads the function's PTX, the first time. The callable lasts as long as the code. */
Status function_callable(Function *function, const Kernel *kernel, struct Callable **out);

typedef struct Occupancy {
  int block, blocks_per_processor;
  double share;
} Occupancy;

/* A `block` of 0 asks for the best. */
Status kernel_occupancy(Kernel *kernel, Device *device, int64_t block, int64_t shared,
                        Occupancy *out);

/* Makes the task a launch that uses the function's code and globals. The caller fills in the
   sizes and the arguments. */
Status task_launch(Task *task, Kernel *kernel, const Function *function);

void signature_describe(const Signature *signature, Text *text); /* "f(int n, float *x)" */

#endif
