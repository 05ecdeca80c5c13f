#include "backend/cpu/limits.h"

/* A call takes more stack here, where registers are twice as wide and there are few of them. */
enum { STACK_RATIO = 4 };

/* A GPU's allocator has classes of size. On an H200 a small block takes 93 bytes of the heap, and a
   larger one from a few hundredths more than its size to over twice that. */
enum { SMALLEST_BLOCK = 96, WASTED_PART = 8 };

void limits_init(CpuDevice *device) {
  device->limits[LIMIT_STACK] = 1 << 10;
  device->limits[LIMIT_PRINTF_FIFO] = 1 << 20;
  device->limits[LIMIT_MALLOC_HEAP] = 8 << 20;
}

Status cpu_get_limit(Handle handle, Limit which, size_t *bytes) {
  *bytes = ((CpuDevice *)handle)->limits[which];
  return OK;
}

Status cpu_set_limit(Handle handle, Limit which, size_t bytes) {
  CpuDevice *device = handle;
  if (device->in_use[which]) return refuse_late_limit(which);
  device->limits[which] = bytes;
  return OK;
}

bool limits_charge_heap(CpuDevice *device, size_t bytes, bool takes) {
  size_t limit = device->limits[LIMIT_MALLOC_HEAP], taken = device->heap_taken;
  device->in_use[LIMIT_MALLOC_HEAP] = true;
  if (bytes > limit) return false;
  size_t cost = bytes + bytes / WASTED_PART;
  if (cost < SMALLEST_BLOCK) cost = SMALLEST_BLOCK;
  do
    if (takes && taken + cost > limit) return false;
  while (!atomic_compare_exchange_weak(&device->heap_taken, &taken,
                                       takes ? taken + cost : taken - cost));
  return true;
}

bool limits_allow_stack(const CpuDevice *device, size_t bytes) {
  return bytes <= STACK_RATIO * device->limits[LIMIT_STACK];
}
