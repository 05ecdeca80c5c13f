/* Finds the memory of its own that compiled code may write, whatever the source called it. */
#ifndef GG_COMPILE_WRITABLE_H
#define GG_COMPILE_WRITABLE_H

#include "compile/program/program.h"
#include "compile/ptx.h"

/* Appends a hidden variable, for a symbol that reflection did not find. */
Status writable_add(Program *program, const char *symbol, size_t size);

/* Says that a GPU's kernels may write this symbol of global memory, as far as its code shows. */
Status writable_note(Program *program, const char *symbol, size_t size);

/* Notes each of these that is written. */
Status writable_note_all(Program *program, const PtxGlobals *globals);

#endif
