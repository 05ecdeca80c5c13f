/* Streams and events. */
#ifndef GG_BACKEND_CPU_STREAM_H
#define GG_BACKEND_CPU_STREAM_H

#include "backend/cpu/device.h"

/* With the lock held: advances one stream. False if none can go on, and then `*polling` tells
   whether one waits for another device. */
bool streams_serve(CpuWorker *worker, bool *polling);
void streams_flush_all(CpuDevice *device);

Status cpu_stream_create(Handle device, Handle *stream);
Status cpu_stream_wrap(Handle device, void *native, Handle *stream);
void cpu_stream_destroy(Handle device, Handle handle);
Status cpu_issue(Handle device, Handle stream, const Work *work);
Status cpu_stream_wait(Handle device, Handle stream, Handle event);
Status cpu_exec_launch(Handle device, Handle exec, Handle stream, const char *name);

Status cpu_event_create(Handle device, bool timed, Handle *event);
void cpu_event_destroy(Handle device, Handle handle);
Status cpu_event_record(Handle device, Handle handle, Handle stream);
Status cpu_event_wait(Handle device, Handle handle, int milliseconds, bool *done);
Status cpu_event_elapsed(Handle device, Handle earlier, Handle later, double *seconds);

#endif
