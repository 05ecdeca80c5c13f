/* The few edits that turn preprocessed CUDA C into C++, where macros cannot. */
#ifndef GG_BACKEND_CPU_COMPILE_REWRITE_H
#define GG_BACKEND_CPU_COMPILE_REWRITE_H

#include "base/text.h"

#define PRELUDE_END "__GG_PRELUDE_ENDS" /* the prelude's last macro */

/* `input` comes from `-E -dD`. Lines keep their numbers, and the user's macros move to the end,
   where the names of wanted kernels may use them. */
Status rewrite_source(const Text *input, Text *output);

#endif
