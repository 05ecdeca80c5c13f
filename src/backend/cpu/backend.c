/* The CPU back end's table, and its devices: each poses as a GPU of compute capability 9.0. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/cpu/compile/compiler.h"
#include "backend/cpu/exec.h"
#include "backend/cpu/limits.h"
#include "backend/cpu/module.h"
#include "backend/cpu/stream.h"
#include "backend/cpu/texture.h"
#include "backend/cpu/worker.h"

enum { DEVICES = 2, MAX_THREADS = 64, MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535 };

static Status count_devices(int *devices) {
  *devices = DEVICES;
  return OK;
}

/* Leaves `*value` alone if the variable is unset or empty. */
static Status read_setting(const char *name, long long least, long long *value) {
  const char *text = getenv(name);
  if (!text || !*text) return OK;
  char *end;
  errno = 0;
  *value = strtoll(text, &end, 10);
  if (*end || errno || *value < least)
    return fail("%s must be a whole number, at least %lld, not '%s'", name, least, text);
  return OK;
}

static Status count_threads(int *threads) {
  long long cap = MAX_THREADS;
  TRY(read_setting("GPUGRAPH_CPU_THREADS", 1, &cap));
  cpu_set_t allowed;
  int cores = sched_getaffinity(0, sizeof allowed, &allowed) ? MAX_THREADS : CPU_COUNT(&allowed);
  *threads = cores < cap ? cores : (int)cap;
  return OK;
}

static void describe(Text *text) {
  int threads;
  if (count_threads(&threads) == OK) text_format(text, "CPU threads: %d\n", threads);
  else text_format(text, "CPU threads: %s\n", error_message());
  cpu_compiler_describe(text);
}

static DeviceProperties properties_of(const CpuDevice *device, bool switches) {
  DeviceProperties properties = {.target = "host",
                                 .memory = device->memory,
                                 .max_grid = {INT32_MAX, MAX_GRID_YZ, MAX_GRID_YZ},
                                 .max_block = {GG_BLOCK_THREADS, GG_BLOCK_THREADS, MAX_BLOCK_Z},
                                 .max_threads_per_block = GG_BLOCK_THREADS,
                                 .max_threads_per_processor = PROCESSOR_THREADS,
                                 .processors = (uint32_t)device->threads,
                                 .loop_processors = LOOP_PROCESSORS,
                                 .max_shared = GG_MAX_SHARED,
                                 .cooperative = true,
                                 .switches = switches,
                                 .checks = device->checks};
  if (device->checks) snprintf(properties.target, sizeof properties.target, CHECK_TARGET);
  snprintf(properties.model, sizeof properties.model, "CPU, %d thread%s%s", device->threads,
           device->threads == 1 ? "" : "s", device->checks ? ", check mode" : "");
  return properties;
}

static Status open_device(int ordinal, Handle *handle, DeviceProperties *properties) {
  if (ordinal < 0 || ordinal >= DEVICES) return fail("there is no device cpu:%d", ordinal);
  int threads;
  long long seed = -1, switches = 1;
  bool checks;
  TRY(check_mode(&checks));
  TRY(count_threads(&threads));
  TRY(read_setting("GPUGRAPH_SHUFFLE", 0, &seed));
  TRY(read_setting("GPUGRAPH_CPU_SWITCH", 0, &switches));
  CpuDevice *device = mem_alloc(sizeof *device);
  if (!device) return FAILED;
  device->refs = 1;
  device->ordinal = ordinal;
  device->threads = threads;
  device->checks = checks;
  device->shuffle = seed >= 0;
  device->random = (uint64_t)seed * DEVICES + (uint64_t)ordinal;
  device->memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  limits_init(device);

  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&device->woken, &monotonic);
  pthread_cond_init(&device->progressed, &monotonic);
  pthread_cond_init(&device->synced, &monotonic);
  pthread_condattr_destroy(&monotonic);
  pthread_mutex_init(&device->lock, NULL);

  if (workers_start(device) != OK) {
    cpu_release(device);
    return FAILED;
  }
  *properties = properties_of(device, switches != 0);
  *handle = device;
  return OK;
}

static void close_device(Handle handle) {
  workers_stop(handle);
  cpu_release(handle);
}

static bool attribute(Handle handle, int index, const char **name, int *value) {
  const CpuDevice *device = handle;
  const struct {
    const char *name;
    int value;
  } attributes[] = {
      {"max_threads_per_block", GG_BLOCK_THREADS},
      {"max_block_dim_x", GG_BLOCK_THREADS},
      {"max_block_dim_y", GG_BLOCK_THREADS},
      {"max_block_dim_z", MAX_BLOCK_Z},
      {"max_grid_dim_x", INT32_MAX},
      {"max_grid_dim_y", MAX_GRID_YZ},
      {"max_grid_dim_z", MAX_GRID_YZ},
      {"max_shared_memory_per_block", GG_DEFAULT_SHARED},
      {"max_shared_memory_per_block_optin", GG_MAX_SHARED},
      {"max_shared_memory_per_multiprocessor", PROCESSOR_SHARED},
      {"reserved_shared_memory_per_block", RESERVED_SHARED},
      {"total_constant_memory", CONSTANT_LIMIT},
      {"warp_size", GG_WARP},
      {"max_registers_per_block", PROCESSOR_THREADS * THREAD_REGISTERS},
      {"max_registers_per_multiprocessor", PROCESSOR_THREADS * THREAD_REGISTERS},
      {"max_threads_per_multiprocessor", PROCESSOR_THREADS},
      {"max_blocks_per_multiprocessor", PROCESSOR_BLOCKS},
      {"multiprocessor_count", device->threads},
      {"compute_capability_major", CAPABILITY / 10},
      {"compute_capability_minor", CAPABILITY % 10},
      {"compute_mode", 0},
      {"kernel_exec_timeout", 0},
      {"integrated", 1},
      {"can_map_host_memory", 1},
      {"unified_addressing", 1},
      {"pageable_memory_access", 1},
      {"concurrent_kernels", 1},
      {"cooperative_launch", 1},
      {"cluster_launch", 0},
  };
  if (index < 0 || index >= (int)COUNT_OF(attributes)) return false;
  *name = attributes[index].name;
  *value = attributes[index].value;
  return true;
}

const Backend cpu_backend = {
    .name = "cpu",
    .host_memory = true,
    .compiler = &cpu_compiler,
    .count = count_devices,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .attribute = attribute,
    .get_limit = cpu_get_limit,
    .set_limit = cpu_set_limit,
    .alloc = cpu_alloc,
    .free = cpu_free,
    .locate = cpu_locate,
    .transfer = cpu_transfer,
    .texture_create = cpu_texture_create,
    .texture_destroy = cpu_texture_destroy,
    .load = cpu_load,
    .unload = cpu_unload,
    .function = cpu_function,
    .variable = cpu_variable,
    .get_attribute = cpu_get_attribute,
    .set_attribute = cpu_set_attribute,
    .occupancy = cpu_occupancy,
    .library_open = cpu_library_open,
    .library_workspace = cpu_library_workspace,
    .library_close = cpu_library_close,
    .stream_create = cpu_stream_create,
    .stream_wrap = cpu_stream_wrap,
    .stream_destroy = cpu_stream_destroy,
    .issue = cpu_issue,
    .stream_wait = cpu_stream_wait,
    .event_create = cpu_event_create,
    .event_destroy = cpu_event_destroy,
    .event_record = cpu_event_record,
    .event_wait = cpu_event_wait,
    .event_elapsed = cpu_event_elapsed,
    .exec_build = cpu_exec_build,
    .exec_patch = cpu_exec_patch,
    .exec_launch = cpu_exec_launch,
    .exec_destroy = cpu_exec_destroy,
    .findings = cpu_findings,
};
