/* Its limits are the widest of any device. So it refuses nothing that the real one might take, and
   finds every merge that the real one is likely to. */
#include "core/saved/pretend.h"

#include <stdio.h>
#include <stdlib.h>

enum { ALIGNMENT = 256, THREADS = 1024, SHARED = 227 << 10, WORKSPACE = 128 << 10 };

typedef struct Pretence {
  uintptr_t next_address;
} Pretence;

static char token; /* stands for any module, stream, event or executable */

static Status open_device(int ordinal, Handle *device, DeviceProperties *properties) {
  Pretence *pretence = *device = mem_alloc(sizeof *pretence);
  if (!pretence) return FAILED;
  pretence->next_address = (uintptr_t)(ordinal + 1) << 52;
  return OK;
}

/* The host reads and writes pinned memory, so that is real. */
static Status alloc(Handle device, size_t bytes, bool pinned, void **address) {
  Pretence *pretence = device;
  if (pinned)
    return (*address = aligned_alloc(ALIGNMENT, round_up(bytes, ALIGNMENT)))
               ? OK
               : fail("out of host memory");
  *address = (void *)pretence->next_address; /* NOLINT(*-int-to-ptr) */
  pretence->next_address += round_up(bytes, ALIGNMENT);
  return OK;
}

static void free_memory(Handle device, void *address, size_t bytes, bool pinned) {
  if (pinned) free(address);
}

static Status transfer(Handle device, const Copy *copy) {
  if (copy->to_pageable) memset(copy->to, 0, copy->bytes);
  return OK;
}

static Status make(Handle device, Handle *handle) { return *handle = &token, OK; }

static void destroy(Handle device, Handle handle) {}

static Status load(Handle device, const Program *program, Handle *module) {
  return make(device, module);
}

static Status function(Handle device, Handle module, const Signature *kernel, Handle *handle) {
  return *handle = (Handle)kernel, OK;
}

static Status variable(Handle device, Handle module, const Variable *wanted, void **address) {
  return alloc(device, wanted->size + 1, false, address);
}

static Status get_attribute(Handle device, Handle handle, FunctionAttribute which, int *value) {
  *value = which == ATTRIBUTE_MAX_THREADS_PER_BLOCK           ? THREADS
           : which == ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? SHARED
                                                              : 0;
  return OK;
}

static Status set_attribute(Handle device, Handle handle, FunctionAttribute which, int value) {
  return OK;
}

static Status occupancy(Handle device, Handle handle, uint32_t shared, int *block, int *blocks) {
  return *blocks = THREADS, OK;
}

static Status library_open(Handle device, const Problem *problem, Call *call) {
  return *call = (Call){0}, OK;
}

static Status library_workspace(Handle device, Handle library, const Problem *problem,
                                size_t *bytes) {
  return *bytes = WORKSPACE, OK;
}

static Status texture_create(Handle device, const Texture *texture, uint64_t *object) {
  return *object = 1, OK;
}

static void texture_destroy(Handle device, uint64_t object) {}

static Status issue(Handle device, Handle stream, const Work *work) { return OK; }

static Status join(Handle device, Handle first, Handle second) { return OK; }

static Status event_create(Handle device, bool timed, Handle *event) { return make(device, event); }

static Status event_wait(Handle device, Handle event, int milliseconds, bool *done) {
  return *done = true, OK;
}

static Status exec_build(Handle device, const ExecNode *nodes, size_t count, Handle *exec) {
  return make(device, exec);
}

static Backend pretend_gpu, pretend_cpu;

static void fill_backends(void) {
  pretend_gpu = (Backend){.name = cuda_backend.name,
                          .compiler = cuda_backend.compiler,
                          .open = open_device,
                          .close = mem_free,
                          .alloc = alloc,
                          .free = free_memory,
                          .transfer = transfer,
                          .load = load,
                          .unload = destroy,
                          .function = function,
                          .variable = variable,
                          .get_attribute = get_attribute,
                          .set_attribute = set_attribute,
                          .occupancy = occupancy,
                          .library_open = library_open,
                          .library_workspace = library_workspace,
                          .texture_create = texture_create,
                          .texture_destroy = texture_destroy,
                          .stream_create = make,
                          .stream_destroy = destroy,
                          .issue = issue,
                          .stream_wait = join,
                          .event_create = event_create,
                          .event_destroy = destroy,
                          .event_record = join,
                          .event_wait = event_wait,
                          .exec_build = exec_build,
                          .exec_destroy = destroy};
  pretend_cpu = pretend_gpu;
  pretend_cpu.name = cpu_backend.name;
  pretend_cpu.compiler = cpu_backend.compiler;
  pretend_cpu.host_memory = true;
}

/* Only which loops are resident, and in how many blocks, depends on the count of processors. */
static DeviceProperties properties_of(Target target) {
  int architecture = target_architecture(target);
  uint32_t processors = architecture == 80 ? 108 : 132;
  DeviceProperties properties = {.max_grid = {INT32_MAX, UINT16_MAX, UINT16_MAX},
                                 .max_block = {THREADS, THREADS, 64},
                                 .max_threads_per_block = THREADS,
                                 .max_threads_per_processor = 2 * THREADS,
                                 .processors = processors,
                                 .loop_processors = processors,
                                 .max_shared = SHARED,
                                 .clusters = architecture >= 90,
                                 .cooperative = true,
                                 .switches = true};
  snprintf(properties.target, sizeof properties.target, "%s", architecture ? target.name : "host");
  return properties;
}

Status pretend_device(Context *context, Target target, const Device *like, Device **out) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_backends);
  TRY(VECTOR_RESERVE(context->devices, context->devices.count + 1));
  Device *device = device_new(context, target_architecture(target) ? &pretend_gpu : &pretend_cpu,
                              (int)context->devices.count);
  if (!device) return FAILED;
  TRY(VECTOR_PUSH(context->devices, device));
  snprintf(device->name, sizeof device->name, "%s", target.name);
  device->properties = like ? like->properties : properties_of(target);
  device->properties.memory = SIZE_MAX / 2;
  *out = device;
  return device_open(device);
}
