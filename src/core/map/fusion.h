/* Which neighbouring maps and reduces can be one kernel, with the same results to the bit.

   A group runs in three phases. Every thread works out the prologue, of one-element maps, for
   itself. The main phase is maps of one length, and perhaps a reduce. One thread then runs the
   epilogue: more one-element maps, and perhaps the test of the loop around the group. */
#ifndef GG_CORE_MAP_FUSION_H
#define GG_CORE_MAP_FUSION_H

#include "core/map/map.h"

enum { MEMBER_LIMIT = 32, FIELD_LIMIT = 96 };

typedef enum Phase { PROLOGUE, MAIN, EPILOGUE } Phase;

typedef enum FieldKind {
  FIELD_NUMBER,
  FIELD_ARRAY, /* each thread keeps its own elements in registers, from map to map */
  FIELD_SCALAR /* each thread loads a copy at the start, and one stores it at the end */
} FieldKind;

/* One argument of the kernel. Operands that are the same memory share one. */
typedef struct Field {
  const Value *value;
  FieldKind kind;
  DType dtype;
  bool written;
  bool shared; /* every block uses it */
} Field;

typedef struct Member {
  const Op *op;
  Phase phase;
  bool runs;
  uint8_t fields[OPERAND_LIMIT + 1];
} Member;

/* Borrows its ops. */
typedef struct Group {
  size_t member_count, field_count, array_count;
  size_t length;         /* of the main phase */
  const Member *reducer; /* or null */
  bool has_main;
  bool joins;     /* the epilogue must wait for every block */
  const Op *loop; /* or null */
  bool loop_runs;
  Member members[MEMBER_LIMIT];
  Field fields[FIELD_LIMIT];
} Group;

void group_begin(Group *group);

/* Both leave the group as it was, and return false, if the op must have its own kernel. A valid op
   always fits an empty group. */
bool group_add(Group *group, const Op *op, bool runs);
bool group_add_loop_test(Group *group, const Op *loop, bool runs);

#endif
