#include "backend/cuda/loader/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define AFTER_FORK                                                                                 \
  "CUDA does not survive a fork, and the parent process had started it; "                          \
  "fork before the first use of a GPU, or exec afterwards"

Driver cu;
static char start_error[512]; /* why the driver did not start */

static int major_of(int version) { return version / 1000; }
static int minor_of(int version) { return version % 1000 / 10; }

/* After these, every call in the context fails until the process ends. */
static bool is_fault(CUresult result) {
  enum { CONTAINED = 226, TENSOR_MEMORY_LEAK = 721 }; /* newer than the oldest header */
  switch ((int)result) {
    case CONTAINED:
    case TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED: return true;
    default: return false;
  }
}

Status driver_failure(CUresult result, const char *action) {
  if (cu.forked) return fail(AFTER_FORK);
  const char *name = NULL, *why = NULL;
  cu.GetErrorName(result, &name);
  cu.GetErrorString(result, &why);
  if (!name || !why) return fail("CUDA cannot %s: error %d", action, (int)result);
  if (is_fault(result)) return fail_as(FAULTED, "%s (%s)", why, name);
  return fail_as(result == CUDA_ERROR_OUT_OF_MEMORY ? EXHAUSTED : FAILED, "CUDA cannot %s: %s (%s)",
                 action, why, name);
}

/* GPUGRAPH_CUDA_VERSION=12040 holds the back end to what that driver could do, to test the paths
   for old drivers on a new one. It does not change which compiler is chosen. */
static Status read_version(void *library) {
  PFN_cuDriverGetVersion_v2020 get =
      (PFN_cuDriverGetVersion_v2020)dlsym(library, "cuDriverGetVersion");
  CUresult result = get ? get(&cu.version) : CUDA_ERROR_NOT_FOUND;
  if (result == CUDA_ERROR_STUB_LIBRARY)
    return fail("libcuda.so.1 is the CUDA Toolkit's stub, not a driver; check LD_LIBRARY_PATH");
  if (result != CUDA_SUCCESS) return fail("libcuda.so.1 gives no version (error %d)", (int)result);
  cu.features = cu.version;
  const char *limit = getenv("GPUGRAPH_CUDA_VERSION");
  if (limit && *limit) {
    char *end;
    long version = strtol(limit, &end, 10);
    if (*end || version < 1000)
      return fail("GPUGRAPH_CUDA_VERSION must be a number such as 12040, not '%s'", limit);
    if (version < cu.version) cu.features = (int)version;
  }
  if (cu.features >= OLDEST_DRIVER) return OK;
  return fail("the NVIDIA driver is too old: it has CUDA %d.%d, and gpugraph needs %d.%d",
              major_of(cu.features), minor_of(cu.features), major_of(OLDEST_DRIVER),
              minor_of(OLDEST_DRIVER));
}

static Status find_entry_points(void *library) {
  static const struct {
    const char *name;
    int version;
    void *slot;
  } entries[] = {
#define ENTRY(name, version) {"cu" #name, version, (void *)&cu.name},
      DRIVER_ENTRY_POINTS(ENTRY)
#undef ENTRY
  };
  PFN_cuGetProcAddress_v12000 find =
      (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
  if (!find) return fail("the NVIDIA driver lacks cuGetProcAddress");
  for (size_t i = 0; i < COUNT_OF(entries); i++) {
    CUdriverProcAddressQueryResult found;
    CUresult result = find(entries[i].name, (void **)entries[i].slot, entries[i].version,
                           CU_GET_PROC_ADDRESS_LEGACY_STREAM, &found);
    if (result != CUDA_SUCCESS || found != CU_GET_PROC_ADDRESS_SUCCESS)
      return fail("the NVIDIA driver lacks %s", entries[i].name);
  }
  return OK;
}

static Status count_devices(void) {
  CUresult result = cu.Init(0);
  if (result == CUDA_ERROR_NOT_INITIALIZED) /* as in the child of a CUDA process */
    return fail("the NVIDIA driver will not start; the usual cause: " AFTER_FORK);
  if (result == CUDA_SUCCESS) result = cu.DeviceGetCount(&cu.devices);
  if (result != CUDA_ERROR_NO_DEVICE) TRY(check(result, "start"));
  const char *twin = getenv("GPUGRAPH_CUDA_TWIN"); /* to test the paths for several GPUs on one */
  cu.has_twin = cu.devices == 1 && twin && *twin == '1';
  cu.devices += cu.has_twin;
  if (cu.devices > 0) return OK;
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible)
    return fail("the NVIDIA driver finds no GPU (CUDA_VISIBLE_DEVICES is '%s')", visible);
  return fail("the NVIDIA driver finds no GPU");
}

static void note_fork(void) { cu.forked = true; }

static Status load(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL); /* never closed */
  if (!library) return fail("no NVIDIA driver was found (%s)", dlerror());
  TRY(read_version(library));
  TRY(find_entry_points(library));
  TRY(count_devices());
  return pthread_atfork(NULL, NULL, note_fork) == 0 ? OK : fail("not enough memory to start CUDA");
}

static void load_once(void) {
  if (load() != OK) snprintf(start_error, sizeof start_error, "%s", error_message());
}

Status driver_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_once);
  if (*start_error) return fail("%s", start_error);
  return cu.forked ? fail(AFTER_FORK) : OK;
}

void driver_describe(Text *text) {
  if (driver_start() != OK) {
    text_format(text, "CUDA driver: unavailable: %s\n", error_message());
    return;
  }
  text_format(text, "CUDA driver: %d.%d", major_of(cu.version), minor_of(cu.version));
  if (cu.features != cu.version)
    text_format(text, ", held to %d.%d by GPUGRAPH_CUDA_VERSION", major_of(cu.features),
                minor_of(cu.features));
  text_put(text, "\n");
}
