/* The table that a merged kernel takes as its one argument. core/merge writes it. On a GPU,
   kernels/merged.h follows it, and has these same structs. The CPU has no such kernel: it is given
   the table as WORK_MERGED, and runs the steps' own functions in an order that the table allows.

   A table is a head, the strands, and then the steps, each followed by its kernel's arguments. */
#ifndef GG_BACKEND_MERGED_H
#define GG_BACKEND_MERGED_H

#include "backend/backend.h"

/* Strands start at the second, and so do steps if any has an argument that large. */
enum { TABLE_WORD = 8, TABLE_ALIGNMENT = 16 };
enum { BUNDLE_LIMIT = 31 };

/* Which earlier work must have ended, before a thread may start a step. */
typedef enum Wait { WAIT_FOR_THREAD, WAIT_FOR_BLOCK, WAIT_FOR_ALL } Wait;

/* A loop has one strand, and all its blocks wait for all at the end of each pass. */
typedef struct TableHead {
  int64_t passes; /* the most that are made; 1 if it is no loop */
  void *counter;  /* of the blocks that have arrived, in a grid; the CPU puts the decision there */
  uint32_t strands;
  uint32_t size;      /* on the CPU, the HostSteps follow */
  uint32_t staged_at; /* where in dynamic shared memory a block keeps its strand's steps */
  bool is_loop;
  bool has_entry; /* the first step is the test before the loop, and is in no pass */
  uint8_t unused[2];
} TableHead;

/* Steps that some of the kernel's blocks run in order. */
typedef struct TableStrand {
  uint32_t end_block;  /* it has those from the end of the strand before */
  uint16_t first, end; /* of its steps, as offsets in the table */
} TableStrand;

/* One launch. Its blocks are dealt out to the strand's in turn, `bundle` at a time. A driver takes
   a small argument faster, so this is packed. */
typedef struct TableStep {
  uint32_t grid_x; /* 0 if it is disabled */
  uint16_t grid_y, grid_z, block_x, block_y;
  uint8_t block_z;
  uint8_t words; /* of TABLE_WORD bytes, with its arguments */
  uint8_t callable;
  uint8_t wait : 2;
  uint8_t tells : 1; /* every block of the strand runs one of its blocks, and waits for all to */
  uint8_t bundle : 5;
} TableStep;

/* What the CPU needs besides. There is one for each sizeof(TableStep) bytes of the table. */
typedef struct HostStep {
  Handle function;
  uint32_t shared;
  bool decides; /* it tests the loop, and its arguments start with a handle: see ExecNode */
  bool syncs;   /* its threads wait for each other */
} HostStep;

_Static_assert(sizeof(TableHead) == 32 && sizeof(TableStep) == 16, "arguments stay aligned");

static inline TableStep *table_step(const void *table, size_t offset) {
  return (TableStep *)((char *)table + offset);
}

static inline HostStep *table_host_step(const void *table, const TableStep *step) {
  HostStep *first = (HostStep *)((char *)table + ((const TableHead *)table)->size);
  return first + (size_t)((const char *)step - (const char *)table) / sizeof *step;
}

static inline const TableStrand *table_strands(const void *table) {
  return (const TableStrand *)((const TableHead *)table + 1);
}

#endif
