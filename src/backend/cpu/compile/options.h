/* NVRTC's options, as far as they mean anything on the CPU. */
#ifndef GG_BACKEND_CPU_COMPILE_OPTIONS_H
#define GG_BACKEND_CPU_COMPILE_OPTIONS_H

#include "compile/program/program.h"

typedef struct Options {
  Text directives; /* the macros to define and undefine, and the files to include first */
  const char *standard;
  bool quiet;
} Options;

/* Fills zeroed options. Folders to search are the unit's business. */
Status options_read(const Source *source, Options *options);

#endif
