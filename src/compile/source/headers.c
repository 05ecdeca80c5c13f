/* A header is the user's if it is in one of the user's folders, else the compiler's if that has a
   version for devices, and else the host's, whatever its name. A host's header is never read: NVRTC
   cannot compile those of the system, and on the CPU they clash with our stand-ins. */
#include "compile/source/headers.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool name_matches(const char *name, const char *patterns) {
  for (size_t size; *patterns; patterns += size + (patterns[size] == ' ')) {
    char pattern[64];
    size = strcspn(patterns, " ");
    snprintf(pattern, sizeof pattern, "%.*s", (int)size, patterns);
    if (fnmatch(pattern, name, 0) == 0) return true;
  }
  return false;
}

bool header_is_for_gpus(const char *name) {
  return name_matches(name,
                      "cuda/* cub/* nv/* cooperative_groups* cuda_fp* cuda_bf16* cuda_pipeline* "
                      "cuda_awbarrier* curand_* cuComplex.h math_constants.h mma.h nvfunctional") &&
         !name_matches(name, "cub/device/* cub/util_allocator.cuh cuda/stream_ref *_host.h");
}

bool header_is_framework(const char *name) {
  return name_matches(name, "sys/* GL/* opencv2/* torch/* ATen/* c10/* pybind11/* Python.h mpi.h");
}

bool header_is_installed(const char *name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "/usr/include/%s", name);
  return !strpbrk(name, "./") || header_is_framework(name) || access(path, F_OK) == 0 ||
         name_matches(name,
                      "cuda.h cuda_runtime*.h cuda_profiler_api.h cublas.h cublas_v2.h cublasLt.h "
                      "cufft.h curand.h device_launch_parameters.h device_functions.h "
                      "vector_types.h vector_functions.h builtin_types.h thrust/* cub/device/*");
}

const char *header_replacement(const char *name) {
  if (name_matches(name, "cuda.h cuda[A-Z]*.h")) return "gg_driver.h";
  if (name_matches(name, "mma.h cuda_fp* cub/*")) return "gg_blas.h"; /* for the 16-bit floats */
  if (name_matches(name, "cublas* cusolver* cusparse*")) return "gg_blas.h";
  if (name_matches(name, "nccl*")) return "gg_nccl.h";
  return name_matches(name, "cufft*") ? "gg_fft.h" : "gg_host.h";
}
