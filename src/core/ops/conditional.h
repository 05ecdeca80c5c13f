/* Loops and branches, the small launches that decide them on a device, and the same decisions as
   the host makes them. These operations exist only as nodes. */
#ifndef GG_CORE_OPS_CONDITIONAL_H
#define GG_CORE_OPS_CONDITIONAL_H

#include "core/task/op.h"

/* The values of a loop. The last is the loop's own counter; any other may be null, and with no flag
   the loop makes `max` passes. */
enum { WHILE_FLAG, WHILE_MAX, WHILE_COUNT, WHILE_PASSES, WHILE_VALUES };
enum { BRANCH_LIMIT = 1024 };

extern const OpType while_op;
extern const OpType if_op;     /* values: flag. One body or two. */
extern const OpType switch_op; /* values: index */

/* struct gg_element of the control kernels. */
typedef struct Element {
  void *address;
  int32_t kind, size;
} Element;

/* struct gg_loop. */
typedef struct LoopTest {
  Element flag, count;
  void *passes;
  int64_t max;
  const StopFlag *stop;
} LoopTest;

/* Fills in `test`, and adds its accesses to the task. */
Status loop_test_arguments(const Op *op, bool disabled, Task *task, LoopTest *test);

/* The launches that decide conditionals. A disabled one runs no body. */
Status launch_loop_test(const Op *op, bool entering, bool disabled, Task *task);

/* Picks a body by number, or if `only` is not negative says whether it is that one. */
Status launch_choice(const Op *op, int32_t only, bool disabled, Task *task);

Status launch_idle(Device *device, Task *task); /* a launch that does nothing */

/* These wait for the element that decides. The first tests a loop that has made so many passes, and
   stores its count. The second gives a body's number, from 0, which may be past the last. */
Status host_test_loop(const Op *op, int64_t passes, Stream *current, bool *again);
Status host_choose(const Op *op, uint32_t *body);

#endif
