/* The strings by which NumPy knows a dtype, as on 64-bit Linux. */
#ifndef GG_CORE_FILE_DESCR_H
#define GG_CORE_FILE_DESCR_H

#include <stdbool.h>

#include "base/dtype.h"

/* Takes a kind and a size ("<f4"), a letter (">d", "|?") or a name ("float32", "double"). */
Status descr_parse(const char *descr, DType *dtype, bool *big_endian);

#endif
