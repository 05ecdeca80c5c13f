/* A device's record of time. Each stamp is a tiny launch that reads the device's clock and charges
   the time since the stamp before it to a numbered account. All times are in nanoseconds. */
#ifndef GG_CORE_PROFILE_TIMESTAMPS_H
#define GG_CORE_PROFILE_TIMESTAMPS_H

#include "core/task/op.h"

enum { NO_COUNTER = -1, LOG_ROOM = 1 << 15 };

/* These three are as kernels/stamp.cu writes them. */
typedef struct LogHead {
  uint64_t clock, intervals, timestamps;
} LogHead;

typedef struct Interval {
  uint64_t counter, start, end;
} Interval;

typedef struct Total {
  uint64_t count, time;
} Total;

typedef struct TimestampLog {
  Value memory;    /* the head, the first LOG_ROOM charges, and a tally for each account */
  double overhead; /* from one stamp to the next, with nothing between them */
  double cost;     /* of a stamp: that, and its bookkeeping, which is never charged */
  uint64_t skew;   /* added to the device's clock, it gives roughly the host's */
} TimestampLog;

uint64_t host_nanoseconds(void);

/* Measures the overhead and the skew, and so waits for the stream. Starts with empty accounts. */
Status log_open(TimestampLog *log, Stream *stream, size_t counters);
void log_close(TimestampLog *log);

static inline Device *log_device(const TimestampLog *log) {
  return buffer_device(&log->memory.buffer);
}

/* Borrows from the ledger. Its stamps all write it, and so run in order. */
Op log_timestamp(TimestampLog *log, int64_t counter);

/* These wait for the stamps that are queued. */
Status log_head(const TimestampLog *log, LogHead *head);
Status log_intervals(const TimestampLog *log, Interval *intervals, size_t count);
Status log_totals(const TimestampLog *log, Total *totals, size_t count);

/* Empties the head and the list of charges, and keeps the tallies. */
Status log_restart(const TimestampLog *log, Stream *current);

#endif
