/* The variables that PTX keeps in global memory. Safe on any text. */
#ifndef GG_COMPILE_PTX_H
#define GG_COMPILE_PTX_H

#include "base/text.h"

typedef struct PtxGlobal {
  char *symbol;
  size_t size;
  bool written; /* false only if its address serves for nothing but loads */
} PtxGlobal;

typedef VECTOR(PtxGlobal) PtxGlobals;

/* Fills a zeroed list, which needs ptx_globals_free even after a failure. */
Status ptx_globals(const char *ptx, PtxGlobals *globals);
void ptx_globals_free(PtxGlobals *globals);

#endif
