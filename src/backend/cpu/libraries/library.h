/* The CPU's numerical libraries. A call runs on one worker, perhaps beside others that have the
   same handle, and cannot fail: all that it needs is made with the handle, or is in its workspace.
 */
#ifndef GG_BACKEND_CPU_LIBRARIES_LIBRARY_H
#define GG_BACKEND_CPU_LIBRARIES_LIBRARY_H

#include "backend/cpu/device.h"

typedef struct CpuHandle {
  const struct CpuLibrary *library;
  int threads;
  bool has_blas;
  struct Line *lines; /* an FFT's, one for each axis */
} CpuHandle;

/* Only `run` is required. `destroy` also follows a `create` that failed. */
typedef struct CpuLibrary {
  void (*run)(const CpuHandle *handle, const Problem *problem);
  size_t (*measure)(const CpuHandle *handle, const Problem *problem);
  Status (*create)(CpuHandle *handle, const Problem *problem);
  void (*destroy)(CpuHandle *handle);
} CpuLibrary;

extern const CpuLibrary cpu_gemm, cpu_fft, cpu_sparse, cpu_solver;

#endif
