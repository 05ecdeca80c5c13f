/* A device's threads. Each serves a stream that has work, or helps with another's launch. */
#ifndef GG_BACKEND_CPU_WORKER_H
#define GG_BACKEND_CPU_WORKER_H

#include "backend/cpu/block.h"
#include "backend/cpu/check/check.h"
#include "backend/cpu/trap.h"

/* OpenBLAS's parallel LU recurses with large frames, and has been seen to take over 4 MiB. */
enum { THREAD_STACK = 16 << 20 };

struct CpuWorker {
  CpuWorker *next;
  CpuDevice *device;
  pthread_t thread;
  CpuGrid *grid;  /* that it is working on */
  uint64_t syncs; /* how many grid-wide ones its block has come to */
  Trap trap;
  Block block;
  Checker checker; /* its pages are touched only in check mode */
};

Status workers_start(CpuDevice *device);
void workers_stop(CpuDevice *device); /* after the queued work */
void workers_halt(CpuDevice *device); /* ends the running kernels of a faulted device */

/* With the lock held: makes sure that `count` workers are waking up to look for work. False if
   there are too few, and no more can be started. */
bool workers_wake(CpuDevice *device, int count);

CpuWorker *worker_current(void); /* NULL on other threads */

/* Gives the next blocks this much dynamic shared memory, rounded up to keep it aligned. */
void worker_allot_shared(CpuWorker *worker, size_t bytes);
bool worker_overran_shared(const CpuWorker *worker); /* whether that was its kernel's fault */

/* Does a launch, copy, fill or call, without the lock. A failure faults the device. False if
   check mode has stopped the launch. */
bool worker_perform(CpuWorker *worker, const Work *work);

bool grid_run(CpuWorker *worker, const Work *launch);
bool merged_run(CpuWorker *worker, const Work *merged);

/* Only the block of that number, and only that thread of it unless that is ALL_THREADS. One thread
   alone must not wait for others. */
enum { ALL_THREADS = -1 };
bool grid_run_part(CpuWorker *worker, const Work *launch, uint64_t block, int thread);
void grid_wait(CpuWorker *worker); /* for all other blocks; it does not return from a fault */
bool grid_help(CpuWorker *worker); /* with the lock held; false if no launch needs it */

#endif
