/* Finds NVRTC and loads it. */
#ifndef GG_BACKEND_CUDA_NVRTC_LIBRARY_H
#define GG_BACKEND_CUDA_NVRTC_LIBRARY_H

#include <limits.h>
#include <nvrtc.h>

#include "base/error.h"

#define NVRTC_FUNCTIONS(X)                                                                         \
  X(Version)                                                                                       \
  X(GetErrorString)                                                                                \
  X(GetNumSupportedArchs)                                                                          \
  X(GetSupportedArchs)                                                                             \
  X(CreateProgram)                                                                                 \
  X(DestroyProgram)                                                                                \
  X(AddNameExpression)                                                                             \
  X(CompileProgram)                                                                                \
  X(GetLoweredName)                                                                                \
  X(GetProgramLogSize)                                                                             \
  X(GetProgramLog)                                                                                 \
  X(GetPTXSize)                                                                                    \
  X(GetPTX)                                                                                        \
  X(GetCUBINSize)                                                                                  \
  X(GetCUBIN)

typedef struct Nvrtc {
  char path[PATH_MAX];
  char include[PATH_MAX]; /* the toolkit's headers; empty if they are not installed */
  int major, minor;
#define X(name) __typeof__(nvrtc##name) *name;
  NVRTC_FUNCTIONS(X)
#undef X
} Nvrtc;

/* Sets the two paths, and loads nothing. `newest` is a major version of CUDA, or 0 for any. */
Status nvrtc_find(int newest, Nvrtc *nvrtc);
/* Sets the rest. The library stays loaded. */
Status nvrtc_load(Nvrtc *nvrtc);

#endif
