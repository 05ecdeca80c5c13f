/* Collectives through NCCL, which is loaded on first use. The little that is needed of its
   interface is declared here, so that a build made without it finds it once it is installed.

   No call of NCCL's is ever captured. All ranks would have to capture together, so none could edit
   or rebuild a graph alone; and an abort would wait for each such graph to be destroyed. */
#include <dlfcn.h>
#include <stdlib.h>

#include "backend/cuda/cuda_backend.h"
#include "backend/cuda/loader/toolkit.h"
#include "base/dependency.h"

typedef struct Id {
  char bytes[COMMUNICATOR_ID_SIZE];
} Id;

int ncclGetUniqueId(Id *id);
int ncclCommInitRank(void **comm, int size, Id id, int rank);
int ncclCommGetAsyncError(void *comm, int *result);
int ncclCommAbort(void *comm);
const char *ncclGetErrorString(int result);
const char *ncclGetLastError(void *comm);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclAllReduce(const void *from, void *to, size_t count, int type, int op, void *comm,
                  CUstream stream);
int ncclReduceScatter(const void *from, void *to, size_t count, int type, int op, void *comm,
                      CUstream stream);
int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, void *comm,
                  CUstream stream);
int ncclAllGather(const void *from, void *to, size_t count, int type, void *comm, CUstream stream);
int ncclSend(const void *from, size_t count, int type, int peer, void *comm, CUstream stream);
int ncclRecv(void *to, size_t count, int type, int peer, void *comm, CUstream stream);

/* clang-format off */
#define NCCL_FUNCTIONS(X)                                                                          \
  X(nccl, GetUniqueId) X(nccl, CommInitRank) X(nccl, CommGetAsyncError) X(nccl, CommAbort)         \
  X(nccl, GetErrorString) X(nccl, GetLastError) X(nccl, GroupStart) X(nccl, GroupEnd)              \
  X(nccl, AllReduce) X(nccl, ReduceScatter) X(nccl, Broadcast) X(nccl, AllGather) X(nccl, Send)    \
  X(nccl, Recv)
/* clang-format on */

static const int types[DT_NONE] = {
    [DT_INT8] = 0,   [DT_UINT8] = 1,   [DT_INT32] = 2,   [DT_UINT32] = 3,  [DT_INT64] = 4,
    [DT_UINT64] = 5, [DT_FLOAT16] = 6, [DT_FLOAT32] = 7, [DT_FLOAT64] = 8, [DT_BFLOAT16] = 9};

/* One context at a time is the process's rank, so these need no lock. */
static ENTRY_POINTS(NCCL_FUNCTIONS) nccl;
static void *comm;
static CUdevice comm_device;

static Status check_nccl(int result, const char *action) {
  if (result == 0) return OK;
  const char *detail = nccl.GetLastError(NULL);
  return fail("NCCL cannot %s: %s", action, *detail ? detail : nccl.GetErrorString(result));
}

static Status load(void) {
  const char *named = secure_getenv("GPUGRAPH_NCCL");
  void *library =
      named && *named ? dlopen(named, RTLD_LAZY) : toolkit_open("nccl", cu.version / 1000);
  if (!library) return fail("%s", dlerror());
  return entry_points_find(library, ENTRY_NAMES(NCCL_FUNCTIONS), &nccl);
}

static Status nccl_start(void *id) {
  if (comm) return OK;
  if (load() != OK)
    return fail("ranks on GPUs need NCCL 2.13 or later: install it, or set GPUGRAPH_NCCL to the "
                "library's path (%s)",
                error_message());
  return id ? check_nccl(nccl.GetUniqueId(id), "make an id") : OK;
}

static Status nccl_open(void *device, const void *id, int rank, int size) {
  const Gpu *gpu = device;
  if (comm)
    return gpu->device == comm_device ? OK : fail("NCCL is already on cuda:%d", comm_device);
  CUcontext for_good; /* as the communicator is */
  TRY(check(cu.DevicePrimaryCtxRetain(&for_good, gpu->device), "open the device"));
  TRY(gpu_enter(gpu));
  void *made;
  TRY(gpu_leave(check_nccl(nccl.CommInitRank(&made, size, *(const Id *)id, rank), "start")));
  comm = made;
  comm_device = gpu->device;
  return OK;
}

/* As a group, the two halves do not wait for each other. */
static int sendrecv(const Share *send, const Share *receive, CUstream stream) {
  int result = nccl.GroupStart(), type = types[DT_UINT8];
  if (result == 0 && send->peer != NO_RANK)
    result = nccl.Send(send->address, send->count, type, send->peer, comm, stream);
  if (result == 0 && receive->peer != NO_RANK)
    result = nccl.Recv(receive->address, receive->count, type, receive->peer, comm, stream);
  int ended = nccl.GroupEnd();
  return result ? result : ended;
}

static int queue(const Collective *collective, CUstream stream) {
  const Share *send = &collective->send, *receive = &collective->receive;
  void *from = send->address, *to = receive->address;
  int type = types[send->dtype], op = (int)collective->combiner;
  switch (collective->kind) {
    case COLLECTIVE_BROADCAST:
      return nccl.Broadcast(from, to, send->count, type, send->peer, comm, stream);
    case COLLECTIVE_ALLGATHER: return nccl.AllGather(from, to, send->count, type, comm, stream);
    case COLLECTIVE_REDUCE_SCATTER:
      return nccl.ReduceScatter(from, to, receive->count, type, op, comm, stream);
    case COLLECTIVE_SENDRECV: return sendrecv(send, receive, stream);
    default: return nccl.AllReduce(from, to, send->count, type, op, comm, stream);
  }
}

static Status nccl_run(const Collective *collective, void *stream) {
  return check_nccl(queue(collective, stream), "queue a collective");
}

static Status nccl_check(void) {
  int result = 0;
  if (comm && !cu.forked) nccl.CommGetAsyncError(comm, &result);
  return check_nccl(result, "finish a collective");
}

static void nccl_abort(void *device) {
  if (!comm || !gpu_try_enter(device)) return;
  nccl.CommAbort(comm);
  comm = NULL;
  gpu_leave(OK);
}

const Communicator nccl_communicator = {nccl_start, nccl_open, nccl_run, nccl_check, nccl_abort};
