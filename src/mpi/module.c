/* The module through which gpugraph calls MPI. MPIs differ in their binary interfaces, so this is
   built against the system's, and only a process with several ranks loads it.

   A rank finishes at the start of MPI_Finalize, whoever calls that: it waits for the
   collectives that are still queued, and then for the other ranks. If the job has failed it aborts
   instead, once the others have had time to report. If the module started MPI, it finalizes when
   the process exits, and a watchdog thread aborts for a rank that is too busy to notice a failure,
   or ignores the error. A host that started MPI has neither. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mpi/job.h"

enum { WATCHDOG_INTERVAL = 100 * MILLISECOND };

/* Under the job's lock. */
static bool owns_mpi, joined, signed_off, running;
static pid_t process;
static void (*first_at_end)(void);

static void sign_off_locked(void) {
  if (!signed_off) job_tell_tally();
  signed_off = true;
}

/* --- The end of the job --- */

static void abort_job(int status) {
  fflush(stdout);
  if (status == 0) /* or else the program has said why */
    fprintf(stderr, "gpugraph: ending rank %d: %s\n", job.own.rank, job.reason);
  MPI_Abort(MPI_COMM_WORLD, status ? status : EXIT_FAILURE);
}

static void *watch(void *unused) {
  job_lock();
  for (; !job.finished; job_sleep(WATCHDOG_INTERVAL)) {
    job_look();
    if (job.failed && job_now() > job.abort_time) abort_job(0);
  }
  job_unlock();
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

static void finish(int status) {
  if (running) job_fail("rank %d ended in the middle of a collective", job.own.rank);
  sign_off_locked();
  fflush(stdout);
  job_await_other_ends();
  job.finished = true;
  if (!job.failed) return;
  while (job_now() < job.abort_time) job_sleep(WATCHDOG_INTERVAL);
  abort_job(status);
}

/* Lets queued collectives end. Then, if `finalizes`, it tells whether MPI is still to be. */
static bool end_rank(int status, bool finalizes) {
  job_lock();
  void (*first)(void) = job.finished ? NULL : first_at_end;
  if (status != 0 && !job.finished && (joined || finalizes))
    job_fail("rank %d ended with exit status %d", job.own.rank, status);
  job_unlock();
  if (first) first();
  job_lock();
  finalizes &= !job.finished;
  if (finalizes) finish(status);
  job_unlock();
  return finalizes;
}

static void at_exit(int status, void *unused) {
  if (getpid() == process && end_rank(status, owns_mpi)) MPI_Finalize();
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while all of MPI still works. */
static int on_delete(MPI_Comm self, int key, void *value, void *unused) {
  end_rank(0, true);
  return MPI_SUCCESS;
}

/* Exit handlers run last to first. The driver must still be there, and NCCL may have to go on
   sending for as long as this rank waits for the others. */
static void at_end(void (*first)(void)) {
  job_lock();
  first_at_end = first;
  on_exit(at_exit, NULL);
  job_unlock();
}

/* --- Joining and leaving --- */

static bool make_tables(void) {
  size_t size = (size_t)job.own.size;
  if (!job.requests) job.requests = calloc(2 * size, sizeof(MPI_Request));
  if (!job.summaries) job.summaries = calloc(size, SUMMARY_SIZE);
  if (!job.requests || !job.summaries || !(job.peers = calloc(size, sizeof(Peer)))) return false;
  for (size_t i = 0; i < size; i++)
    job.requests[i] = job.requests[size + i] = job.peers[i].telling_chain = MPI_REQUEST_NULL;
  return true;
}

static const char *start_mpi(CombineFunction *combine) {
  Membership *own = &job.own;
  int started, level, key;
  MPI_Initialized(&started);
  if (started) MPI_Query_thread(&level);
  else if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level) != MPI_SUCCESS)
    return "MPI would not start";
  owns_mpi = !started;
  process = getpid();
  own->shares_mpi = started && level != MPI_THREAD_MULTIPLE;
  MPI_Comm_rank(MPI_COMM_WORLD, &own->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &own->size);
  if (!make_tables()) return "out of host memory";

  MPI_Comm machine;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &own->local_rank);
  MPI_Comm_free(&machine);
  MPI_Comm_dup(MPI_COMM_WORLD, &job.notices);
  MPI_Comm_dup(MPI_COMM_WORLD, &job.data);
  MPI_Comm_set_errhandler(job.data, MPI_ERRORS_RETURN);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  collectives_open(combine);
  if (owns_mpi) on_exit(at_exit, NULL);
  if (owns_mpi && own->size > 1) start_watchdog();
  return NULL;
}

static const char *join_locked(CombineFunction *combine) {
  int finalized;
  MPI_Finalized(&finalized);
  if (job.failed) return job.reason;
  if (joined) return "another Lua state of this process is its rank, until that is closed";
  if (finalized) return "the host has finalized MPI";
  const char *trouble = job.peers ? NULL : start_mpi(combine);
  if (trouble) return trouble;
  job.own.turn++;
  joined = true;
  signed_off = false;
  return NULL;
}

static const char *join(CombineFunction *combine, Membership *membership) {
  job_lock();
  const char *trouble = join_locked(combine);
  *membership = job.own;
  job_unlock();
  return trouble;
}

static void sign_off(int turn) {
  job_lock();
  if (turn == job.own.turn) sign_off_locked();
  job_unlock();
}

static void leave(void) {
  job_lock();
  sign_off_locked();
  joined = false;
  job_unlock();
}

/* --- Collectives --- */

/* Takes the lock, and tells whether there is still a job to run one in. */
static bool begin_running(void) {
  job_lock();
  if (signed_off) job_fail("rank %d began a collective after MPI_Finalize", job.own.rank);
  running = true;
  return !job.failed;
}

static void end_running(void) {
  running = false;
  job_unlock();
}

static void run(const Collective *collective) {
  if (begin_running()) {
    job_count(collective);
    collectives_run(collective);
  }
  end_running();
}

static void count(const Collective *collective) {
  if (begin_running()) job_count(collective);
  end_running();
}

static void agree(const char *summary, const char *source) {
  if (begin_running()) check_agreement(summary, source);
  end_running();
}

static void run_checked(const Collective *collective, const char *sent, const char *received) {
  if (begin_running()) check_sendrecv(collective, sent, received);
  end_running();
}

static void fail_job(const char *reason) {
  job_lock();
  job_look(); /* another rank's failure may be the cause */
  job_fail("%s", reason);
  job_unlock();
}

static const char *failure(void) {
  if (job_now() > job.next_look && pthread_mutex_trylock(&job.lock) == 0) {
    job_look();
    job_unlock();
  }
  return job.failed ? job.reason : NULL;
}

__attribute__((visibility("default"))) const MpiModule MPI_MODULE = {
    join, sign_off, leave, at_end, run, count, agree, run_checked, fail_job, failure};
