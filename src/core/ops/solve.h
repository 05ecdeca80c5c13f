/* Dense linear systems, in two ops. The first is the library's call, which writes a row for each
   matrix, as Solve in backend/problem.h describes it. The second is a kernel that lays the
   solutions out as the user's `b` was. For a matrix that has none it writes NaNs, and notes a fault
   for the next wait to raise. */
#ifndef GG_CORE_OPS_SOLVE_H
#define GG_CORE_OPS_SOLVE_H

#include "core/task/op.h"

/* values: as below. `b` has a vector for each matrix of `a`, or several along one more axis. */
extern const OpType solve_op;
enum { SOLVE_A, SOLVE_B, SOLVE_ROWS, SOLVE_VALUES };

/* values: as below. */
extern const OpType solution_op;
enum { SOLUTION_ROWS, SOLUTION_OUT, SOLUTION_VALUES };

/* Op.options of both. The second says that `b` and `out` have no axis for several vectors. */
enum { SOLVE_POSITIVE = 1, SOLVE_VECTORS = 2 };

/* Whether the shapes fit, which preparing takes on trust, since no edit can change them. */
bool solve_is_sound(const Op *op);
bool solution_is_sound(const Op *op);

#endif
