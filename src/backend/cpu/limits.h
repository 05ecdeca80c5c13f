/* A GPU's limits on its kernels, so that what would run out there does so here. */
#ifndef GG_BACKEND_CPU_LIMITS_H
#define GG_BACKEND_CPU_LIMITS_H

#include "backend/cpu/block.h"
#include "backend/cpu/device.h"

void limits_init(CpuDevice *device);
Status cpu_get_limit(Handle handle, Limit which, size_t *bytes);
Status cpu_set_limit(Handle handle, Limit which, size_t bytes);

/* For a block from malloc, as it is taken or given back. False if the heap has no room. */
bool limits_charge_heap(CpuDevice *device, size_t bytes, bool takes);

/* For each entry to a function that may call itself. False if a GPU's stack would not hold it. */
bool limits_allow_call(const CpuDevice *device, Descent *descent, uintptr_t frame);

#endif
