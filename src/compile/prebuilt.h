/* Programs from PTX or a cubin, whose kernels the user declares in CUDA C. */
#ifndef GG_COMPILE_PREBUILT_H
#define GG_COMPILE_PREBUILT_H

#include "compile/build.h"

/* It has declarations, or a file name that calls for them. */
bool source_is_prebuilt(const Source *source);

/* As program_build. The compiler reflects the declarations, and the code is the source's own. */
Status prebuilt_build(const Compiler *compiler, const char *target, const Source *source,
                      Program *program);

#endif
