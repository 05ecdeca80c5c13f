/* The functions that call themselves, whose depth the CPU holds to a GPU's stack. */
#ifndef GG_BACKEND_CPU_COMPILE_RECURSION_H
#define GG_BACKEND_CPU_COMPILE_RECURSION_H

#include "base/map.h"
#include "compile/source/token.h"

/* Adds the address of each one's opening brace, in preprocessed text, to the keys of `bodies`. */
Status recursion_find(Lexer lexer, Map *bodies);

#endif
