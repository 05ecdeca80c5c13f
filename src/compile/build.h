/* From CUDA C to a program, by way of the disk cache. */
#ifndef GG_COMPILE_BUILD_H
#define GG_COMPILE_BUILD_H

#include "compile/program/program.h"

/* For Compiler.identify: appends a file's path, size and time of change. */
void identify_file(Text *identity, const char *path);

/* Compiles, or reads the disk cache. On failure `program` is left empty. Thread-safe. */
Status program_build(const Compiler *compiler, const char *target, const Source *source,
                     Program *program);

#endif
