/* What the files of the CUDA back end share. Each cuda_x fills the slot x of backend.h. */
#ifndef GG_BACKEND_CUDA_CUDA_BACKEND_H
#define GG_BACKEND_CUDA_CUDA_BACKEND_H

#include "backend/backend.h"
#include "backend/cuda/loader/driver.h"

typedef struct Gpu {
  int ordinal;
  CUdevice device;
  CUcontext context; /* the primary one, which the host application may be using too */
  size_t memory;
  CUmemoryPool pool;        /* null where plain allocations serve */
  CUstream internal_stream; /* for allocations and transfers: never behind kernels */
  CUstream capture;         /* turns calls into graphs */
  CUstream side;            /* for what runs beside eager calls, or null */
  CUevent side_event;       /* forks and joins that */
  uint64_t linked;          /* a bit for each ordinal that cuda_link has been given */
  CUevent timed_out;        /* the event of the last wait, if that timed out */
  bool prints;              /* some module has had printf in it */
  bool marks_managed;       /* a copy node must say which of its ends are managed memory */
  /* Room for the arguments of a launch that decides a conditional. */
  char deciding[ARGUMENTS_LIMIT];
} Gpu;

/* For functions that release things, and cannot fail. If this does, the context is gone along with
   all that it held, so there is nothing to release. */
static inline bool gpu_try_enter(const Gpu *gpu) {
  return !cu.forked && cu.CtxPushCurrent(gpu->context) == CUDA_SUCCESS;
}

static inline Status gpu_enter(const Gpu *gpu) {
  return check(cu.forked ? CUDA_ERROR_NOT_INITIALIZED : cu.CtxPushCurrent(gpu->context),
               "use the device");
}

/* Gives the thread its own context back, and passes `status` on. */
static inline Status gpu_leave(Status status) {
  CUcontext ours;
  cu.CtxPopCurrent(&ours);
  return status;
}

/* Asking costs less than a push and a pop, so the calls that every launch makes do without those in
   a thread that has our context already. A WORK_CALL never does: the push is what keeps a library
   that sets the device from changing the thread's own. */
static inline bool gpu_is_current(const Gpu *gpu) {
  CUcontext current;
  return !cu.forked && cu.CtxGetCurrent(&current) == CUDA_SUCCESS && current == gpu->context;
}

typedef struct GpuStream {
  CUstream native;
  bool borrowed;
} GpuStream;

typedef struct GpuFunction {
  CUfunction native;
  Dim3 cluster;       /* that it requires, or all zeros */
  size_t count, size; /* of its parameters */
  uint32_t *offsets;
  void *extra[5], *pointers[]; /* scratch for launch_arguments */
} GpuFunction;

static inline bool launch_is_plain(const Launch *launch) {
  return !launch->cluster.x && !launch->cooperative;
}

/* The driver's two ways to take arguments, of which one is null. */
typedef struct GpuArguments {
  void **pointers, **extra;
} GpuArguments;

/* Good until the next call for the same function. The driver takes one packed block faster than a
   pointer to each argument, but not for every kind of launch. */
static inline GpuArguments launch_arguments(const Launch *launch, const void *packed) {
  GpuFunction *function = launch->function;
  if (function->count > 0 && launch_is_plain(launch)) {
    function->extra[0] = CU_LAUNCH_PARAM_BUFFER_POINTER;
    function->extra[1] = (void *)packed;
    function->extra[2] = CU_LAUNCH_PARAM_BUFFER_SIZE;
    function->extra[3] = &function->size;
    function->extra[4] = CU_LAUNCH_PARAM_END;
    return (GpuArguments){.extra = function->extra};
  }
  for (size_t i = 0; i < function->count; i++)
    function->pointers[i] = (char *)packed + function->offsets[i];
  return (GpuArguments){.pointers = function->pointers};
}

enum { MOST_LAUNCH_ATTRIBUTES = 2 };

/* Lists what a launch needs beyond its sizes, and returns how many there are. */
unsigned launch_attributes(const Launch *launch, CUlaunchAttribute *attributes);

/* With the context current. */
Status pool_create(Gpu *gpu);
bool memory_is_scarce(void);
bool memory_is_managed(const void *address);

extern const Communicator nccl_communicator;

bool cuda_attribute(Handle device, int index, const char **name, int *value);

Status cuda_alloc(Handle device, size_t bytes, bool pinned, void **address);
void cuda_free(Handle device, void *address, size_t bytes, bool pinned);
void cuda_trim(Handle device);
Status cuda_locate(Handle device, const void *address, size_t bytes, bool *pinned);
void cuda_link(Handle device, Handle other);
Status cuda_transfer(Handle device, const Copy *copy);

Status cuda_texture_create(Handle device, const Texture *texture, uint64_t *object);
void cuda_texture_destroy(Handle device, uint64_t object);

Status cuda_load(Handle device, const Program *program, Handle *module);
void cuda_unload(Handle device, Handle module);
Status cuda_function(Handle device, Handle module, const Signature *kernel, Handle *function);
Status cuda_variable(Handle device, Handle module, const Variable *variable, void **address);
Status cuda_get_attribute(Handle device, Handle function, FunctionAttribute which, int *value);
Status cuda_set_attribute(Handle device, Handle function, FunctionAttribute which, int value);
Status cuda_occupancy(Handle device, Handle function, uint32_t shared, int *block, int *blocks);

Status cuda_library_open(Handle device, const Problem *problem, Call *call);
Status cuda_library_workspace(Handle device, Handle library, const Problem *problem, size_t *bytes);
void cuda_library_close(Handle device, Handle library);

Status cuda_stream_create(Handle device, Handle *stream);
Status cuda_stream_wrap(Handle device, void *native, Handle *stream);
void cuda_stream_destroy(Handle device, Handle stream);
Status cuda_issue(Handle device, Handle stream, const Work *work);
Status cuda_launch_in_call(void *native_stream, const Launch *launch, const void *arguments);
Status cuda_stream_wait(Handle device, Handle stream, Handle event);

Status cuda_event_create(Handle device, bool timed, Handle *event);
void cuda_event_destroy(Handle device, Handle event);
Status cuda_event_record(Handle device, Handle event, Handle stream);
Status cuda_event_wait(Handle device, Handle event, int milliseconds, bool *done);
Status cuda_event_elapsed(Handle device, Handle earlier, Handle later, double *seconds);

Status cuda_exec_build(Handle device, const ExecNode *exec_nodes, size_t count, Handle *exec);
Status cuda_exec_patch(Handle device, Handle exec, size_t index, const ExecNode *exec_node);
Status cuda_exec_launch(Handle device, Handle exec, Handle stream, const char *name);
void cuda_exec_destroy(Handle device, Handle exec);

#endif
