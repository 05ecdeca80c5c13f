/* Device and pinned memory. The core does the caching. */
#include "backend/cuda/cuda_backend.h"

/* cuMemFree waits for every running kernel, and freeing to a pool does not. But other GPUs can copy
   from a pool only if they are its peers, so a machine with several has plain allocations. */
Status pool_create(Gpu *gpu) {
  int supported = 0;
  cu.DeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, gpu->device);
  if (!supported || cu.devices > 1) return OK;
  CUmemPoolProps properties = {
      .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->device}};
  return check(cu.MemPoolCreate(&gpu->pool, &properties), "create a memory pool");
}

static CUresult allocate(const Gpu *gpu, size_t bytes, CUdeviceptr *address) {
  if (bytes > gpu->memory) return CUDA_ERROR_OUT_OF_MEMORY;
  if (!gpu->pool) return cu.MemAlloc(address, bytes);
  CUresult result = cu.MemAllocFromPoolAsync(address, bytes, gpu->pool, gpu->internal_stream);
  /* Once its own stream has reached the allocation, every stream may use it. */
  return result == CUDA_SUCCESS ? cu.StreamSynchronize(gpu->internal_stream) : result;
}

Status cuda_alloc(Handle device, size_t bytes, bool pinned, void **address) {
  TRY(gpu_enter(device));
  if (pinned) {
    unsigned flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
    return gpu_leave(check(cu.MemHostAlloc(address, bytes, flags), "allocate pinned memory"));
  }
  CUdeviceptr memory = 0;
  Status status = check(allocate(device, bytes, &memory), "allocate device memory");
  if (status == OK) *address = plain_pointer(memory);
  return gpu_leave(status);
}

void cuda_free(Handle device, void *address, size_t bytes, bool pinned) {
  const Gpu *gpu = device;
  if (!gpu_try_enter(gpu)) return;
  if (pinned) {
    cu.MemFreeHost(address); /* waits for every running kernel */
  } else if (gpu->pool) {
    cu.MemFreeAsync(device_pointer(address), gpu->internal_stream);
    cu.StreamSynchronize(gpu->internal_stream); /* which is when a pool gives idle memory back */
  } else {
    cu.MemFree(device_pointer(address));
  }
  gpu_leave(OK);
}

/* A pool only tries to shrink at a wait, and keeps what it took for an allocation that failed. */
void cuda_trim(Handle device) {
  const Gpu *gpu = device;
  if (!gpu->pool || !gpu_try_enter(gpu)) return;
  cu.StreamSynchronize(gpu->internal_stream);
  cu.MemPoolTrimTo(gpu->pool, 0);
  gpu_leave(OK);
}

bool memory_is_scarce(void) {
  enum { PLENTY = 512 << 20 }; /* more than a library takes for its code and its own use */
  size_t available, total;
  return cu.MemGetInfo(&available, &total) == CUDA_SUCCESS && available < PLENTY;
}

typedef struct PointerInfo {
  unsigned type, managed; /* both 0 for memory that CUDA does not know */
  int ordinal;
  CUdeviceptr mapped, start;
  size_t size;
} PointerInfo;

static Status query_pointer(CUdeviceptr address, PointerInfo *at) {
  CUpointer_attribute attributes[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void *values[] = {&at->type, &at->managed, &at->ordinal, &at->mapped, &at->start, &at->size};
  *at = (PointerInfo){0};
  return check(cu.PointerGetAttributes(COUNT_OF(attributes), attributes, values, address),
               "look the address up");
}

bool memory_is_managed(const void *address) {
  PointerInfo at;
  return query_pointer(device_pointer(address), &at) == OK && at.managed;
}

static Status locate(const Gpu *gpu, const void *address, size_t bytes, bool *pinned) {
  CUdeviceptr begin = device_pointer(address);
  PointerInfo first, last;
  TRY(query_pointer(begin, &first));
  if (!first.type)
    return fail("%p is not CUDA memory: a GPU needs device, managed or pinned memory", address);
  bool on_device = first.type == CU_MEMORYTYPE_DEVICE && !first.managed;
  *pinned = first.type == CU_MEMORYTYPE_HOST && !first.managed;
  if (on_device && first.ordinal != gpu->device)
    return fail("%p is memory of cuda:%d, not of cuda:%d", address, first.ordinal, gpu->device);
  if (*pinned && first.mapped != begin)
    return fail("the pinned memory at %p is not mapped at that address on the GPU", address);
  TRY(query_pointer(begin + bytes - 1, &last));
  if (last.type != first.type ||
      (on_device && first.size && bytes > first.start + first.size - begin))
    return fail("the %zu bytes at %p run past the end of their allocation", bytes, address);
  return OK;
}

Status cuda_locate(Handle device, const void *address, size_t bytes, bool *pinned) {
  TRY(gpu_enter(device));
  return gpu_leave(locate(device, address, bytes, pinned));
}

static void allow_access(Gpu *gpu, const Gpu *peer) {
  uint64_t bit = (uint64_t)1 << peer->ordinal % 64;
  if (gpu->linked & bit || !gpu_try_enter(gpu)) return;
  gpu->linked |= bit;
  cu.CtxEnablePeerAccess(peer->context, 0);
  gpu_leave(OK);
}

/* With peer access, the driver makes a copy between two GPUs a peer copy, also in a graph. Where it
   refuses, copies go through the host. Access is never disabled, since the host may rely on it. */
void cuda_link(Handle device, Handle other) {
  allow_access(device, other);
  allow_access(other, device);
}

/* Running kernels do not hold this up. An upload can wait, though, if many streams have copies
   queued behind one: streams share the hardware's queues, whatever their priority. */
Status cuda_transfer(Handle device, const Copy *copy) {
  const Gpu *gpu = device;
  TRY(gpu_enter(gpu));
  CUresult result = cu.MemcpyAsync(device_pointer(copy->to), device_pointer(copy->from),
                                   copy->bytes, gpu->internal_stream);
  if (result == CUDA_SUCCESS) result = cu.StreamSynchronize(gpu->internal_stream);
  return gpu_leave(check(result, "copy"));
}
