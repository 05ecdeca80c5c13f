/* Fusion: which neighbouring maps and reduces can be one kernel, with the same results to the bit.

   A map is limited by memory, so two maps in one kernel cost little more than one: a thread loads
   its elements once, and keeps them in registers from formula to formula. That is right only if no
   thread needs what another has written. So two operands that overlap, where either is written,
   must be the very same elements. They then share one field, which is one argument of the kernel.
   A field whose storage is a temporary is only ever in registers.

   Solvers also have maps of one element, such as alpha = rr / pq, and each would cost a launch. So
   a flat group runs in three phases. Every thread works out the prologue, of one-element maps, for
   itself. The main phase is maps of one length, and perhaps a reduce of all elements at their end.
   One thread then runs the epilogue: more one-element maps, and perhaps the test of the loop around
   the group. That thread stores all the scalars. If it needs a reduce's result, or stores a scalar
   that other blocks read, then it must go last: the blocks "join" by counting themselves.

   A reduce along axes makes its group go by rows instead, with a row for each element of its
   result. Members then cover either all elements (the main phase), or one for each row. If a row
   fits the registers of one block, they can come in any order, and with more reduces of the same
   rows: that is how a softmax is one kernel. Otherwise the main phase ends at the first reduce.

   A product with few rows is such a reduce, which only maps with one element for each row may
   follow. The members before it are its "lead": a group by rows of their own, which makes the
   product's vector, as a layer norm does. Each block runs that for the one vector that it needs.

   Groups are grown in order, one member at a time. */
#ifndef GG_CORE_MAP_FUSION_H
#define GG_CORE_MAP_FUSION_H

#include "core/map/product.h"

enum { MEMBER_LIMIT = 32, FIELD_LIMIT = 96 };

typedef enum Phase { PROLOGUE, MAIN, EPILOGUE, PER_ROW } Phase;

typedef enum FieldKind {
  FIELD_NUMBER,
  FIELD_ARRAY,  /* each thread keeps its own elements in registers, from map to map */
  FIELD_SCALAR, /* each thread loads a copy at the start, and one stores it at the end */
  FIELD_ROW,    /* likewise, for each row */
  FIELD_TABLE   /* a formula subscripts it, and it stays in memory */
} FieldKind;

/* Where the elements are, by row and by column. A flat group is one row. */
typedef struct Indexing {
  IndexMap rows, columns;
} Indexing;

/* One argument of the kernel. Operands that are the same memory share one. */
typedef struct Field {
  const Value *value;
  FieldKind kind;
  DType dtype;
  Indexing indexing;
  uint8_t first_user; /* a member */
  bool read;          /* something may see what it held at the start */
  bool written;
  bool shared;    /* every block uses it */
  bool leads;     /* it is the lead's, and is indexed by the lead's rows */
  bool is_matrix; /* of a product */
  bool settled;   /* no kernel that may still be running writes it */
} Field;

typedef struct Member {
  const Op *op;
  Phase phase;
  bool runs;
  uint8_t fields[OPERAND_LIMIT + 1];
} Member;

/* How much a kernel takes for granted about where its operands lie, which a param can change. A
   saved graph has the wider kinds too, so as to need no compiler. The bits are the same in all. */
typedef enum Generality {
  KERNELS_EXACT,
  KERNELS_LOOSE,  /* nothing is aligned, near another or settled, and any member may be disabled */
  KERNELS_GENERAL /* also, each op is alone, and finds out as it runs which operands are the same */
} Generality;

/* Borrows its ops. */
typedef struct Group {
  size_t member_count, field_count, array_count, reduce_count;
  size_t lead_count; /* of members */
  size_t length;     /* of the main phase */
  bool has_main, has_tables;
  bool by_rows;
  bool multiplies; /* its last reduce is a product */
  bool hastens;    /* the plan would have it let the next kernel start at once */
  bool joins;      /* the epilogue must wait for every block */
  const Op *loop;  /* or null */
  bool loop_runs;
  Generality generality;
  Member members[MEMBER_LIMIT];
  Field fields[FIELD_LIMIT];
  IndexMaps maps;
  Fold fold;        /* if it goes by rows */
  Indexing numbers; /* likewise: gives the `i` of the main phase */
  Product product;  /* if it multiplies */
} Group;

void group_begin(Group *group);

/* The length of the maps that could come before the op in its group. */
size_t member_length(const Op *op);

/* Both leave the group as it was, and return false, if the op must have another kernel. */
bool group_add(Group *group, const Op *op, bool runs);
bool group_add_loop_test(Group *group, const Op *loop, bool runs);

/* Begins a group with one op. That fails only for strides that no kernel could follow. */
Status group_begin_with(Group *group, const Op *op, bool runs);

/* For a group that is complete. A general one must have one member. */
void group_generalize(Group *group, Generality generality);

/* A flat group's only reduce, or null. */
const Member *group_reducer(const Group *group);

static inline bool field_is_stored(const Field *field) {
  return field->kind != FIELD_NUMBER && !storage_is_temporary(field->value->buffer.storage);
}

/* A table may be a temporary if it is empty. The kernel still needs its bound, to report faults. */
static inline bool field_is_argument(const Field *field) {
  return field->kind == FIELD_NUMBER || field->kind == FIELD_TABLE || field_is_stored(field);
}

#endif
