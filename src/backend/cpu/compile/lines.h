/* From places in a module's code to the user's own lines. */
#ifndef GG_BACKEND_CPU_COMPILE_LINES_H
#define GG_BACKEND_CPU_COMPILE_LINES_H

#include "compile/source/unit.h"

/* Appends the sources to a linked image, where the loader ignores them. */
Status lines_attach(Text *image, const Unit *unit);

/* Appends "blur.cu:12: y[i] = x[i + 1];" for the first of these return addresses, counted from the
   module's base, that is in the user's code. Otherwise says why the line is unknown. */
void lines_describe(const Text *image, const uint32_t *calls, size_t count, Text *text);

#endif
