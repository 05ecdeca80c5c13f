/* NVRTC, loaded at run time. */
#ifndef GG_BACKEND_CUDA_NVRTC_LIBRARY_H
#define GG_BACKEND_CUDA_NVRTC_LIBRARY_H

#include <nvrtc.h>

#include "backend/cuda/loader/toolkit.h"
#include "base/dependency.h"
#include "base/text.h"

#define NVRTC_FUNCTIONS(X)                                                                         \
  X(nvrtc, Version)                                                                                \
  X(nvrtc, GetErrorString)                                                                         \
  X(nvrtc, GetNumSupportedArchs)                                                                   \
  X(nvrtc, GetSupportedArchs)                                                                      \
  X(nvrtc, CreateProgram)                                                                          \
  X(nvrtc, DestroyProgram)                                                                         \
  X(nvrtc, AddNameExpression)                                                                      \
  X(nvrtc, CompileProgram)                                                                         \
  X(nvrtc, GetLoweredName)                                                                         \
  X(nvrtc, GetProgramLogSize)                                                                      \
  X(nvrtc, GetProgramLog)                                                                          \
  X(nvrtc, GetPTXSize)                                                                             \
  X(nvrtc, GetPTX)                                                                                 \
  X(nvrtc, GetCUBINSize)                                                                           \
  X(nvrtc, GetCUBIN)

typedef struct Nvrtc {
  Toolkit toolkit;
  int major, minor;
  NVRTC_FUNCTIONS(ENTRY_POINTER)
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
