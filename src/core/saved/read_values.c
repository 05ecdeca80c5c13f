/* Reading storages, values, params and terms. */
#include "core/device/pool.h"
#include "core/graph/params.h"
#include "core/saved/reader.h"
#include "core/saved/words.h"

Status reader_next(Reader *r) {
  while (r->layouts.count) layout_release(r->layouts.at[--r->layouts.count]);
  return records_next(r->records);
}

Device *get_device(const Reader *r, Entry record) {
  Entry entry = entry_at(record, "device");
  return r->devices.at[entry.json ? get_index(entry, r->devices.count) : 0];
}

/* --- Storages --- */

/* Each compiler has its own names for hidden variables, such as a function's statics. */
static Status find_variable(const Reader *r, Entry record, Device *device, size_t bytes,
                            Storage **out) {
  size_t number = get_index(entry_at(record, "module"), r->modules.count);
  const char *name = get_string(entry_at(record, "variable"));
  LoadedModule *loaded;
  TRY(r->records->status);
  TRY(module_on_device(r->modules.at[number], device, &loaded));
  const Program *program = loaded_program(loaded);
  for (size_t i = 0; i < program->variables.count; i++) {
    if (strcmp(program->variables.at[i].name, name) != 0 || program->variables.at[i].size != bytes)
      continue;
    storage_retain(*out = loaded->globals[i]);
    return OK;
  }
  if (!get_flag(entry_at(record, "hidden")) && !entry_at(record, "tensor").json) return OK;
  return fail("it has the contents of the variable '%s', of %zu bytes, which the code for %s lacks",
              name, bytes, device->name);
}

static Status make_storage(Reader *r, const Scope *scope, Entry record, Storage **out) {
  size_t bytes = get_index(entry_at(record, "bytes"), (size_t)1 << 60);
  Device *device = get_device(r, record);
  Entry temporary = entry_at(record, "temporary");
  const char *made_at = get_optional_string(temporary);
  bool pinned = get_flag(entry_at(record, "pinned"));
  if (!entry_require(temporary, !made_at == !scope)) return r->records->status;
  if (entry_at(record, "module").json && !scope)
    return find_variable(r, record, device, bytes, out);
  if (!scope) return pool_alloc(device, bytes, pinned, NULL, out);
  TRY(context_intern(r->context, made_at, &made_at));
  TRY(storage_wrap(device, NULL, bytes, NULL, NULL, out));
  (*out)->made_in = scope->recording->body_id;
  (*out)->made_at = made_at;
  return OK;
}

Status read_storage(Reader *r, const Scope *scope) {
  Entry record = record_entry(r->records);
  TRY(VECTOR_PUSH(r->storages, NULL));
  TRY(make_storage(r, scope, record, &r->storages.at[r->storages.count - 1]));
  Storage *storage = r->storages.at[r->storages.count - 1];
  const char *name = get_optional_string(entry_at(record, "name"));
  const char *tensor = get_optional_string(entry_at(record, "tensor"));
  if (!storage) return r->records->status;
  if (name && !storage->name && !(storage->name = mem_string(name))) return FAILED;
  if (scope) return r->records->status;
  if (get_flag(entry_at(record, "read_only"))) TRY(VECTOR_PUSH(r->read_only, storage));
  if (!tensor && !storage->movable) storage->scratch_of = r->lineage;
  TRY(r->records->status);
  Container *container = r->destination->container;
  return tensor && container && storage->address ? container_aim(container, tensor, storage) : OK;
}

Status get_storage(const Reader *r, Entry entry, Storage **out) {
  size_t number = get_index(entry, r->storages.count);
  TRY(r->records->status);
  *out = r->storages.at[number];
  return *out ? OK : fail("it uses a variable that the code for this device lacks");
}

/* --- Values --- */

static double get_float(Entry entry) {
  uint64_t bits = get_hex(entry);
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static int64_t get_any_integer(Entry entry) { return get_integer(entry, INT64_MIN, INT64_MAX); }

static size_t get_value_kind(Entry entry) {
  return get_choice(entry_at(entry, "kind"), "kind of value", value_kinds, COUNT_OF(value_kinds));
}

Number get_number(Entry entry) {
  size_t kind = get_value_kind(entry);
  Entry value = entry_at(entry, "value");
  if (!entry_require(entry, kind < SAVED_NULL)) return number_integer(0);
  if (kind == NUMBER_FLOAT) return number_float(get_float(value));
  if (kind == NUMBER_COMPLEX)
    return (Number){NUMBER_COMPLEX, .real = get_float(value),
                    .imaginary = get_float(entry_at(entry, "imaginary"))};
  return (Number){kind, .integer = kind == NUMBER_BOOLEAN ? get_integer(value, 0, 1)
                                                          : get_any_integer(value)};
}

static Status read_buffer(Reader *r, Entry entry, Buffer *out) {
  Entry shape = entry_at(entry, "shape"), strides = entry_at(entry, "strides");
  Entry offset = entry_at(entry, "offset");
  int64_t sizes[RANK_LIMIT], steps[RANK_LIMIT];
  size_t rank = entry_count(shape);
  entry_require(shape, rank <= RANK_LIMIT);
  for (size_t i = 0; i < rank && i < RANK_LIMIT; i++) {
    sizes[i] = get_any_integer(entry_item(shape, i));
    if (strides.json) steps[i] = get_any_integer(entry_item(strides, i));
  }
  DType dtype = get_dtype(entry_at(entry, "dtype"));
  out->offset = offset.json ? (size_t)get_any_integer(offset) : 0;
  TRY(get_storage(r, entry_at(entry, "storage"), &out->storage));
  TRY(VECTOR_RESERVE(r->layouts, r->layouts.count + 1));
  TRY(layout_strided(dtype, (int)rank, sizes, strides.json ? steps : NULL, &out->layout));
  return VECTOR_PUSH(r->layouts, out->layout);
}

static bool is_within_storage(const Buffer *buffer) {
  const Layout *layout = buffer->layout;
  size_t bytes = buffer->storage->bytes;
  return layout->count == 0 || (buffer->offset <= bytes && layout->before <= buffer->offset &&
                                layout->after <= bytes - buffer->offset &&
                                buffer->offset % dtypes[layout->dtype].size == 0);
}

static bool places_buffer(const Expr *expr) { return expr->kind >= EXPR_SHIFT || expr->layout; }

/* Null if it is absent, or after a failure. */
static Expr *get_term(const Draught *draught, Entry entry, bool of_buffer) {
  if (!entry.json) return NULL;
  size_t number = get_index(entry, draught ? draught->terms.count : 0);
  if (!draught || entry.records->status != OK) return NULL;
  Expr *expr = draught->terms.at[number];
  return entry_require(entry, places_buffer(expr) == of_buffer) ? expr : NULL;
}

Status read_value(Reader *r, const Draught *draught, Entry entry, Value *out) {
  size_t kind = get_value_kind(entry);
  *out = (Value){VALUE_NULL};
  TRY(r->records->status);
  if (kind == SAVED_NULL) return OK;
  if (kind == SAVED_TABLE || kind == SAVED_TEXTURE) {
    out->kind = kind == SAVED_TABLE ? VALUE_TABLE : VALUE_TEXTURE;
    out->parts.first = (uint32_t)get_index(entry_at(entry, "first"), INT32_MAX);
    out->parts.count = (uint32_t)get_index(entry_at(entry, "count"), INT32_MAX);
    return r->records->status;
  }
  if (kind == SAVED_BYTES) {
    out->kind = VALUE_BYTES;
    out->bytes.data = get_bytes(entry_at(entry, "value"), &out->bytes.size);
    return r->records->status;
  }
  out->kind = kind == SAVED_BUFFER ? VALUE_BUFFER : VALUE_NUMBER;
  if (kind == SAVED_BUFFER) TRY(read_buffer(r, entry, &out->buffer));
  else out->number = get_number(entry);
  out->expr = get_term(draught, entry_at(entry, "term"), kind == SAVED_BUFFER);
  if (out->expr) TRY(value_resolve(out, &draught->graph->by_name, out));
  entry_require(entry, kind != SAVED_BUFFER || is_within_storage(&out->buffer));
  return r->records->status;
}

/* --- Params and terms --- */

/* Gives the draught a new term for the param. */
static Status add_mention(Draught *draught, const char *name, const Value *first) {
  Value made;
  TRY(VECTOR_RESERVE(draught->terms, draught->terms.count + 1));
  TRY(value_param(name, first, &made));
  TRY(VECTOR_PUSH(draught->terms, made.expr));
  made.expr = NULL;
  value_clear(&made);
  return OK;
}

/* A nested graph is recorded by itself, out of reach of the temporaries that its node gives it. So
   until then, a storage with no memory stands in. */
static Status replace_temporary(Reader *r, Buffer *buffer, Storage **stand_in) {
  const Storage *temporary = buffer->storage;
  TRY(storage_wrap(temporary->device, NULL, temporary->bytes, NULL, NULL, stand_in));
  buffer->storage = *stand_in;
  return OK;
}

Status read_param(Reader *r, Draught *draught) {
  Entry record = record_entry(r->records), named = entry_at(record, "name");
  const char *name = get_string(named);
  Value value;
  TRY(read_value(r, NULL, entry_at(record, "value"), &value));
  entry_require(record, value.kind == VALUE_NUMBER || value.kind == VALUE_BUFFER);
  entry_require(named, !map_get(&draught->graph->by_name, key_of_string(name)));
  Value first = value;
  if (value.kind == VALUE_NUMBER) first.number = get_number(entry_at(record, "first"));
  TRY(r->records->status);
  Storage *stand_in = NULL;
  if (value_is_temporary(&value)) {
    TRY(replace_temporary(r, &value.buffer, &stand_in));
    first = value;
  }
  Status status = add_mention(draught, name, &first);
  if (status == OK)
    status = params_add(draught->graph, draught->terms.at[draught->terms.count - 1], &value);
  storage_release(stand_in);
  return status;
}

static Status read_mention(Reader *r, Draught *draught, Entry record) {
  const Graph *graph = draught->graph;
  Entry entry = entry_at(record, "param");
  size_t number = get_index(entry, graph->params.count);
  Value first = value_number(get_number(entry_at(record, "number")));
  TRY(r->records->status);
  const Expr *origin = graph->params.at[number]->origin;
  if (!entry_require(entry, !origin->layout)) return r->records->status;
  return add_mention(draught, origin->name, &first);
}

Status read_term(Reader *r, Draught *draught) {
  Entry record = record_entry(r->records);
  ExprKind kind =
      get_choice(entry_at(record, "kind"), "kind of term", term_kinds, COUNT_OF(term_kinds));
  if (kind == EXPR_PARAM) return read_mention(r, draught, record);
  Expr *left = get_term(draught, entry_at(record, "left"), kind >= EXPR_SHIFT);
  Expr *right = get_term(draught, entry_at(record, "right"), false), *expr;
  entry_require(record, (kind == EXPR_WINDOW || !left == (kind == EXPR_NUMBER)) &&
                            !right == (kind == EXPR_NUMBER || kind == EXPR_SHIFT));
  TRY(r->records->status);
  TRY(VECTOR_RESERVE(draught->terms, draught->terms.count + 1));
  TRY(expr_new(kind, left, right, &expr));
  TRY(VECTOR_PUSH(draught->terms, expr));
  if (kind == EXPR_NUMBER) expr->number = get_number(entry_at(record, "number"));
  if (kind >= EXPR_SHIFT) expr->offset = (size_t)get_any_integer(entry_at(record, "offset"));
  if (kind == EXPR_SPAN || kind == EXPR_WINDOW)
    expr->window = (Window){get_integer(entry_at(record, "rows"), 0, INT64_MAX / 4),
                            get_integer(entry_at(record, "count"), 0, INT64_MAX / 4),
                            (size_t)get_any_integer(entry_at(record, "stride"))};
  return r->records->status;
}
