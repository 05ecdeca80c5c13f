/* Graphs that the host replays with no Lua. */
#include "api/handles.h"
#include "core/graph/params.h"
#include "core/plan/replay.h"

static void clear_graph(void *handle) { graph_free(((gg_graph *)handle)->graph); }

gg_graph *gg_graph_retain(gg_graph *graph) { return handle_retain(graph); }
void gg_graph_release(gg_graph *graph) { handle_release(graph, clear_graph); }

static Status check_standalone(Graph *graph) {
  if (graph->recording) return fail("the graph is still being recorded, and cannot be copied");
  FOR_NODES(node, graph) {
    if (op_is_host_step(&node->op))
      return node_error(fail("a graph with a Lua step (gpu.host) cannot be replayed from C"), node);
  }
  return OK;
}

static Device *sole_device(Graph *graph) {
  Device *sole = NULL;
  FOR_NODES(node, graph) {
    if (node->op.type->spans_devices || !node->op.device) continue;
    if (sole && sole != node->op.device) return NULL;
    sole = node->op.device;
  }
  return sole;
}

Status graph_adopt(Graph *graph, gg_graph **out) {
  gg_graph *handle = handle_new(graph->context, sizeof *handle);
  if (!handle) return graph_free(graph), FAILED;
  handle->graph = graph;
  handle->device = sole_device(graph);
  *out = handle;
  return OK;
}

Status graph_handle(Graph *graph, gg_graph **out) {
  Graph *copy;
  TRY(check_standalone(graph));
  TRY(graph_copy(graph, &copy));
  return graph_adopt(copy, out);
}

gg_status gg_graph_copy(const gg_graph *graph, gg_graph **out) {
  REQUIRE(graph);
  REQUIRE(out);
  return public_status(graph_handle(graph->graph, out));
}

static Status assign(Graph *graph, const char *name, Value value) {
  Assignment assignment = {.value = value};
  TRY(params_find(graph, name, &assignment.param));
  return params_assign(graph, &assignment, 1);
}

gg_status gg_graph_set_number(gg_graph *graph, const char *name, double value) {
  REQUIRE(graph);
  REQUIRE(name);
  return public_status(assign(graph->graph, name, value_number(number_float(value))));
}

gg_status gg_graph_set_integer(gg_graph *graph, const char *name, int64_t value) {
  REQUIRE(graph);
  REQUIRE(name);
  return public_status(assign(graph->graph, name, value_number(number_integer(value))));
}

gg_status gg_graph_set_buffer(gg_graph *graph, const char *name, gg_buffer *value) {
  REQUIRE(graph);
  REQUIRE(name);
  REQUIRE(value);
  if (handle_check(value, graph->owner.context, "buffer") != OK) return GG_FAILED;
  return public_status(assign(graph->graph, name, value_buffer(value->buffer)));
}

static Status get_buffer(const Graph *graph, const char *name, gg_buffer **out) {
  const Buffer *named = graph_named_buffer(graph, name);
  if (named) return buffer_handle(named, out);
  Param *param;
  Status status = params_find(graph, name, &param);
  if (graph->buffers.count) status = error_within(status, "no buffer was saved as '%s'", name);
  TRY(status);
  if (param->value.kind != VALUE_BUFFER) return fail("param '%s' is a number, not a buffer", name);
  return buffer_handle(&param->value.buffer, out);
}

gg_status gg_graph_get_buffer(const gg_graph *graph, const char *name, gg_buffer **out) {
  REQUIRE(graph);
  REQUIRE(name);
  REQUIRE(out);
  return public_status(get_buffer(graph->graph, name, out));
}

size_t gg_graph_count_entries(const gg_graph *graph) {
  return graph ? graph->graph->params.count + graph->graph->buffers.count : 0;
}

static gg_graph_entry buffer_entry(const char *name, bool is_param, const Buffer *buffer) {
  const Layout *l = buffer->layout;
  return (gg_graph_entry){name,    is_param, true,      dtypes[l->dtype].name,
                          l->rank, l->shape, l->strides};
}

static gg_graph_entry param_entry(const Param *param) {
  static const DType held_as[] = {[NUMBER_BOOLEAN] = DT_BOOL,
                                  [NUMBER_INTEGER] = DT_INT64,
                                  [NUMBER_FLOAT] = DT_FLOAT64,
                                  [NUMBER_COMPLEX] = DT_COMPLEX128};
  const char *name = param->origin->name;
  if (param->value.kind == VALUE_BUFFER) return buffer_entry(name, true, &param->value.buffer);
  return (gg_graph_entry){name, true, false, dtypes[held_as[param->value.number.kind]].name};
}

gg_status gg_graph_describe_entry(const gg_graph *graph, size_t index, gg_graph_entry *entry) {
  REQUIRE(graph);
  REQUIRE(entry);
  size_t params = graph->graph->params.count, count = gg_graph_count_entries(graph);
  if (index >= count)
    return public_status(fail("there is no entry %zu: the graph has %zu", index, count));
  if (index < params) return *entry = param_entry(graph->graph->params.at[index]), GG_OK;
  const NamedBuffer *named = &graph->graph->buffers.at[index - params];
  *entry = buffer_entry(named->name, false, &named->buffer);
  return GG_OK;
}

gg_status gg_graph_instantiate(gg_graph *graph) {
  REQUIRE(graph);
  return public_status(replay_prepare(graph->graph));
}

/* Lua would fall back on the device's own stream, but a host counts on the order of the one
   given. */
static Status replay_on(const gg_graph *graph, const gg_stream *handle) {
  TRY(handle_check(handle, graph->owner.context, "stream"));
  Stream *stream = handle ? handle->stream : NULL;
  if (stream && graph->device && stream->device != graph->device)
    return fail("the graph runs on %s, and the stream is on %s", graph->device->name,
                stream->device->name);
  Node *step;
  return replay_advance(graph->graph, stream, &(Replay){0}, &step);
}

gg_status gg_graph_replay(gg_graph *graph, gg_stream *stream) {
  REQUIRE(graph);
  return public_status(replay_on(graph, stream));
}
