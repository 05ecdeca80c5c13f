/* Points in a stream that the user names, waits for and times. All zeros before the first
   record. */
#ifndef GG_CORE_DEVICE_EVENT_H
#define GG_CORE_DEVICE_EVENT_H

#include "core/device/stream.h"

typedef struct Event {
  Timepoint point;
  Handle handle;
  unsigned polls;
} Event;

Status event_record(Event *event, Stream *stream);
Status event_done(Event *event, bool *done);
Status event_seconds(const Event *earlier, const Event *later,
                     double *seconds); /* waits for both */
Status event_sync(const Event *event);

/* Makes later work on the stream wait for the event's latest record. */
Status event_precede(const Event *event, Stream *stream);

void event_clear(Event *event);

#endif
