/* An open CPU device, as the files of this back end share it. */
#ifndef GG_BACKEND_CPU_DEVICE_H
#define GG_BACKEND_CPU_DEVICE_H

#include <pthread.h>
#include <time.h>

#include "backend/backend.h"
#include "kernels/cpu/abi.h"

typedef struct CpuWorker CpuWorker;
typedef struct CpuStream CpuStream;
typedef struct CpuGrid CpuGrid;

enum { FAULT_SIZE = 1024, REPORT_SIZE = 4096, OUTPUT_SIZE = 64 << 10 };

typedef struct HeapBlock {
  uintptr_t start;
  size_t bytes;
} HeapBlock;

typedef struct CpuDevice {
  Refs refs; /* the core's, and one for each record of an event, which other devices may hold */
  int ordinal;
  int threads;  /* how many workers may share a launch */
  bool shuffle; /* the test mode: see stream.c */
  bool checks;
  size_t memory;
  atomic_size_t allocated;
  atomic_int guarded;              /* allocations that have guard pages */
  size_t limits[LIMIT_COUNT];      /* changed only while no work is queued */
  atomic_bool in_use[LIMIT_COUNT]; /* a kernel has called printf, or malloc */
  atomic_size_t heap_taken;
  atomic_bool faulted;
  atomic_int wakeups; /* owed to idle workers; changed under the lock */

  pthread_mutex_t lock; /* guards all below, and every stream and queue */
  pthread_cond_t woken, progressed, synced;
  CpuWorker *workers;
  int worker_count, idle, busy, at_grid_syncs;
  bool closing;
  CpuStream *active; /* the streams that have work queued */
  CpuGrid *grids;    /* launches that other workers may join */
  uint64_t random;
  char fault[FAULT_SIZE]; /* the message of the first fault */
  atomic_bool has_report;
  char report[REPORT_SIZE]; /* check mode's first, until it is raised */
  VECTOR(HeapBlock) heap;   /* what kernels hold from malloc, in check mode */
  size_t output_size;
  char output[OUTPUT_SIZE]; /* what kernels have printed since the last wait */
} CpuDevice;

void cpu_release(CpuDevice *device);

/* FAULTED, once every kernel of a faulted device has stopped. Not with the lock held. */
Status cpu_status(CpuDevice *device);
PRINTF_LIKE(2) void cpu_fault(CpuDevice *device, const char *format, ...);

void cpu_print(CpuDevice *device, const char *text, size_t size);
void cpu_flush_output(CpuDevice *device); /* with the lock held */

Status cpu_alloc(Handle handle, size_t bytes, bool pinned, void **address);
void cpu_free(Handle handle, void *address, size_t bytes, bool pinned);
Status cpu_locate(Handle handle, const void *address, size_t bytes, bool *pinned);
Status cpu_transfer(Handle handle, const Copy *copy);
void cpu_fill(const Fill *fill);

Status cpu_library_open(Handle device, const Problem *problem, Call *call);
Status cpu_library_workspace(Handle device, Handle library, const Problem *problem, size_t *bytes);
void cpu_library_close(Handle device, Handle library);

enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };

static inline int64_t cpu_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

/* False once the deadline has passed. */
static inline bool cpu_sleep(CpuDevice *device, pthread_cond_t *condition, int64_t deadline) {
  struct timespec until = {deadline / SECOND, deadline % SECOND};
  return pthread_cond_timedwait(condition, &device->lock, &until) == 0;
}

/* A number below `bound`, by SplitMix64. */
static inline uint32_t random_below(uint64_t *state, uint32_t bound) {
  uint64_t z = *state += 0x9E3779B97F4A7C15u;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
  z = (z ^ z >> 27) * 0x94D049BB133111EBu;
  return (uint32_t)((z >> 32) * bound >> 32);
}

#endif
