/* Queues of work, and how far each has got.

   Work is numbered as it is issued. Now and then a flag, which is an event, is planted behind it;
   all work before a flag that has been reached is complete. */
#ifndef GG_CORE_DEVICE_STREAM_H
#define GG_CORE_DEVICE_STREAM_H

#include "core/device/device.h"

/* One piece of work. All zeros stands for none, which is always done. */
typedef struct Timepoint {
  Stream *stream;
  uint64_t number;
} Timepoint;

enum { STREAM_CHECKPOINTS = 256, STREAM_LABELS = 16, LABEL_SIZE = 120 };

struct Stream {
  Device *device;
  Handle handle;
  Refs refs; /* at zero it waits to be used again, with its numbering intact */
  Stream *next;
  uint64_t issued, checkpointed, synced;
  _Atomic uint64_t completed;
  Timepoint followed; /* the last foreign work that it was made to wait for */
  struct {
    Handle event;
    uint64_t number;
  } checkpoints[STREAM_CHECKPOINTS]; /* a ring; its events are kept for reuse */
  unsigned first_checkpoint, checkpoint_count;
  struct {
    uint64_t number;
    char text[LABEL_SIZE];
  } labels[STREAM_LABELS]; /* a ring of the latest kernels, to name after a fault */
  unsigned last_label;
};

Status stream_new(Device *device, Stream **out);
Status stream_wrap(Device *device, void *native, Stream **out);
void stream_retain(Stream *stream);
void stream_release(Stream *stream); /* any thread */
void stream_free(Stream *stream);    /* with its device */

/* Work on `device` goes to the current stream if that is there, and else to the default one. */
static inline Stream *stream_on(Device *device, Stream *current) {
  return current && current->device == device ? current : device->stream;
}

/* Issuing takes three calls: admit, which blocks while too much is queued; the back end's; and, if
   that worked, advance. `label` names the kernels, or is null. */
Status stream_admit(Stream *stream);
Timepoint stream_advance(Stream *stream, const char *label);

/* Makes later work on the stream wait for `mark`. */
Status stream_follow(Stream *stream, Timepoint point);
Status stream_sync(Stream *stream);
void stream_list_running(const Stream *stream, Text *labels);

/* As far as is known without asking the device. Any thread. */
static inline bool timepoint_done(Timepoint point) {
  return !point.stream || point.number <= point.stream->completed;
}
bool timepoint_poll(Timepoint point);
Status timepoint_wait(Timepoint point);

#endif
