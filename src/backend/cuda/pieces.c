/* Instantiating, launching and destroying the pieces of an executable. They go to the stream in
   turn, but one that runs beside calls goes to a second stream. */
#include <stdatomic.h>

#include "backend/cuda/exec.h"
#include "base/helpers.h"

/* NVTX is all in its headers, which a toolkit may be installed without. With no profiler attached,
   a call tests one pointer. */
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) ((void)0)
#define nvtxRangePop() ((void)0)
#endif

static CUresult instantiate(Piece *piece) {
  if (!piece->graph || piece->native) return CUDA_SUCCESS;
  CUDA_GRAPH_INSTANTIATE_PARAMS params = {0};
  CUgraphExec native;
  CUresult result = cu.GraphInstantiateWithParams(&native, piece->graph, &params);
  if (result == CUDA_SUCCESS) piece->native = native;
  return result;
}

typedef struct Instantiation {
  const Gpu *gpu;
  GpuExec *exec;
  atomic_size_t claimed; /* of its pieces */
} Instantiation;

static void *instantiate_unclaimed(void *argument) {
  Instantiation *job = argument;
  if (!gpu_try_enter(job->gpu)) return NULL;
  for (size_t i; (i = job->claimed++) < job->exec->pieces.count;)
    if (instantiate(&job->exec->pieces.at[i]) != CUDA_SUCCESS) break;
  gpu_leave(OK);
  return NULL;
}

/* This is most of what a long graph costs, and the driver can work on a few pieces at once. A piece
   that failed meanwhile is tried again here, where the caller can be told why. */
Status instantiate_pieces(const Gpu *gpu, GpuExec *exec, size_t nodes) {
  enum { NODES_PER_HELPER = 2048, USEFUL_HELPERS = 3 };
  size_t wanted = exec->pieces.count > 1 ? nodes / NODES_PER_HELPER : 0;
  Instantiation job = {gpu, exec};
  Helpers helpers;
  helpers_start(&helpers, wanted < USEFUL_HELPERS ? wanted : USEFUL_HELPERS, instantiate_unclaimed,
                &job);
  if (helpers.count) instantiate_unclaimed(&job);
  helpers_join(&helpers);
  for (size_t i = 0; i < exec->pieces.count; i++)
    TRY(check(instantiate(&exec->pieces.at[i]), "instantiate the graph"));
  return OK;
}

static Status follow(const Gpu *gpu, CUstream stream, CUstream earlier) {
  TRY(check(cu.EventRecord(gpu->side_event, earlier), "record an event"));
  return check(cu.StreamWaitEvent(stream, gpu->side_event, 0), "order two streams");
}

static Status launch_piece(const Gpu *gpu, const Piece *piece, CUstream stream) {
  const Work *call = &piece->call;
  if (piece->forks) TRY(follow(gpu, gpu->side, stream));
  if (call->kind == WORK_CALL) return call->call.run(call->call.data, stream, call->arguments);
  if (!piece->native) return OK;
  TRY(check(cu.GraphLaunch(piece->native, piece->beside ? gpu->side : stream), "launch the graph"));
  return piece->beside ? follow(gpu, stream, gpu->side) : OK;
}

/* A launch that ran out of memory is tried again, so it must not have begun. The uploads take what
   the pieces need first. */
static Status launch_pieces(const Gpu *gpu, GpuExec *exec, CUstream stream) {
  const Piece *first = exec->pieces.at, *end = first + exec->pieces.count;
  for (const Piece *piece = first + 1; !exec->is_uploaded && piece < end; piece++)
    if (piece->native) TRY(check(cu.GraphUpload(piece->native, stream), "upload the graph"));
  exec->is_uploaded = true;
  for (const Piece *piece = first; piece < end; piece++) {
    Status status = launch_piece(gpu, piece, stream);
    if (status == OK) continue;
    if (piece == first || status == FAULTED) return status;
    cu.StreamSynchronize(stream); /* the core will take it that nothing is running */
    return fail("%s, after a part of it had run", error_message());
  }
  return OK;
}

Status cuda_exec_launch(Handle device, Handle exec, Handle stream, const char *name) {
  const GpuStream *on = stream;
  bool enters = !gpu_is_current(device);
  if (enters) TRY(gpu_enter(device));
  nvtxRangePushA(name ? name : "gpugraph");
  Status status = launch_pieces(device, exec, on->native);
  nvtxRangePop();
  return enters ? gpu_leave(status) : status;
}

/* With a conditional in the graph, this waits for every kernel that runs on the device. */
void cuda_exec_destroy(Handle device, Handle exec) {
  GpuExec *self = exec;
  if (gpu_try_enter(device)) {
    for (size_t i = 0; i < self->pieces.count; i++) {
      if (self->pieces.at[i].native) cu.GraphExecDestroy(self->pieces.at[i].native);
      if (self->pieces.at[i].graph) cu.GraphDestroy(self->pieces.at[i].graph);
    }
    gpu_leave(OK);
  }
  for (size_t i = 0; i < self->pieces.count; i++)
    mem_free((void *)self->pieces.at[i].call.arguments);
  mem_free(self->pieces.at);
  mem_free(self);
}
