/* The kernel of a group of maps and reduces, and its launch. */
#ifndef GG_CORE_MAP_GROUP_LAUNCH_H
#define GG_CORE_MAP_GROUP_LAUNCH_H

#include "core/code/kernel.h"
#include "core/map/fusion.h"

/* Compiles it on first use. The context holds it. */
Status group_kernel(const Group *group, Kernel **out);

/* How much memory the blocks need to join. It must start as zeros, and is left ready for more. */
size_t group_scratch_bytes(const Group *group);
Status scratch_new(Device *device, size_t bytes, Storage **out);

/* Fills in the task's work, and adds the accesses that are not its members' own. Outside a graph
   `scratch` is null, and the device's own serves. */
Status group_launch(const Group *group, Storage *scratch, Task *task);

/* Changes the arguments of a flat reduce, so that all of `blocks` resident blocks learn the total,
   and run the epilogue. Those may be more than it has. The scratch memory is for this alone, and
   starts as zeros. */
size_t group_telling_bytes(uint32_t blocks);
void group_tell_all(void *arguments, uint32_t blocks, char *scratch);

/* Asks the compiler for the type of a reduce's expression. */
Status formula_dtype(const Op *op, DType *dtype);

#endif
