/* The text as a map and as a reduce. What is accepted mentions only the operands on offer.
   Any bytes after a zero are the names of two more operands. */
#include "core/map/formula.h"

#include <string.h>

#include "fuzz.h"

static const char *names[] = {"", "", "a", "x", "y", "z", "sqrtf", "long_name", "α", "\xff", "new"};

static void check(const Formula *formula) {
  bool assigns = false;
  assert(formula->count <= COUNT_OF(names));
  for (size_t i = 0; i < formula->count; i++) assigns |= formula->assigned[i];
  assert(assigns == (formula->reduction == NO_REDUCTION));
  assert(formula->wrapping.size > 0 || formula->count == 0);
  assert(formula->simple || !formula->arithmetic);
}

Status fuzz(const char *bytes, size_t size) {
  Context context = {0};
  char *text = mem_copy(bytes, size);
  const char *end = text + size, *name = text;
  for (int i = 0; i < 2; i++) {
    name += strlen(name);
    names[i] = name += name < end;
  }
  const Formula *formula;
  if (formula_find(&context, text, NO_REDUCTION, names, COUNT_OF(names), &formula) == OK)
    check(formula);
  Status status = formula_find(&context, text, REDUCE_SUM, names, COUNT_OF(names), &formula);
  if (status == OK) check(formula);
  formulas_release(&context);
  mem_free(text);
  return status;
}
