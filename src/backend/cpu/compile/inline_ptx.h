/* Translates the simpler inline PTX into C++. */
#ifndef GG_BACKEND_CPU_COMPILE_INLINE_PTX_H
#define GG_BACKEND_CPU_COMPILE_INLINE_PTX_H

#include "base/text.h"

/* `group` is the parentheses after `asm`. Appends a statement on one line, less its semicolon,
   which needs kernels/cpu/ptx.h. Appends nothing if any part of it needs a GPU. Safe on any bytes.
 */
Status inline_ptx_translate(const char *group, Text *statement);

#endif
