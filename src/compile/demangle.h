/* Names and types as C programmers write them, from mangled names. */
#ifndef GG_COMPILE_DEMANGLE_H
#define GG_COMPILE_DEMANGLE_H

#include "base/text.h"

/* Appends the parameter types of the first `void (...)` in a mangled name. Appends none if there is
   no C++ library on this machine to read it, or if that library gives up. */
Status demangle_parameters(const char *mangled, Strings *types);

/* Appends "scale(int, float*)", or else the symbol itself. `long long` is spelt `long`, since
   compilers differ on which of them int64_t is. */
void demangle_kernel(const char *symbol, Text *text);

/* Appends a name that is the same in each compilation, such as "step(int*)::count". */
void demangle_variable(const char *symbol, Text *name);

/* Appends "ns::blur" for a kernel's or variable's symbol. False for templates and local names. */
bool demangle_name(const char *symbol, Text *name);

#endif
