/* Points out each #if that may have gone the wrong way for want of a header. */
#ifndef GG_COMPILE_SOURCE_CONDITIONS_H
#define GG_COMPILE_SOURCE_CONDITIONS_H

#include "compile/source/pieces.h"

/* Appends notes on a unit that has been swept. */
Status conditions_note(const Pruner *pruner, Text *log);

#endif
