/* The spelling of NVRTC's options. */
#ifndef GG_COMPILE_PROGRAM_OPTION_H
#define GG_COMPILE_PROGRAM_OPTION_H

#include "base/text.h"

/* NULL unless the word at `*i` is the option with one of these names. Otherwise its value, as in
   "-Idir", "--include-path=dir" or "-I dir". That may be the next word, and then `*i` moves on to
   it. A missing value is "". */
const char *option_value(const Strings *words, size_t *i, const char *brief, const char *full);

#endif
