/* Random numbers. A generator is a small buffer, which each draw reads and moves on. */
#ifndef GG_CORE_OPS_RANDOM_H
#define GG_CORE_OPS_RANDOM_H

#include "core/task/op.h"

/* The uint64 elements of a generator. The last starts at 0, and is the kernels' own. */
enum { GENERATOR_SEED, GENERATOR_OFFSET, GENERATOR_SEQUENCE, GENERATOR_FINISHED, GENERATOR_WORDS };

/* The values of a draw. Only integers_op has the last two, which are both included. */
enum { DRAW_BUFFER, DRAW_GENERATOR, DRAW_LOW, DRAW_HIGH };

extern const OpType uniform_op, normal_op, integers_op;
extern const OpType seed_op; /* values: seed, offset, sequence, generator */

enum { SEED_GENERATOR = GENERATOR_FINISHED, SEED_VALUES };

/* A generator's contents, from the first three values of a seed_op. */
Status generator_words(const Value *values, uint64_t words[GENERATOR_WORDS]);

#endif
