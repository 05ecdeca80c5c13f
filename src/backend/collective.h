/* Calls in which several ranks take part, and the two libraries that carry them: MPI, through the
   module in src/mpi, and a back end's own, which for CUDA is NCCL. */
#ifndef GG_BACKEND_COLLECTIVE_H
#define GG_BACKEND_COLLECTIVE_H

#include "base/dtype.h"

typedef enum CollectiveKind {
  COLLECTIVE_ALLREDUCE,
  COLLECTIVE_BROADCAST,
  COLLECTIVE_ALLGATHER,
  COLLECTIVE_REDUCE_SCATTER,
  COLLECTIVE_SENDRECV,
  COLLECTIVE_BARRIER
} CollectiveKind;

/* In the order of ncclRedOp_t. */
typedef enum Combiner { COMBINE_SUM, COMBINE_PROD, COMBINE_MAX, COMBINE_MIN } Combiner;

static inline bool collective_combines(CollectiveKind kind) {
  return kind == COLLECTIVE_ALLREDUCE || kind == COLLECTIVE_REDUCE_SCATTER;
}

static inline const char *combiner_name(Combiner combiner) {
  return (const char *const[]){"sum", "prod", "max", "min"}[combiner];
}

enum { NO_RANK = -1 };

/* What one rank gives to a collective, or gets from it. */
typedef struct Share {
  void *address;
  size_t count;
  DType dtype;
  int peer; /* the other rank of a sendrecv, or NO_RANK; or the root of a broadcast */
} Share;

/* The two shares of an allreduce or a broadcast are the same. Those of a barrier are one byte that
   may be overwritten. The libraries get only uint8, unless it is to be combined, and then only real
   numbers. */
typedef struct Collective {
  CollectiveKind kind;
  Combiner combiner;
  Share send, receive;
  const char *source; /* its node's line, or null */
} Collective;

/* Combines each element of `from` into `to`. */
typedef void CombineFunction(Combiner combiner, DType dtype, const void *from, void *to,
                             size_t count);

typedef struct Membership {
  int rank, size;
  int local_rank;  /* among the ranks of this machine */
  int turn;        /* how many times the process has joined */
  bool shares_mpi; /* with a host that may not call it while another thread does */
} Membership;

/* A summary says in words what a rank is about to do, so that the ranks can compare them. */
enum { SUMMARY_SIZE = 80 };

/* The ranks form a job, and a process takes part for one context at a time. A failure is final: all
   ranks hear of it, and every call then returns at once. Any thread may call. */
typedef struct MpiModule {
  /* Starts MPI unless the host has, and gives null or why it cannot. Blocks the first time.
     `combine` is for elements of under four bytes. */
  const char *(*join)(CombineFunction *combine, Membership *membership);
  /* These do not wait. The first tells the other ranks that no more collectives will begin in that
     turn. The second does so too, and lets another context join. */
  void (*sign_off)(int turn);
  void (*leave)(void);
  /* Has MPI_Finalize begin with `first`, and the process's exit too: before the exit handlers of
     the libraries that are loaded by now. */
  void (*at_end)(void (*first)(void));

  /* Blocks until it is done or the job has failed. No share is over INT_MAX bytes. */
  void (*run)(const Collective *collective);
  /* For one that another library runs: a rank that leaves without its part fails the job. */
  void (*count)(const Collective *collective);
  /* Waits for all ranks, and fails the job unless they give the same summary. */
  void (*agree)(const char *summary, const char *source);
  /* As `run`, but it fails the job unless the peers match it. The texts describe its two shares. */
  void (*check_sendrecv)(const Collective *collective, const char *sent, const char *received);

  void (*fail_job)(const char *reason);
  const char *(*failure)(void); /* the first reason, or null; now and then it looks for news */
} MpiModule;

/* The number rises with any change to this file, since a module may be from another build. */
#define MPI_MODULE gpugraph_mpi_3

enum { COMMUNICATOR_ID_SIZE = 128 };

/* A back end's library for collectives. A process has one communicator, which is never destroyed,
   since that would wait for the other ranks. */
typedef struct Communicator {
  /* Loads the library. One rank makes the id, and the others give null. */
  Status (*start)(void *id);
  Status (*open)(void *device, const void *id, int rank, int size); /* blocks, until all have */
  Status (*run)(const Collective *collective, void *native_stream); /* as an eager Call */
  Status (*check)(void);       /* fails if queued work has met an error */
  void (*abort)(void *device); /* ends all collectives, whose results are then undefined */
} Communicator;

#endif
