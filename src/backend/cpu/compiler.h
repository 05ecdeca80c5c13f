/* CUDA C through the host's C++ compiler. */
#ifndef GG_BACKEND_CPU_COMPILER_H
#define GG_BACKEND_CPU_COMPILER_H

#include "compile/program.h"

extern const Compiler cpu_compiler;

void cpu_compiler_describe(Text *text);

#endif
