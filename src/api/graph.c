/* Graphs that the host replays with no Lua. */
#include "api/handles.h"
#include "core/graph/params.h"
#include "core/plan/replay.h"

static void clear_graph(void *handle) { graph_free(((gg_graph *)handle)->graph); }

gg_graph *gg_graph_retain(gg_graph *graph) { return handle_retain(graph); }
void gg_graph_release(gg_graph *graph) { handle_release(graph, clear_graph); }

/* Refuses a graph that needs Lua, and finds its device if it has exactly one. */
static Status check_standalone(Graph *graph, Device **sole) {
  bool several = false;
  if (graph->recording) return fail("the graph is still being recorded, and cannot be copied");
  FOR_NODES(node, graph) {
    if (op_is_host_step(&node->op))
      return node_error(fail("a graph with a Lua step (gpu.host) cannot be replayed from C"), node);
    if (node->op.type->spans_devices || !node->op.device) continue;
    several |= *sole && *sole != node->op.device;
    *sole = node->op.device;
  }
  if (several) *sole = NULL;
  return OK;
}

Status graph_handle(Graph *graph, gg_graph **out) {
  Device *device = NULL;
  TRY(check_standalone(graph, &device));
  gg_graph *handle = handle_new(graph->context, sizeof *handle);
  if (!handle) return FAILED;
  handle->device = device;
  Status status = graph_copy(graph, &handle->graph);
  if (status == OK) *out = handle;
  else gg_graph_release(handle);
  return status;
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
  Param *param;
  TRY(params_find(graph, name, &param));
  if (param->value.kind != VALUE_BUFFER) return fail("param '%s' is a number, not a buffer", name);
  return buffer_handle(&param->value.buffer, out);
}

gg_status gg_graph_get_buffer(const gg_graph *graph, const char *name, gg_buffer **out) {
  REQUIRE(graph);
  REQUIRE(name);
  REQUIRE(out);
  return public_status(get_buffer(graph->graph, name, out));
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
