/* Each collective as a call of MPI's. None blocks, so that the wait for it can be given up. */
#include "mpi/job.h"

#include <string.h>

enum { FEW_RANKS = 8, FEW_BYTES = 256 };

/* Only under the job's lock. One collective at a time is under way. */
static MPI_Op narrow_op;
static CombineFunction *combine_narrow;
static const Collective *current;
static _Alignas(max_align_t) char terms[FEW_RANKS * FEW_BYTES];

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function */
static void combine_current(void *from, void *to, int *count, MPI_Datatype *type) {
  combine_narrow(current->combiner, current->send.dtype, from, to, (size_t)*count);
}

void collectives_open(CombineFunction *combine) {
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

int collectives_send(const Share *share, MPI_Request *request) {
  if (share->peer == NO_RANK) return MPI_SUCCESS;
  return MPI_Isend(share->address, (int)share->count, MPI_BYTE, share->peer, SENDRECV_TAG, job.data,
                   request);
}

int collectives_receive(const Share *share, MPI_Request *request) {
  if (share->peer == NO_RANK) return MPI_SUCCESS;
  return MPI_Irecv(share->address, (int)share->count, MPI_BYTE, share->peer, SENDRECV_TAG, job.data,
                   request);
}

static int begin_sendrecv(const Collective *collective, MPI_Request *requests) {
  int error = collectives_receive(&collective->receive, &requests[0]);
  return error == MPI_SUCCESS ? collectives_send(&collective->send, &requests[1]) : error;
}

int collectives_swap(const char *own, char *all, int bytes, int tag) {
  MPI_Request *requests = job.requests;
  int error = MPI_SUCCESS;
  FOR_PEERS(i) {
    if (error == MPI_SUCCESS)
      error = MPI_Isend(own, bytes, MPI_BYTE, i, tag, job.data, &requests[job.own.size + i]);
    if (error == MPI_SUCCESS)
      error =
          MPI_Irecv(all + (ptrdiff_t)i * bytes, bytes, MPI_BYTE, i, tag, job.data, &requests[i]);
  }
  return error;
}

/* A short allreduce, such as a dot product's, is all latency. For each MPI_Iallreduce, Open MPI
   builds a schedule that goes up a tree and down again, and takes over twice as long as its
   blocking call. So a few ranks swap their terms in one step. Each then combines them in the same
   order, and gets the same bits. */
static size_t bytes_to_swap(const Collective *collective) {
  if (collective->kind != COLLECTIVE_ALLREDUCE || job.own.size > FEW_RANKS) return 0;
  int element;
  MPI_Type_size(type_of(collective->send.dtype), &element);
  size_t bytes = collective->send.count * (size_t)element;
  return bytes <= FEW_BYTES ? bytes : 0;
}

static void combine_terms(size_t term_bytes) {
  const Share *share = &current->send;
  MPI_Datatype type = type_of(share->dtype);
  memcpy(terms + (size_t)job.own.rank * term_bytes, share->address, term_bytes);
  memcpy(share->address, terms, term_bytes);
  for (size_t i = 1; i < (size_t)job.own.size; i++)
    MPI_Reduce_local(terms + i * term_bytes, share->address, (int)share->count, type,
                     op_of(current->combiner, type));
}

/* Whether this rank's share lies in its place among those that it gathers. */
static bool gathers_in_place(const Collective *collective) {
  return (uintptr_t)collective->send.address - (uintptr_t)collective->receive.address <
         collective->receive.count;
}

static int begin_whole(const Collective *collective, MPI_Request *requests) {
  void *from = collective->send.address, *to = collective->receive.address;
  int count = (int)collective->send.count;
  MPI_Datatype type = type_of(collective->send.dtype);
  MPI_Op op = op_of(collective->combiner, type);
  switch (collective->kind) {
    case COLLECTIVE_ALLREDUCE:
      return MPI_Iallreduce(MPI_IN_PLACE, to, count, type, op, job.data, requests);
    case COLLECTIVE_BROADCAST:
      return MPI_Ibcast(to, count, type, collective->send.peer, job.data, requests);
    case COLLECTIVE_ALLGATHER:
      return MPI_Iallgather(gathers_in_place(collective) ? MPI_IN_PLACE : from, count, type, to,
                            count, type, job.data, requests);
    case COLLECTIVE_REDUCE_SCATTER:
      return MPI_Ireduce_scatter_block(from, to, (int)collective->receive.count, type, op, job.data,
                                       requests);
    case COLLECTIVE_SENDRECV: return begin_sendrecv(collective, requests);
    default: return MPI_Ibarrier(job.data, requests);
  }
}

void collectives_run(const Collective *collective) {
  current = collective;
  size_t term_bytes = bytes_to_swap(collective);
  int error = term_bytes
                  ? collectives_swap(collective->send.address, terms, (int)term_bytes, TERMS_TAG)
                  : begin_whole(collective, job.requests);
  if (job_await_all(error, term_bytes ? 2 * job.own.size : 2) && term_bytes)
    combine_terms(term_bytes);
}
