/* Finds the CUDA Toolkit at run time. A toolkit is recognised by its NVRTC, and its headers and
   other libraries are looked for relative to that, so that they all come from one install. */
#ifndef GG_BACKEND_CUDA_LOADER_TOOLKIT_H
#define GG_BACKEND_CUDA_LOADER_TOOLKIT_H

#include <limits.h>

#include "base/error.h"

enum { OLDEST_MAJOR = 12, OLDEST_MINOR = 4, NEWEST_MAJOR = 15 };

typedef struct Toolkit {
  char nvrtc_path[PATH_MAX];
  char include[PATH_MAX]; /* the folder of its headers; empty if they are not installed */
} Toolkit;

/* `newest` is the latest major version of CUDA to accept, or 0 for any. NVRTC is not loaded, unless
   only the dynamic loader knows where it is. */
Status toolkit_find(int newest, Toolkit *toolkit);

/* Loads a library such as "cublas" for good: from beside NVRTC, or else from wherever NVRTC is
   looked for. After a null, dlerror says why. */
void *toolkit_open(const char *name, int newest);

#endif
