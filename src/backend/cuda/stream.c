/* Streams, the work that goes straight onto them, and events. */
#include <time.h>

#include "backend/cuda/cuda_backend.h"

static CUstream native_of(const GpuStream *stream) { return stream->native; }

static Status check_owner(const Gpu *gpu, CUstream stream) {
  CUcontext owner;
  TRY(check(cu.StreamGetCtx(stream, &owner), "use the stream"));
  return owner == gpu->context ? OK : fail("the stream belongs to another device or CUDA context");
}

/* Creates a stream, unless there is one to borrow. */
static Status stream_open(const Gpu *gpu, CUstream borrowed, Handle *opened) {
  GpuStream *stream = mem_alloc(sizeof *stream);
  if (!stream) return FAILED;
  *stream = (GpuStream){borrowed, borrowed != NULL};
  Status status = gpu_enter(gpu);
  if (status == OK)
    status = gpu_leave(borrowed ? check_owner(gpu, borrowed)
                                : check(cu.StreamCreate(&stream->native, CU_STREAM_NON_BLOCKING),
                                        "create a stream"));
  if (status == OK) *opened = stream;
  else mem_free(stream);
  return status;
}

Status cuda_stream_create(Handle device, Handle *stream) {
  return stream_open(device, NULL, stream);
}

Status cuda_stream_wrap(Handle device, void *native, Handle *stream) {
  return stream_open(device, native ? native : CU_STREAM_LEGACY, stream);
}

void cuda_stream_destroy(Handle device, Handle stream) {
  GpuStream *self = stream;
  if (!self->borrowed && gpu_try_enter(device)) {
    cu.StreamDestroy(self->native);
    gpu_leave(OK);
  }
  mem_free(self);
}

unsigned launch_attributes(const Launch *launch, CUlaunchAttribute *attributes) {
  unsigned count = 0;
  Dim3 cluster = launch->cluster;
  if (cluster.x)
    attributes[count++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                            .value.clusterDim = {cluster.x, cluster.y, cluster.z}};
  if (launch->cooperative)
    attributes[count++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
  return count;
}

static CUresult issue_launch(CUstream stream, const Launch *launch, const void *packed) {
  GpuFunction *function = launch->function;
  GpuArguments arguments = launch_arguments(launch, packed);
  Dim3 grid = launch->grid, block = launch->block;
  if (launch_is_plain(launch))
    return cu.LaunchKernel(function->native, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                           launch->shared, stream, arguments.pointers, arguments.extra);
  CUlaunchAttribute attributes[MOST_LAUNCH_ATTRIBUTES];
  unsigned count = launch_attributes(launch, attributes);
  CUlaunchConfig config = {grid.x,  grid.y,         grid.z, block.x,    block.y,
                           block.z, launch->shared, stream, attributes, count};
  return cu.LaunchKernelEx(&config, function->native, arguments.pointers, arguments.extra);
}

/* Blocks until its turn if both ends are on the host, even pinned, or the target is pageable. */
static CUresult issue_copy(CUstream stream, const Copy *copy) {
  return cu.MemcpyAsync(device_pointer(copy->to), device_pointer(copy->from), copy->bytes, stream);
}

static CUresult issue_fill(CUstream stream, const Fill *fill) {
  CUdeviceptr to = device_pointer(fill->to);
  switch (fill->width) {
    case 1: return cu.MemsetD8Async(to, (uint8_t)fill->pattern, fill->count, stream);
    case 2: return cu.MemsetD16Async(to, (uint16_t)fill->pattern, fill->count, stream);
    default: return cu.MemsetD32Async(to, fill->pattern, fill->count, stream);
  }
}

static Status issue_work(CUstream stream, const Work *work) {
  switch (work->kind) {
    case WORK_NONE: return OK;
    case WORK_LAUNCH:
      return check(issue_launch(stream, &work->launch, work->arguments), "launch the kernel");
    case WORK_COPY: return check(issue_copy(stream, &work->copy), "copy");
    case WORK_FILL: return check(issue_fill(stream, &work->fill), "fill");
    case WORK_CALL: return work->call.run(work->call.data, stream, work->arguments);
    default: return fail("a conditional runs only in a graph");
  }
}

Status cuda_issue(Handle device, Handle stream, const Work *work) {
  bool enters = work->kind == WORK_CALL || !gpu_is_current(device);
  if (enters) TRY(gpu_enter(device));
  Status status = issue_work(native_of(stream), work);
  return enters ? gpu_leave(status) : status;
}

Status cuda_launch_in_call(void *native_stream, const Launch *launch, const void *arguments) {
  return check(issue_launch(native_stream, launch, arguments), "launch the kernel");
}

Status cuda_stream_wait(Handle device, Handle stream, Handle event) {
  TRY(gpu_enter(device));
  return gpu_leave(check(cu.StreamWaitEvent(native_of(stream), event, 0), "order two streams"));
}

Status cuda_event_create(Handle device, bool timed, Handle *event) {
  TRY(gpu_enter(device));
  CUevent created;
  CUresult result = cu.EventCreate(&created, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS) *event = created;
  return gpu_leave(check(result, "create an event"));
}

void cuda_event_destroy(Handle device, Handle event) {
  if (!gpu_try_enter(device)) return;
  cu.EventDestroy(event);
  gpu_leave(OK);
}

Status cuda_event_record(Handle device, Handle event, Handle stream) {
  TRY(gpu_enter(device));
  return gpu_leave(check(cu.EventRecord(event, native_of(stream)), "record an event"));
}

static int64_t microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* CUDA has no wait with a timeout, so this polls. It spins at first, as CUDA does, and sleeps
   between polls once a sleep is short beside the time already spent. A wait that resumes one that
   timed out sleeps from the start. */
static CUresult poll_event(CUevent event, int milliseconds, bool resumed) {
  enum { SPIN_MICROSECONDS = 5000, SLEEP_NANOSECONDS = 100000 };
  int64_t start = microseconds();
  for (;;) {
    CUresult result = cu.EventQuery(event);
    if (result != CUDA_ERROR_NOT_READY) return result;
    int64_t waited = microseconds() - start;
    if (waited >= (int64_t)milliseconds * 1000) return result;
    if (resumed || waited > SPIN_MICROSECONDS)
      nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
  }
}

static CUresult await_event(Gpu *gpu, CUevent event, int milliseconds) {
  if (milliseconds == 0) return cu.EventQuery(event);
  CUresult result = poll_event(event, milliseconds, gpu->timed_out == event);
  gpu->timed_out = result == CUDA_ERROR_NOT_READY ? event : NULL;
  if (result == CUDA_ERROR_NOT_READY || (result == CUDA_SUCCESS && !gpu->prints)) return result;
  return cu.EventSynchronize(event); /* flushes printf and assert, at the cost of a second query */
}

Status cuda_event_wait(Handle device, Handle event, int milliseconds, bool *done) {
  *done = false;
  TRY(gpu_enter(device));
  CUresult result = await_event(device, event, milliseconds);
  *done = result == CUDA_SUCCESS;
  return gpu_leave(result == CUDA_ERROR_NOT_READY ? OK : check(result, "wait for the device"));
}

Status cuda_event_elapsed(Handle device, Handle earlier, Handle later, double *seconds) {
  TRY(gpu_enter(device));
  float milliseconds = 0;
  CUresult result = cu.EventElapsedTime(&milliseconds, earlier, later);
  *seconds = milliseconds / 1e3;
  return gpu_leave(check(result, "time the events"));
}
