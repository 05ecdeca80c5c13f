/* Queues of work, and how far each has got.

   The host must often know whether some work has finished: before it reads a buffer, before another
   stream uses one, and before memory is reused. A CUDA event after every launch would tell, but
   costs about as much as the launch. So a stream numbers its work as it is issued, and a piece of
   work is named by a timepoint: the stream and the number, as on a timeline semaphore. That is a
   plain value, which takes no call to make and no count to keep.

   Events are recorded only at checkpoints: after every 32nd piece of work, and when someone must
   wait for work that has no checkpoint after it yet. A stream runs in order, so once a checkpoint
   is reached, every timepoint up to it is done, and `completed` rises to its number. Asking about
   a timepoint is then one comparison, and waiting for it is waiting for the first checkpoint at or
   after it. The checkpoints form a ring, and a full ring makes the host wait, which bounds how far
   it can run ahead of the device. */
#ifndef GG_CORE_DEVICE_STREAM_H
#define GG_CORE_DEVICE_STREAM_H

#include "core/device/device.h"

/* The end of one piece of work. All zeros stands for none, which is always done. */
typedef struct Timepoint {
  Stream *stream;
  uint64_t number;
} Timepoint;

enum { STREAM_CHECKPOINTS = 256, STREAM_LABELS = 16, LABEL_SIZE = 120 };

struct Stream {
  Device *device;
  Handle handle;
  Refs refs; /* at zero it is kept for reuse, and its numbers go on rising, for old timepoints */
  Stream *next;
  /* The number of the last work that was issued, that has a checkpoint after it, that stream_sync
     waited for, and that is known to have finished. */
  uint64_t issued, checkpointed, synced;
  _Atomic uint64_t completed;
  Timepoint followed; /* the last work of another stream that it was made to wait for */
  uint64_t thread;    /* that last used it, if it is the per-thread stream; otherwise 0 */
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

/* CUDA's per-thread stream is another queue on each thread. This makes the caller's wait for what
   the stream was given on other threads, so that it acts as one. stream_admit includes it. */
Status stream_claim(Stream *stream);

/* Makes later work on the stream wait for `point`. */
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
