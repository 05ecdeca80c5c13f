/* NVRTC, loaded at run time. */
#ifndef GG_BACKEND_CUDA_NVRTC_LIBRARY_H
#define GG_BACKEND_CUDA_NVRTC_LIBRARY_H

#include <nvrtc.h>

#include "backend/cuda/loader/toolkit.h"
#include "base/text.h"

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
  Toolkit toolkit;
  int major, minor;
#define X(name) __typeof__(nvrtc##name) *name;
  NVRTC_FUNCTIONS(X)
#undef X
} Nvrtc;

/* Loads the NVRTC of `toolkit`, which toolkit_find has filled, and sets the other fields. The
 * library stays loaded. */
Status nvrtc_load(Nvrtc *nvrtc);

Status nvrtc_check(const Nvrtc *nvrtc, nvrtcResult result);

/* Replaces `text` with one of a compilation's outputs. */
Status nvrtc_fetch(const Nvrtc *nvrtc, nvrtcProgram compiled,
                   nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                   nvrtcResult (*get)(nvrtcProgram, char *), Text *text);

#endif
