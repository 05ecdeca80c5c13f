/* Waits that end when the job fails.

   MPI by itself lets a rank wait for ever for one that has gone. So ranks send each other notices,
   on a communicator of their own. One that fails sends the reason. One that signs off sends its
   tally: how many collectives it took part in, and how many messages it exchanged with the
   addressee. A rank that has begun more than that can never finish, and fails. Waits look for
   notices, so the failure becomes an error on every rank. */
#include "mpi/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

enum {
  LOOK_INTERVAL = 20 * MILLISECOND,
  TELLING_TIME = 500 * MILLISECOND, /* to get a reason sent */
  GRACE = 2 * SECOND                /* from a failure to the abort */
};

struct Job job = {PTHREAD_MUTEX_INITIALIZER};

int64_t job_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

void job_sleep(int64_t time) {
  job_unlock();
  nanosleep(&(struct timespec){time / SECOND, time % SECOND}, NULL);
  job_lock();
}

static bool may_call_mpi(void) { return !job.failed && !job.finished; }

/* --- Telling --- */

static void note_failure(int64_t grace) {
  job.abort_time = job_now() + grace;
  job.failed = true;
}

static void tell_reason(void) {
  FOR_PEERS(i) {
    MPI_Isend(job.reason, REASON_SIZE, MPI_CHAR, i, FAILURE_TAG, job.notices,
              &job.peers[i].telling_failure);
  }
  int64_t deadline = job_now() + TELLING_TIME;
  FOR_PEERS(i) {
    for (int done = 0; !done && job_now() < deadline;)
      MPI_Test(&job.peers[i].telling_failure, &done, MPI_STATUS_IGNORE);
  }
}

void job_fail(const char *format, ...) {
  if (job.failed) return;
  va_list values;
  va_start(values, format);
  vsnprintf(job.reason, sizeof job.reason, format, values);
  va_end(values);
  if (!job.finished) tell_reason();
  note_failure(GRACE);
}

static void tell(int rank, int tag, const void *notice, int bytes) {
  MPI_Request request;
  MPI_Isend(notice, bytes, MPI_BYTE, rank, tag, job.notices, &request);
  MPI_Request_free(&request);
}

void job_count(const Collective *collective) {
  if (collective->kind != COLLECTIVE_SENDRECV) {
    job.collectives++;
    return;
  }
  if (collective->send.peer != NO_RANK) job.peers[collective->send.peer].ours.sends++;
  if (collective->receive.peer != NO_RANK) job.peers[collective->receive.peer].ours.receives++;
}

void job_tell_tally(void) {
  if (!may_call_mpi()) return;
  FOR_PEERS(i) {
    Peer *peer = &job.peers[i];
    peer->told = (Tally){job.collectives, peer->ours.sends, peer->ours.receives};
    tell(i, TALLY_TAG, &peer->told, sizeof(Tally));
  }
}

/* --- Hearing --- */

/* Each rank's notices are taken in the order in which it sent them. */
static bool take_notice(void) {
  int found = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.notices, &found, &status);
  if (!found) return false;
  int from = status.MPI_SOURCE;
  Peer *peer = &job.peers[from];
  switch (status.MPI_TAG) {
    case FAILURE_TAG:
      MPI_Recv(job.reason, REASON_SIZE, MPI_CHAR, from, FAILURE_TAG, job.notices, &status);
      note_failure((int64_t)GRACE + TELLING_TIME); /* the cause sets the exit status */
      break;
    case TALLY_TAG:
      MPI_Recv(&peer->theirs, sizeof(Tally), MPI_BYTE, from, TALLY_TAG, job.notices, &status);
      peer->turns++;
      break;
    case EXIT_TAG:
      MPI_Recv(NULL, 0, MPI_BYTE, from, EXIT_TAG, job.notices, &status);
      peer->is_ending = true;
      break;
    default: check_receive_chain(from);
  }
  return true;
}

static const char *what_is_missed(const Peer *peer) {
  if (peer->turns < job.own.turn && !peer->is_ending) return NULL;
  if (job.collectives > peer->theirs.collectives) return "take part in a collective of";
  if (peer->ours.receives > peer->theirs.sends) return "send a message to";
  return peer->ours.sends > peer->theirs.receives ? "receive a message from" : NULL;
}

void job_look(void) {
  job.next_look = job_now() + LOOK_INTERVAL;
  while (may_call_mpi() && take_notice()) continue;
  if (!may_call_mpi()) return;
  FOR_PEERS(i) {
    const char *missed = what_is_missed(&job.peers[i]);
    if (missed) job_fail("rank %d has ended, and did not %s rank %d", i, missed, job.own.rank);
  }
  if (job.checked) check_for_ring();
}

/* --- Waiting --- */

static bool went_well(int error) {
  if (error == MPI_SUCCESS) return !job.failed;
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(error, text, &(int){0});
  job_fail("a collective failed on rank %d: %.256s; if the ranks disagree, --check finds where",
           job.own.rank, text);
  return false;
}

/* It spins at first, as MPI would. Later it sleeps between looks, for a small part of the time
   already spent, so that a rank that waits long leaves its core to others. */
static int await_any(int count, MPI_Request *requests) {
  enum { TESTS_PER_LOOK = 64, SPIN_TIME = MILLISECOND, SLEEP_SHARE = 32, LONGEST = MILLISECOND };
  int64_t began = 0;
  for (unsigned tests = 1; !job.failed; tests++) {
    int done, which;
    if (!went_well(MPI_Testany(count, requests, &which, &done, MPI_STATUS_IGNORE))) break;
    if (done) return which;
    if (tests % TESTS_PER_LOOK) continue;
    int64_t time = job_now();
    if (!began) began = time;
    if (time > job.next_look) job_look();
    int64_t share = (time - began) / SLEEP_SHARE;
    if (time - began >= SPIN_TIME) job_sleep(share < LONGEST ? share : LONGEST);
  }
  return MPI_UNDEFINED;
}

int job_await_any(int error, int count) {
  return went_well(error) ? await_any(count, job.requests) : MPI_UNDEFINED;
}

bool job_await_all(int error, int count) {
  if (!went_well(error)) return false;
  for (int i = 0; i < count; i++)
    if (job.requests[i] != MPI_REQUEST_NULL) await_any(1, &job.requests[i]);
  return !job.failed;
}

/* MPI_Finalize would wait too, but deaf to notices; and Open MPI's launcher can hang if a job is
   aborted while a rank is in there. So each rank checks the last tally of every other, and none
   goes on until all have. */
void job_await_other_ends(void) {
  FOR_PEERS(i) {
    if (!job.failed) tell(i, EXIT_TAG, NULL, 0);
  }
  FOR_PEERS(i) {
    for (job_look(); !job.failed && !job.peers[i].is_ending; job_look()) job_sleep(MILLISECOND);
  }
  if (!job.failed) job_await_all(MPI_Ibarrier(job.notices, job.requests), 1);
}
