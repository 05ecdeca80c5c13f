/* Makes a formula's integers wrap, by writing its operators as kernels/arithmetic.h asks. */
#ifndef GG_CORE_MAP_WRAPPING_H
#define GG_CORE_MAP_WRAPPING_H

#include "core/map/formula.h"
#include "core/map/syntax.h"

/* Fills `wrapping` from the formula's text and names. Every token stays on its line. */
Status write_wrapping(const Syntax *syntax, Formula *formula);

/* What an operand is called there: its own name, unless that could be a macro's, such as NAN, or
   has letters that NVRTC cannot read. */
void write_operand_name(Text *text, const char *name);

#endif
