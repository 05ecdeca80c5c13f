#include "core/profile/profile.h"

#include "core/graph/restore.h"

static Status add_counters(Profiler *profiler, const Body *body, int32_t parent) {
  for (Node *node = body->first; node; node = node->next) {
    int32_t own = (int32_t)profiler->counters.count;
    TRY(VECTOR_PUSH(profiler->counters, (Counter){node, OWN_COUNTER, parent}));
    for (uint32_t i = 0; i < node->body_count; i++) {
      if (!node->inner) TRY(VECTOR_PUSH(profiler->counters, (Counter){node, (int32_t)i, own}));
      TRY(add_counters(profiler, &node->bodies[i], own));
    }
  }
  return OK;
}

Status profiler_start(Profiler *profiler, Graph *graph) {
  profiler->graph = graph;
  return add_counters(profiler, &graph->body, NO_COUNTER);
}

/* What goes through the copy, in the order of the counters. */
typedef struct Instrumenter {
  Profiler *profiler;
  Stream *current;
  Map restored; /* storages, by id */
  int64_t next_counter;
} Instrumenter;

/* Where in a body the next timestamp goes. */
typedef struct Cursor {
  Graph *graph;
  Node *parent;
  Body *body;
  Node *last;           /* what the next node or timestamp must wait for, or null */
  const Device *timing; /* the device of `last`, if that is a timestamp */
} Cursor;

static Status find_log(Instrumenter *instrumenter, Device *device, TimestampLog **out) {
  Profiler *profiler = instrumenter->profiler;
  for (size_t i = 0; i < profiler->logs.count; i++)
    if (log_device(*out = &profiler->logs.at[i]) == device) return OK;
  TRY(VECTOR_RESERVE(profiler->logs, profiler->logs.count + 1));
  *out = &profiler->logs.at[profiler->logs.count];
  TRY(log_open(*out, stream_on(device, instrumenter->current), profiler->counters.count));
  profiler->logs.count++;
  return OK;
}

static Status follow(Cursor *cursor, Node *node) {
  if (cursor->last) TRY(node_follow(node, cursor->last));
  cursor->last = node;
  cursor->timing = NULL;
  return OK;
}

/* Moves the last node of a body to just before `next`, unless that is null. */
static void move_before(Node *node, Node *next) {
  if (!next) return;
  Body *body = node->body;
  body->last = node->previous;
  body->last->next = NULL;
  node->previous = next->previous;
  node->next = next;
  *(next->previous ? &next->previous->next : &body->first) = node;
  next->previous = node;
}

static Status add_timestamp(Instrumenter *instrumenter, Cursor *cursor, Device *device,
                            int64_t counter, Node *next) {
  TimestampLog *log;
  TRY(find_log(instrumenter, device, &log));
  Value values[TIMESTAMP_VALUES];
  Op op = log_timestamp(log, counter, values);
  Node *timestamp;
  TRY(node_append(cursor->graph, cursor->parent, cursor->body, &op, "?", &timestamp));
  move_before(timestamp, next);
  TRY(follow(cursor, timestamp));
  cursor->timing = device;
  return OK;
}

/* Where the node does work of its own, or null if it does none. */
static Device *working_device(const Instrumenter *instrumenter, const Node *node) {
  if (node->disabled || node->inner || op_is_host_step(&node->op)) return NULL;
  if (!op_is_restore_point(&node->op)) return node->op.device;
  const Storage *storage = map_get(&instrumenter->restored, restore_storage_id(&node->op));
  return storage ? storage->device : NULL;
}

static Status instrument_body(Instrumenter *instrumenter, Cursor cursor);

static Status instrument_node(Instrumenter *instrumenter, Cursor *cursor, Node *node) {
  int64_t counter = instrumenter->next_counter++;
  Device *device = working_device(instrumenter, node);
  if (op_is_host_step(&node->op))
    TRY(map_set(&instrumenter->profiler->steps, node->id,
                &instrumenter->profiler->counters.at[counter]));
  if (device && cursor->timing != device)
    TRY(add_timestamp(instrumenter, cursor, device, NO_COUNTER, node));
  if (device || !op_is_restore_point(&node->op)) TRY(follow(cursor, node));
  for (uint32_t i = 0; i < node->body_count; i++)
    TRY(instrument_body(instrumenter,
                        (Cursor){node->inner ? node->inner : node->graph, node, &node->bodies[i]}));
  return device ? add_timestamp(instrumenter, cursor, device, counter, node->next) : OK;
}

static Status instrument_body(Instrumenter *instrumenter, Cursor cursor) {
  Node *node = cursor.body->first;
  Device *decider = cursor.parent && !cursor.parent->inner ? cursor.parent->op.device : NULL;
  if (decider)
    TRY(add_timestamp(instrumenter, &cursor, decider, instrumenter->next_counter++, node));
  for (Node *next; node; node = next) {
    next = node->next;
    TRY(instrument_node(instrumenter, &cursor, node));
  }
  /* What ended the body on the host or on another device is no part of the next decision. */
  if (!decider || cursor.timing == decider || !node_needing_host(cursor.parent)) return OK;
  return add_timestamp(instrumenter, &cursor, decider, NO_COUNTER, NULL);
}

static Status copy_with_timestamps(Profiler *profiler, Stream *current) {
  Graph *copy, *old = profiler->copy;
  TRY(graph_copy(profiler->graph, &copy));
  if (old) { /* the replay goes on in the new copy */
    copy->kept_temporaries = old->kept_temporaries;
    old->kept_temporaries = (Map){0};
  }
  graph_free(old);
  profiler->copy = NULL;
  map_free(&profiler->steps);
  copy->no_optimize =
      true; /* so that every timestamp costs the same, whatever its neighbours are */
  Instrumenter instrumenter = {profiler, current};
  Status status = restore_find_written(copy->body.first, &instrumenter.restored);
  if (status == OK) status = instrument_body(&instrumenter, (Cursor){copy, NULL, &copy->body});
  map_free(&instrumenter.restored);
  if (status == OK) profiler->copy = copy;
  else graph_free(copy);
  profiler->edits = profiler->graph->edits;
  return status;
}

static Status keep_span(Profiler *profiler, Interval interval, const Device *device) {
  profiler->spans_cut |= profiler->spans.count == SPAN_LIMIT;
  if (profiler->spans_cut) return OK;
  return VECTOR_PUSH(profiler->spans, (Span){interval, device, profiler->replays});
}

static Status end_step(Profiler *profiler) {
  Counter *counter = profiler->step;
  Interval interval = {(uint64_t)(counter - profiler->counters.at), profiler->step_start,
                       host_nanoseconds()};
  counter->count++;
  counter->time += (double)(interval.end - interval.start);
  profiler->step = NULL;
  return keep_span(profiler, interval, NULL);
}

static Status keep_intervals(Profiler *profiler, const TimestampLog *log, size_t count) {
  if (count == 0 || profiler->spans_cut) return OK;
  Interval *intervals = mem_array(count, sizeof *intervals);
  Status status = intervals ? log_intervals(log, intervals, count) : FAILED;
  for (size_t i = 0; i < count && status == OK; i++) {
    intervals[i].start += log->skew;
    intervals[i].end += log->skew;
    status = keep_span(profiler, intervals[i], log_device(log));
  }
  mem_free(intervals);
  return status;
}

static Status end_replay(Profiler *profiler, Stream *current) {
  for (size_t i = 0; i < profiler->logs.count; i++) {
    const TimestampLog *log = &profiler->logs.at[i];
    LogHead head;
    TRY(log_head(log, &head));
    TRY(keep_intervals(profiler, log, head.intervals < LOG_ROOM ? head.intervals : LOG_ROOM));
    profiler->spans_cut |= head.intervals > LOG_ROOM;
    profiler->timestamps += head.timestamps;
    TRY(log_restart(log, current));
  }
  profiler->replay = (Replay){0};
  profiler->replays++;
  profiler->graph->replays++;
  return OK;
}

Status profiler_advance(Profiler *profiler, Stream *current, Node **step) {
  if (profiler->step) TRY(end_step(profiler));
  /* A Lua step may have edited the graph. A replay goes on in a new copy as in a new plan. */
  if (!profiler->copy || profiler->edits != profiler->graph->edits)
    TRY(copy_with_timestamps(profiler, current));
  TRY(replay_advance(profiler->copy, current, &profiler->replay, step));
  /* Not to be tried again after EXHAUSTED, since the graph has run. */
  if (!*step) {
    Status status = end_replay(profiler, current);
    return status == EXHAUSTED ? FAILED : status;
  }
  profiler->step = map_get(&profiler->steps, (*step)->id);
  *step = profiler->step->node;
  profiler->step_start = host_nanoseconds();
  return OK;
}

Status profiler_finish(Profiler *profiler) {
  size_t count = profiler->counters.count;
  Total *totals = mem_array(count, sizeof *totals);
  Status status = totals ? OK : FAILED;
  for (size_t i = 0; i < profiler->logs.count && status == OK; i++) {
    const TimestampLog *log = &profiler->logs.at[i];
    status = log_totals(log, totals, count);
    for (size_t j = 0; j < count && status == OK; j++) {
      Counter *counter = &profiler->counters.at[j];
      counter->count += totals[j].count;
      counter->time += (double)totals[j].time - (double)totals[j].count * log->overhead;
    }
  }
  mem_free(totals);
  return status;
}

void profiler_free(Profiler *profiler) {
  graph_free(profiler->copy);
  for (size_t i = 0; i < profiler->logs.count; i++) log_close(&profiler->logs.at[i]);
  mem_free(profiler->logs.at);
  mem_free(profiler->counters.at);
  mem_free(profiler->spans.at);
  map_free(&profiler->steps);
  *profiler = (Profiler){0};
}
