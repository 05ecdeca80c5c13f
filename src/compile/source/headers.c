/* NVRTC sees none of the system's headers, and on the CPU they clash with our stand-ins for the C
   library. So both compilers get an embedded header in place of any that the system has installed.
   The lists are for headers that this machine may lack, and for the exceptions to that rule. */
#include "compile/source/headers.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Each list has patterns as the shell's, with single spaces between them. */
static const char known_host[] =
    /* C++ */
    "any atomic bitset charconv chrono condition_variable deque exception execution filesystem "
    "format forward_list fstream functional future iomanip ios iosfwd iostream istream iterator "
    "list locale map memory mutex numeric optional ostream queue random ranges ratio regex set "
    "shared_mutex span sstream stack stdexcept streambuf string string_view system_error thread "
    "tuple typeindex typeinfo unordered_map unordered_set valarray variant vector bits/stdc++.h "
    /* C and the system */
    "cctype cerrno clocale csignal cstdarg cwchar ctype.h errno.h locale.h signal.h stdarg.h "
    "wchar.h dirent.h dlfcn.h fcntl.h getopt.h malloc.h memory.h pthread.h strings.h unistd.h "
    "sys/* windows.h omp.h mpi.h immintrin.h GL/* opencv2/* "
    /* CUDA and its libraries */
    "cuda.h cuda_runtime.h cuda_runtime_api.h cuda_profiler_api.h cuda_gl_interop.h "
    "device_launch_parameters.h device_functions.h cublas.h cublas_v2.h cublasLt.h cudnn.h "
    "cufft.h cufftXt.h curand.h cusolverDn.h cusolverSp.h cusparse.h cusparse_v2.h nccl.h npp.h "
    "nvml.h nvrtc.h nvToolsExt.h nvtx3/* thrust/* helper_cuda.h helper_functions.h "
    "helper_timer.h helper_string.h helper_image.h helper_gl.h "
    /* PyTorch's extensions */
    "torch/* ATen/* c10/* pybind11/* Python.h";

/* Host headers that live with the toolkit or the C++ compiler, and not in the system's folders. */
static const char elsewhere[] =
    "cublas* cudnn* cufft* cusolver* cusparse* cupti* cufile* cutensor* nccl* npp* nvjpeg* "
    "nvJitLink.h nvvm.h cuda[A-Z]*.h cuda_*_interop.h cuda_occupancy.h *intrin.h arm_neon.h "
    "cpuid.h cxxabi.h stdalign.h stdatomic.h iso646.h bits/* ext/* experimental/*";

/* The system has these too, but a device has its own. */
static const char for_devices[] =
    "stdint.h cstdint inttypes.h cinttypes limits.h climits float.h cfloat math.h cmath stddef.h "
    "cstddef stdio.h cstdio stdlib.h cstdlib string.h cstring assert.h cassert time.h ctime "
    "stdbool.h initializer_list algorithm type_traits utility limits array complex bit compare "
    "concepts numbers new thrust/complex.h";

static bool matches(const char *name, const char *patterns) {
  for (size_t size; *patterns; patterns += size + (patterns[size] == ' ')) {
    char pattern[64];
    size = strcspn(patterns, " ");
    snprintf(pattern, sizeof pattern, "%.*s", (int)size, patterns);
    if (fnmatch(pattern, name, 0) == 0) return true;
  }
  return false;
}

/* Some systems install the toolkit's headers among their own. The notice at the top tells those. */
static bool is_nvidias(const char *path) {
  char top[1024];
  FILE *file = fopen(path, "rbe");
  if (!file) return false;
  size_t size = fread(top, 1, sizeof top, file);
  fclose(file);
  return memmem(top, size, "NVIDIA", strlen("NVIDIA")) != NULL;
}

static bool is_systems(const char *name) {
  static const char *const folders[] = {"/usr/local/include", "/usr/include",
                                        "/usr/include/x86_64-linux-gnu",
                                        "/usr/include/aarch64-linux-gnu"};
  for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
    char path[PATH_MAX];
    struct stat info;
    if (snprintf(path, sizeof path, "%s/%s", folders[i], name) < PATH_MAX &&
        stat(path, &info) == 0 && S_ISREG(info.st_mode))
      return !is_nvidias(path);
  }
  return false;
}

bool header_is_standard(const char *name) { return *name && !strpbrk(name, "./"); }

bool header_is_known_host(const char *name) {
  return matches(name, known_host) && !matches(name, for_devices);
}

static bool is_host(const char *name, bool quoted) {
  if (matches(name, for_devices)) return false;
  /* In quotes, a name such as "cublas_utils.h" is more likely a missing header of the user's. */
  if (!quoted && (header_is_standard(name) || matches(name, elsewhere))) return true;
  return matches(name, known_host) || is_systems(name);
}

const char *header_replacement(const char *name, bool quoted) {
  if (!is_host(name, quoted)) return NULL;
  if (matches(name, "cuda.h cuda[A-Z]*.h")) return "gg_driver.h";
  if (matches(name, "cublas* cusolver* cusparse* nccl*")) return "gg_blas.h";
  return matches(name, "cufft*") ? "gg_fft.h" : "gg_host.h";
}
