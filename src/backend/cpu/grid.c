/* Spreads a launch's blocks over workers. A launch starts on one, and is offered to the others only
   once it has run long enough to repay waking them. In check mode it stays on one, so that the
   first fault is the same on every run.

   A block that comes to a grid-wide sync keeps its worker, with its stacks and its shared memory,
   and calls in another for the next block. So a cooperative launch has a thread for each block
   only if it does sync. In check mode those still run one at a time, in the order that they came.
 */
#include <stdio.h>

#include "backend/cpu/module.h"
#include "backend/cpu/worker.h"

enum { WORTH_SHARING = 40 * MICROSECOND, BATCH_TIME = 20 * MICROSECOND };

struct CpuGrid {
  CpuGrid *next;
  const Work *launch;
  uint64_t blocks;
  int helpers;
  bool shared;
  int thread; /* the only one of each block that is to run, or ALL_THREADS */
  _Atomic uint64_t taken;
  /* Of a cooperative launch, under the device's lock. */
  int waiting;           /* blocks at a sync */
  uint64_t arrivals;     /* of blocks, at a sync or at their end */
  uint64_t fewest_syncs; /* of any block that has ended */
  bool stopped;          /* a block has faulted, so the others would wait for good */
};

/* With the lock held. */
static void offer(CpuDevice *device, CpuGrid *grid) {
  if (grid->shared) return;
  grid->shared = true;
  grid->next = device->grids;
  device->grids = grid;
}

static void share(CpuDevice *device, CpuGrid *grid) {
  uint64_t left = grid->blocks - grid->taken;
  pthread_mutex_lock(&device->lock);
  offer(device, grid);
  workers_wake(device, left < (uint64_t)device->threads ? (int)left : device->threads - 1);
  pthread_mutex_unlock(&device->lock);
}

/* --- Grid-wide sync --- */

/* Returns why the block cannot go on, or null once there have been `enough` arrivals. The latest
   block to come sees to it that the next one starts: a worker that it wakes may find other work. */
static const char *await_arrivals(CpuWorker *worker, uint64_t own, uint64_t enough) {
  CpuDevice *device = worker->device;
  CpuGrid *grid = worker->grid;
  for (;;) {
    if (device->faulted || grid->stopped) return "";
    if (grid->fewest_syncs < worker->syncs)
      return "deadlock: it waits at a grid-wide sync, but another block has ended without that";
    if (grid->arrivals >= enough) return NULL;
    if (grid->arrivals > own || grid->taken >= grid->blocks)
      pthread_cond_wait(&device->synced, &device->lock);
    else if (workers_wake(device, 1) || device->worker_count > device->at_grid_syncs)
      cpu_sleep(device, &device->synced, cpu_now() + MILLISECOND);
    else return "a grid-wide sync takes a thread for each block, and no more can be started";
  }
}

void grid_wait(CpuWorker *worker) {
  CpuDevice *device = worker->device;
  CpuGrid *grid = worker->grid;
  worker->trap.armed = false;
  pthread_mutex_lock(&device->lock);
  offer(device, grid);
  uint64_t own = ++grid->arrivals, all = ++worker->syncs * grid->blocks;
  if (own >= all || (device->checks && own >= grid->blocks))
    pthread_cond_broadcast(&device->synced);
  grid->waiting++, device->at_grid_syncs++;
  const char *trouble = await_arrivals(worker, own, device->checks ? own + grid->blocks - 1 : all);
  grid->waiting--, device->at_grid_syncs--;
  pthread_mutex_unlock(&device->lock);
  if (trouble) worker->block.abi.fault(&worker->block.abi, trouble);
  worker->trap.armed = true;
}

static void end_cooperation(CpuWorker *worker, bool faulted) {
  CpuGrid *grid = worker->grid;
  pthread_mutex_lock(&worker->device->lock);
  grid->arrivals++;
  grid->stopped |= faulted;
  if (worker->syncs < grid->fewest_syncs) grid->fewest_syncs = worker->syncs;
  if (faulted) grid->taken = grid->blocks;
  if (grid->waiting) pthread_cond_broadcast(&worker->device->synced);
  pthread_mutex_unlock(&worker->device->lock);
  worker->syncs = 0;
}

/* --- Running blocks --- */

static void run_batch(CpuWorker *worker, uint64_t first, uint64_t count) {
  GgIndex size = worker->block.abi.grid, *index = &worker->block.abi.index;
  uint64_t row = first / size.x;
  *index =
      (GgIndex){(unsigned)(first % size.x), (unsigned)(row % size.y), (unsigned)(row / size.y)};
  worker->trap.armed = true;
  for (; count && !worker->device->faulted; count--) {
    block_run(&worker->block);
    if (worker->device->checks) check_end_block(worker);
    if (++index->x < size.x) continue;
    index->x = 0;
    if (++index->y == size.y) index->y = 0, index->z++;
  }
  worker->trap.armed = false;
}

/* Takes blocks in batches, sized so that the shared counter costs little beside running them. */
static void take_blocks(CpuWorker *worker, CpuGrid *grid) {
  CpuDevice *device = worker->device;
  bool cooperative = grid->launch->launch.cooperative;
  int64_t began = grid->blocks > 1 ? cpu_now() : 0, last = began;
  for (uint64_t batch = 1; !device->faulted;) {
    uint64_t first = atomic_fetch_add(&grid->taken, batch);
    if (first >= grid->blocks) return;
    run_batch(worker, first, batch < grid->blocks - first ? batch : grid->blocks - first);
    if (cooperative) end_cooperation(worker, false);
    if (first + batch >= grid->blocks) return;
    int64_t now = cpu_now();
    if (now - last < BATCH_TIME && !cooperative) batch *= 2;
    else if (now - last > (int64_t)4 * BATCH_TIME) batch = (batch + 1) / 2;
    last = now;
    if (!grid->shared && device->threads > 1 && !device->checks && now - began > WORTH_SHARING)
      share(device, grid);
  }
}

static void report_fault(CpuWorker *worker, const CpuGrid *grid) {
  const CpuFunction *function = grid->launch->launch.function;
  const GgBlock *abi = &worker->block.abi;
  GgIndex block = abi->index, thread = block_thread(abi, abi->rank);
  char cause[128] = "";
  if (worker_overran_shared(worker))
    snprintf(cause, sizeof cause,
             ", past the %u bytes of dynamic shared memory that the launch asked for with shared=",
             grid->launch->launch.shared);
  cpu_fault(worker->device, "kernel '%s' faulted in block (%u, %u, %u), thread (%u, %u, %u): %s%s",
            function->name, block.x, block.y, block.z, thread.x, thread.y, thread.z,
            trap_describe(&worker->trap), cause);
}

static bool take_part(CpuWorker *worker, CpuGrid *grid) {
  worker->grid = grid;
  block_prepare(&worker->block, grid->launch, grid->thread);
  worker_allot_shared(worker, grid->launch->launch.shared);
  if (sigsetjmp(worker->trap.exit, 0)) {
    bool was_stopped = !worker->trap.signal && !*worker->trap.what;
    if (check_report(worker) || was_stopped) block_reset(&worker->block);
    else report_fault(worker, grid);
    if (grid->launch->launch.cooperative) end_cooperation(worker, true);
    return false;
  }
  if (worker->device->checks) check_begin_launch(worker, grid->launch);
  take_blocks(worker, grid);
  return true;
}

bool grid_run(CpuWorker *worker, const Work *launch) {
  CpuDevice *device = worker->device;
  Dim3 size = launch->launch.grid;
  CpuGrid grid = {.launch = launch,
                  .blocks = (uint64_t)size.x * size.y * size.z,
                  .thread = ALL_THREADS,
                  .fewest_syncs = UINT64_MAX};
  bool finished = take_part(worker, &grid);
  if (!grid.shared) return finished;
  pthread_mutex_lock(&device->lock);
  CpuGrid **link = &device->grids;
  while (*link != &grid) link = &(*link)->next;
  *link = grid.next;
  while (grid.helpers) pthread_cond_wait(&device->progressed, &device->lock);
  pthread_mutex_unlock(&device->lock);
  return finished && !grid.stopped;
}

bool grid_run_part(CpuWorker *worker, const Work *launch, uint64_t block, int thread) {
  return take_part(
      worker, &(CpuGrid){.launch = launch, .blocks = block + 1, .thread = thread, .taken = block});
}

bool grid_help(CpuWorker *worker) {
  CpuDevice *device = worker->device;
  CpuGrid *grid = device->grids;
  int most = device->checks ? 1 : device->threads;
  while (grid && (grid->taken >= grid->blocks || grid->helpers + 1 - grid->waiting >= most))
    grid = grid->next;
  if (!grid || device->faulted) return false;
  grid->helpers++;
  pthread_mutex_unlock(&device->lock);
  take_part(worker, grid);
  pthread_mutex_lock(&device->lock);
  if (--grid->helpers == 0) pthread_cond_broadcast(&device->progressed);
  return true;
}
