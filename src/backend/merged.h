/* The table that a merged kernel takes as its one argument. core/merge writes it. On a GPU,
   kernels/merged.h follows it, and has these same structs. The CPU has no such kernel: it is given
   the table as WORK_MERGED, and runs the steps' own functions in an order that the table allows.

   A table is a head, the strands, and then the steps, each followed by its kernel's arguments. */
#ifndef GG_BACKEND_MERGED_H
#define GG_BACKEND_MERGED_H

#include "backend/backend.h"

enum { TABLE_ALIGNMENT = 16 };

/* Which earlier work must have ended, before a thread may start a step. */
typedef enum Wait { WAIT_FOR_THREAD, WAIT_FOR_BLOCK, WAIT_FOR_ALL } Wait;

/* What the blocks of a loop are launched as, which decides how they wait for all. */
typedef enum Span { SPAN_BLOCK, SPAN_CLUSTER, SPAN_GRID } Span;

/* A loop has one strand, and all its blocks wait for all at the end of each pass. */
typedef struct TableHead {
  int64_t passes; /* the most that are made; 1 if it is no loop */
  void *counter;  /* of the blocks that have arrived, in a grid; the CPU puts the decision there */
  uint32_t strands;
  uint32_t size;      /* on the CPU, the function of each callable follows, as a Handle */
  uint32_t staged_at; /* where in dynamic shared memory a block keeps its strand's steps */
  uint8_t span;
  bool is_loop;
  bool has_entry; /* the first step is the test before the loop, and is in no pass */
  uint8_t unused;
} TableHead;

/* Steps that some of the kernel's blocks run in order. */
typedef struct TableStrand {
  uint32_t end_block;  /* it has those from the end of the strand before */
  uint16_t first, end; /* of its steps, as offsets in the table */
} TableStrand;

/* One launch. Its blocks are dealt out to the strand's in turn, `bundle` at a time. */
typedef struct TableStep {
  uint32_t blocks; /* 0 if it is disabled */
  uint32_t grid_x, shared;
  uint16_t grid_y, grid_z, block_x, block_y, block_z, threads;
  uint16_t size; /* with its arguments */
  uint8_t bundle, callable, wait;
  bool decides; /* it tests the loop, and its arguments start with a handle: see ExecNode */
  bool gathers; /* every block of the strand runs one of its blocks, and waits for all to do so */
  bool syncs;   /* its threads wait for each other */
} TableStep;

_Static_assert(sizeof(TableHead) == 32 && sizeof(TableStep) == 32, "arguments stay aligned");

static inline TableStep *table_step(const void *table, size_t offset) {
  return (TableStep *)((char *)table + offset);
}

static inline const TableStrand *table_strands(const void *table) {
  return (const TableStrand *)((const TableHead *)table + 1);
}

#endif
