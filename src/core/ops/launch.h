/* A kernel with its launch configuration, and the operation that launches it. */
#ifndef GG_CORE_OPS_LAUNCH_H
#define GG_CORE_OPS_LAUNCH_H

#include "core/ops/arguments.h"

/* The sizes of a launch, in order: three of the extent, three of the block, and shared bytes. */
enum { SIZE_EXTENT = 0, SIZE_BLOCK = 3, SIZE_SHARED = 6, SIZE_COUNT };

typedef struct Config {
  int64_t sizes[SIZE_COUNT];
  uint8_t follows; /* a bit for each size that follows a param, and so is among the op's values */
  uint8_t rank;    /* how many sizes of the extent the user gave */
  bool in_threads; /* the extent counts threads rather than blocks */
  bool has_block, cooperative;
  Dim3 cluster;
  uint32_t reads, writes; /* how many buffers it declares */
} Config;

/* Immutable once in use, but for the remembered launch. */
typedef struct Launcher {
  Refs refs;
  Kernel *kernel;
  Config config;
  char *name;
  uint64_t checked_for; /* the id of the Function that `launch` suits */
  Launch launch;
  bool idle;
  char overrides[]; /* for each parameter: 'r' or 'w' in place of what its type says, or 0 */
} Launcher;

Status launcher_new(Kernel *kernel, Launcher **out);
void launcher_release(Launcher *launcher);

/* How many values an op has after the arguments and their parts. */
static inline size_t config_extras(const Config *config) {
  return (size_t)__builtin_popcount(config->follows) + config->reads + config->writes;
}

/* Checks the sizes against a device. `followed` has the values of those that follow params. */
Status launcher_check(Launcher *launcher, Device *device, const Value *followed);

/* data: a Launcher. values: the arguments and their parts, the sizes that follow params, declared
   reads, and declared writes. */
extern const OpType kernel_op;

/* The launcher of a kernel_op, and null for any other op. */
Launcher *op_launcher(const Op *op);

#endif
