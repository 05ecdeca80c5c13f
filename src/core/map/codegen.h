/* The source of generated kernels. */
#ifndef GG_CORE_MAP_CODEGEN_H
#define GG_CORE_MAP_CODEGEN_H

#include "core/map/schedule.h"

/* A kernel called gg_elementwise, whose one argument is a Job, the loop's test if there is one, the
   axes of the index maps, and then the fields that are numbers or in memory. */
void group_write_source(const Group *group, const Schedule *schedule, Text *text);

/* These have a kernel called gg_probe. The first's parameter has the type of a reduce's expression.
   The second has the formula as the user wrote it, for the compiler to quote in a message. */
void probe_write_source(const Op *op, Text *text);
void verbatim_write_source(const Op *op, Text *text);

/* What codegen.c shares with codegen_rows.c. */

typedef struct Writer {
  const Group *group;
  const Schedule *schedule;
  Text *text;
} Writer;

/* The offset that an index map gives for the element that `number`, an expression, names. */
void write_offset(const Writer *w, IndexMap map, const char *number);

/* Whether the kernel must load the field. */
bool field_is_loaded(const Writer *w, const Field *field);

/* A call of gg_load or gg_store. `pack` is the form of its variable. `along` numbers its first
   lane, and `other` its place in the field's other index map. */
void write_move(const Writer *w, const char *function, size_t field, const char *pack,
                const char *along, const char *other);

/* How the formulas of one phase name things. In a form, $ stands for the field's number. */
typedef struct Names {
  const char *forms[FIELD_TABLE];   /* of an operand, by its kind */
  const char *number;               /* the formula's `i` */
  const char *along, *lane, *other; /* where a table's elements are, as for write_move */
  const char *skipped;
} Names;

void write_field(const Writer *w, size_t field, const char *form); /* where @ is its type */
void write_guard(const Writer *w, const Member *member, const Names *names);
void write_call(const Writer *w, const Member *member, const Names *names);
void write_map(const Writer *w, const Member *member, const Names *names);
void write_constants(const Writer *w); /* of the variant */
void write_rows_kernel(const Writer *w);

#endif
