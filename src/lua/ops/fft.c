/* b:fft, b:ifft, b:rfft and b:irfft */
#include "core/array/fft.h"

#include "lua/data/data.h"

enum { SELF = 1, OPTIONS, NAME, AXIS, N, NORM, OUT };
static const char *const option_names[] = {"name", "axis", "n", "norm", "out"};

/* A number, or a list of them. */
static void check_numbers(lua_State *L, int index, const char *what, Shape *numbers) {
  if (lua_istable(L, index)) check_shape(L, index, numbers);
  else *numbers = (Shape){1, {check_whole(L, index, what)}};
}

static FftNorm check_norm(lua_State *L) {
  static const char *const names[] = {"backward", "ortho", "forward"};
  const char *name = optional_text(L, NORM, "'norm'");
  for (FftNorm norm = NORM_BACKWARD; norm <= NORM_FORWARD; norm++)
    if (!name || strcmp(name, names[norm]) == 0) return norm;
  refuse(L, "'norm' must be \"backward\", \"ortho\" or \"forward\", got \"%.40s\"", name);
}

static Status run(lua_State *L, ArrayCall *call, void *kind, Value *result) {
  Shape axes = {1, {-1}}, lengths;
  FftOptions options = {*(FftKind *)kind, &axes, .norm = check_norm(L)};
  if (!lua_isnil(L, AXIS)) check_numbers(L, AXIS, "'axis'", &axes);
  if (!lua_isnil(L, N)) check_numbers(L, N, "'n'", &lengths), options.lengths = &lengths;
  options.out = optional_out(L, OUT);
  return array_fft(call, check_buffer(L, SELF), &options, result);
}

static int transform(lua_State *L, FftKind kind) {
  return run_array_into(L, NAME, OUT, run, &kind);
}

static int fft(lua_State *L) { return transform(L, FFT_FORWARD); }
static int ifft(lua_State *L) { return transform(L, FFT_INVERSE); }
static int rfft(lua_State *L) { return transform(L, FFT_FROM_REAL); }
static int irfft(lua_State *L) { return transform(L, FFT_TO_REAL); }

#define PARAMETERS                                                                                 \
  "options?", WITH_OPTIONS(option_names), .hint = "a length is an option, as in {n = 512}"

static const Declaration methods[] = {{"fft", fft, PARAMETERS},
                                      {"ifft", ifft, PARAMETERS},
                                      {"rfft", rfft, PARAMETERS},
                                      {"irfft", irfft, PARAMETERS},
                                      {NULL}};

const Binding fft_binding = {.extensions = {{CLASS_BUFFER, methods}}};
