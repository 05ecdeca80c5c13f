/* A device's log of timestamps. A timestamp is a tiny launch that reads the device's clock, and
   adds the interval since the timestamp before it to a numbered counter. Times are in
   nanoseconds. */
#ifndef GG_CORE_PROFILE_TIMESTAMPS_H
#define GG_CORE_PROFILE_TIMESTAMPS_H

#include "core/task/op.h"

enum { NO_COUNTER = -1, LOG_ROOM = 1 << 15 };

/* These three are as kernels/timestamp.cu writes them. */
typedef struct LogHead {
  uint64_t clock, intervals, timestamps; /* the latest reading, and two counts */
} LogHead;

typedef struct Interval {
  uint64_t counter, start, end;
} Interval;

typedef struct Total {
  uint64_t count, time;
} Total;

typedef struct TimestampLog {
  Value memory;    /* the head, the first LOG_ROOM intervals, and a total for each counter */
  double overhead; /* from one timestamp to the next, with nothing between them */
  double cost;     /* of a timestamp: that, and its bookkeeping, which is in no interval */
  uint64_t skew;   /* added to the device's clock, it gives roughly the host's */
} TimestampLog;

uint64_t host_nanoseconds(void);

/* Measures the overhead and the skew, and so waits for the stream. The totals start at zero. */
Status log_open(TimestampLog *log, Stream *stream, size_t counters);
void log_close(TimestampLog *log);

static inline Device *log_device(const TimestampLog *log) {
  return buffer_device(&log->memory.buffer);
}

enum { TIMESTAMP_LOG, TIMESTAMP_COUNTER, TIMESTAMP_VALUES };

/* The op borrows from the log and from `values`. All timestamps write the log, and so run in
   order. */
Op log_timestamp(const TimestampLog *log, int64_t counter, Value values[TIMESTAMP_VALUES]);

/* These wait for the timestamps that are queued. */
Status log_head(const TimestampLog *log, LogHead *head);
Status log_intervals(const TimestampLog *log, Interval *intervals, size_t count);
Status log_totals(const TimestampLog *log, Total *totals, size_t count);

/* Empties the head and the list of intervals, and keeps the totals. */
Status log_restart(const TimestampLog *log, Stream *current);

#endif
