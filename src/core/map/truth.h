/* Recognises the expressions whose sum is a count. */
#ifndef GG_CORE_MAP_TRUTH_H
#define GG_CORE_MAP_TRUTH_H

#include "core/map/syntax.h"

/* Whether an expression can only be 0 or 1, whatever its operands are. In doubt, false. */
bool syntax_is_truth(const Syntax *s);

#endif
