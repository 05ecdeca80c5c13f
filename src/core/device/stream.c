#include "core/device/stream.h"

#include <string.h>

enum {
  FLAG_SPACING = 32, /* pieces of work between flags, while a device has a single stream */
  WAIT_SLICE = 20    /* milliseconds between looks at the interrupt flag */
};

#define FLAG(stream, i) (&(stream)->flags[((stream)->first_flag + (i)) % STREAM_FLAGS])

/* Waits for the `i`th flag. */
static Status reach_flag(Stream *stream, unsigned i, int milliseconds, bool *done) {
  TRY(DEVICE_CALL(stream->device, event_wait, FLAG(stream, i)->event, milliseconds, done));
  if (!*done) return OK;
  stream->completed = FLAG(stream, i)->number;
  stream->first_flag = (stream->first_flag + i + 1) % STREAM_FLAGS;
  stream->flag_count -= i + 1;
  return OK;
}

static Status await_flag(Stream *stream, unsigned i) {
  for (bool done = false; !done;) {
    TRY(reach_flag(stream, i, WAIT_SLICE, &done));
    /* Even if it is done: an interrupt may be what ended it. */
    TRY(context_check_interrupt(stream->device->context));
  }
  return OK;
}

/* Ensures that the next flag can be planted without blocking or allocating. */
static Status prepare_flag(Stream *stream) {
  if (stream->flag_count == STREAM_FLAGS) TRY(await_flag(stream, STREAM_FLAGS / 2));
  Handle *event = &FLAG(stream, stream->flag_count)->event, made;
  if (*event) return OK;
  TRY(DEVICE_CALL(stream->device, event_create, false, &made));
  *event = made;
  return OK;
}

static Status plant_flag(Stream *stream) {
  TRY(prepare_flag(stream));
  Handle event = FLAG(stream, stream->flag_count)->event;
  TRY(DEVICE_CALL(stream->device, event_record, event, stream->handle));
  FLAG(stream, stream->flag_count)->number = stream->flagged = stream->issued;
  stream->flag_count++;
  return OK;
}

/* The nearest flag behind work that is not known to be done. */
static Status flag_behind(Mark mark, unsigned *i) {
  Stream *stream = mark.stream;
  TRY(device_usable(stream->device));
  if (stream->flagged < mark.number) TRY(plant_flag(stream));
  *i = stream->flag_count - 1;
  while (*i > 0 && FLAG(stream, *i - 1)->number >= mark.number) --*i;
  return OK;
}

bool mark_poll(Mark mark) {
  if (mark_done(mark)) return true;
  Stream *stream = mark.stream;
  if (device_foreign(stream->device)) return false;
  unsigned i = STREAM_FLAGS - 1;
  bool done, would_block = stream->flagged < mark.number && stream->flag_count == STREAM_FLAGS;
  if (would_block || flag_behind(mark, &i) == OK) reach_flag(stream, i, 0, &done);
  return mark_done(mark);
}

Status mark_wait(Mark mark) {
  if (!mark_done(mark)) {
    unsigned i;
    TRY(flag_behind(mark, &i));
    TRY(await_flag(mark.stream, i));
  }
  return mark.stream ? device_findings(mark.stream->device) : OK;
}

Status stream_follow(Stream *stream, Mark mark) {
  if (mark.stream == stream || mark_done(mark)) return OK;
  if (mark.stream == stream->followed.stream && mark.number <= stream->followed.number) return OK;
  if (mark.stream->device->backend != stream->device->backend) return mark_wait(mark);
  if (mark_poll(mark)) return OK;
  unsigned i;
  TRY(flag_behind(mark, &i));
  TRY(DEVICE_CALL(stream->device, stream_wait, stream->handle, FLAG(mark.stream, i)->event));
  stream->followed = mark;
  return OK;
}

Status stream_sync(Stream *stream) {
  TRY(device_usable(stream->device));
  if (stream->synced == stream->issued) return device_findings(stream->device);
  /* Only a real wait flushes what kernels printed, so work that a poll saw end gets one too. A
     borrowed stream may be gone by now: its last event is still there to wait for. */
  if (stream->flagged < stream->issued) TRY(plant_flag(stream));
  if (stream->flag_count == 0) {
    stream->first_flag = (stream->first_flag + STREAM_FLAGS - 1) % STREAM_FLAGS;
    stream->flag_count = 1;
  }
  TRY(await_flag(stream, stream->flag_count - 1));
  stream->synced = stream->issued;
  return device_findings(stream->device);
}

/* A flag planted only when another stream asks would make it wait for later work as well. */
static bool flags_everything(const Stream *stream) {
  return atomic_load_explicit(&stream->device->open_streams, memory_order_relaxed) > 1;
}

Status stream_admit(Stream *stream) {
  TRY(device_usable(stream->device));
  if (stream->issued - stream->flagged >= FLAG_SPACING) TRY(plant_flag(stream));
  return flags_everything(stream) ? prepare_flag(stream) : OK;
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

Mark stream_advance(Stream *stream, const char *label) {
  stream->issued++;
  if (label) note_label(stream, label);
  /* The work is queued whatever happens here; a flag that is missing is planted when needed. */
  if (flags_everything(stream)) plant_flag(stream);
  return (Mark){stream, stream->issued};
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
  while (stream && (stream->refs > 0 || !mark_poll((Mark){stream, stream->issued})))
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
  stream->followed = (Mark){0};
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
  return adopt(device, handle, out);
}

void stream_retain(Stream *stream) { refs_add(&stream->refs); }

void stream_release(Stream *stream) {
  if (stream && refs_drop(&stream->refs)) stream->device->open_streams--;
}

void stream_free(Stream *stream) {
  Device *device = stream->device;
  if (!device_foreign(device)) {
    for (unsigned i = 0; i < STREAM_FLAGS; i++)
      if (stream->flags[i].event)
        device->backend->event_destroy(device->handle, stream->flags[i].event);
    device->backend->stream_destroy(device->handle, stream->handle);
  }
  mem_free(stream);
}
