/* Runs the table of a merged kernel, so that a machine with no GPU can test the proofs behind it.

   The test mode takes the order that a false proof is least likely to survive. Between two waits
   for all, one block runs all of its steps before the next starts, and the blocks go in either
   order. Between two waits for the block, each thread does likewise, unless a kernel has barriers
   of its own. Otherwise the steps simply run one after another. */
#include "backend/merged.h"

#include <string.h>

#include "backend/cpu/module.h"
#include "backend/cpu/worker.h"

enum { DECIDER_BYTES = UINT8_MAX * TABLE_WORD };

typedef struct Run {
  CpuWorker *worker;
  const char *table;
  uint32_t blocks; /* of the strand */
  unsigned *decision;
  uint64_t random;
} Run;

static uint32_t size_of(const TableStep *step) { return (uint32_t)step->words * TABLE_WORD; }
static const TableStep *next_step(const TableStep *step) { return table_step(step, size_of(step)); }
static int threads_of(const TableStep *step) {
  return step->block_x * step->block_y * step->block_z;
}

static bool syncs(const Run *run, const TableStep *step) {
  return table_host_step(run->table, step)->syncs;
}

/* `room` is for arguments that need the loop's handle. */
static Work work_of(const Run *run, const TableStep *step, char *room) {
  const HostStep *host = table_host_step(run->table, step);
  Work work = {WORK_LAUNCH, size_of(step) - (uint32_t)sizeof *step, step + 1,
               .launch = {host->function,
                          {step->grid_x, step->grid_y, step->grid_z},
                          {step->block_x, step->block_y, step->block_z},
                          .shared = host->shared}};
  if (!host->decides) return work;
  work.arguments = memcpy(room, work.arguments, work.arguments_size);
  memcpy(room, &run->decision, sizeof run->decision);
  return work;
}

/* All that falls to one block of the strand, or to one of its threads. */
static bool run_share(const Run *run, const TableStep *step, uint32_t own, int thread) {
  _Alignas(16) char room[DECIDER_BYTES];
  if (thread >= threads_of(step)) return true;
  Work work = work_of(run, step, room);
  uint64_t blocks = (uint64_t)step->grid_x * step->grid_y * step->grid_z;
  for (uint64_t first = (uint64_t)own * step->bundle; first < blocks;
       first += (uint64_t)run->blocks * step->bundle)
    for (uint64_t block = first; block < first + step->bundle && block < blocks; block++)
      if (!grid_run_part(run->worker, &work, block, thread)) return false;
  return true;
}

static bool run_block(Run *run, const TableStep *first, const TableStep *end, uint32_t own) {
  for (const TableStep *stop; first < end; first = stop) {
    int threads = threads_of(first);
    for (stop = next_step(first);
         !syncs(run, first) && stop < end && !stop->wait && !syncs(run, stop);
         stop = next_step(stop))
      if (threads < threads_of(stop)) threads = threads_of(stop);
    bool whole = stop == next_step(first), backwards = random_below(&run->random, 2);
    for (int i = 0; i < (whole ? 1 : threads); i++)
      for (const TableStep *step = first; step < stop; step = next_step(step))
        if (!run_share(run, step, own, whole ? ALL_THREADS : backwards ? threads - 1 - i : i))
          return false;
  }
  return true;
}

/* A step that tells its total is also a wait for all, since none gets past it until all have come.
 */
static bool run_shuffled(Run *run, const TableStep *first, const TableStep *end) {
  for (const TableStep *stop; first < end; first = stop) {
    const TableStep *last = first;
    for (stop = next_step(first); stop < end && !last->tells && stop->wait != WAIT_FOR_ALL;
         stop = next_step(stop))
      last = stop;
    bool backwards = random_below(&run->random, 2);
    for (uint32_t i = 0; i < run->blocks; i++)
      if (!run_block(run, first, stop, backwards ? run->blocks - 1 - i : i)) return false;
  }
  return true;
}

static bool run_steps(Run *run, const TableStep *first, const TableStep *end) {
  if (run->worker->device->shuffle) return run_shuffled(run, first, end);
  for (; first < end; first = next_step(first)) {
    _Alignas(16) char room[DECIDER_BYTES];
    Work work = work_of(run, first, room);
    if (first->grid_x && !grid_run(run->worker, &work)) return false;
  }
  return true;
}

/* With no passes to make, a loop runs the test before it. */
bool merged_run(CpuWorker *worker, const Work *merged) {
  const TableHead *head = merged->arguments;
  const TableStrand *strands = table_strands(head);
  CpuDevice *device = worker->device;
  Run run = {worker, merged->arguments, .decision = head->counter};
  pthread_mutex_lock(&device->lock);
  run.random = random_below(&device->random, UINT32_MAX);
  pthread_mutex_unlock(&device->lock);
  for (uint32_t s = head->strands; s-- > 0;) {
    const TableStep *first = table_step(head, strands[s].first);
    const TableStep *body = head->has_entry ? next_step(first) : first;
    run.blocks = strands[s].end_block - (s ? strands[s - 1].end_block : 0);
    if (head->passes == 0 && !run_steps(&run, first, body)) return false;
    for (int64_t pass = 0; pass < head->passes && !device->faulted; pass++)
      if (!run_steps(&run, body, table_step(head, strands[s].end))) return false;
  }
  return true;
}
