#include "core/device/stream.h"

#include <string.h>

enum {
  CHECKPOINT_SPACING =
      32,         /* pieces of work between checkpoints, while a device has a single stream */
  WAIT_SLICE = 20 /* milliseconds between looks at the interrupt flag */
};

#define CHECKPOINT(stream, i)                                                                      \
  (&(stream)->checkpoints[((stream)->first_checkpoint + (i)) % STREAM_CHECKPOINTS])

/* Waits for the `i`th checkpoint. */
static Status reach_checkpoint(Stream *stream, unsigned i, int milliseconds, bool *done) {
  Device *device = stream->device;
  Handle event = CHECKPOINT(stream, i)->event;
  TRY(device_report(device,
                    device->backend->event_wait(device->handle, event, milliseconds, done)));
  if (!*done) return OK;
  ASSERT(CHECKPOINT(stream, i)->number >= stream->completed);
  stream->completed = CHECKPOINT(stream, i)->number;
  stream->first_checkpoint = (stream->first_checkpoint + i + 1) % STREAM_CHECKPOINTS;
  stream->checkpoint_count -= i + 1;
  return OK;
}

static Status await_checkpoint(Stream *stream, unsigned i) {
  for (bool done = false; !done;) {
    TRY(reach_checkpoint(stream, i, WAIT_SLICE, &done));
    /* Even if it is done: an interrupt may be what ended it. */
    TRY(context_check_interrupt(stream->device->context));
  }
  return OK;
}

/* Ensures that the next checkpoint can be recorded without blocking or allocating. Making room
   turns the ring, so this and record_checkpoint are tried again as a whole, by their callers. */
static Status prepare_checkpoint(Stream *stream) {
  if (stream->checkpoint_count == STREAM_CHECKPOINTS)
    TRY(await_checkpoint(stream, STREAM_CHECKPOINTS / 2));
  Handle *event = &CHECKPOINT(stream, stream->checkpoint_count)->event, made;
  if (*event) return OK;
  TRY(DEVICE_CALL_ONCE(stream->device, event_create, false, &made));
  *event = made;
  return OK;
}

static Status record_checkpoint(Stream *stream) {
  TRY(prepare_checkpoint(stream));
  Handle event = CHECKPOINT(stream, stream->checkpoint_count)->event;
  TRY(DEVICE_CALL_ONCE(stream->device, event_record, event, stream->handle));
  CHECKPOINT(stream, stream->checkpoint_count)->number = stream->checkpointed = stream->issued;
  stream->checkpoint_count++;
  return OK;
}

static Status ensure_checkpoint(Timepoint point) {
  Stream *stream = point.stream;
  TRY(device_usable(stream->device));
  if (stream->checkpointed >= point.number) return OK;
  return WITH_ROOM(stream->device, record_checkpoint(stream));
}

/* The first checkpoint at or after a timepoint that is not known to be done. */
static unsigned checkpoint_after(Timepoint point) {
  Stream *stream = point.stream;
  ASSERT(point.number <= stream->checkpointed && stream->checkpoint_count > 0);
  unsigned i = stream->checkpoint_count - 1;
  while (i > 0 && CHECKPOINT(stream, i - 1)->number >= point.number) i--;
  return i;
}

/* The pool polls, also under its lock, so this neither blocks nor makes room. */
bool timepoint_poll(Timepoint point) {
  if (timepoint_done(point)) return true;
  Stream *stream = point.stream;
  if (device_lost(stream->device)) return false;
  bool done, recorded = stream->checkpointed >= point.number;
  if (!recorded && stream->checkpoint_count == STREAM_CHECKPOINTS)
    reach_checkpoint(stream, STREAM_CHECKPOINTS - 1, 0, &done);
  else if (recorded || record_checkpoint(stream) == OK)
    reach_checkpoint(stream, checkpoint_after(point), 0, &done);
  return timepoint_done(point);
}

Status timepoint_wait(Timepoint point) {
  if (!timepoint_done(point)) {
    TRY(ensure_checkpoint(point));
    TRY(await_checkpoint(point.stream, checkpoint_after(point)));
  }
  return point.stream ? device_findings(point.stream->device) : OK;
}

static Status queue_wait(Stream *stream, Timepoint point) {
  if (timepoint_poll(point)) return OK;
  TRY(ensure_checkpoint(point));
  Handle event = CHECKPOINT(point.stream, checkpoint_after(point))->event;
  TRY(DEVICE_CALL(stream->device, stream_wait, stream->handle, event));
  stream->followed = point;
  return OK;
}

Status stream_follow(Stream *stream, Timepoint point) {
  if (point.stream == stream || timepoint_done(point)) return OK;
  if (point.stream == stream->followed.stream && point.number <= stream->followed.number) return OK;
  if (point.stream->device->backend != stream->device->backend) return timepoint_wait(point);
  return queue_wait(stream, point);
}

/* Unlike a pthread_t, this is not used again once its thread has ended. */
static uint64_t this_thread(void) {
  static _Atomic uint64_t threads;
  static _Thread_local uint64_t number;
  if (!number) number = ++threads;
  return number;
}

/* A borrowed stream is never a device's only one, so the last thread left a checkpoint after its
   work. What that thread's queue was made to wait for says nothing of this one's. */
Status stream_claim(Stream *stream) {
  if (!stream->thread || stream->thread == this_thread()) return OK;
  stream->followed = (Timepoint){0};
  TRY(queue_wait(stream, (Timepoint){stream, stream->issued}));
  stream->thread = this_thread();
  return OK;
}

Status stream_sync(Stream *stream) {
  TRY(device_usable(stream->device));
  if (stream->synced == stream->issued) return device_findings(stream->device);
  /* Only a real wait flushes what kernels printed, so work that a poll saw end gets one too. A
     borrowed stream may be gone by now: its last event is still there to wait for. */
  TRY(ensure_checkpoint((Timepoint){stream, stream->issued}));
  if (stream->checkpoint_count == 0) {
    stream->first_checkpoint =
        (stream->first_checkpoint + STREAM_CHECKPOINTS - 1) % STREAM_CHECKPOINTS;
    stream->checkpoint_count = 1;
  }
  TRY(await_checkpoint(stream, stream->checkpoint_count - 1));
  stream->synced = stream->issued;
  return device_findings(stream->device);
}

/* With several streams, all work gets a checkpoint. One that was recorded only when another
   stream asked for it would make that stream wait for later work as well. */
static bool checkpoints_everything(const Stream *stream) {
  return atomic_load_explicit(&stream->device->open_streams, memory_order_relaxed) > 1;
}

Status stream_admit(Stream *stream) {
  TRY(device_usable(stream->device));
  if (stream->issued - stream->checkpointed >= CHECKPOINT_SPACING)
    TRY(ensure_checkpoint((Timepoint){stream, stream->issued}));
  if (!checkpoints_everything(stream)) return OK;
  TRY(stream_claim(stream));
  return WITH_ROOM(stream->device, prepare_checkpoint(stream));
}

static void note_label(Stream *stream, const char *label) {
  if (strncmp(stream->labels[stream->last_label].text, label, LABEL_SIZE - 1) != 0) {
    stream->last_label = (stream->last_label + 1) % STREAM_LABELS;
    size_t length = strnlen(label, LABEL_SIZE - 1);
    memcpy(stream->labels[stream->last_label].text, label, length);
    stream->labels[stream->last_label].text[length] = '\0';
  }
  stream->labels[stream->last_label].number = stream->issued;
}

Timepoint stream_advance(Stream *stream, const char *label) {
  stream->issued++;
  if (label) note_label(stream, label);
  /* The work is queued whatever happens here; a missing checkpoint is recorded when needed. */
  if (checkpoints_everything(stream)) record_checkpoint(stream);
  return (Timepoint){stream, stream->issued};
}

void stream_list_running(const Stream *stream, Text *labels) {
  for (unsigned age = 1; age <= STREAM_LABELS; age++) {
    unsigned i = (stream->last_label + age) % STREAM_LABELS;
    const char *text = stream->labels[i].text;
    if (stream->labels[i].number <= stream->completed) continue;
    bool again = false;
    for (unsigned later = age + 1; later <= STREAM_LABELS; later++)
      again |= !strcmp(text, stream->labels[(stream->last_label + later) % STREAM_LABELS].text);
    if (!again) text_format(labels, "%s%s", labels->size ? ", " : "", text);
  }
}

/* Gives a new handle to a spare stream, or to a new one. */
static Status adopt(Device *device, Handle handle, Stream **out) {
  Stream *stream = device->streams;
  while (stream && (stream->refs > 0 || !timepoint_poll((Timepoint){stream, stream->issued})))
    stream = stream->next;
  if (stream) {
    device->backend->stream_destroy(device->handle, stream->handle);
  } else if ((stream = mem_alloc(sizeof *stream))) {
    stream->device = device;
    stream->next = device->streams;
    device->streams = stream;
  } else {
    device->backend->stream_destroy(device->handle, handle);
    return FAILED;
  }
  stream->handle = handle;
  stream->followed = (Timepoint){0};
  stream->thread = 0;
  stream->refs = 1;
  device->open_streams++;
  *out = stream;
  return OK;
}

Status stream_new(Device *device, Stream **out) {
  Handle handle;
  TRY(device_usable(device));
  TRY(DEVICE_CALL(device, stream_create, &handle));
  return adopt(device, handle, out);
}

Status stream_wrap(Device *device, void *native, Stream **out) {
  Handle handle;
  TRY(device_usable(device));
  TRY(DEVICE_CALL(device, stream_wrap, native, &handle));
  TRY(adopt(device, handle, out));
  if ((uintptr_t)native == PER_THREAD_STREAM) (*out)->thread = this_thread();
  return OK;
}

void stream_retain(Stream *stream) { refs_add(&stream->refs); }

void stream_release(Stream *stream) {
  if (stream && refs_drop(&stream->refs)) stream->device->open_streams--;
}

void stream_free(Stream *stream) {
  Device *device = stream->device;
  if (!device_foreign(device)) {
    for (unsigned i = 0; i < STREAM_CHECKPOINTS; i++)
      if (stream->checkpoints[i].event)
        device->backend->event_destroy(device->handle, stream->checkpoints[i].event);
    device->backend->stream_destroy(device->handle, stream->handle);
  }
  mem_free(stream);
}
