/* What the files of the MPI module share. But for the lock and the clock, all of it needs the
   lock, which a wait gives up while it sleeps. */
#ifndef GG_MPI_JOB_H
#define GG_MPI_JOB_H

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>

#include "backend/collective.h"

enum { MILLISECOND = 1000000, SECOND = 1000000000 };
enum { REASON_SIZE = 480 };

enum { SENDRECV_TAG, TERMS_TAG };                     /* on job.data */
enum { FAILURE_TAG, TALLY_TAG, EXIT_TAG, CHAIN_TAG }; /* on job.notices */

/* What a process has begun, in all its turns: collectives, and messages with one other rank. */
typedef struct Tally {
  uint64_t collectives, sends, receives;
} Tally;

/* See check.c. */
typedef struct Chain {
  struct Link *links; /* null until needed, and then with room for each rank */
  int length;
} Chain;

typedef struct Peer {
  Tally ours;     /* with it, though `collectives` is counted in the job */
  Tally told;     /* to it, which MPI may still be sending */
  Tally theirs;   /* when it last signed off */
  int turns;      /* how many times it has */
  bool is_ending; /* it will take no more turns */
  Chain chain_heard, chain_told;
  MPI_Request telling_chain, telling_failure;
} Peer;

extern struct Job {
  pthread_mutex_t lock; /* around every call of MPI, and all below but the atomics */
  Membership own;
  MPI_Comm data, notices;
  Peer *peers;           /* null until MPI is ready */
  MPI_Request *requests; /* two for each rank, which are null between collectives */
  char *summaries;       /* room for each rank's */
  uint64_t collectives;
  const Collective *checked; /* the sendrecv of check mode that is under way, or null */
  bool finished;             /* MPI has been finalized, or is about to be */
  _Atomic int64_t next_look;
  /* After this MPI is only ever aborted: any other call could go on with a collective that was
     given up, in memory that has since been freed. */
  atomic_bool failed;
  int64_t abort_time;
  char reason[REASON_SIZE];
} job;

#define FOR_PEERS(i)                                                                               \
  for (int i = 0; i < job.own.size; i++)                                                           \
    if (i != job.own.rank)

/* --- job.c --- */

static inline void job_lock(void) { pthread_mutex_lock(&job.lock); }
static inline void job_unlock(void) { pthread_mutex_unlock(&job.lock); }
int64_t job_now(void);
void job_sleep(int64_t time); /* without the lock, meanwhile */

void job_count(const Collective *collective);
void job_look(void); /* for notices */
__attribute__((format(printf, 1, 2))) void job_fail(const char *format, ...);
void job_tell_tally(void);
void job_await_other_ends(void);

/* These wait for the first `count` of job.requests, unless `error`, MPI's code from starting them,
   fails the job. The first gives one that is done, or MPI_UNDEFINED if none is left or the job has
   failed. The second tells whether all went well. */
int job_await_any(int error, int count);
bool job_await_all(int error, int count);

/* --- collectives.c --- */

void collectives_open(CombineFunction *combine);
void collectives_run(const Collective *collective);

/* These give MPI's code. They start a half of a sendrecv, unless it is left out. */
int collectives_send(const Share *share, MPI_Request *request);
int collectives_receive(const Share *share, MPI_Request *request);
/* Starts to send `own` to each other rank. job.requests[i] receives rank i's. */
int collectives_swap(const char *own, char *all, int bytes, int tag);

/* --- check.c --- */

void check_agreement(const char *summary, const char *source);
void check_sendrecv(const Collective *collective, const char *sent, const char *received);
void check_receive_chain(int from);
void check_for_ring(void);

#endif
