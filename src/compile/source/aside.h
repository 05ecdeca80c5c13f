/* Sets aside the declarations that did not compile, and all that depend on them. */
#ifndef GG_COMPILE_SOURCE_ASIDE_H
#define GG_COMPILE_SOURCE_ASIDE_H

#include "compile/source/pieces.h"

/* Blanks them among the kept pieces, and lists their kernels in Failures.refused. Fails with the
   diagnostics if that would not help, would leave no kernel, or would take one of Source.names. */
Status set_aside(Pruner *pruner, const Source *source, Failures *failures);

#endif
