/* The CUDA driver, loaded at run time so that one build serves machines with and without a GPU. */
#ifndef GG_BACKEND_CUDA_LOADER_DRIVER_H
#define GG_BACKEND_CUDA_LOADER_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>

#include "base/text.h"

enum { OLDEST_DRIVER = 12040, DRIVER_WITH_SWITCH = 12080 };

/* One name can have several signatures, so each is asked for at the version of its type. */
#define DRIVER_ENTRY_POINTS(X)                                                                     \
  X(CtxCreate, 3020)                                                                               \
  X(CtxDestroy, 4000)                                                                              \
  X(CtxEnablePeerAccess, 4000)                                                                     \
  X(CtxGetCurrent, 4000)                                                                           \
  X(CtxGetLimit, 3010)                                                                             \
  X(CtxPopCurrent, 4000)                                                                           \
  X(CtxPushCurrent, 4000)                                                                          \
  X(CtxSetLimit, 3010)                                                                             \
  X(DeviceGet, 2000)                                                                               \
  X(DeviceGetAttribute, 2000)                                                                      \
  X(DeviceGetCount, 2000)                                                                          \
  X(DeviceGetName, 2000)                                                                           \
  X(DevicePrimaryCtxRelease, 11000)                                                                \
  X(DevicePrimaryCtxRetain, 7000)                                                                  \
  X(DeviceTotalMem, 3020)                                                                          \
  X(EventCreate, 2000)                                                                             \
  X(EventDestroy, 4000)                                                                            \
  X(EventElapsedTime, 2000)                                                                        \
  X(EventQuery, 2000)                                                                              \
  X(EventRecord, 2000)                                                                             \
  X(EventSynchronize, 2000)                                                                        \
  X(FuncGetAttribute, 2020)                                                                        \
  X(FuncGetParamInfo, 12040)                                                                       \
  X(FuncSetAttribute, 9000)                                                                        \
  X(GetErrorName, 6000)                                                                            \
  X(GetErrorString, 6000)                                                                          \
  X(GraphAddChildGraphNode, 10000)                                                                 \
  X(GraphAddEmptyNode, 10000)                                                                      \
  X(GraphAddKernelNode, 12000)                                                                     \
  X(GraphAddMemcpyNode, 10000)                                                                     \
  X(GraphAddMemsetNode, 10000)                                                                     \
  X(GraphAddNode, 12030)                                                                           \
  X(GraphConditionalHandleCreate, 12030)                                                           \
  X(GraphCreate, 10000)                                                                            \
  X(GraphDestroy, 10000)                                                                           \
  X(GraphExecChildGraphNodeSetParams, 11010)                                                       \
  X(GraphExecDestroy, 10000)                                                                       \
  X(GraphExecKernelNodeSetParams, 12000)                                                           \
  X(GraphExecMemcpyNodeSetParams, 10020)                                                           \
  X(GraphExecMemsetNodeSetParams, 10020)                                                           \
  X(GraphInstantiateWithParams, 12000)                                                             \
  X(GraphKernelNodeSetAttribute, 11000)                                                            \
  X(GraphLaunch, 10000)                                                                            \
  X(GraphUpload, 11010)                                                                            \
  X(Init, 2000)                                                                                    \
  X(LaunchKernel, 4000)                                                                            \
  X(LaunchKernelEx, 11060)                                                                         \
  X(MemAlloc, 3020)                                                                                \
  X(MemAllocFromPoolAsync, 11020)                                                                  \
  X(MemFree, 3020)                                                                                 \
  X(MemFreeAsync, 11020)                                                                           \
  X(MemFreeHost, 2000)                                                                             \
  X(MemGetInfo, 3020)                                                                              \
  X(MemHostAlloc, 2020)                                                                            \
  X(MemPoolCreate, 11020)                                                                          \
  X(MemPoolDestroy, 11020)                                                                         \
  X(MemPoolTrimTo, 11020)                                                                          \
  X(MemcpyAsync, 4000)                                                                             \
  X(MemsetD16Async, 3020)                                                                          \
  X(MemsetD32Async, 3020)                                                                          \
  X(MemsetD8Async, 3020)                                                                           \
  X(ModuleGetFunction, 2000)                                                                       \
  X(ModuleGetGlobal, 3020)                                                                         \
  X(ModuleLoadDataEx, 2010)                                                                        \
  X(ModuleUnload, 2000)                                                                            \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050)                                               \
  X(OccupancyMaxPotentialBlockSize, 6050)                                                          \
  X(PointerGetAttributes, 7000)                                                                    \
  X(StreamBeginCapture, 10010)                                                                     \
  X(StreamCreate, 2000)                                                                            \
  X(StreamDestroy, 4000)                                                                           \
  X(StreamEndCapture, 10000)                                                                       \
  X(StreamGetCtx, 9020)                                                                            \
  X(StreamSynchronize, 2000)                                                                       \
  X(StreamWaitEvent, 3020)                                                                         \
  X(TexObjectCreate, 5000)                                                                         \
  X(TexObjectDestroy, 5000)

/* Written once, by driver_start; `forked` also in the child of a fork. */
typedef struct Driver {
#define DECLARE(name, version) PFN_cu##name##_v##version name;
  DRIVER_ENTRY_POINTS(DECLARE)
#undef DECLARE
  int version;  /* 1000 * major + 10 * minor */
  int features; /* the version whose features we use, which may be older */
  int devices;
  bool has_twin; /* cuda:1 is a second context on the only GPU */
  bool forked;
} Driver;

extern __attribute__((visibility("hidden"))) Driver cu;

/* Succeeds if there is at least one device. Thread-safe; the first answer stands until a fork. */
Status driver_start(void);

void driver_describe(Text *text);

/* Sets "CUDA cannot <action>: <why>", or describes the fault that the result tells of. */
__attribute__((cold)) Status driver_failure(CUresult result, const char *action);

static inline Status check(CUresult result, const char *action) {
  if (result == CUDA_SUCCESS) return OK;
  Status status = driver_failure(result, action);
  return status == OK ? FAILED : status; /* spelt out for analysers */
}

static inline CUdeviceptr device_pointer(const void *address) { return (uintptr_t)address; }

static inline void *plain_pointer(CUdeviceptr address) {
  return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
