/* CUDA C through the host's C++ compiler. */
#ifndef GG_BACKEND_CPU_COMPILE_COMPILER_H
#define GG_BACKEND_CPU_COMPILE_COMPILER_H

#include "compile/program.h"

#define CHECK_TARGET "host, checked"

extern const Compiler cpu_compiler;

void cpu_compiler_describe(Text *text);

#endif
