#include "backend/cpu/limits.h"

/* A call takes more stack here, where registers are twice as wide and there are few of them. */
enum { STACK_RATIO = 4 };

/* A GPU's allocator has classes of size. On an H200 a small block takes 93 bytes of the heap, and a
   larger one from 4% more than its size to over twice that. The CPU charges a little less than the
   least of those, so that it gives every block that a GPU would. */
enum { SMALLEST_BLOCK = 88, WASTED_PART = 32 };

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

/* A driver makes room for all the stack that it can foresee, so only recursion counts. Returns are
   not seen, but recursion shows as frames that go down by equal steps. A function that is merely
   called again, from below another's large array, makes one odd step. Check mode's frames say
   nothing of a GPU's: they are larger, and a tail call has one too. */
bool limits_allow_call(const CpuDevice *device, Descent *descent, uintptr_t frame) {
  if (device->checks || (descent->deepest && frame >= descent->deepest)) return true;
  size_t step = descent->deepest - frame;
  *descent = (Descent){frame, step, step == descent->step ? descent->bytes + step : 0};
  return descent->bytes <= STACK_RATIO * device->limits[LIMIT_STACK];
}
