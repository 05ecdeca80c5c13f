/* Writing a description. Whatever a record refers to comes before it, so that it can be read in one
   pass. */
#include "core/graph/restore.h"
#include "core/map/map.h"
#include "core/ops/launch.h"
#include "core/saved/code.h"
#include "core/saved/description.h"
#include "core/saved/kinds.h"
#include "core/saved/words.h"

typedef struct Writer {
  Pen pen;
  const Inventory *inventory;
  Map temporaries; /* 1 + the number of each, by its id */
  size_t storages; /* so far */
} Writer;

/* Each graph numbers its own terms. The first are its params. */
typedef struct Terms {
  const Graph *graph;
  Map numbers; /* by address */
  size_t count;
} Terms;

static void put_number_of(const Writer *w, const char *key, const void *device_or_module) {
  put_integer(w->pen, key, number_in(&w->inventory->numbers, key_of_pointer(device_or_module)));
}

static void put_device(const Writer *w, const Device *device) {
  if (device != w->inventory->devices.at[0]) put_number_of(w, "device", device);
}

/* --- Storages --- */

static void begin_storage(Writer *w, const Storage *storage) {
  w->storages++;
  record_begin(w->pen, "storage");
  put_integer(w->pen, "bytes", (int64_t)storage->bytes);
  put_device(w, storage->device);
  put_string(w->pen, "name", inventory_name(w->inventory, storage));
}

static void write_holding(Writer *w, const Holding *holding) {
  Pen pen = w->pen;
  const Storage *storage = holding->storage;
  begin_storage(w, storage);
  put_string(pen, "tensor", holding->tensor);
  put_flag(pen, "pinned", storage->pinned);
  put_flag(pen, "read_only", storage->read_only);
  if (holding->module) {
    put_number_of(w, "module", holding->module);
    put_string(pen, "variable", holding->variable->name);
    put_flag(pen, "hidden", holding->variable->hidden);
  }
  record_end(pen);
}

/* Two copies of a nested graph have the same temporaries, and each gets its own. */
static Status write_temporary(Writer *w, const Op *op) {
  if (!op->defines) return OK;
  const Storage *storage = op->values[op->defines - 1].buffer.storage;
  TRY(give_number(&w->temporaries, storage->id, w->storages));
  begin_storage(w, storage);
  put_string(w->pen, "temporary", storage->made_at);
  record_end(w->pen);
  return OK;
}

static int64_t storage_number(const Writer *w, const Storage *storage) {
  return number_in(storage_is_temporary(storage) ? &w->temporaries : &w->inventory->storages,
                   storage->id);
}

/* --- Values --- */

static void put_float(Pen pen, const char *key, double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  put_hex(pen, key, bits);
}

static void put_number(Pen pen, Number number) {
  put_string(pen, "kind", value_kinds[number.kind]);
  if (number.kind == NUMBER_FLOAT || number.kind == NUMBER_COMPLEX)
    put_float(pen, "value", number.real);
  else put_integer(pen, "value", number.integer);
  if (number.kind == NUMBER_COMPLEX) put_float(pen, "imaginary", number.imaginary);
}

static void put_buffer(const Writer *w, const Buffer *buffer) {
  const Layout *layout = buffer->layout;
  put_string(w->pen, "kind", value_kinds[SAVED_BUFFER]);
  put_integer(w->pen, "storage", storage_number(w, buffer->storage));
  if (buffer->offset) put_integer(w->pen, "offset", (int64_t)buffer->offset);
  put_string(w->pen, "dtype", dtypes[layout->dtype].name);
  put_integers(w->pen, "shape", layout->shape, layout->rank);
  if (!layout->contiguous) put_integers(w->pen, "strides", layout->strides, layout->rank);
}

static void put_term(Pen pen, const char *key, const Terms *terms, const Expr *expr) {
  if (expr) put_integer(pen, key, number_in(&terms->numbers, key_of_pointer(expr)));
}

static void put_value(const Writer *w, const char *key, const Terms *terms, const Value *value) {
  Pen pen = w->pen;
  put_object(pen, key);
  switch (value->kind) {
    case VALUE_NULL: put_string(pen, "kind", value_kinds[SAVED_NULL]); break;
    case VALUE_NUMBER: put_number(pen, value->number); break;
    case VALUE_BUFFER: put_buffer(w, &value->buffer); break;
    case VALUE_TABLE:
    case VALUE_TEXTURE:
      put_string(pen, "kind",
                 value_kinds[value->kind == VALUE_TABLE ? SAVED_TABLE : SAVED_TEXTURE]);
      put_integer(pen, "first", value->parts.first);
      put_integer(pen, "count", value->parts.count);
      break;
    case VALUE_BYTES:
      put_string(pen, "kind", value_kinds[SAVED_BYTES]);
      put_bytes(pen, "value", value->bytes.data, value->bytes.size);
  }
  if (terms) put_term(pen, "term", terms, value->expr);
  end_object(pen);
}

static void put_values(const Writer *w, const Terms *terms, const Value *values, size_t count) {
  put_list(w->pen, "values");
  for (size_t i = 0; i < count; i++) put_value(w, NULL, terms, &values[i]);
  end_list(w->pen);
}

static void put_plain_number(const Writer *w, const char *key, Number number) {
  Value value = value_number(number);
  put_value(w, key, NULL, &value);
}

/* A mention of a param is a term of its own only if it began as another kind of number, since that
   fixes its type in a formula. */
static Status write_term(const Writer *w, Terms *terms, const Expr *expr) {
  Pen pen = w->pen;
  if (!expr || map_get(&terms->numbers, key_of_pointer(expr))) return OK;
  const Param *param = expr->kind == EXPR_PARAM ? map_get(&terms->graph->by_name, expr->key) : NULL;
  if (param && param->origin->number.kind == expr->number.kind)
    return give_number(&terms->numbers, key_of_pointer(expr), param->index);
  TRY(write_term(w, terms, expr->left));
  TRY(write_term(w, terms, expr->right));
  record_begin(pen, "term");
  put_string(pen, "kind", term_kinds[expr->kind]);
  if (param) put_integer(pen, "param", (int64_t)param->index);
  put_term(pen, "left", terms, expr->left);
  put_term(pen, "right", terms, expr->right);
  if (expr->kind <= EXPR_NUMBER) put_plain_number(w, "number", expr->number);
  if (expr->kind >= EXPR_SHIFT) put_integer(pen, "offset", (int64_t)expr->offset);
  if (expr->kind == EXPR_SPAN || expr->kind == EXPR_WINDOW) {
    put_integer(pen, "rows", expr->window.rows);
    put_integer(pen, "count", expr->window.count);
    put_integer(pen, "stride", (int64_t)expr->window.stride);
  }
  record_end(pen);
  return give_number(&terms->numbers, key_of_pointer(expr), terms->count++);
}

/* --- Nodes --- */

/* `*followed` moves on through the values of the sizes that follow params. */
static void put_sizes(const Writer *w, const Terms *terms, const char *key, const Config *config,
                      int first, int count, const Value **followed) {
  put_list(w->pen, key);
  for (int i = first; i < first + count; i++) {
    if (config->follows >> i & 1) put_value(w, NULL, terms, (*followed)++);
    else put_plain_number(w, NULL, number_integer(config->sizes[i]));
  }
  end_list(w->pen);
}

static void put_declared(const Writer *w, const Terms *terms, const char *key,
                         const Launcher *launcher, const Value *buffers, size_t count) {
  const Signature *signature = launcher->kernel->signature;
  put_list(w->pen, key);
  for (size_t i = 0; i < signature->parameters.count; i++) {
    const char *name = signature->parameters.at[i].name;
    if (launcher->overrides[i] == *key)
      put_value(w, NULL, NULL, &(Value){VALUE_BYTES, .bytes = {name, strlen(name)}});
  }
  for (size_t i = 0; i < count; i++) put_value(w, NULL, terms, &buffers[i]);
  end_list(w->pen);
}

static void put_launch(const Writer *w, const Terms *terms, const Op *op) {
  Pen pen = w->pen;
  const Launcher *launcher = op_launcher(op);
  const Config *config = &launcher->config;
  const Value *extra = op->values + op->count - config_extras(config);
  put_number_of(w, "module", launcher->kernel->module);
  put_string(pen, "kernel", launcher->kernel->signature->name);
  put_string(pen, "label", launcher->name);
  put_values(w, terms, op->values, op->count - config_extras(config));
  put_sizes(w, terms, config->in_threads ? "threads" : "grid", config, SIZE_EXTENT, config->rank,
            &extra);
  if (config->has_block) put_sizes(w, terms, "block", config, SIZE_BLOCK, 3, &extra);
  put_sizes(w, terms, "shared", config, SIZE_SHARED, 1, &extra);
  Dim3 cluster = config->cluster;
  if (cluster.x)
    put_sizes(w, terms, "cluster", &(Config){{cluster.x, cluster.y, cluster.z}}, 0, 3, &extra);
  put_flag(pen, "cooperative", config->cooperative);
  put_declared(w, terms, "reads", launcher, extra, config->reads);
  put_declared(w, terms, "writes", launcher, extra + config->reads, config->writes);
}

static void put_formula(Pen pen, const Formula *formula) {
  put_string(pen, "formula", formula->text);
  put_strings(pen, "operands", &(Strings){(char **)formula->names, formula->count});
  if (formula->reduction != NO_REDUCTION)
    put_string(pen, "reduction", reduction_names[formula->reduction]);
  put_string(pen, "function", formula->name);
  if (formula->number_dtype != DT_NONE)
    put_string(pen, "number_dtype", dtypes[formula->number_dtype].name);
}

static void put_op(const Writer *w, const Terms *terms, const Op *op) {
  const Kind *kind = kind_of(op->type);
  put_string(w->pen, "kind", kind->name);
  put_device(w, op->device);
  write_options(w->pen, kind, op->options);
  if (op->type->form == FORM_MAP) put_formula(w->pen, op_formula(op));
  if (op_launcher(op)) put_launch(w, terms, op);
  else put_values(w, terms, op->values, kind_saved_values(kind, op));
}

static void write_restore_point(const Writer *w, const Node *node) {
  Pen pen = w->pen;
  int64_t storage = number_in(&w->inventory->storages, restore_storage_id(&node->op));
  if (storage < 0) return;
  RestorePoint point = restore_point_of(&node->op);
  record_begin(pen, "restore");
  put_string(pen, "source", node->origin.source);
  put_integer(pen, "storage", storage);
  if (point.snapshot.kind == VALUE_BUFFER) put_value(w, "snapshot", NULL, &point.snapshot);
  put_integer(pen, "pattern", point.pattern);
  put_integer(pen, "width", point.width);
  put_flag(pen, "needed", point.needed);
  record_end(pen);
}

static Status write_graph(Writer *w, const Graph *graph);
static Status write_body(Writer *w, Terms *terms, const Body *body);

static Status write_node(Writer *w, Terms *terms, const Node *node) {
  Pen pen = w->pen;
  const Op *op = &node->op;
  TRY(write_temporary(w, op));
  for (size_t i = 0; i < op->count; i++) TRY(write_term(w, terms, op->values[i].expr));
  if (node->inner) TRY(write_graph(w, node->inner));
  record_begin(pen, "node");
  if (node->inner) {
    put_string(pen, "kind", "graph");
    put_integer(pen, "times", node->times);
    put_values(w, terms, op->values, op->count);
  } else {
    put_op(w, terms, op);
  }
  put_string(pen, "name", node->origin.name);
  put_string(pen, "source", node->origin.source);
  put_flag(pen, "disabled", node->disabled);
  if (node->after.count) {
    put_list(pen, "after");
    for (size_t i = 0; i < node->after.count; i++)
      put_integer(pen, NULL, node->after.at[i]->position);
    end_list(pen);
  }
  if (op_is_conditional(op)) put_integer(pen, "bodies", node->body_count);
  record_end(pen);
  for (uint32_t i = 0; op_is_conditional(op) && i < node->body_count; i++)
    TRY(write_body(w, terms, &node->bodies[i]));
  return OK;
}

static Status write_body(Writer *w, Terms *terms, const Body *body) {
  int32_t position = 0;
  for (Node *node = body->first; node; node = node->next) {
    if (op_is_restore_point(&node->op)) {
      write_restore_point(w, node);
      continue;
    }
    node->position = position++;
    TRY(write_node(w, terms, node));
  }
  record_begin(w->pen, "end");
  record_end(w->pen);
  return OK;
}

static Status write_graph(Writer *w, const Graph *graph) {
  Pen pen = w->pen;
  record_begin(pen, "graph");
  put_string(pen, "name", graph->name);
  put_flag(pen, "unoptimized", graph->no_optimize);
  record_end(pen);
  for (size_t i = 0; i < graph->params.count; i++) {
    const Param *param = graph->params.at[i];
    record_begin(pen, "param");
    put_string(pen, "name", param->origin->name);
    put_value(w, "value", NULL, &param->value);
    if (!param->origin->layout) put_plain_number(w, "first", param->origin->number);
    record_end(pen);
  }
  Terms terms = {graph, .count = graph->params.count};
  Status status = write_body(w, &terms, &graph->body);
  map_free(&terms.numbers);
  return status;
}

Status description_write(Pen pen, Graph *graph, const Inventory *inventory) {
  Writer w = {pen, inventory};
  for (size_t i = 0; i < inventory->devices.count; i++) {
    record_begin(pen, "device");
    put_string(pen, "name", inventory->devices.at[i]->name);
    record_end(pen);
  }
  for (size_t i = 0; i < inventory->modules.count; i++) write_module(pen, inventory->modules.at[i]);
  for (size_t i = 0; i < inventory->holdings.count; i++)
    write_holding(&w, &inventory->holdings.at[i]);
  Status status = write_graph(&w, graph);
  for (size_t i = 0; i < inventory->buffers.count; i++) {
    Value value = value_buffer(inventory->buffers.at[i].buffer);
    record_begin(pen, "buffer");
    put_string(pen, "name", inventory->buffers.at[i].name);
    put_value(&w, "value", NULL, &value);
    record_end(pen);
  }
  map_free(&w.temporaries);
  TRY(status);
  TRY(text_status(pen.lines));
  return text_status(pen.bytes);
}
