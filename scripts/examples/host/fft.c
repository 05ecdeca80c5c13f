/* A library's call as an operation: cuFFT on a GPU, and the plain sum on the CPU. */
#include "fft.h"

#include <complex.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <gpugraph.h>
#include <lauxlib.h>

#ifdef WITH_CUDA
#include <cufft.h>
#endif

enum { FROM, TO, WORKSPACE };

typedef struct Transform {
  int n;
#ifdef WITH_CUDA
  cufftHandle plan;
#endif
} Transform;

static const char *run_on_cpu(void *data, void *stream, const gg_argument *arguments) {
  int n = ((const Transform *)data)->n;
  const float *samples = arguments[FROM].address;
  float complex *bins = arguments[TO].address;
  for (int k = 0; k <= n / 2; k++) {
    double complex sum = 0, phase = 1, step = cexp(-2 * M_PI * I * k / n);
    for (int i = 0; i < n; i++, phase *= step) sum += samples[i] * phase;
    bins[k] = (float complex)sum;
  }
  return NULL;
}

#ifdef WITH_CUDA
static const char *run_cufft(void *data, void *stream, const gg_argument *arguments) {
  cufftHandle plan = ((const Transform *)data)->plan;
  if (cufftSetStream(plan, stream) || cufftSetWorkArea(plan, arguments[WORKSPACE].address) ||
      cufftExecR2C(plan, arguments[FROM].address, arguments[TO].address))
    return "cuFFT could not queue the transform";
  return NULL;
}

static void release_cufft(void *data) {
  cufftDestroy(((Transform *)data)->plan);
  free(data);
}

/* gpugraph provides the workspace, so that transforms on parallel branches do not share one. */
static bool plan_cufft(Transform *transform, gg_call *call) {
  if (cufftCreate(&transform->plan)) return false;
  if (cufftSetAutoAllocation(transform->plan, false) ||
      cufftMakePlan1d(transform->plan, transform->n, CUFFT_R2C, 1, &call->workspace)) {
    cufftDestroy(transform->plan);
    return false;
  }
  if (call->workspace == 0) call->workspace = 1; /* cuFFT takes no null work area */
  call->run = run_cufft;
  call->release = release_cufft;
  return true;
}
#else
static bool plan_cufft(Transform *transform, gg_call *call) { return false; }
#endif

/* The size of the argument in bytes. The handle goes before anything can raise. */
static size_t check_buffer(lua_State *L, int index, const char *dtype, bool *on_gpu) {
  gg_buffer *buffer = gg_lua_tobuffer(L, index);
  luaL_argcheck(L, buffer, index, gg_last_error());
  gg_buffer_info info;
  gg_buffer_describe(buffer, &info);
  bool matches = strcmp(info.dtype, dtype) == 0;
  *on_gpu = strncmp(info.device, "cuda", 4) == 0;
  gg_buffer_release(buffer);
  if (!matches) luaL_argerror(L, index, lua_pushfstring(L, "expected a buffer of %s", dtype));
  return info.bytes;
}

int fft(lua_State *L) {
  bool on_gpu;
  size_t n = check_buffer(L, 1, "float32", &on_gpu) / sizeof(float);
  size_t bins = check_buffer(L, 2, "complex64", &on_gpu) / sizeof(float complex);
  luaL_argcheck(L, n > 0 && n <= INT_MAX, 1, "too few or too many samples");
  luaL_argcheck(L, bins == n / 2 + 1, 2, "n samples give n / 2 + 1 bins");
  lua_settop(L, 2);

  Transform *transform = malloc(sizeof *transform);
  if (!transform) return luaL_error(L, "out of memory");
  transform->n = (int)n;
  gg_call call = {"fft", run_on_cpu, free, transform, .reads = 1, .writes = 1};
  if (on_gpu && !plan_cufft(transform, &call)) {
    free(transform);
    return luaL_error(L, "cuFFT cannot plan a transform of %I samples", (lua_Integer)n);
  }
  return gg_lua_call(L, &call);
}
