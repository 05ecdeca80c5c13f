/* One launch of a sort. core/array/sort.c explains the steps, and strings them together. */
#ifndef GG_CORE_OPS_SORT_H
#define GG_CORE_OPS_SORT_H

#include "core/task/op.h"

typedef enum SortStep { SORT_MERGE, SORT_COUNT, SORT_MOVE } SortStep;
typedef enum SortCall { CALL_SORT, CALL_ARGSORT, CALL_TOPK } SortCall;

enum { MERGE_PIECE = 2048, DIGIT_BITS = 8 };

/* Its values, which are contiguous, with a row for each that is sorted. Those that a step has no
   use for are null. With SORT_TO_POSITIONS and no SORT_POSITIONS, an element's position is where it
   is now. SORT_COUNT writes SORT_COUNTS, and SORT_MOVE reads their running totals there. */
enum { SORT_FROM, SORT_POSITIONS, SORT_COUNTS, SORT_TO, SORT_TO_POSITIONS, SORT_VALUES };

extern const OpType sort_op;

typedef struct SortOptions {
  unsigned step : 2, call : 2, descending : 1;
  unsigned shift : 6; /* of the digit */
  unsigned keep : 21; /* how many of each piece a merge keeps */
} SortOptions;

static inline uint32_t sort_options(SortOptions options) {
  uint32_t bits;
  memcpy(&bits, &options, sizeof bits);
  return bits;
}

extern const char *const sort_call_names[CALL_TOPK + 1];

/* What positions and counts are kept in, for rows of a length. */
static inline DType position_dtype(int64_t length) {
  return length <= INT32_MAX ? DT_UINT32 : DT_UINT64;
}

/* How many elements one block of SORT_COUNT or SORT_MOVE takes. */
int64_t sort_tile(DType dtype, int64_t length);

#endif
