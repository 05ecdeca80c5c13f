/* Collectives as operations. */
#ifndef GG_CORE_OPS_COLLECTIVE_H
#define GG_CORE_OPS_COLLECTIVE_H

#include "core/task/op.h"

/* By CollectiveKind. data: the World. options: a Combiner. values:

     allreduce                  buffer
     broadcast                  buffer, root
     allgather, reduce_scatter  out, buffer
     sendrecv                   send, to, receive, from; a half with a null in it is left out
     barrier                    none */
extern const OpType collective_ops[COLLECTIVE_BARRIER + 1];

enum { SENDRECV_SEND, SENDRECV_TO, SENDRECV_RECEIVE, SENDRECV_FROM, COLLECTIVE_VALUES };

#endif
