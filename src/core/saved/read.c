/* Reading a description's nodes and graphs. Each goes through the calls that a script's would, and
   so through their checks. */
#include "core/graph/edit.h"
#include "core/graph/restore.h"
#include "core/graph/subgraph.h"
#include "core/map/map.h"
#include "core/map/product.h"
#include "core/ops/conditional.h"
#include "core/ops/launch_options.h"
#include "core/saved/code.h"
#include "core/saved/kinds.h"
#include "core/saved/reader.h"

typedef VECTOR(Value) Values;

/* One body, as far as it has been read. */
typedef struct Place {
  Reader *reader;
  Draught *draught;
  Scope scope;
  Nodes nodes;
  Graph *inner;                /* that has been read for the next node, or null */
  Values values, declared;     /* of the current node */
  ConfiguredKernel configured; /* likewise */
} Place;

static Status read_graph(Reader *r, Graph **out);
static Status read_body(Reader *r, Draught *draught, Recording *recording);

static Status append_values(Place *place, Entry list, Values *values) {
  for (size_t i = 0; i < entry_count(list); i++) {
    TRY(VECTOR_PUSH(*values, (Value){VALUE_NULL}));
    TRY(read_value(place->reader, place->draught, entry_item(list, i),
                   &values->at[values->count - 1]));
  }
  return list.records->status;
}

/* --- Launches --- */

static Status read_sizes(Place *place, Entry list, Sizes *sizes) {
  size_t count = entry_count(list);
  entry_require(list, count <= COUNT_OF(sizes->at));
  for (; list.records->status == OK && (size_t)sizes->rank < count; sizes->rank++) {
    Value *size = &sizes->at[sizes->rank];
    TRY(read_value(place->reader, place->draught, entry_item(list, (size_t)sizes->rank), size));
    entry_require(list, size->kind == VALUE_NUMBER);
  }
  return list.records->status;
}

static Status read_launch_options(Place *place, Entry record, LaunchOptions *options) {
  TRY(read_sizes(place, entry_at(record, "threads"), &options->threads));
  TRY(read_sizes(place, entry_at(record, "grid"), &options->grid));
  TRY(read_sizes(place, entry_at(record, "block"), &options->block));
  TRY(read_sizes(place, entry_at(record, "shared"), &options->shared));
  TRY(read_sizes(place, entry_at(record, "cluster"), &options->cluster));
  options->has_cooperative = true;
  options->cooperative = get_flag(entry_at(record, "cooperative"));
  options->name = get_optional_string(entry_at(record, "label"));
  Values *declared = &place->declared;
  declared->count = 0;
  TRY(VECTOR_RESERVE(*declared, 1));
  TRY(append_values(place, entry_at(record, "reads"), declared));
  size_t reads = declared->count;
  TRY(append_values(place, entry_at(record, "writes"), declared));
  options->reads = (Declared){true, declared->at, reads};
  options->writes = (Declared){true, declared->at + reads, declared->count - reads};
  return OK;
}

static Status read_launch(Place *place, Entry record, Op *op) {
  Reader *r = place->reader;
  LaunchOptions options = {0};
  size_t module = get_index(entry_at(record, "module"), r->modules.count);
  const char *name = get_string(entry_at(record, "kernel"));
  TRY(read_launch_options(place, record, &options));
  configured_kernel_clear(&place->configured);
  place->configured = (ConfiguredKernel){0};
  Kernel *kernel;
  TRY(module_kernel(r->modules.at[module], name, &kernel));
  size_t wanted = kernel->signature->parameters.count;
  Status status = kernel_configure(kernel, &options, NULL, &place->configured);
  kernel_release(kernel);
  TRY(status);
  if (place->values.count < wanted)
    return fail("kernel '%s' takes %zu arguments here, and was saved with %zu", name, wanted,
                place->values.count);
  for (size_t i = 0; i < place->configured.extras.count; i++)
    TRY(VECTOR_PUSH(place->values, place->configured.extras.at[i]));
  op->data = place->configured.launcher;
  return OK;
}

/* --- Formulas --- */

static Status read_formula(Place *place, Entry record, Op *op) {
  Context *context = place->reader->context;
  Entry operands = entry_at(record, "operands"), dtype = entry_at(record, "number_dtype");
  const char *text = get_string(entry_at(record, "formula")), *names[OPERAND_LIMIT];
  const char *function = get_optional_string(entry_at(record, "function"));
  bool reduces = op->type == &reduce_op;
  Reduction reduction = reduces ? get_choice(entry_at(record, "reduction"), "reduction",
                                             reduction_names, NO_REDUCTION)
                                : NO_REDUCTION;
  DType number_dtype = dtype.json ? get_dtype(dtype) : DT_NONE;
  size_t count = entry_count(operands);
  entry_require(operands, count <= OPERAND_LIMIT && count + reduces == place->values.count);
  for (size_t i = 0; i < count && i < OPERAND_LIMIT; i++)
    names[i] = get_string(entry_item(operands, i));
  TRY(record.records->status);
  const Formula *formula;
  TRY(function ? formula_as_saved(context, function, text, reduction, number_dtype, &formula)
               : formula_find(context, text, reduction, names, count, &formula));
  for (size_t i = 0; entry_require(operands, formula->count == count) && i < count; i++)
    entry_require(operands, strcmp(formula->names[i], names[i]) == 0);
  op->data = (void *)formula;
  op->compiles = true;
  return record.records->status;
}

/* --- Nodes --- */

/* Only a node's first new temporary gets its value from it. */
static bool defines_one_at_most(const Values *values) {
  const Storage *defined = NULL;
  for (const Value *value = values->at; value < values->at + values->count; value++) {
    if (!value_is_temporary(value) || value->buffer.storage->defined) continue;
    if (defined && defined != value->buffer.storage) return false;
    defined = value->buffer.storage;
  }
  return true;
}

static Status read_op(Place *place, Entry record, const char *name, Op *op) {
  const Kind *kind;
  TRY(kind_find(name, &kind));
  *op = (Op){kind->type, .device = get_device(place->reader, record)};
  TRY(read_options(entry_at(record, "options"), kind, &op->options));
  if (op->type == &kernel_op) TRY(read_launch(place, record, op));
  if (op->type->form == FORM_MAP) TRY(read_formula(place, record, op));
  if (op_multiplies(op)) TRY(product_begin(place->reader->context, op));
  TRY(VECTOR_RESERVE(place->values, place->values.count + UNSAVED_LIMIT));
  op->values = place->values.at;
  op->count = place->values.count;
  entry_require(entry_at(record, "values"),
                defines_one_at_most(&place->values) && kind_complete(kind, op));
  return record.records->status;
}

/* What any node has, beside its op. */
static Status finish_node(Place *place, Entry record, Node *node) {
  Entry after = entry_at(record, "after");
  node_enable(node, !get_flag(entry_at(record, "disabled")));
  for (size_t i = 0; i < entry_count(after); i++) {
    size_t earlier = get_index(entry_item(after, i), place->nodes.count);
    TRY(record.records->status);
    TRY(node_after(node, place->nodes.at[earlier]));
  }
  TRY(record.records->status);
  return VECTOR_PUSH(place->nodes, node);
}

static Status read_bodies(Place *place, Entry record, Recording *recording, uint32_t count) {
  TRY(finish_node(place, record, recording->conditional));
  for (uint32_t i = 0; i < count; i++) {
    if (i > 0) recording_next_body(recording);
    TRY(reader_next(place->reader));
    TRY(read_body(place->reader, place->draught, recording));
  }
  return recording_commit(recording);
}

/* A refusal names the node, since the file may be for another kind of device. */
static Status name_node(Status status, const Scope *scope, const Op *op) {
  return error_within(status, "node '%s' from %s", scope->name ? scope->name : op_name(op),
                      scope->source);
}

static Status read_conditional(Place *place, Entry record, Op *op) {
  OpForm form = op->type->form;
  int64_t most = form == FORM_WHILE ? 1 : form == FORM_IF ? 2 : BRANCH_LIMIT;
  uint32_t bodies = (uint32_t)get_integer(entry_at(record, "bodies"), 1, most);
  Recording recording;
  TRY(record.records->status);
  TRY(name_node(recording_begin_conditional(&recording, &place->scope, op, bodies), &place->scope,
                op));
  Status status = read_bodies(place, record, &recording, bodies);
  if (status != OK) recording_abort(&recording);
  return status;
}

static Status read_nested(Place *place, Entry record) {
  Graph *inner = place->inner;
  int64_t times = get_integer(entry_at(record, "times"), 0, INT64_MAX);
  entry_require(entry_at(record, "values"), inner && inner->params.count == place->values.count &&
                                                defines_one_at_most(&place->values));
  TRY(record.records->status);
  Node *node;
  TRY(record_subgraph(&place->scope, inner, place->values.at, times, &node));
  graph_free(inner);
  place->inner = NULL;
  return finish_node(place, record, node);
}

static Status read_origin(Place *place, Entry record) {
  place->scope.name = get_optional_string(entry_at(record, "name"));
  return context_intern(place->reader->context, get_string(entry_at(record, "source")),
                        &place->scope.source);
}

static Status read_node(Place *place, Entry record) {
  const char *kind = get_string(entry_at(record, "kind"));
  bool nests = strcmp(kind, "graph") == 0;
  TRY(record.records->status);
  if (!nests) TRY(kind_find(kind, &(const Kind *){0})); /* its values may be unknown too */
  TRY(read_origin(place, record));
  place->values.count = 0;
  TRY(VECTOR_RESERVE(place->values, 1));
  TRY(append_values(place, entry_at(record, "values"), &place->values));
  if (nests) return read_nested(place, record);
  Op op;
  Node *node;
  TRY(read_op(place, record, kind, &op));
  if (op_is_conditional(&op)) return read_conditional(place, record, &op);
  TRY(name_node(submit(&place->scope, &op, &node), &place->scope, &op));
  return finish_node(place, record, node);
}

static Status read_restore_point(Place *place, Entry record) {
  Entry snapshot = entry_at(record, "snapshot"), width = entry_at(record, "width");
  RestorePoint point = {.pattern =
                            (uint32_t)get_integer(entry_at(record, "pattern"), 0, UINT32_MAX),
                        (uint8_t)get_integer(width, 0, 4),
                        get_flag(entry_at(record, "needed"))};
  Storage *storage;
  TRY(read_origin(place, record));
  TRY(get_storage(place->reader, entry_at(record, "storage"), &storage));
  entry_require(width, point.width != 3 && storage->bytes > 0 && !storage_is_temporary(storage) &&
                           (!point.width || storage->bytes % point.width == 0));
  if (snapshot.json) {
    TRY(read_value(place->reader, NULL, snapshot, &point.snapshot));
    const Value *value = &point.snapshot;
    entry_require(snapshot, value->kind == VALUE_BUFFER && !value_is_temporary(value) &&
                                value->buffer.layout->contiguous &&
                                value->buffer.layout->bytes == storage->bytes);
  }
  TRY(record.records->status);
  return record_restore_point_as(&place->scope, storage, &point);
}

/* --- Bodies and graphs --- */

/* Leaves its last record as the current one, as do all that read several. */
static Status read_item(Place *place) {
  Reader *r = place->reader;
  Entry record = record_entry(r->records);
  if (record_is(r->records, "node")) return read_node(place, record);
  if (record_is(r->records, "term")) return read_term(r, place->draught);
  if (record_is(r->records, "storage")) return read_storage(r, &place->scope);
  if (record_is(r->records, "restore")) return read_restore_point(place, record);
  if (record_is(r->records, "graph") && !place->inner) return read_graph(r, &place->inner);
  return record_refuse(r->records);
}

static Status read_body(Reader *r, Draught *draught, Recording *recording) {
  if (r->depth > DEPTH_LIMIT) return fail("its graphs nest more than %d deep", DEPTH_LIMIT);
  Place place = {r, draught, {r->context, .recording = recording}};
  Status status = OK;
  r->depth++;
  while (status == OK && !record_is(r->records, "end"))
    if ((status = read_item(&place)) == OK) status = reader_next(r);
  r->depth--;
  graph_free(place.inner);
  configured_kernel_clear(&place.configured);
  mem_free(place.nodes.at);
  mem_free(place.values.at);
  mem_free(place.declared.at);
  return status;
}

static Status fill_graph(Reader *r, Draught *draught) {
  Graph *graph = draught->graph;
  Entry record = record_entry(r->records);
  const char *name = get_optional_string(entry_at(record, "name"));
  if (name && !(graph->name = mem_string(name))) return FAILED;
  graph->no_optimize = get_flag(entry_at(record, "unoptimized"));
  graph->lineage = r->lineage;
  TRY(reader_next(r));
  while (record_is(r->records, "param")) {
    TRY(read_param(r, draught));
    TRY(reader_next(r));
  }
  Recording recording;
  TRY(recording_begin(&recording, graph));
  Status status = read_body(r, draught, &recording);
  if (status == OK) status = recording_commit(&recording);
  if (status != OK) recording_abort(&recording);
  return status;
}

/* The graph is the caller's to free, even after a failure. */
static Status read_graph(Reader *r, Graph **out) {
  TRY(graph_new(r->context, out));
  Draught draught = {*out};
  Status status = fill_graph(r, &draught);
  for (size_t i = 0; i < draught.terms.count; i++) expr_release(draught.terms.at[i]);
  mem_free(draught.terms.at);
  return status;
}

/* --- All --- */

static Status read_device(Reader *r) {
  const Destination *to = r->destination;
  const char *name = get_string(entry_at(record_entry(r->records), "name"));
  Device *device = to->device;
  TRY(r->records->status);
  if (r->devices.count) TRY(to->find_device(to->device, r->devices.count, name, to->data, &device));
  return VECTOR_PUSH(r->devices, device);
}

static Status add_module(Reader *r) {
  TRY(VECTOR_PUSH(r->modules, NULL));
  return read_module(record_entry(r->records), r->devices.at[0],
                     &r->modules.at[r->modules.count - 1]);
}

static Status add_storage(Reader *r) { return read_storage(r, NULL); }

static Status read_each(Reader *r, const char *type, Status (*read)(Reader *)) {
  while (record_is(r->records, type)) {
    TRY(read(r));
    TRY(reader_next(r));
  }
  return OK;
}

static Status read_named_buffer(Reader *r, Graph *graph) {
  Entry record = record_entry(r->records), named = entry_at(record, "name");
  const char *name = get_string(named);
  size_t count = graph->buffers.count;
  Value value;
  TRY(read_value(r, NULL, entry_at(record, "value"), &value));
  entry_require(named, count == 0 || strcmp(graph->buffers.at[count - 1].name, name) < 0);
  entry_require(record, value.kind == VALUE_BUFFER && !value_is_temporary(&value));
  TRY(r->records->status);
  return graph_name_buffer(graph, name, &value.buffer);
}

/* The contents come before the nodes, since recording may take snapshots of them. */
static Status read_all(Reader *r, Graph **out) {
  if (!record_is(r->records, "device")) return record_refuse(r->records);
  TRY(read_each(r, "device", read_device));
  TRY(read_each(r, "module", add_module));
  TRY(read_each(r, "storage", add_storage));
  if (!record_is(r->records, "graph")) return record_refuse(r->records);
  if (r->destination->container) TRY(container_load(r->destination->container));
  for (size_t i = 0; i < r->read_only.count; i++) r->read_only.at[i]->read_only = true;
  TRY(read_graph(r, out));
  TRY(reader_next(r));
  while (record_is(r->records, "buffer")) {
    TRY(read_named_buffer(r, *out));
    TRY(reader_next(r));
  }
  return record_is(r->records, "") ? OK : record_refuse(r->records);
}

Status description_read(Records *records, const Destination *destination, Graph **out) {
  Context *context = destination->device->context;
  Reader r = {records, destination, context, context_id(context)};
  Graph *graph = NULL;
  Status status = read_all(&r, &graph);
  if (status == OK) *out = graph;
  else graph_free(graph);
  for (size_t i = 0; i < r.layouts.count; i++) layout_release(r.layouts.at[i]);
  for (size_t i = 0; i < r.storages.count; i++) storage_release(r.storages.at[i]);
  for (size_t i = 0; i < r.modules.count; i++) module_release(r.modules.at[i]);
  mem_free(r.layouts.at);
  mem_free(r.storages.at);
  mem_free(r.read_only.at);
  mem_free(r.modules.at);
  mem_free(r.devices.at);
  return status;
}
