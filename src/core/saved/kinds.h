/* The kinds of node that a file can hold, by the names that it has for them and their options.

   A kind whose state is all in its values and options is one row of the table in kinds.c. A row is
   a promise: files that have it must open for good. */
#ifndef GG_CORE_SAVED_KINDS_H
#define GG_CORE_SAVED_KINDS_H

#include "core/saved/records.h"
#include "core/task/op.h"

/* Op.options is a number in mixed radix, and this is one of its digits, from the lowest. */
typedef struct Option {
  const char *name;
  uint64_t radix;             /* 2 for a flag */
  const char *const *choices; /* a name for each value, or null */
  size_t choice_count;
} Option;

enum { OPTION_LIMIT = 6 };

typedef struct Kind {
  const char *name;
  const OpType *type;
  /* A letter for each value: b for a buffer, v for any value, and - for one that is not saved,
     since recording supplies it. Those after a ? may be left out. Null if Op.data settles them. */
  const char *values;
  Option options[OPTION_LIMIT];
  /* For what `prepare` takes on trust, because only the library records it. May be null. */
  bool (*is_sound)(const Op *op);
} Kind;

const Kind *kind_of(const OpType *type); /* null for one that cannot be saved */
Status kind_find(const char *name, const Kind **out);

/* How many of the op's values a file has. */
size_t kind_saved_values(const Kind *kind, const Op *op);

/* Adds the null values that are not saved, for which the op has room, and checks them all. */
enum { UNSAVED_LIMIT = 1 };
bool kind_complete(const Kind *kind, Op *op);

void write_options(Pen pen, const Kind *kind, uint32_t options);
Status read_options(Entry entry, const Kind *kind, uint32_t *options);

#endif
