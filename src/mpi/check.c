/* Finding ranks that disagree. Before a collective, each rank sends all others a summary of it. A
   sendrecv sends one ahead of its data. Both have the same tag, so that a rank that is in another
   kind of call than its peer gets that one's summary.

   That leaves rings: ranks that all wait in a sendrecv, each for the next. No clock can tell those
   from ranks that are slow, but tallies can. A summary counts as sent only when its receive has
   begun. So a rank that has begun more messages with this one than this one has with it must still
   be in that call, and stays there until this one's present call has ended. A chain is a list of
   ranks that are held up in that way, each by the next. A rank that waits in a sendrecv adds itself
   to the longest chain that it holds up, and tells the one or two ranks that it waits for. Around a
   ring the chains therefore grow, until some rank finds that it holds up itself. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/job.h"

/* --- Summaries --- */

static void disagree(int other, const char *theirs, const char *own, const char *source) {
  job_fail("the ranks disagree: rank %d %.*s, and rank %d %s%s%s", other, SUMMARY_SIZE, theirs,
           job.own.rank, own, source ? " at " : "", source ? source : "");
}

/* Summaries are taken as they come, since a rank that differs may be what holds up the rest. */
void check_agreement(const char *summary, const char *source) {
  char own[SUMMARY_SIZE] = "";
  snprintf(own, sizeof own, "%s", summary);
  job.collectives++;
  int error = collectives_swap(own, job.summaries, SUMMARY_SIZE, SENDRECV_TAG), done;
  while ((done = job_await_any(error, 2 * job.own.size)) != MPI_UNDEFINED) {
    if (done >= job.own.size) continue;
    const char *theirs = job.summaries + (ptrdiff_t)done * SUMMARY_SIZE;
    if (strncmp(own, theirs, SUMMARY_SIZE) != 0) disagree(done, theirs, own, source);
  }
}

enum { SUMMARY_IN, DATA_IN = SUMMARY_IN, SUMMARY_OUT, DATA_OUT, SENDRECV_REQUESTS };

static int begin_sending(const Share *send, const char *summary) {
  if (send->peer == NO_RANK) return MPI_SUCCESS;
  int error = MPI_Issend(summary, SUMMARY_SIZE, MPI_BYTE, send->peer, SENDRECV_TAG, job.data,
                         &job.requests[SUMMARY_OUT]);
  return error == MPI_SUCCESS ? collectives_send(send, &job.requests[DATA_OUT]) : error;
}

static int begin_receiving(const Collective *collective, const char *received) {
  const Share *share = &collective->receive;
  char *coming = job.summaries, expected[SUMMARY_SIZE];
  if (share->peer == NO_RANK) return MPI_SUCCESS;
  int error = collectives_receive(&(Share){coming, SUMMARY_SIZE, .peer = share->peer},
                                  &job.requests[SUMMARY_IN]);
  if (!job_await_all(error, 1)) return error;
  snprintf(expected, sizeof expected, "sends %s", received);
  if (strncmp(expected, coming, SUMMARY_SIZE) == 0)
    return collectives_receive(share, &job.requests[DATA_IN]);
  snprintf(expected, sizeof expected, "receives %s", received);
  disagree(share->peer, coming, expected, collective->source);
  return MPI_SUCCESS;
}

/* --- Rings --- */

typedef struct Link {
  int rank;
  bool sends;  /* to the next rank, or else it receives; the next one works that out */
  Tally tally; /* with the next rank */
} Link;

/* The length of what the present sendrecv has told the peers of its two halves. */
static int told_lengths[2];

/* Neither half waits for the other, so this adds no wait that the call would not have on a GPU. */
void check_sendrecv(const Collective *collective, const char *sent, const char *received) {
  char summary[SUMMARY_SIZE] = "";
  snprintf(summary, sizeof summary, "sends %s", sent);
  job_count(collective);
  job.checked = collective;
  told_lengths[0] = told_lengths[1] = 0;
  int error = begin_sending(&collective->send, summary);
  if (error == MPI_SUCCESS) error = begin_receiving(collective, received);
  job_await_all(error, SENDRECV_REQUESTS);
  job.checked = NULL;
}

static bool make_room(Chain *chain) {
  if (!chain->links) chain->links = calloc((size_t)job.own.size, sizeof(Link));
  if (!chain->links) job_fail("rank %d failed: out of host memory", job.own.rank);
  return chain->links;
}

void check_receive_chain(int from) {
  Chain *chain = &job.peers[from].chain_heard;
  MPI_Status status;
  int bytes;
  if (!make_room(chain)) return;
  MPI_Recv(chain->links, job.own.size * (int)sizeof(Link), MPI_BYTE, from, CHAIN_TAG, job.notices,
           &status);
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  chain->length = bytes / (int)sizeof(Link);
}

static Chain longest_held_up(void) {
  Chain longest = {0};
  FOR_PEERS(i) {
    Peer *peer = &job.peers[i];
    if (peer->chain_heard.length <= longest.length) continue;
    Link *last = &peer->chain_heard.links[peer->chain_heard.length - 1];
    last->sends = last->tally.sends > peer->ours.receives;
    if (last->sends || last->tally.receives > peer->ours.sends) longest = peer->chain_heard;
  }
  return longest;
}

static void report_ring(const Link *ring, int length) {
  char text[REASON_SIZE];
  const char *source = job.checked->source;
  size_t size = (size_t)snprintf(text, sizeof text, "rank %d%s%s", job.own.rank,
                                 source ? " at " : "", source ? source : "");
  for (int i = 0; i < length && size < sizeof text; i++)
    size += (size_t)snprintf(text + size, sizeof text - size, "%s waits to %s rank %d",
                             i ? ", which" : "", ring[i].sends ? "send to" : "receive from",
                             ring[(i + 1) % length].rank);
  job_fail("the ranks wait for each other in sendrecv: %s", text);
}

/* False if MPI is still sending the last one. */
static bool tell_chain(Chain held_up, int to) {
  Peer *peer = &job.peers[to];
  int is_free;
  MPI_Test(&peer->telling_chain, &is_free, MPI_STATUS_IGNORE);
  if (!is_free || !make_room(&peer->chain_told)) return false;
  Link *links = peer->chain_told.links;
  for (int i = 0; i < held_up.length; i++) links[i] = held_up.links[i];
  links[held_up.length] = (Link){job.own.rank, .tally = peer->ours};
  MPI_Isend(links, (held_up.length + 1) * (int)sizeof(Link), MPI_BYTE, to, CHAIN_TAG, job.notices,
            &peer->telling_chain);
  return true;
}

void check_for_ring(void) {
  Chain held_up = longest_held_up();
  for (int i = 0; i < held_up.length; i++)
    if (held_up.links[i].rank == job.own.rank) report_ring(&held_up.links[i], held_up.length - i);
  const int peers[] = {job.checked->send.peer, job.checked->receive.peer};
  for (int half = 0; half < 2 && !job.failed; half++) {
    bool is_news = peers[half] != NO_RANK && held_up.length >= told_lengths[half];
    if (is_news && tell_chain(held_up, peers[half])) told_lengths[half] = held_up.length + 1;
  }
}
