/* From the options of a launch, as a user gives them, to a Launcher. */
#ifndef GG_CORE_OPS_LAUNCH_OPTIONS_H
#define GG_CORE_OPS_LAUNCH_OPTIONS_H

#include "core/ops/launch.h"

/* One to three sizes, each a whole number or a param. A rank of 0 means that none was given. */
typedef struct Sizes {
  int rank;
  Value at[3];
} Sizes;

/* The list of reads= or writes=. Each item is a buffer, or as bytes the name of a parameter. */
typedef struct Declared {
  bool given;
  const Value *items;
  size_t count;
} Declared;

/* All is borrowed. All zeros gives no option. */
typedef struct LaunchOptions {
  Sizes threads, grid, block, shared, cluster;
  bool has_cooperative, cooperative;
  const char *name;
  Declared reads, writes;
} LaunchOptions;

/* A launcher, and the values that follow the arguments in each of its ops: see config_extras. Those
   are kept apart because a node's copies follow params, while its launcher is shared. */
typedef struct ConfiguredKernel {
  Launcher *launcher;
  VECTOR(Value) extras;
} ConfiguredKernel;

/* Fills `out`, which is all zeros, and must be cleared even after a failure. What the options leave
   out comes from the kernel op `base`, which may be null. */
Status kernel_configure(Kernel *kernel, const LaunchOptions *options, const Op *base,
                        ConfiguredKernel *out);
void configured_kernel_clear(ConfiguredKernel *configured);

/* Checks the sizes now if that compiles nothing. A launch checks them in any case. */
Status configured_kernel_check(const ConfiguredKernel *configured);

#endif
