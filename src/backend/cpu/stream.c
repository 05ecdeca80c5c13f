/* A stream is a queue of entries, which workers run in order. Recording an event queues a marker,
   and the event points at its latest one. A wait for an event is an entry that holds up its stream
   until that marker is reached.

   The test mode (GPUGRAPH_SHUFFLE) exposes missing synchronisation by running work as late, and in
   as odd an order, as CUDA's rules allow. An entry does not run until it is flushed. When the host
   waits for an event, that flushes the marker's stream up to the marker, and then the markers that
   those entries wait for, and so on, on any device. Work that nothing waits for has therefore not
   run when the host looks at its result. One worker at a time then runs a single entry, or a single
   node of an executable, from a stream drawn at random, so that a seed repeats its order. Outside
   the test mode, entries are flushed from the start. */
#include "backend/cpu/stream.h"

#include <sched.h>
#include <string.h>

#include "backend/cpu/exec.h"
#include "backend/cpu/module.h"
#include "backend/cpu/worker.h"

/* In the test mode, that many polls of an event count as a wait, or a host that only polls would
   never see it finish. */
enum { POLLS_PER_WAIT = 1000, SPIN_TIME = 30 * MICROSECOND };

typedef enum EntryKind { ENTRY_WORK, ENTRY_EXEC, ENTRY_MARKER, ENTRY_WAIT } EntryKind;

typedef struct Entry Entry;

struct Entry {
  Entry *next;
  EntryKind kind;
  bool flushed;
  union {
    Work work;
    struct {
      CpuExec *exec;
      Action *patches;
      bool begun;
    };
    struct {
      Refs refs; /* the queue, the event, and waits */
      atomic_bool reached, requested;
      CpuDevice *device;
      CpuStream *stream; /* valid until it is reached */
      Entry *next_requested;
      int64_t time;
    };
    Entry *awaited;
  };
  _Alignas(max_align_t) char arguments[];
};

struct CpuStream {
  CpuStream *next; /* among the active */
  Entry *first, *last;
  Entry *unflushed; /* the first entry not yet flushed; none after it is either */
  bool busy, destroyed;
};

typedef struct CpuEvent {
  Entry *marker;
  bool timed;
  int polls;
} CpuEvent;

static void marker_release(Entry *marker) {
  if (!marker || !refs_drop(&marker->refs)) return;
  cpu_release(marker->device);
  mem_free(marker);
}

/* --- Flushing --- */

/* Flushes a stream's entries up to `end`, and lists the markers that they wait for in
   `*requested`. */
static void flush_entries(CpuStream *stream, const Entry *end, Entry **requested) {
  for (Entry *entry = stream->unflushed; entry && !end->flushed; entry = entry->next) {
    entry->flushed = true;
    stream->unflushed = entry->next;
    if (entry->kind != ENTRY_WAIT || atomic_exchange(&entry->awaited->requested, true)) continue;
    refs_add(&entry->awaited->refs);
    entry->awaited->next_requested = *requested;
    *requested = entry->awaited;
  }
}

/* Keeps a device locked across consecutive markers of its own. Otherwise a worker could start with
   only some of them flushed, and a seed would not give one order. */
static void flush_markers(Entry *requested) {
  while (requested) {
    CpuDevice *device = requested->device;
    refs_add(&device->refs);
    pthread_mutex_lock(&device->lock);
    while (requested && requested->device == device) {
      Entry *marker = requested;
      requested = marker->next_requested;
      if (!marker->reached) flush_entries(marker->stream, marker, &requested);
      marker_release(marker);
    }
    if (device->active) workers_wake(device, 1);
    pthread_mutex_unlock(&device->lock);
    cpu_release(device);
  }
}

static void flush_marker(Entry *marker) {
  if (atomic_exchange(&marker->requested, true)) return;
  refs_add(&marker->refs);
  flush_markers(marker);
}

void streams_flush_all(CpuDevice *device) {
  Entry *requested = NULL;
  pthread_mutex_lock(&device->lock);
  for (CpuStream *stream = device->active; stream; stream = stream->next)
    flush_entries(stream, stream->last, &requested);
  if (device->active) workers_wake(device, 1);
  pthread_mutex_unlock(&device->lock);
  flush_markers(requested);
}

/* --- Serving --- */

static bool can_advance(const CpuDevice *device, const CpuStream *stream, bool *polling) {
  const Entry *entry = stream->first;
  if (stream->busy) return false;
  if (device->faulted) return true; /* the queues only drain */
  if (!entry->flushed) return false;
  if (entry->kind != ENTRY_WAIT || entry->awaited->reached) return true;
  *polling |= entry->awaited->device != device;
  return false;
}

static CpuStream *choose_stream(CpuDevice *device, bool *polling) {
  if (device->shuffle && device->busy) return NULL;
  CpuStream *chosen = NULL;
  uint32_t choices = 0;
  for (CpuStream *stream = device->active; stream; stream = stream->next) {
    if (!can_advance(device, stream, polling)) continue;
    if (++choices == 1 || !device->shuffle || !random_below(&device->random, choices))
      chosen = stream;
  }
  if (chosen && !device->shuffle && (choices > 1 || *polling)) workers_wake(device, 1);
  return chosen;
}

/* True when the entry is finished. */
static bool run_entry(CpuWorker *worker, Entry *entry) {
  if (entry->kind == ENTRY_WORK) {
    worker_perform(worker, &entry->work);
    return true;
  }
  if (!entry->begun) cpu_exec_begin(entry->exec, entry->patches);
  entry->begun = true;
  for (const Work *work; !worker->device->faulted && (work = cpu_exec_next(entry->exec));) {
    if (!worker_perform(worker, work)) break; /* or a loop might wait for it without end */
    if (worker->device->shuffle) return false;
  }
  return true;
}

static void reach_marker(Entry *marker) {
  marker->time = cpu_now();
  marker->reached = true;
  pthread_cond_broadcast(&marker->device->progressed);
  marker_release(marker);
}

static void retire_first(CpuDevice *device, CpuStream *stream) {
  Entry *entry = stream->first;
  stream->first = entry->next;
  if (stream->unflushed == entry) stream->unflushed = entry->next;
  if (entry->kind == ENTRY_WAIT) marker_release(entry->awaited);
  if (entry->kind == ENTRY_EXEC && !entry->begun) cpu_exec_drop_patches(entry->patches);
  if (entry->kind == ENTRY_MARKER) reach_marker(entry);
  else mem_free(entry);
  if (stream->first) return;
  CpuStream **link = &device->active;
  while (*link != stream) link = &(*link)->next;
  *link = stream->next;
  if (stream->destroyed) mem_free(stream);
  if (!device->active) pthread_cond_broadcast(&device->progressed);
}

bool streams_serve(CpuWorker *worker, bool *polling) {
  CpuDevice *device = worker->device;
  CpuStream *stream = choose_stream(device, polling);
  if (!stream) return false;
  Entry *entry = stream->first;
  bool finished = true;
  if ((entry->kind == ENTRY_WORK || entry->kind == ENTRY_EXEC) && !device->faulted) {
    stream->busy = true;
    device->busy++;
    pthread_mutex_unlock(&device->lock);
    finished = run_entry(worker, entry);
    pthread_mutex_lock(&device->lock);
    device->busy--;
    stream->busy = false;
  }
  if (finished) retire_first(device, stream);
  return true;
}

/* --- Streams --- */

static Status make_entry(CpuDevice *device, EntryKind kind, size_t arguments, Entry **entry) {
  TRY(cpu_status(device));
  *entry = mem_alloc(sizeof(Entry) + arguments);
  if (!*entry) return FAILED;
  (*entry)->kind = kind;
  (*entry)->flushed = !device->shuffle;
  return OK;
}

static void enqueue(CpuDevice *device, CpuStream *stream, Entry *entry) {
  pthread_mutex_lock(&device->lock);
  if (!stream->first && entry->kind == ENTRY_MARKER) {
    reach_marker(entry);
  } else {
    if (stream->first) {
      stream->last->next = entry;
    } else {
      stream->first = entry;
      stream->next = device->active;
      device->active = stream;
      if (entry->flushed) workers_wake(device, 1);
    }
    stream->last = entry;
    if (!entry->flushed && !stream->unflushed) stream->unflushed = entry;
  }
  pthread_mutex_unlock(&device->lock);
}

Status cpu_stream_create(Handle device, Handle *stream) {
  TRY(cpu_status(device));
  *stream = mem_alloc(sizeof(CpuStream));
  return *stream ? OK : FAILED;
}

Status cpu_stream_wrap(Handle device, void *native, Handle *stream) {
  return cpu_stream_create(device, stream);
}

void cpu_stream_destroy(Handle device, Handle handle) {
  CpuDevice *cpu = device;
  CpuStream *stream = handle;
  pthread_mutex_lock(&cpu->lock);
  if (stream->first) stream->destroyed = true;
  else mem_free(stream);
  pthread_mutex_unlock(&cpu->lock);
}

Status cpu_issue(Handle device, Handle stream, const Work *work) {
  ASSERT(!work_is_conditional(work));
  size_t size = work_launches(work) || work->kind == WORK_CALL ? work->arguments_size : 0;
  Entry *entry;
  TRY(cpu_check_work(work));
  TRY(make_entry(device, ENTRY_WORK, size, &entry));
  if (size) memcpy(entry->arguments, work->arguments, size);
  entry->work = *work;
  entry->work.arguments = entry->arguments;
  enqueue(device, stream, entry);
  return OK;
}

Status cpu_exec_launch(Handle device, Handle exec, Handle stream, const char *name) {
  Entry *entry;
  TRY(make_entry(device, ENTRY_EXEC, 0, &entry));
  entry->exec = exec;
  entry->patches = cpu_exec_take_patches(exec);
  enqueue(device, stream, entry);
  return OK;
}

Status cpu_stream_wait(Handle device, Handle stream, Handle event) {
  Entry *marker = ((CpuEvent *)event)->marker, *entry;
  if (!marker || marker->reached) return cpu_status(device);
  TRY(make_entry(device, ENTRY_WAIT, 0, &entry));
  refs_add(&marker->refs);
  entry->awaited = marker;
  enqueue(device, stream, entry);
  return OK;
}

/* --- Events --- */

Status cpu_event_create(Handle device, bool timed, Handle *event) {
  TRY(cpu_status(device));
  CpuEvent *made = mem_alloc(sizeof *made);
  if (!made) return FAILED;
  made->timed = timed;
  *event = made;
  return OK;
}

void cpu_event_destroy(Handle device, Handle handle) {
  marker_release(((CpuEvent *)handle)->marker);
  mem_free(handle);
}

Status cpu_event_record(Handle device, Handle handle, Handle stream) {
  CpuEvent *event = handle;
  Entry *marker;
  TRY(make_entry(device, ENTRY_MARKER, 0, &marker));
  marker->refs = 2;
  marker->device = device;
  marker->stream = stream;
  refs_add(&marker->device->refs);
  marker_release(event->marker);
  event->marker = marker;
  event->polls = 0;
  enqueue(device, stream, marker);
  return OK;
}

Status cpu_event_wait(Handle device, Handle handle, int milliseconds, bool *done) {
  CpuEvent *event = handle;
  Entry *marker = event->marker;
  *done = !marker;
  if (!marker) return cpu_status(device);
  CpuDevice *owner = marker->device;
  if (owner->shuffle && !marker->reached && (milliseconds > 0 || ++event->polls == POLLS_PER_WAIT))
    flush_marker(marker);
  if (milliseconds <= 0 && !marker->reached) return cpu_status(owner);

  int64_t now = cpu_now(), deadline = now + (int64_t)milliseconds * MILLISECOND;
  while (!marker->reached && cpu_now() < now + SPIN_TIME) sched_yield();
  pthread_mutex_lock(&owner->lock);
  while (!marker->reached && !owner->faulted && cpu_sleep(owner, &owner->progressed, deadline)) {
  }
  *done = marker->reached;
  cpu_flush_output(owner);
  pthread_mutex_unlock(&owner->lock);
  return cpu_status(owner);
}

Status cpu_event_elapsed(Handle device, Handle earlier, Handle later, double *seconds) {
  const CpuEvent *from = earlier, *to = later;
  TRY(cpu_status(device));
  if (!from->timed || !to->timed) return fail("the event keeps no time");
  if (!from->marker || !to->marker) return fail("the event has not been recorded");
  if (!from->marker->reached || !to->marker->reached) return fail("the event has not been reached");
  *seconds = (double)(to->marker->time - from->marker->time) / SECOND;
  return OK;
}
