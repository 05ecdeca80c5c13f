/* Fusion: which neighbouring maps and reduces can be one kernel, with the same results to the bit.

   A map is limited by memory, so two maps in one kernel cost little more than one: a thread loads
   its elements once, and keeps them in registers from formula to formula. That is right only if no
   thread needs what another has written. So two operands that overlap, where either is written,
   must be the very same elements. They then share one field, which is one argument of the kernel.

   Solvers also have maps of one element, such as alpha = rr / pq, and each would cost a launch. So
   a group runs in three phases. Every thread works out the prologue, of one-element maps, for
   itself. The main phase is maps of one length, and perhaps a reduce at their end. One thread then
   runs the epilogue: more one-element maps, and perhaps the test of the loop around the group.
   That thread stores all the scalars. If it needs a reduce's result, or stores a scalar that other
   blocks read, then it must go last: the blocks "join" by counting themselves on an atomic.

   Groups are grown greedily, in recorded order. Nothing is reordered, and no store is left out. */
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
