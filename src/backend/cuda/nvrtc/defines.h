/* The user's macros. On NVRTC's command line they would reach its built-in header and the
   toolkit's, which have their own uses for names such as T, N and BLOCK_THREADS. */
#ifndef GG_BACKEND_CUDA_NVRTC_DEFINES_H
#define GG_BACKEND_CUDA_NVRTC_DEFINES_H

#include "compile/source/unit.h"

typedef struct Defines {
  Text header;     /* defines them, after our own headers */
  Text hide, show; /* directives for before and after each header that is not the user's */
  bool any;
  Strings options; /* the source's other options, and the macros that are meant for the toolkit */
} Defines;

/* Fills zeroed `defines`, which need defines_free even after a failure. */
Status defines_read(const Source *source, Defines *defines);
/* Fills `hide` and `show`. A macro that the user's files #undef is theirs, and is left alone. */
Status defines_guard(Defines *defines, const Unit *unit);

/* NVRTC expands no macro in a name such as "scale<T, N>". This does, once, for those without
   parameters, and replaces the string. */
Status defines_expand(const Defines *defines, char **expression);

void defines_free(Defines *defines);

#endif
