/* Opening and closing a GPU, and the back end's table. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/cuda_backend.h"
#include "backend/cuda/nvrtc/compiler.h"

enum { FIRST_WITH_CLUSTERS = 90 };

static Status cuda_count(int *devices) {
  TRY(driver_start());
  *devices = cu.devices;
  return OK;
}

static void cuda_describe(Text *text) {
  driver_describe(text);
  nvrtc_describe(text);
}

/* Every driver that we accept knows the attributes that are read this way. */
static uint32_t property(const Gpu *gpu, CUdevice_attribute which) {
  int value = 0;
  cu.DeviceGetAttribute(&value, which, gpu->device);
  return (uint32_t)value;
}

static Dim3 property_xyz(const Gpu *gpu, CUdevice_attribute x) {
  return (Dim3){property(gpu, x), property(gpu, x + 1), property(gpu, x + 2)};
}

/* GPUGRAPH_CUDA_ARCH=sm_80 treats a newer GPU as that one, to test the paths for old GPUs. Its
   kernels are then loaded from their PTX. */
static Status read_architecture(const Gpu *gpu, unsigned *architecture) {
  *architecture = 10 * property(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                  property(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const char *limit = getenv("GPUGRAPH_CUDA_ARCH");
  if (!limit || !*limit) return OK;
  char *end = NULL;
  unsigned long older = strncmp(limit, "sm_", 3) == 0 ? strtoul(limit + 3, &end, 10) : 0;
  if (older == 0 || *end) return fail("GPUGRAPH_CUDA_ARCH must be like sm_80, not '%s'", limit);
  if (older < *architecture) *architecture = (unsigned)older;
  return OK;
}

/* One device without it, as on WSL and Tegra, restricts the copies of all. A driver that is held to
   an older version acts so too, to test that path. */
static bool has_concurrent_managed_access(void) {
  int has = cu.features == cu.version;
  CUdevice device;
  for (int i = 0; has && i < cu.devices; i++)
    if (cu.DeviceGet(&device, i) == CUDA_SUCCESS)
      cu.DeviceGetAttribute(&has, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device);
  return has;
}

static Status read_properties(Gpu *gpu, DeviceProperties *properties) {
  unsigned architecture;
  TRY(read_architecture(gpu, &architecture));
  TRY(check(cu.DeviceTotalMem(&gpu->memory, gpu->device), "measure the device's memory"));
  *properties = (DeviceProperties){
      .memory = gpu->memory,
      .max_grid = property_xyz(gpu, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
      .max_block = property_xyz(gpu, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
      .max_threads_per_block = property(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_threads_per_processor =
          property(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .processors = property(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .max_shared = property(gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .clusters =
          architecture >= FIRST_WITH_CLUSTERS && property(gpu, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH),
      .cooperative = property(gpu, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH),
      .switches = cu.features >= DRIVER_WITH_SWITCH,
  };
  /* A GPU that drives a display ends any kernel that runs for some seconds. */
  if (properties->cooperative && !property(gpu, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT))
    properties->loop_processors = properties->processors;
  snprintf(properties->target, sizeof properties->target, "sm_%u/%d", architecture,
           cu.version / 1000);
  return check(cu.DeviceGetName(properties->model, sizeof properties->model, gpu->device),
               "name the device");
}

static Status create_resources(Gpu *gpu) {
  TRY(check(cu.StreamCreate(&gpu->internal_stream, CU_STREAM_NON_BLOCKING), "create a stream"));
  return pool_create(gpu);
}

static bool is_twin(const Gpu *gpu) { return cu.has_twin && gpu->ordinal == 1; }

static Status open_context(const Gpu *gpu, CUcontext *context) {
  if (!is_twin(gpu))
    return check(cu.DevicePrimaryCtxRetain(context, gpu->device), "open the device");
  TRY(check(cu.CtxCreate(context, 0, gpu->device), "open the device"));
  return gpu_leave(OK);
}

static Status attach(Gpu *gpu, int ordinal, DeviceProperties *properties) {
  gpu->ordinal = ordinal;
  TRY(check(cu.DeviceGet(&gpu->device, is_twin(gpu) ? 0 : ordinal), "find the device"));
  TRY(read_properties(gpu, properties));
  gpu->marks_managed = !has_concurrent_managed_access();
  CUcontext context;
  TRY(open_context(gpu, &context));
  gpu->context = context;
  TRY(gpu_enter(gpu));
  return gpu_leave(create_resources(gpu));
}

static void cuda_close(Handle device) {
  Gpu *gpu = device;
  if (gpu->context && gpu_try_enter(gpu)) {
    if (gpu->pool) cu.MemPoolDestroy(gpu->pool);
    if (gpu->internal_stream) cu.StreamDestroy(gpu->internal_stream);
    if (gpu->capture) cu.StreamDestroy(gpu->capture);
    if (gpu->side) cu.StreamDestroy(gpu->side);
    if (gpu->side_event) cu.EventDestroy(gpu->side_event);
    gpu_leave(OK);
  }
  if (gpu->context && !cu.forked) {
    if (is_twin(gpu)) cu.CtxDestroy(gpu->context);
    else cu.DevicePrimaryCtxRelease(gpu->device);
  }
  mem_free(gpu);
}

static Status cuda_open(int ordinal, Handle *device, DeviceProperties *properties) {
  TRY(driver_start());
  Gpu *gpu = mem_alloc(sizeof *gpu);
  if (!gpu) return FAILED;
  Status status = attach(gpu, ordinal, properties);
  if (status == OK) *device = gpu;
  else cuda_close(gpu);
  return status;
}

static Status cuda_get_limit(Handle device, Limit which, size_t *bytes) {
  TRY(gpu_enter(device));
  return gpu_leave(check(cu.CtxGetLimit(bytes, (CUlimit)which), "read the limit"));
}

static Status cuda_set_limit(Handle device, Limit which, size_t bytes) {
  TRY(gpu_enter(device));
  CUresult result = cu.CtxSetLimit((CUlimit)which, bytes);
  if (result == CUDA_ERROR_INVALID_VALUE && which != LIMIT_STACK)
    return gpu_leave(refuse_late_limit(which));
  return gpu_leave(check(result, "set the limit"));
}

const Backend cuda_backend = {
    .name = "cuda",
    .compiler = &nvrtc_compiler,
    .communicator = &nccl_communicator,
    .count = cuda_count,
    .describe = cuda_describe,
    .open = cuda_open,
    .close = cuda_close,
    .attribute = cuda_attribute,
    .get_limit = cuda_get_limit,
    .set_limit = cuda_set_limit,
    .alloc = cuda_alloc,
    .free = cuda_free,
    .trim = cuda_trim,
    .locate = cuda_locate,
    .link = cuda_link,
    .transfer = cuda_transfer,
    .texture_create = cuda_texture_create,
    .texture_destroy = cuda_texture_destroy,
    .load = cuda_load,
    .unload = cuda_unload,
    .function = cuda_function,
    .variable = cuda_variable,
    .get_attribute = cuda_get_attribute,
    .set_attribute = cuda_set_attribute,
    .occupancy = cuda_occupancy,
    .library_open = cuda_library_open,
    .library_workspace = cuda_library_workspace,
    .library_close = cuda_library_close,
    .stream_create = cuda_stream_create,
    .stream_wrap = cuda_stream_wrap,
    .stream_destroy = cuda_stream_destroy,
    .issue = cuda_issue,
    .launch_in_call = cuda_launch_in_call,
    .stream_wait = cuda_stream_wait,
    .event_create = cuda_event_create,
    .event_destroy = cuda_event_destroy,
    .event_record = cuda_event_record,
    .event_wait = cuda_event_wait,
    .event_elapsed = cuda_event_elapsed,
    .exec_build = cuda_exec_build,
    .exec_patch = cuda_exec_patch,
    .exec_launch = cuda_exec_launch,
    .exec_destroy = cuda_exec_destroy,
};
