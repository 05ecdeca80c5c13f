/* Each collective as a call of MPI's. None blocks, so that the wait for it can be given up. */
#include "mpi/job.h"

/* Only under the job's lock. One collective at a time is under way. */
static MPI_Comm ranks;
static MPI_Op narrow_op;
static CombineFunction *combine_narrow;
static const Collective *current;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function */
static void combine_current(void *from, void *to, int *count, MPI_Datatype *type) {
  combine_narrow(current->combiner, current->send.dtype, from, to, (size_t)*count);
}

void collectives_open(MPI_Comm communicator, CombineFunction *combine) {
  ranks = communicator;
  combine_narrow = combine;
  MPI_Op_create(combine_current, true, &narrow_op);
}

static MPI_Datatype type_of(DType dtype) {
  switch (dtype) {
    case DT_INT32: return MPI_INT32_T;
    case DT_INT64: return MPI_INT64_T;
    case DT_UINT32: return MPI_UINT32_T;
    case DT_UINT64: return MPI_UINT64_T;
    case DT_FLOAT32: return MPI_FLOAT;
    case DT_FLOAT64: return MPI_DOUBLE;
    case DT_FLOAT16:
    case DT_BFLOAT16: return MPI_UINT16_T;
    default: return MPI_UINT8_T;
  }
}

/* MPI has no halves, and Open MPI's sums of bytes saturate or wrap, by how many there are. */
static MPI_Op op_of(Combiner combiner, MPI_Datatype type) {
  if (type == MPI_UINT8_T || type == MPI_UINT16_T) return narrow_op;
  return (const MPI_Op[]){MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN}[combiner];
}

static int begin_sendrecv(const Share *send, const Share *receive, MPI_Request *requests) {
  int error = MPI_SUCCESS;
  if (receive->peer != NO_RANK)
    error = MPI_Irecv(receive->address, (int)receive->count, MPI_BYTE, receive->peer, 0, ranks,
                      &requests[0]);
  if (send->peer != NO_RANK && error == MPI_SUCCESS)
    error =
        MPI_Isend(send->address, (int)send->count, MPI_BYTE, send->peer, 0, ranks, &requests[1]);
  return error;
}

/* Whether this rank's share lies in its place among those that it gathers. */
static bool gathers_in_place(const Collective *collective) {
  return (uintptr_t)collective->send.address - (uintptr_t)collective->receive.address <
         collective->receive.count;
}

int collectives_begin(const Collective *collective, MPI_Request requests[MOST_REQUESTS]) {
  void *from = collective->send.address, *to = collective->receive.address;
  int count = (int)collective->send.count;
  MPI_Datatype type = type_of(collective->send.dtype);
  MPI_Op op = op_of(collective->combiner, type);
  current = collective;
  switch (collective->kind) {
    case COLLECTIVE_ALLREDUCE:
      return MPI_Iallreduce(MPI_IN_PLACE, to, count, type, op, ranks, requests);
    case COLLECTIVE_BROADCAST:
      return MPI_Ibcast(to, count, type, collective->send.peer, ranks, requests);
    case COLLECTIVE_ALLGATHER:
      return MPI_Iallgather(gathers_in_place(collective) ? MPI_IN_PLACE : from, count, type, to,
                            count, type, ranks, requests);
    case COLLECTIVE_REDUCE_SCATTER:
      return MPI_Ireduce_scatter_block(from, to, (int)collective->receive.count, type, op, ranks,
                                       requests);
    case COLLECTIVE_SENDRECV:
      return begin_sendrecv(&collective->send, &collective->receive, requests);
    default: return MPI_Ibarrier(ranks, requests);
  }
}
