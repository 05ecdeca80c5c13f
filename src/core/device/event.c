#include "core/device/event.h"

enum { POLLS_PER_PAUSE = 256 };

Status event_record(Event *event, Stream *stream) {
  Device *device = stream->device;
  TRY(stream_admit(stream));
  Handle handle = event->handle;
  bool fresh = !handle || event->point.stream->device != device;
  if (fresh) TRY(DEVICE_CALL(device, event_create, true, &handle));
  Status status = DEVICE_CALL(device, event_record, handle, stream->handle);
  if (status != OK) {
    if (fresh) device->backend->event_destroy(device->handle, handle);
    return status;
  }
  if (fresh) event_clear(event);
  *event = (Event){stream_advance(stream, NULL), handle};
  return OK;
}

Status event_done(Event *event, bool *done) {
  *done = true;
  if (!event->handle) return OK;
  Device *device = event->point.stream->device;
  TRY(device_usable(device));
  /* A loop that polls pauses now and then, which is when deferred work gets to run. */
  int pause = ++event->polls % POLLS_PER_PAUSE == 0;
  TRY(DEVICE_CALL(device, event_wait, event->handle, pause, done));
  return *done ? device_findings(device) : OK;
}

Status event_seconds(const Event *earlier, const Event *later, double *seconds) {
  if (!earlier->handle || !later->handle) return fail("the event has not been recorded");
  Device *device = later->point.stream->device, *other = earlier->point.stream->device;
  if (device != other)
    return fail("the events are on different devices, %s and %s", other->name, device->name);
  TRY(device_usable(device));
  TRY(timepoint_wait(earlier->point));
  TRY(timepoint_wait(later->point));
  return DEVICE_CALL(device, event_elapsed, earlier->handle, later->handle, seconds);
}

Status event_sync(const Event *event) {
  if (event->point.stream) TRY(device_usable(event->point.stream->device));
  return timepoint_wait(event->point);
}

Status event_precede(const Event *event, Stream *stream) {
  TRY(stream_admit(stream));
  TRY(stream_follow(stream, event->point));
  stream_advance(stream,
                 NULL); /* counted as work, so that a sync of the stream includes the wait */
  return OK;
}

void event_clear(Event *event) {
  Device *device = event->handle ? event->point.stream->device : NULL;
  if (device && !device_foreign(device))
    device->backend->event_destroy(device->handle, event->handle);
  *event = (Event){0};
}
