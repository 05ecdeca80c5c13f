/* The C++ compiler's messages, cut down to what concerns the user's own lines. */
#ifndef GG_BACKEND_CPU_COMPILE_DIAGNOSTICS_H
#define GG_BACKEND_CPU_COMPILE_DIAGNOSTICS_H

#include "compile/source/unit.h"

/* Line n of this file is the code made for probe n - 1. */
#define PROBE_FILE "<kernels>"

/* Appends each error or warning, with the line that it is about. Messages about the files in
   `folder` are moved to the user's line that led there. `carets`: whether columns are true. */
void diagnostics_format(const char *messages, const Unit *unit, const char *folder, bool carets,
                        Text *text);

/* The probe that the first error is about, or -1. Its message goes to `*why`. */
long diagnostics_probe(const char *messages, Text *why);

#endif
