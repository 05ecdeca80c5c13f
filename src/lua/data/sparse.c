/* gpu.sparse, and the fields of what it makes. */
#include "lua/data/sparse.h"

#include "lua/state/gc.h"
#include "lua/state/tables.h"

static void close_sparse(lua_State *L, void *object) {
  SparseObject *matrix = object;
  pattern_clear(&matrix->pattern);
  value_clear(&matrix->values);
}

static Status fill_sparse(lua_State *L, SparseObject *matrix, const HostPattern *host, int index) {
  Stream *current = scope_now(L).stream;
  const Value *values = check_buffer(L, index);
  const Layout *layout = layout_of(values);
  if (layout->rank != 1 || layout->count != host->entries)
    return fail("sparse: 'values' must have one axis of %zu elements, as 'columns' has, got %s",
                host->entries, layout_text(layout).text);
  TRY(pattern_new((Placement){array_device(values), current}, host, &matrix->pattern));
  return value_copy(values, &matrix->values);
}

void push_sparse(lua_State *L, const HostPattern *pattern, int values) {
  values = lua_absindex(L, values);
  check(L, error_within(pattern_check(pattern), "sparse"));
  gc_pace(L);
  SparseObject *matrix = object_new(L, &sparse_class);
  CHECK_RETRYING(L, fill_sparse(L, matrix, pattern, values));
}

/* --- Fields --- */

static const SparseObject *self(lua_State *L) { return check_sparse(L, 1); }

static int get_shape(lua_State *L) {
  const Pattern *pattern = &self(L)->pattern;
  push_table(L, (int64_t[]){pattern_height(pattern), pattern->width}, DT_INT64, &(Shape){1, {2}});
  return 1;
}

static int get_values(lua_State *L) {
  Value *values = new_buffer(L);
  value_copy(&self(L)->values, values);
  return 1;
}

static int get_offsets(lua_State *L) {
  new_buffer(L);
  settle_value(L, (Value[]){value_buffer(self(L)->pattern.offsets)});
  return 1;
}

static int get_columns(lua_State *L) {
  new_buffer(L);
  settle_value(L, (Value[]){value_buffer(self(L)->pattern.columns)});
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, dtypes[layout_of(&self(L)->values)->dtype].name);
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, array_device(&self(L)->values));
  return 1;
}

static int tostring(lua_State *L) {
  if (push_if_closed(L, &sparse_class)) return 1;
  const Pattern *pattern = &self(L)->pattern;
  const Value *values = &self(L)->values;
  const int64_t sizes[] = {pattern_height(pattern), pattern->width};
  size_t entries = layout_of(values)->count;
  lua_pushfstring(L, "sparse %s with %I %s on %s",
                  shape_text(dtypes[layout_of(values)->dtype].name, 2, sizes).text,
                  (lua_Integer)entries, entries == 1 ? "entry" : "entries",
                  array_device(values)->name);
  return 1;
}

const Class sparse_class = {
    CLASS_SPARSE,
    "gpugraph.Sparse",
    "sparse matrix",
    sizeof(SparseObject),
    .close = close_sparse,
    .getters = (const luaL_Reg[]){{"shape", get_shape},
                                  {"values", get_values},
                                  {"offsets", get_offsets},
                                  {"columns", get_columns},
                                  {"dtype", get_dtype},
                                  {"device", get_device},
                                  {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", tostring}, {NULL, NULL}},
};

/* --- Making one --- */

/* Pushes a userdata with the integers of a list or a buffer. */
static const int64_t *push_integers(lua_State *L, int index, const char *what, size_t *count) {
  if (lua_istable(L, index)) {
    Shape shape;
    const int64_t *integers = pack_table(L, index, &(DType){DT_INT64}, &shape, count);
    if (shape.rank != 1) refuse(L, "sparse: '%s' must be a flat list", what);
    return integers;
  }
  const Layout *layout = layout_of(check_buffer(L, index));
  char kind = dtypes[layout->dtype].kind;
  if (layout->rank != 1 || (kind != 'i' && kind != 'u'))
    refuse(L, "sparse: '%s' must be integers along one axis, got %s", what,
           layout_text(layout).text);
  if (check_buffer(L, index)->expr)
    refuse(L, "sparse: '%s' cannot follow a param, since it is checked only once", what);
  *count = layout->count;
  int64_t *integers = lua_newuserdatauv(L, *count * sizeof *integers, 0);
  Buffer buffer = check_buffer_now(L, index);
  check_readable(L, &buffer, 0, buffer.layout->bytes);
  check(L, buffer_read_integers(&buffer, integers));
  return integers;
}

static int new_sparse(lua_State *L) {
  enum { OFFSETS = 1, COLUMNS, VALUES, SHAPE };
  Shape shape = {0};
  if (lua_istable(L, SHAPE)) check_shape(L, SHAPE, &shape);
  if (shape.rank != 2) refuse(L, "sparse: 'shape' must be {rows, columns}");
  HostPattern pattern = {shape.sizes[0], shape.sizes[1]};
  pattern.offsets = push_integers(L, OFFSETS, "offsets", &pattern.offset_count);
  pattern.columns = push_integers(L, COLUMNS, "columns", &pattern.entries);
  if (lua_istable(L, VALUES)) {
    DType dtype = DT_FLOAT32;
    const void *elements = pack_table(L, VALUES, &dtype, &shape, &(size_t){0});
    push_shaped_constant(L, current_device(L), dtype, &shape, elements);
    lua_replace(L, VALUES);
  }
  push_sparse(L, &pattern, VALUES);
  return 1;
}

static const Declaration functions[] = {{"sparse", new_sparse, "offsets, columns, values, shape"},
                                        {NULL}};

const Binding sparse_binding = {functions, {&sparse_class}};
