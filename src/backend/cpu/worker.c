#include "backend/cpu/worker.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "backend/cpu/stream.h"

/* A worker lives in one mapping, outside the heap, so that a kernel that overruns its shared memory
   or its stack meets a guard. */
enum {
  GUARD = 1 << 20,
  SHARED_SPACE = sizeof(GgShared),
  SHARED_GRAIN = 16, /* what a float4 needs; a module that needs more rounds down for itself */
  SIGNAL_STACK = 256 << 10,
  SIGNAL_STACK_AT = 8 << 20,
  SHARED_AT = SIGNAL_STACK_AT + SIGNAL_STACK + GUARD,
  STACKS_AT = SHARED_AT + SHARED_SPACE + GUARD,
  MAPPING = STACKS_AT + FIBER_STACKS
};
_Static_assert(sizeof(CpuWorker) <= SIGNAL_STACK_AT, "a worker must fit its place");

enum {
  STREAMS_AT_ONCE = 32,
  SPIN_TIME = 50 * MICROSECOND, /* waking a thread costs more than a small launch */
  FOREIGN_POLL = 100 * MICROSECOND,
  GRACE = 20 * MILLISECOND
};

CpuWorker *worker_current(void) {
  char *shared = pthread_getspecific(trap_key());
  return shared ? (CpuWorker *)(shared - SHARED_AT) : NULL;
}

void worker_allot_shared(CpuWorker *worker, size_t bytes) {
  ASSERT(bytes <= GG_MAX_SHARED);
  GgShared *shared = (GgShared *)((char *)worker + SHARED_AT);
  shared->dynamic = shared->room + sizeof shared->room - round_up(bytes, SHARED_GRAIN);
}

bool worker_overran_shared(const CpuWorker *worker) {
  uintptr_t end = (uintptr_t)worker + SHARED_AT + SHARED_SPACE;
  return worker->trap.signal == SIGSEGV && (uintptr_t)worker->trap.address - end < GG_MAX_SHARED;
}

bool worker_perform(CpuWorker *worker, const Work *work) {
  switch (work->kind) {
    case WORK_LAUNCH: return grid_run(worker, work);
    case WORK_MERGED: return merged_run(worker, work);
    case WORK_COPY: memcpy(work->copy.to, work->copy.from, work->copy.bytes); break;
    case WORK_FILL: cpu_fill(&work->fill); break;
    case WORK_CALL:
      if (work->call.run(work->call.data, NULL, work->arguments) != OK)
        cpu_fault(worker->device, "a library call failed: %s", error_message());
      break;
    default: break;
  }
  return true;
}

/* Other devices do not wake our workers, so while a stream waits for one, a worker polls. */
static void await_wakeup(CpuDevice *device, bool polling) {
  if (!device->wakeups && !polling) {
    pthread_mutex_unlock(&device->lock);
    for (int64_t end = cpu_now() + SPIN_TIME; !device->wakeups && cpu_now() < end;) sched_yield();
    pthread_mutex_lock(&device->lock);
  }
  if (!device->wakeups) {
    if (polling) cpu_sleep(device, &device->woken, cpu_now() + FOREIGN_POLL);
    else if (!device->closing) pthread_cond_wait(&device->woken, &device->lock);
  }
  if (device->wakeups) device->wakeups--;
  device->idle--;
}

static void *work(void *argument) {
  CpuWorker *worker = argument;
  CpuDevice *device = worker->device;
  stack_t ours = {.ss_sp = (char *)worker + SIGNAL_STACK_AT, .ss_size = SIGNAL_STACK}, before;
  sigaltstack(&ours, &before);
  pthread_setspecific(trap_key(), (char *)worker + SHARED_AT);
  pthread_setname_np(pthread_self(), "gpugraph");
  worker->checker.stack_top = (uintptr_t)__builtin_frame_address(0);

  pthread_mutex_lock(&device->lock);
  await_wakeup(device, false);
  while (!device->closing) {
    bool polling = false;
    if (streams_serve(worker, &polling) || grid_help(worker)) continue;
    device->idle++;
    await_wakeup(device, polling);
  }
  pthread_mutex_unlock(&device->lock);
  sigaltstack(&before, NULL);
  return NULL;
}

static int start_thread(CpuWorker *worker) {
  pthread_attr_t attributes;
  sigset_t mask;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, THREAD_STACK);
  pthread_attr_setguardsize(&attributes, GUARD);
  trap_block_signals(&mask);
  int error = pthread_create(&worker->thread, &attributes, work, worker);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}

/* Returns an errno. The new worker counts as idle. */
static int add_worker(CpuDevice *device) {
  char *base = mmap(NULL, MAPPING, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) return errno;
  madvise(base, MAPPING, MADV_NOHUGEPAGE);
  CpuWorker *worker = (CpuWorker *)base;
  int error = ENOMEM;
  if (!mprotect(base, SIGNAL_STACK_AT + SIGNAL_STACK, PROT_READ | PROT_WRITE) &&
      !mprotect(base + SHARED_AT, SHARED_SPACE, PROT_READ | PROT_WRITE)) {
    worker->device = device;
    block_init(&worker->block, base + STACKS_AT, device->checks ? &worker->checker.races : NULL);
    error = start_thread(worker);
  }
  if (error) {
    munmap(base, MAPPING);
    return error;
  }
  worker->next = device->workers;
  device->workers = worker;
  device->worker_count++;
  device->idle++;
  return 0;
}

/* Starts threads as needed. If that fails, the existing workers get to the work later. */
bool workers_wake(CpuDevice *device, int count) {
  while (device->wakeups < count) {
    if (device->idle == device->wakeups &&
        (device->worker_count - device->at_grid_syncs >= device->threads + STREAMS_AT_ONCE ||
         add_worker(device)))
      return false;
    device->wakeups++;
    pthread_cond_signal(&device->woken);
  }
  return true;
}

Status workers_start(CpuDevice *device) {
  TRY(trap_install());
  pthread_mutex_lock(&device->lock);
  int error = add_worker(device);
  pthread_mutex_unlock(&device->lock);
  return error ? fail("cannot start a thread for cpu:%d: %s", device->ordinal, strerror(error))
               : OK;
}

/* After a fault, kernels stop at their next block. One that spins waiting for the faulted kernel
   never gets there, so after a grace period it is stopped by a signal. */
static void await_progress(CpuDevice *device) {
  if (cpu_sleep(device, &device->progressed, cpu_now() + GRACE) || !device->faulted) return;
  for (CpuWorker *worker = device->workers; worker; worker = worker->next)
    trap_halt(&worker->trap, worker->thread);
}

void workers_halt(CpuDevice *device) {
  pthread_mutex_lock(&device->lock);
  if (device->active) workers_wake(device, 1);
  while (device->active) await_progress(device);
  cpu_flush_output(device);
  pthread_mutex_unlock(&device->lock);
}

void workers_stop(CpuDevice *device) {
  streams_flush_all(device);
  pthread_mutex_lock(&device->lock);
  while (device->active) await_progress(device);
  device->closing = true;
  cpu_flush_output(device);
  pthread_cond_broadcast(&device->woken);
  pthread_mutex_unlock(&device->lock);
  for (CpuWorker *worker = device->workers, *next; worker; worker = next) {
    next = worker->next;
    pthread_join(worker->thread, NULL);
    block_reset(&worker->block);
    races_free(&worker->checker.races);
    munmap(worker, MAPPING);
  }
}
