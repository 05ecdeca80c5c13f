#include "core/device/device.h"

#include <stdio.h>

#include "core/device/index_fault.h"
#include "core/device/pool.h"

enum { SPARE_BYTES = 4 };

int process_forks;

static void count_fork(void) { process_forks++; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

Device *device_new(Context *context, const Backend *backend, int ordinal) {
  Device *device = mem_alloc(sizeof *device);
  if (!device) return NULL;
  device->context = context;
  device->backend = backend;
  device->ordinal = ordinal;
  snprintf(device->name, sizeof device->name, "%s:%d", backend->name, ordinal);
  pthread_mutex_init(&device->pool.lock, NULL);
  device->pool.limit = SIZE_MAX;
  return device;
}

Status device_open(Device *device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (device->stream) return OK;
  pthread_once(&once, watch_forks);
  if (!device->handle) {
    Handle handle;
    TRY(error_within(device->backend->open(device->ordinal, &handle, &device->properties),
                     "cannot open %s", device->name));
    device->handle = handle;
    device->forks = process_forks;
  }
  return stream_new(device, &device->stream);
}

void device_finish(Device *device) {
  device->finishing = true; /* a report would cut the wait short */
  /* An interrupt stops the loops; the memory cannot go before they have ended. */
  while (device->handle && device_sync(device) == INTERRUPTED) continue;
}

void device_free(Device *device) {
  while (device->streams) {
    Stream *stream = device->streams;
    device->streams = stream->next;
    stream_free(stream);
  }
  if (device->handle && !device_foreign(device)) {
    if (device->stop) device->backend->free(device->handle, device->stop, sizeof(StopFlag), true);
    if (device->spare) device->backend->free(device->handle, device->spare, SPARE_BYTES, false);
    device_free_index_report(device);
    device->backend->close(device->handle);
  }
  pthread_mutex_destroy(&device->pool.lock);
  mem_free(device);
}

Status device_explain_loss(const Device *device) {
  if (device->faulted) return fail_as(FAULTED, "%s", device->fault);
  return fail("%s was opened before a fork, and the child process cannot use it", device->name);
}

Status device_note_fault(Device *device) {
  if (!device->faulted) {
    Text running = {0};
    for (Stream *stream = device->streams; stream; stream = stream->next) {
      stream_list_running(stream, &running);
      stream->completed = stream->issued; /* nothing more will run */
    }
    snprintf(device->fault, sizeof device->fault, "%s is lost after a fault: %.600s%s%.300s%s",
             device->name, error_message(), running.size ? " (running: " : "",
             text_string(&running), running.size ? ")" : "");
    text_free(&running);
    device->faulted = true;
  }
  return device_explain_loss(device);
}

long device_starve_at(Device *device, long n) {
  long left = atomic_exchange(&device->starves_in, n);
  return left == STARVED ? 0 : left;
}

bool device_starves(Device *device) {
  if (device->starves_in > 0 && --device->starves_in == 0) device->starves_in = STARVED;
  if (device->starves_in != STARVED) return false;
  error_set("out of memory on %s: the call was made to fail", device->name);
  return true;
}

/* Waiting may take an event, and so memory. What is idle therefore goes first, and a wait that runs
   out all the same does not come back here. */
Status device_make_room(Device *device) {
  if (device->pool.making_room) return EXHAUSTED;
  device->pool.making_room = true;
  pool_free_idle(device);
  Status status = pool_trim(device);
  device->pool.making_room = false;
  return status;
}

Status device_sync(Device *device) {
  for (Stream *stream = device->streams; stream; stream = stream->next) TRY(stream_sync(stream));
  pool_retire(device);
  return OK;
}

Status device_get_limit(Device *device, Limit which, size_t *bytes) {
  TRY(device_usable(device));
  return DEVICE_CALL(device, get_limit, which, bytes);
}

/* A driver refuses any late setting, so one that changes nothing does not reach it. */
Status device_set_limit(Device *device, Limit which, int64_t bytes) {
  enum { LARGEST_STACK = 512 << 10 }; /* a thread's local memory, on every GPU */
  size_t most = which == LIMIT_STACK ? LARGEST_STACK : device->properties.memory, now;
  if (bytes < 0 || (size_t)bytes > most)
    return fail("it must be from 0 to %zu bytes, got %lld", most, (long long)bytes);
  TRY(device_get_limit(device, which, &now));
  if (now == (size_t)bytes) return OK;
  TRY(device_sync(device));
  return DEVICE_CALL(device, set_limit, which, (size_t)bytes);
}

Status device_spare_bytes(Device *device, void **address) {
  if (!device->spare) {
    TRY(DEVICE_CALL(device, alloc, SPARE_BYTES, false, address));
    device->spare = *address;
  }
  *address = device->spare;
  return OK;
}

Status device_stop_flag(Device *device, const StopFlag **flag) {
  if (!device->stop) {
    void *pinned;
    TRY(DEVICE_CALL(device, alloc, sizeof(StopFlag), true, &pinned));
    device->stop = pinned;
    interrupter_add_flag(device->context->interrupter, device->stop);
  }
  *flag = device->stop;
  return OK;
}

Status device_allow_loops(Device *device) {
  TRY(device_sync(device));
  device->stop->raised = 0;
  return OK;
}
