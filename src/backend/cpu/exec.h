/* Executables: graphs that a worker walks one node at a time. */
#ifndef GG_BACKEND_CPU_EXEC_H
#define GG_BACKEND_CPU_EXEC_H

#include "backend/cpu/device.h"

typedef struct CpuExec CpuExec;
typedef struct Action Action; /* a node's work; as a list, patches */

Status cpu_exec_build(Handle device, const ExecNode *exec_nodes, size_t count, Handle *handle);
Status cpu_exec_patch(Handle device, Handle handle, size_t index, const ExecNode *exec_node);
void cpu_exec_destroy(Handle device, Handle handle);

/* Earlier launches may still be queued, so patches are not applied at once. The next launch takes
   them along, and applies them when it begins. */
Action *cpu_exec_take_patches(CpuExec *exec);
void cpu_exec_drop_patches(Action *patches);
void cpu_exec_begin(CpuExec *exec, Action *patches);

/* To be called when the previous work is done. NULL at the end. */
const Work *cpu_exec_next(CpuExec *exec);

#endif
