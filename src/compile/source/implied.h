/* Gives a source what it would have under nvcc without asking. */
#ifndef GG_COMPILE_SOURCE_IMPLIED_H
#define GG_COMPILE_SOURCE_IMPLIED_H

#include "compile/source/unit.h"

/* For a pruned unit: appends the #includes that the compiler must read before it, and makes its
   tests of __NVCC__ and __GNUC__ succeed. */
Status implied_add(Unit *unit, Failures *failures, Text *includes);

#endif
