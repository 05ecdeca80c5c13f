/* CUDA C through the host's C++ compiler. */
#ifndef GG_BACKEND_CPU_COMPILE_COMPILER_H
#define GG_BACKEND_CPU_COMPILE_COMPILER_H

#include "compile/program/program.h"

#define CHECK_TARGET "host, checked"

enum { CONSTANT_LIMIT = 64 << 10 }; /* bytes of __constant__ variables in a module, as in CUDA */

extern const Compiler cpu_compiler;

void cpu_compiler_describe(Text *text);
size_t cpu_constant_bytes(const Program *program);

#endif
