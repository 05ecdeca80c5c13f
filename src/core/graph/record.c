#include "core/graph/record.h"

#include "core/graph/hazards.h"
#include "core/graph/params.h"
#include "core/graph/restore.h"
#include "core/graph/temporary.h"
#include "core/ops/conditional.h"

Status scope_device(const Scope *scope, Device **out) {
  if (!scope->stream) return context_default_device(scope->context, out);
  *out = scope->stream->device;
  return OK;
}

Status scope_resolve(const Scope *scope, const Value *value, Value *out) {
  const Graph *graph = scope->recording ? scope->recording->graph : NULL;
  const Map *params = graph ? &graph->by_name : scope->params;
  if (params) return value_resolve(value, params, out);
  *out = *value;
  return OK;
}

typedef struct Written {
  Range range;
  const Node *node;
} Written;

/* One entry serves for two nodes of one parent, since the earlier is never dropped without the
   later. A conditional may be, if another coroutine has recorded meanwhile. */
static bool is_noted(const Graph *graph, const Node *node, Range range) {
  size_t latest = (uintptr_t)map_get(&graph->written_ids, range.id);
  if (latest == 0 || latest > graph->written.count) return false;
  const Written *entry = &graph->written.at[latest - 1];
  return entry->range.id == range.id && entry->range.lo == range.lo &&
         entry->range.hi == range.hi && entry->node->parent == node->parent &&
         !op_is_conditional(&entry->node->op);
}

/* Graph.written_ids has 1 + the place of each storage's latest entry, which may since have gone. */
Status node_note_writes(const Node *node, const Task *task) {
  Graph *graph = node->graph;
  for (size_t i = 0; i < task->accesses.count; i++) {
    const Access *access = &task->accesses.at[i];
    if (!access->write || is_noted(graph, node, range_of(access))) continue;
    TRY(VECTOR_PUSH(graph->written, (Written){range_of(access), node}));
    TRY(map_set(&graph->written_ids, access->storage->id,
                (void *)graph->written.count)); /* NOLINT(*-int-to-ptr) */
  }
  return OK;
}

bool graph_has_written(const Graph *graph, const Buffer *buffer, size_t at, size_t bytes) {
  if (storage_is_temporary(buffer->storage) || !map_get(&graph->written_ids, buffer->storage->id))
    return false;
  bool whole = !buffer->layout->contiguous; /* edges take such a view for all that it spans, too */
  size_t lo = whole ? buffer_start(buffer) : buffer->offset + at,
         hi = whole ? buffer_end(buffer) : lo + bytes;
  for (size_t i = graph->written.count; bytes && i-- > 0;) {
    const Range *range = &graph->written.at[i].range;
    if (range->id == buffer->storage->id && range->lo < hi && lo < range->hi) return true;
  }
  return false;
}

static bool is_within(const Node *node, const Node *outer) {
  while (node && node != outer) node = node->parent;
  return node == outer;
}

/* Other coroutines may have recorded since the conditional began, and their writes stay. */
static void forget_writes(Graph *graph, const Node *conditional) {
  Written *written = graph->written.at;
  size_t kept = graph->written.count;
  while (kept > 0 && written[kept - 1].node->id >= conditional->id) kept--;
  for (size_t i = kept; i < graph->written.count; i++)
    if (!is_within(written[i].node, conditional)) written[kept++] = written[i];
  graph->written.count = kept;
}

/* It may fail with the node made. */
static Status append(const Scope *scope, Op *op, Node **out) {
  Recording *recording = scope->recording;
  Graph *graph = recording->graph;
  for (size_t i = 0; i < op->count; i++) {
    if (!op->values[i].expr) continue;
    TRY(params_declare(graph, &op->values[i]));
    TRY(value_resolve(&op->values[i], &graph->by_name, &op->values[i]));
  }
  if (recording->conditional) op->device = recording->conditional->op.device;
  op->recorded = true;
  TRY(temporaries_admit(recording, op));
  TRY(op_place(op));
  if (!op->device && !op->type->spans_devices) TRY(scope_device(scope, &op->device));
  Task *task;
  TRY(op_prepare(op, scope->context, &task));
  TRY(node_append(graph, recording->conditional, recording->body, op, scope->source, out));
  if (scope->name && !((*out)->origin.name = mem_string(scope->name))) return FAILED;
  return node_note_writes(*out, task);
}

Status recording_mark(const Recording *recording, RecordingMark *mark) {
  const Graph *graph = recording->graph;
  if (!graph) return fail("the recording that this belongs to has ended");
  *mark = (RecordingMark){recording->body->last, graph->params.count, graph->written.count};
  return OK;
}

void recording_roll_back(Recording *recording, const RecordingMark *mark) {
  while (recording->body->last != mark->last) node_delete(recording->body->last);
  params_truncate(recording->graph, mark->params);
  recording->graph->written.count = mark->written;
}

Status record_op(const Scope *scope, Op *op, Status (*finish)(Node *), Node **node) {
  RecordingMark mark;
  TRY(recording_mark(scope->recording, &mark));
  Status status = append(scope, op, node);
  if (status == OK && finish) status = finish(*node);
  if (status == OK) return OK;
  recording_roll_back(scope->recording, &mark);
  *node = NULL;
  return status;
}

Status submit(const Scope *scope, Op *op, Node **node) {
  *node = NULL;
  if (scope->recording) return record_op(scope, op, NULL, node);
  for (size_t i = 0; scope->params && i < op->count; i++)
    TRY(value_resolve(&op->values[i], scope->params, &op->values[i]));
  TRY(op_place(op));
  if (!op->device) TRY(scope_device(scope, &op->device));
  return op_issue(op, scope->stream);
}

static void push(Recording *recording, Graph *graph, Node *conditional, size_t params) {
  Body *body = &graph->body;
  *recording = (Recording){graph,      graph->recording,           conditional, body,
                           body->last, context_id(graph->context), params};
  graph->recording = recording;
}

static void pop(Recording *recording) {
  Graph *graph = recording->graph;
  Recording **link = &graph->recording;
  while (*link != recording) link = &(*link)->below;
  *link = recording->below;
  recording->graph = NULL;
  if (graph->recording) return;
  map_free(&graph->written_ids);
  mem_free(graph->written.at);
  graph->written.at = NULL;
  graph->written.count = graph->written.capacity = 0;
}

Status recording_begin(Recording *recording, Graph *graph) {
  if (graph->recording) return fail("the graph is already being recorded");
  if (graph->replaying) return fail("the graph cannot be recorded during its own replay");
  push(recording, graph, NULL, graph->params.count);
  return OK;
}

static Status add_counter(const Scope *scope, Op *op) {
  const Value *flag = &op->values[WHILE_FLAG];
  Device *device = flag->kind == VALUE_BUFFER ? buffer_device(&flag->buffer) : op->device;
  Buffer counter;
  TRY(buffer_new((Placement){device}, DT_INT64, 1, (int64_t[]){2}, &counter)); /* a gg_progress */
  op->values[WHILE_PASSES] = value_buffer(counter);
  return OK;
}

Status recording_begin_conditional(Recording *recording, const Scope *scope, Op *op,
                                   uint32_t bodies) {
  const Recording *outer = scope->recording;
  if (!outer->graph) return fail("the recording that this belongs to has ended");
  if (node_depth(outer->conditional) >= DEPTH_LIMIT)
    return fail("conditionals nest at most %d deep", DEPTH_LIMIT);
  size_t params = outer->graph->params.count;
  bool loops = op->type->form == FORM_WHILE;
  if (loops) TRY(add_counter(scope, op));
  Node *node;
  Status status = record_op(scope, op, NULL, &node);
  if (loops) value_clear(&op->values[WHILE_PASSES]);
  if (status != OK) return status;
  push(recording, outer->graph, node, params);
  status = node_add_bodies(node, bodies);
  recording->body = node->bodies;
  if (status != OK) recording_abort(recording);
  return status;
}

void recording_next_body(Recording *recording) {
  recording->body++;
  recording->body_id = context_id(recording->graph->context);
}

bool recording_is_within(const Recording *recording, const Recording *outer) {
  return is_within(recording->conditional, outer->conditional);
}

Node *recording_first_node(const Recording *recording) {
  if (recording->conditional) return recording->conditional;
  return recording->before ? recording->before->next : recording->graph->body.first;
}

/* gpu.while_(x:lt(y), body) looks as if it compares before each pass, and does not. */
static Status check_flag_can_change(const Node *loop) {
  const Value *flag = &loop->op.values[WHILE_FLAG];
  if (!value_is_temporary(flag)) return OK;
  const Graph *graph = loop->graph;
  for (size_t i = graph->written.count; i-- > 0 && graph->written.at[i].node->id >= loop->id;)
    if (graph->written.at[i].range.id == flag->buffer.storage->id) return OK;
  return fail("the loop's flag could never change: it is the temporary made at %s, which is worked "
              "out once, and the body does not write it. End the body with flag:assign(...)",
              flag->buffer.storage->made_at);
}

Status recording_commit(Recording *recording) {
  if (!recording->graph) return fail("the recording that this belongs to has ended");
  if (recording->conditional && recording->conditional->op.type->form == FORM_WHILE)
    TRY(check_flag_can_change(recording->conditional));
  if (!recording->conditional && recording->graph->has_restore_points) {
    Map written = {0};
    Status status = restore_find_written(recording_first_node(recording), &written);
    map_free(&written);
    if (status != OK) return status;
  }
  pop(recording);
  return OK;
}

void recording_abort(Recording *recording) {
  Graph *graph = recording->graph;
  if (recording->conditional) {
    forget_writes(graph, recording->conditional);
    node_delete(recording->conditional);
  } else {
    while (graph->body.last != recording->before) node_delete(graph->body.last);
  }
  params_truncate(graph, recording->params);
  pop(recording);
}
