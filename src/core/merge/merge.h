/* Merging: several launches as one kernel, with the same results to the bit.

   Each launch is a step. The merged kernel holds the callables of its steps, and takes all else as
   data, in a table: their sizes, their arguments, which are disabled, and where to wait. So an edit
   compiles nothing. It changes the table, and the proofs are made again.

   There are two forms. In a straight line a barrier among all blocks costs more than a launch does,
   so there the steps form strands, which need none: see strands.c. A pass of a loop costs several
   launches, so a loop is worth such barriers: see resident.c. */
#ifndef GG_CORE_MERGE_MERGE_H
#define GG_CORE_MERGE_MERGE_H

#include "core/merge/proof.h"

enum { TABLE_LIMIT = 24 << 10, CALLABLE_LIMIT = 16, LOOP_STEP_LIMIT = 16 };

/* The callables of one kernel have at most this many bytes of shared memory. */
enum { MERGED_SHARED = 24 << 10 };

/* What the blocks of a loop are launched as, which decides how they wait for all. */
typedef enum Span { SPAN_BLOCK, SPAN_CLUSTER, SPAN_GRID } Span;

typedef struct Merge {
  Device *device;
  VECTOR(Step) steps;
  bool is_loop, has_entry; /* as in TableHead */
  const char *refusal;     /* why its steps, as they are now, cannot be one kernel; or null */
  Claims claims;
  /* The arrangement. A loop's first three are settled when it is built. */
  uint32_t blocks, threads, span, strands;
  /* What has been built. */
  size_t callable_count;
  uint64_t callables[CALLABLE_LIMIT]; /* their keys; a loop has one for each step */
  uint32_t fills; /* a bit for each step of a loop that is compiled as one that fills its blocks */
  uint32_t max_threads, max_shared;
  Storage *code, *scratch; /* either may be null */
  char *table;
  size_t capacity;
  Work work; /* its arguments are the table */
} Merge;

/* The CPU does only to test the decisions, for which it needs the PTX of a GPU. */
bool device_merges(const Device *device);
extern atomic_bool merging_is_off; /* for the specs of what it would replace */

Status merge_new(Device *device, Merge **out);
void merge_free(Merge *merge); /* any thread */

/* Compiles the kernel for the steps as they are, and fills in the work. This may set the
   refusal, as may merge_update. */
Status merge_build(Merge *merge);

/* After steps have been read again. */
Status merge_update(Merge *merge);

/* For a step that is alike: see step_is_alike. */
void merge_set_arguments(Merge *merge, Step *step, const void *arguments);

/* Adds a last step to a straight line, and leaves `step` empty, unless it gives a reason not to. */
Status strands_admit(Merge *merge, Step *step, const char **refusal);

/* What the files of this folder share. */

#define FOR_STEPS(step, merge)                                                                     \
  for (Step *step = (merge)->steps.at; step < (merge)->steps.at + (merge)->steps.count; step++)

/* The most that it can take. */
static inline size_t step_table_size(const Step *step) {
  return sizeof(TableStep) + round_up(step->arguments.count, TABLE_ALIGNMENT);
}

/* These arrange the steps, or set the refusal. Choosing also settles the size of a loop's launch.
 */
Status strands_arrange(Merge *merge);
Status resident_choose(Merge *merge);
Status resident_arrange(Merge *merge);

/* How many of a loop's blocks each multiprocessor must hold. */
uint32_t resident_crowding(const Merge *merge);

/* The steps must have their places in the table. */
void merge_write_source(const Merge *merge, const Step *const *owners, Text *text);

#endif
