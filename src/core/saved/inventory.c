#include "core/saved/inventory.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/buffer/external.h"
#include "core/code/loaded_module.h"
#include "core/graph/restore.h"
#include "core/ops/call.h"
#include "core/ops/launch.h"
#include "core/saved/kinds.h"

static Status add_device(Inventory *inventory, Device *device) {
  if (!device || map_get(&inventory->numbers, key_of_pointer(device))) return OK;
  TRY(give_number(&inventory->numbers, key_of_pointer(device), inventory->devices.count));
  return VECTOR_PUSH(inventory->devices, device);
}

static Status hold(Inventory *inventory, Storage *storage, Holding **out) {
  int64_t number = number_in(&inventory->storages, storage->id);
  if (number < 0) {
    number = (int64_t)inventory->holdings.count;
    TRY(add_device(inventory, storage->device));
    TRY(VECTOR_PUSH(inventory->holdings, (Holding){storage, .has_contents = true}));
    TRY(give_number(&inventory->storages, storage->id, (size_t)number));
  }
  *out = &inventory->holdings.at[number];
  return OK;
}

/* The first name for all of a storage is the one that it is listed by. */
static Status add_buffer(Inventory *inventory, const Buffer *buffer, const char *name) {
  if (storage_is_temporary(buffer->storage)) return add_device(inventory, buffer_device(buffer));
  Holding *holding;
  Layout *layout = buffer->layout;
  TRY(hold(inventory, buffer->storage, &holding));
  if (holding->whole || !layout->contiguous || layout->bytes != buffer->storage->bytes) return OK;
  refs_add(&layout->refs);
  holding->whole = layout;
  holding->name = name;
  return OK;
}

/* A variable that still has its first contents gets them from its initializer again, which is the
   only way if they are addresses. */
static Status add_variables(Inventory *inventory, Module *module, const LoadedModule *loaded) {
  const Program *program = loaded_program(loaded);
  for (size_t i = 0; i < program->variables.count; i++) {
    Holding *holding;
    bool changed;
    TRY(global_has_changed(loaded, i, &changed));
    if (program->variables.at[i].hidden && !changed) continue;
    TRY(hold(inventory, loaded->globals[i], &holding));
    holding->module = module;
    holding->variable = &program->variables.at[i];
    holding->has_contents = changed;
  }
  return OK;
}

static Status add_module(Inventory *inventory, Module *module, Device *device) {
  LoadedModule *loaded;
  TRY(module_on_device(module, device, &loaded));
  if (!map_get(&inventory->numbers, key_of_pointer(module))) {
    TRY(give_number(&inventory->numbers, key_of_pointer(module), inventory->modules.count));
    TRY(VECTOR_PUSH(inventory->modules, module));
  }
  if (map_get(&inventory->numbers, key_of_pointer(loaded->code))) return OK;
  TRY(map_set(&inventory->numbers, key_of_pointer(loaded->code), module));
  return add_variables(inventory, module, loaded);
}

static bool follows_buffer_param(const Expr *expr) {
  while (expr && expr->kind != EXPR_PARAM) expr = expr->left;
  return expr != NULL;
}

static Status check_kind(const Op *op) {
  if (op_is_host_step(op)) return fail("a Lua step (gpu.host) cannot be saved");
  if (op->type->is_collective) return fail("a collective (%s) cannot be saved", op->type->kind);
  if (op->type == &call_op) return fail("a call into the host program cannot be saved");
  if (kind_of(op->type) || op_is_restore_point(op) || op->type->form == FORM_SUBGRAPH) return OK;
  return fail("a node of the kind '%s' cannot be saved", op->type->kind);
}

static Status add_node(Inventory *inventory, Node *node) {
  const Op *op = &node->op;
  TRY(check_kind(op));
  if (op_is_restore_point(op)) return OK;
  if (node->inner) TRY(map_set(&inventory->lineages, node->inner->lineage, node));
  else TRY(add_device(inventory, op->device));
  size_t count = node->inner ? op->count : kind_saved_values(kind_of(op->type), op);
  for (const Value *value = op->values; value < op->values + count; value++) {
    if (value->kind != VALUE_BUFFER) continue;
    if (storage_is_external(value->buffer.storage) && !follows_buffer_param(value->expr))
      return fail("it uses memory that another library or the host has lent, which can be saved "
                  "only as a param: make it one with gpu.param, or use a clone");
    TRY(add_buffer(inventory, &value->buffer, NULL));
  }
  if (!op_launcher(op)) return OK;
  TRY(add_module(inventory, op_launcher(op)->kernel->module, op->device));
  return check_no_addresses(op);
}

/* A graph with any node on a GPU is that GPU's. */
static Status add_own_device(Inventory *inventory, Graph *graph) {
  Device *own = NULL;
  FOR_NODES(node, graph) {
    Device *device = node->op.type->spans_devices ? NULL : node->op.device;
    if (device && (!own || (own->backend->host_memory && !device->backend->host_memory)))
      own = device;
  }
  if (!own && inventory->buffers.count) own = buffer_device(&inventory->buffers.at[0].buffer);
  if (!own) TRY(context_default_device(graph->context, &own));
  return add_device(inventory, own);
}

/* --- Names --- */

static int by_name(const void *a, const void *b) {
  return strcmp(((const NamedBuffer *)a)->name, ((const NamedBuffer *)b)->name);
}

static Status check_named(const Graph *graph, const NamedBuffer *named) {
  const Param *param = map_get(&graph->by_name, key_of_string(named->name));
  Value value = value_buffer(named->buffer);
  if (value_is_temporary(&value))
    return storage_refuse_temporary(value.buffer.storage, "has no contents to save");
  if (!param || value_equal(&param->value, &value)) return OK;
  return fail("a param has that name, and another value");
}

static Status list_named(Inventory *inventory, const Graph *graph, const SaveOptions *options) {
  const NamedBuffer *list = options->buffers ? options->buffers : graph->buffers.at;
  size_t count = options->buffers ? options->buffer_count : graph->buffers.count;
  for (size_t i = 0; i < count; i++) {
    NamedBuffer named = list[i];
    /* A param of that name may have been set since the graph was loaded, and the name follows. */
    const Value *now =
        options->buffers ? NULL : map_get(&graph->by_name, key_of_string(named.name));
    if (now && now->kind == VALUE_BUFFER) named.buffer = now->buffer;
    TRY(error_within(check_named(graph, &named), "buffer '%s'", named.name));
    TRY(VECTOR_PUSH(inventory->buffers, named));
  }
  NamedBuffer *named = inventory->buffers.at;
  if (inventory->buffers.count) qsort(named, inventory->buffers.count, sizeof *named, by_name);
  for (size_t i = 1; i < inventory->buffers.count; i++)
    if (by_name(&named[i - 1], &named[i]) == 0)
      return fail("two buffers are named '%s'", named[i].name);
  return OK;
}

const char *inventory_name(const Inventory *inventory, const Storage *storage) {
  return storage->name || !inventory->aliases ? storage->name
                                              : map_get(inventory->aliases, storage->id);
}

static bool is_free(const Inventory *inventory, const char *name) {
  return name && *name && is_utf8(name) && !is_reserved_name(name) &&
         !map_get(&inventory->tensors, key_of_string(name));
}

static Status add_weight(Inventory *inventory, Holding *holding) {
  char numbered[32];
  const char *name = holding->name ? holding->name : inventory_name(inventory, holding->storage);
  for (size_t n = inventory->weights.count + 1; !is_free(inventory, name); n++, name = numbered)
    snprintf(numbered, sizeof numbered, "buffer.%zu", n);
  if (!holding->whole || !safetensors_dtype_name(holding->whole->dtype)) {
    layout_release(holding->whole);
    holding->whole = NULL;
    TRY(layout_new(DT_UINT8, 1, &(int64_t){(int64_t)holding->storage->bytes}, &holding->whole));
  }
  Tensor weight = {.buffer = {holding->storage, 0, holding->whole}};
  TRY(tensors_add(&inventory->weights, &weight, name, strlen(name)));
  holding->tensor = inventory->weights.at[inventory->weights.count - 1].name;
  return map_set(&inventory->tensors, key_of_string(name), holding);
}

static Status add_weights(Inventory *inventory) {
  for (size_t i = 0; i < inventory->holdings.count; i++) {
    Holding *holding = &inventory->holdings.at[i];
    const Storage *storage = holding->storage;
    bool is_scratch = storage->scratch_of && map_get(&inventory->lineages, storage->scratch_of);
    if (!holding->has_contents || !storage->bytes || (is_scratch && !holding->is_named)) continue;
    if (holding->variable) TRY(check_variable_has_no_address(inventory, holding));
    TRY(add_weight(inventory, holding));
  }
  return OK;
}

/* A buffer that nothing in the file uses needs no restoring. */
static Status add_snapshots(Inventory *inventory, Graph *graph) {
  FOR_NODES(node, graph) {
    if (!op_is_restore_point(&node->op) ||
        !map_get(&inventory->storages, restore_storage_id(&node->op)))
      continue;
    RestorePoint point = restore_point_of(&node->op);
    if (point.snapshot.kind == VALUE_BUFFER)
      TRY(add_buffer(inventory, &point.snapshot.buffer, NULL));
  }
  return OK;
}

Status inventory_take(Inventory *inventory, Graph *graph, const SaveOptions *options) {
  if (graph->recording) return fail("the graph is still being recorded");
  if (graph->borrows) return fail("the graph is that of a graphed function: record a call of it");
  inventory->aliases = options->aliases;
  TRY(map_set(&inventory->lineages, graph->lineage, graph));
  TRY(list_named(inventory, graph, options));
  TRY(add_own_device(inventory, graph));
  for (size_t i = 0; i < inventory->buffers.count; i++)
    TRY(add_buffer(inventory, &inventory->buffers.at[i].buffer, inventory->buffers.at[i].name));
  for (size_t i = 0; i < inventory->holdings.count; i++) inventory->holdings.at[i].is_named = true;
  for (size_t i = 0; i < graph->params.count; i++) {
    const Param *param = graph->params.at[i];
    if (param->value.kind == VALUE_BUFFER)
      TRY(add_buffer(inventory, &param->value.buffer, param->origin->name));
  }
  FOR_NODES(node, graph) TRY(node_error(add_node(inventory, node), node));
  TRY(add_snapshots(inventory, graph));
  return add_weights(inventory);
}

void inventory_free(Inventory *inventory) {
  for (size_t i = 0; i < inventory->holdings.count; i++)
    layout_release(inventory->holdings.at[i].whole);
  mem_free(inventory->devices.at);
  mem_free(inventory->modules.at);
  mem_free(inventory->holdings.at);
  mem_free(inventory->buffers.at);
  tensors_free(&inventory->weights);
  map_free(&inventory->numbers);
  map_free(&inventory->storages);
  map_free(&inventory->lineages);
  map_free(&inventory->tensors);
}
