/* The toolkit's numerical libraries, each loaded on first use. A file here declares the little that
   it needs of one's interface, so that a build made without it finds it once it is installed. */
#ifndef GG_BACKEND_CUDA_LIBRARIES_LIBRARY_H
#define GG_BACKEND_CUDA_LIBRARIES_LIBRARY_H

#include <library_types.h>

#include "backend/cuda/cuda_backend.h"
#include "base/dependency.h"

typedef struct GpuHandle {
  const struct GpuLibrary *library;
  const Gpu *gpu;
  bool exists; /* there is something to destroy, even if `create` went on to fail */
  union {
    void *native;
    int plan; /* cuFFT's */
  };
  void *captured, *blas;  /* beside cuSOLVER's, or null */
  size_t workspace_bytes; /* what `create` found out, for `measure` */
} GpuHandle;

/* Its functions run with the context current. Each gives the library's own status, which is 0 for
   success, or else minus a result of the driver's. */
typedef struct GpuLibrary {
  const char *name, *file;
  const char *variable; /* of the environment, which may have its path */
  const char *user;     /* what needs it */
  const char *const *entry_names;
  void *entry_points;
  int (*create)(GpuHandle *handle, const Problem *problem);
  void (*destroy)(GpuHandle *handle);
  int (*measure)(GpuHandle *handle, const Problem *problem, size_t *workspace_bytes);
  int (*run)(GpuHandle *handle, CUstream stream, const Problem *problem);
  int out_of_memory;                   /* its status for that */
  const char *(**explain)(int status); /* an entry point, or null */
  bool loaded;
} GpuLibrary;

extern GpuLibrary cublas_library, cufft_library, cusparse_library, cusolver_library;

#define LIBRARY_TRY(call)                                                                          \
  do {                                                                                             \
    int result_ = (call);                                                                          \
    if (result_ != 0) return result_;                                                              \
  } while (0)

cudaDataType data_type(DType dtype);

static inline int library_copy(void *to, const void *from, size_t bytes, CUstream stream) {
  return -(int)cu.MemcpyAsync(device_pointer(to), device_pointer(from), bytes, stream);
}

/* For dividing a workspace. */
static inline size_t aligned_bytes(size_t bytes) { return round_up(bytes, 256); }

#endif
