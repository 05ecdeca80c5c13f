/* The module through which gpugraph calls MPI. MPIs differ in their binary interfaces, so this is
   built against the system's, and only a process with several ranks loads it.

   MPI by itself lets a rank wait for ever for one that has gone. So ranks send each other two kinds
   of notice, on a communicator of their own. One that fails sends the reason. One that leaves sends
   its tally: how many collectives it took part in, and how many messages it exchanged with the
   addressee. A rank that has begun more than that can never finish, and fails. Waits look for
   notices, so the failure becomes an error on every rank.

   If the module started MPI, it also ends it. A process that exits well finalizes. After a failure
   it aborts the job, once the others have had time to report. A watchdog thread does the same for a
   rank that is too busy to notice, or ignores the error. A host that started MPI has neither. */
#include "mpi/job.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, SECOND = 1000000000 };
enum {
  LOOK_INTERVAL = 20 * MILLISECOND,
  WATCHDOG_INTERVAL = 100 * MILLISECOND,
  TELLING_TIME = 500 * MILLISECOND, /* to get a reason sent */
  GRACE = 2 * SECOND                /* from a failure to the abort */
};
enum { REASON_SIZE = 480, FAILURE_TAG = 0, LAST_TAG = 32767 };

typedef struct Tally {
  uint64_t collectives, sends, receives;
} Tally;

typedef struct Peer {
  Tally ours;   /* with it, though `collectives` is counted in the job */
  Tally told;   /* to it, which MPI may still be sending */
  Tally theirs; /* once it has left */
  bool has_left;
  MPI_Request telling;
} Peer;

static struct {
  pthread_mutex_t lock; /* around every call of MPI, and all below but the atomics */
  Membership membership;
  MPI_Comm notices;
  Peer *peers;           /* null until MPI is ready */
  MPI_Request *requests; /* two for each rank, which are null between collectives */
  uint64_t collectives;
  int tag; /* of tallies, which changes with each join */
  bool all_own_mpi, joined, running;
  pid_t process;
  _Atomic int64_t next_look;
  /* After this MPI is only ever aborted: any other call could go on with a collective that was
     given up, in memory that has since been freed. */
  atomic_bool failed;
  int64_t abort_time;
  char reason[REASON_SIZE];
} job = {PTHREAD_MUTEX_INITIALIZER};

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static void sleep_for(int64_t time) {
  nanosleep(&(struct timespec){time / SECOND, time % SECOND}, NULL);
}

static void lock(void) { pthread_mutex_lock(&job.lock); }
static void unlock(void) { pthread_mutex_unlock(&job.lock); }

static bool is_finalized(void) {
  int finalized;
  MPI_Finalized(&finalized);
  return finalized;
}

static bool may_call_mpi(void) { return !job.failed && !is_finalized(); }

#define FOR_PEERS(i)                                                                               \
  for (int i = 0; i < job.membership.size; i++)                                                    \
    if (i != job.membership.rank)

/* --- Notices. These need the lock. --- */

static void note_failure(int64_t grace) {
  job.abort_time = now() + grace;
  job.failed = true;
}

static void tell_failure(const char *reason) {
  if (!may_call_mpi()) return;
  snprintf(job.reason, sizeof job.reason, "%s", reason);
  FOR_PEERS(i) {
    MPI_Isend(job.reason, REASON_SIZE, MPI_CHAR, i, FAILURE_TAG, job.notices,
              &job.peers[i].telling);
  }
  int64_t deadline = now() + TELLING_TIME;
  FOR_PEERS(i) {
    for (int done = 0; !done && now() < deadline;)
      MPI_Test(&job.peers[i].telling, &done, MPI_STATUS_IGNORE);
  }
  note_failure(GRACE);
}

#define TELL_FAILURE(...)                                                                          \
  do {                                                                                             \
    char reason_[REASON_SIZE];                                                                     \
    snprintf(reason_, sizeof reason_, __VA_ARGS__);                                                \
    tell_failure(reason_);                                                                         \
  } while (0)

static void tell_tally(void) {
  job.joined = false;
  if (!may_call_mpi()) return;
  FOR_PEERS(i) {
    Peer *peer = &job.peers[i];
    peer->told = (Tally){job.collectives, peer->ours.sends, peer->ours.receives};
    MPI_Isend(&peer->told, sizeof(Tally), MPI_BYTE, i, job.tag, job.notices, &peer->telling);
    MPI_Request_free(&peer->telling);
  }
}

/* Gives the rank from which a notice has come, or NO_RANK. */
static int sender_of(int tag) {
  int found = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, job.notices, &found, &status);
  return found ? status.MPI_SOURCE : NO_RANK;
}

static const char *what_is_missed(const Peer *peer) {
  if (!peer->has_left) return NULL;
  if (job.collectives > peer->theirs.collectives) return "take part in a collective of";
  if (peer->ours.receives > peer->theirs.sends) return "send a message to";
  return peer->ours.sends > peer->theirs.receives ? "receive a message from" : NULL;
}

static void look(void) {
  job.next_look = now() + LOOK_INTERVAL;
  if (!may_call_mpi()) return;
  int from;
  while (job.joined && (from = sender_of(job.tag)) != NO_RANK) {
    MPI_Recv(&job.peers[from].theirs, sizeof(Tally), MPI_BYTE, from, job.tag, job.notices,
             MPI_STATUS_IGNORE);
    job.peers[from].has_left = true;
  }
  if ((from = sender_of(FAILURE_TAG)) != NO_RANK) {
    MPI_Recv(job.reason, REASON_SIZE, MPI_CHAR, from, FAILURE_TAG, job.notices, MPI_STATUS_IGNORE);
    note_failure((int64_t)GRACE + TELLING_TIME); /* the cause sets the exit status */
  }
  FOR_PEERS(i) {
    const char *missed = job.joined ? what_is_missed(&job.peers[i]) : NULL;
    if (missed)
      TELL_FAILURE("rank %d has ended, and did not %s rank %d", i, missed, job.membership.rank);
  }
}

/* Waits for any of the requests, and tells which. That is MPI_UNDEFINED if all are null, or the job
   has failed. It spins at first, as MPI would. Later it sleeps between looks, for a small part of
   the time already spent, so that a rank that waits long leaves its core to others. */
static int await_any(int count, MPI_Request *requests, int *which) {
  enum { TESTS_PER_LOOK = 64, SPIN_TIME = MILLISECOND, SLEEP_SHARE = 32, LONGEST = MILLISECOND };
  int64_t began = 0;
  for (unsigned tests = 1; !job.failed; tests++) {
    int done, error = MPI_Testany(count, requests, which, &done, MPI_STATUS_IGNORE);
    if (done || error != MPI_SUCCESS) return error;
    if (tests % TESTS_PER_LOOK) continue;
    int64_t time = now();
    if (!began) began = time;
    if (time > job.next_look) look();
    if (time - began < SPIN_TIME) continue;
    int64_t share = (time - began) / SLEEP_SHARE;
    unlock();
    sleep_for(share < LONGEST ? share : LONGEST);
    lock();
  }
  *which = MPI_UNDEFINED;
  return MPI_SUCCESS;
}

static int await(MPI_Request *request) { return await_any(1, request, &(int){0}); }

/* --- The end of a job that the module started --- */

static void abort_job(int status, bool was_reported) {
  fflush(stdout);
  if (!was_reported)
    fprintf(stderr, "gpugraph: ending rank %d: %s\n", job.membership.rank, job.reason);
  MPI_Abort(MPI_COMM_WORLD, status ? status : EXIT_FAILURE);
}

static void *watch(void *unused) {
  for (bool finalized = false; !finalized;) {
    sleep_for(WATCHDOG_INTERVAL);
    lock();
    look();
    finalized = is_finalized();
    if (!finalized && job.failed && now() > job.abort_time) abort_job(0, false);
    unlock();
  }
  return NULL;
}

static void start_watchdog(void) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&thread, NULL, watch, NULL) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* MPI_Finalize would wait too, but deaf to notices; and Open MPI's launcher can hang if a job is
   aborted while a rank is in there. */
static void await_other_exits(void) {
  MPI_Request request;
  MPI_Ibarrier(job.notices, &request);
  await(&request);
}

static void end_mpi(int status) {
  int rank = job.membership.rank;
  if (status != 0) TELL_FAILURE("rank %d ended with exit status %d", rank, status);
  if (job.running) TELL_FAILURE("rank %d ended in the middle of a collective", rank);
  if (job.joined) tell_tally();
  fflush(stdout);
  if (!job.failed && job.all_own_mpi) await_other_exits();
  if (!job.failed) {
    MPI_Finalize();
    return;
  }
  while (now() < job.abort_time) sleep_for(LOOK_INTERVAL);
  abort_job(status, status != 0);
}

static void at_exit(int status, void *unused) {
  if (getpid() != job.process) return;
  lock();
  if (!is_finalized()) end_mpi(status);
  unlock();
}

/* --- Joining and leaving --- */

static const char *start_mpi(CombineFunction *combine) {
  Membership *own = &job.membership;
  int started, level;
  MPI_Initialized(&started);
  if (started) MPI_Query_thread(&level);
  else if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level) != MPI_SUCCESS)
    return "MPI would not start";
  own->owns_mpi = !started;
  job.process = getpid();
  own->shares_mpi = started && level != MPI_THREAD_MULTIPLE;
  MPI_Comm_rank(MPI_COMM_WORLD, &own->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &own->size);
  if (!job.requests) job.requests = calloc(2 * (size_t)own->size, sizeof(MPI_Request));
  if (!job.requests || !(job.peers = calloc((size_t)own->size, sizeof(Peer))))
    return "out of host memory";
  for (int i = 0; i < 2 * own->size; i++) job.requests[i] = MPI_REQUEST_NULL;

  MPI_Comm machine, data;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &own->local_rank);
  MPI_Comm_free(&machine);
  MPI_Comm_dup(MPI_COMM_WORLD, &job.notices);
  MPI_Comm_dup(MPI_COMM_WORLD, &data);
  MPI_Comm_set_errhandler(data, MPI_ERRORS_RETURN);
  MPI_Allreduce(&own->owns_mpi, &job.all_own_mpi, 1, MPI_C_BOOL, MPI_LAND, job.notices);
  collectives_open(data, combine);
  if (own->owns_mpi) on_exit(at_exit, NULL);
  if (own->owns_mpi && own->size > 1) start_watchdog();
  return NULL;
}

static const char *enter(CombineFunction *combine) {
  if (job.failed) return job.reason;
  if (job.joined) return "another Lua state of this process is its rank, until that is closed";
  if (is_finalized()) return "the host has finalized MPI";
  const char *trouble = job.peers ? NULL : start_mpi(combine);
  if (trouble) return trouble;
  FOR_PEERS(i) {
    job.peers[i].ours = (Tally){0};
    job.peers[i].has_left = false;
  }
  job.collectives = 0;
  job.tag = job.tag % LAST_TAG + 1;
  job.joined = true;
  return NULL;
}

static const char *join(CombineFunction *combine, Membership *membership) {
  lock();
  const char *trouble = enter(combine);
  *membership = job.membership;
  unlock();
  return trouble;
}

/* The handler is registered again so that it runs before those of the libraries that were loaded
   since. NCCL may have to go on sending for as long as that waits for the other ranks. */
static void leave(void) {
  lock();
  tell_tally();
  if (job.membership.owns_mpi) on_exit(at_exit, NULL);
  unlock();
}

/* --- Collectives --- */

static void add_to_tally(const Collective *collective) {
  if (collective->kind != COLLECTIVE_SENDRECV) {
    job.collectives++;
    return;
  }
  if (collective->send.peer != NO_RANK) job.peers[collective->send.peer].ours.sends++;
  if (collective->receive.peer != NO_RANK) job.peers[collective->receive.peer].ours.receives++;
}

static void count(const Collective *collective) {
  lock();
  add_to_tally(collective);
  unlock();
}

static void check(int error) {
  if (error == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(error, text, &(int){0});
  TELL_FAILURE("a collective failed on rank %d: %.256s; if the ranks disagree, --check finds where",
               job.membership.rank, text);
}

static void run_locked(const Collective *collective) {
  add_to_tally(collective);
  int begun, error = collectives_begin(collective, job.requests, &begun);
  for (int i = 0; i < begun && error == MPI_SUCCESS; i++)
    if (job.requests[i] != MPI_REQUEST_NULL) error = await(&job.requests[i]);
  check(error);
  if (!job.failed) collectives_end();
}

static void run(const Collective *collective) {
  lock();
  job.running = true;
  if (!job.failed) run_locked(collective);
  job.running = false;
  unlock();
}

/* Summaries are taken as they come, since a rank that differs may be what holds up the rest. */
static int meet_locked(const char *own, char *all, int bytes) {
  int size = job.membership.size, from = 0;
  job.collectives++;
  int error = collectives_meet(own, all, bytes, job.requests);
  while (error == MPI_SUCCESS && from != MPI_UNDEFINED) {
    error = await_any(2 * size, job.requests, &from);
    bool has_come = error == MPI_SUCCESS && from != MPI_UNDEFINED && from < size;
    if (has_come && strncmp(own, all + (ptrdiff_t)from * bytes, (size_t)bytes) != 0) return from;
  }
  check(error);
  return NO_RANK;
}

static int meet(const char *own, char *all, int bytes) {
  lock();
  job.running = true;
  int other = job.failed ? NO_RANK : meet_locked(own, all, bytes);
  job.running = false;
  unlock();
  return other;
}

static void fail_job(const char *reason) {
  lock();
  look(); /* another rank's failure may be the cause */
  tell_failure(reason);
  unlock();
}

static const char *failure(void) {
  if (now() > job.next_look && pthread_mutex_trylock(&job.lock) == 0) {
    look();
    unlock();
  }
  return job.failed ? job.reason : NULL;
}

__attribute__((visibility("default")))
const MpiModule MPI_MODULE = {join, leave, run, count, meet, fail_job, failure};
