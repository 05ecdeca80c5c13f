#include "core/profile/timestamps.h"

#include <stdlib.h>
#include <time.h>

#include "core/code/builtin.h"
#include "core/ops/copy_fill.h"
#include "core/plan/replay.h"

enum {
  INTERVALS_AT = sizeof(LogHead),
  TOTALS_AT = INTERVALS_AT + LOG_ROOM * sizeof(Interval),
  TRIALS = 9,
  TRIAL_TIMESTAMPS = 64 /* enough that a clock which ticks each microsecond will do */
};

uint64_t host_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static Status timestamp_prepare(const Op *op, Task *task) {
  const Buffer *memory = &op->values[TIMESTAMP_LOG].buffer;
  char *head = buffer_address(memory), *intervals = head + INTERVALS_AT, *totals = head + TOTALS_AT;
  int32_t room = LOG_ROOM, counter = (int32_t)op->values[TIMESTAMP_COUNTER].number.integer;
  Kernel *kernel;
  TRY(task_use(task, memory, true, TIMESTAMP_LOG));
  TRY(builtin_kernel(op->device, "kernels/timestamp.cu", "gg_timestamp", &kernel));
  return builtin_launch(task, kernel, op->device, 1, 1,
                        (const void *[]){&head, &intervals, &totals, &room, &counter});
}

static const OpType timestamp_op = {"stamp", timestamp_prepare};

Op log_timestamp(const TimestampLog *log, int64_t counter, Value values[TIMESTAMP_VALUES]) {
  values[TIMESTAMP_LOG] = log->memory;
  values[TIMESTAMP_COUNTER] = value_number(number_integer(counter));
  return (Op){&timestamp_op, values, TIMESTAMP_VALUES, .device = log_device(log)};
}

Status log_head(const TimestampLog *log, LogHead *head) {
  return buffer_read(&log->memory.buffer, 0, head, sizeof *head);
}

Status log_intervals(const TimestampLog *log, Interval *intervals, size_t count) {
  return buffer_read(&log->memory.buffer, INTERVALS_AT, intervals, count * sizeof *intervals);
}

Status log_totals(const TimestampLog *log, Total *totals, size_t count) {
  return buffer_read(&log->memory.buffer, TOTALS_AT, totals, count * sizeof *totals);
}

Status log_restart(const TimestampLog *log, Stream *current) {
  return buffer_write(&log->memory.buffer, 0, &(LogHead){0}, sizeof(LogHead), current);
}

static Status erase(TimestampLog *log, Stream *stream) {
  Value values[] = {log->memory, value_number(number_integer(0))};
  return op_issue(&(Op){&fill_op, values, 2, .device = stream->device}, stream);
}

static int by_size(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double median(double trials[TRIALS]) {
  qsort(trials, TRIALS, sizeof *trials, by_size);
  return trials[TRIALS / 2];
}

/* Timestamps cost less in a graph than on a stream, so `chain` is an empty graph to put them in. */
static Status measure_overhead(TimestampLog *log, Stream *stream, Graph *chain) {
  Node *node;
  chain->no_optimize = true;
  for (int i = 0; i <= TRIAL_TIMESTAMPS; i++) {
    Value values[TIMESTAMP_VALUES];
    Op timestamp = log_timestamp(log, i == 0 ? NO_COUNTER : 0, values);
    TRY(node_append(chain, NULL, &chain->body, &timestamp, "?", &node));
  }
  double overheads[TRIALS], costs[TRIALS];
  for (int i = 0; i < TRIALS; i++) {
    Total total;
    Interval intervals[TRIAL_TIMESTAMPS];
    TRY(erase(log, stream));
    TRY(replay_advance(chain, stream, &(Replay){0}, &node));
    TRY(log_totals(log, &total, 1));
    TRY(log_intervals(log, intervals, TRIAL_TIMESTAMPS));
    overheads[i] = (double)total.time / TRIAL_TIMESTAMPS;
    costs[i] =
        (double)(intervals[TRIAL_TIMESTAMPS - 1].end - intervals[0].end) / (TRIAL_TIMESTAMPS - 1);
  }
  log->overhead = median(overheads);
  log->cost = median(costs);
  return OK;
}

/* A timestamp runs after it is issued, so the trial with the least delay is the nearest. */
static Status measure_skew(TimestampLog *log, Stream *stream) {
  Value values[TIMESTAMP_VALUES];
  Op timestamp = log_timestamp(log, NO_COUNTER, values);
  for (int i = 0; i < TRIALS; i++) {
    LogHead head;
    uint64_t issued = host_nanoseconds();
    TRY(op_issue(&timestamp, stream));
    TRY(log_head(log, &head));
    uint64_t skew = issued - head.clock;
    if (i == 0 || (int64_t)(skew - log->skew) > 0) log->skew = skew;
  }
  return OK;
}

static Status calibrate(TimestampLog *log, Stream *stream) {
  Graph *chain;
  TRY(graph_new(stream->device->context, &chain));
  Status status = measure_overhead(log, stream, chain);
  graph_free(chain);
  if (status != OK) return status;
  TRY(measure_skew(log, stream));
  return erase(log, stream);
}

Status log_open(TimestampLog *log, Stream *stream, size_t counters) {
  int64_t bytes = (int64_t)(TOTALS_AT + (counters + 1) * sizeof(Total));
  Buffer memory;
  TRY(buffer_new((Placement){stream->device, stream}, DT_UINT8, 1, &bytes, &memory));
  *log = (TimestampLog){value_buffer(memory)};
  Status status = calibrate(log, stream);
  if (status != OK) log_close(log);
  return status;
}

void log_close(TimestampLog *log) { value_clear(&log->memory); }
