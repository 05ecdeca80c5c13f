/* gpu.load, gpu.save and b:save. */

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/file/foreign.h"
#include "core/file/format.h"
#include "core/graph/restore.h"
#include "lua/data/sparse.h"

/* Holds the file while its buffers are made, which may raise. */
typedef struct InputObject {
  Object object;
  Input input;
} InputObject;

static void close_input(lua_State *L, void *object) {
  input_close(&((InputObject *)object)->input);
}

static const Class input_class = {CLASS_INPUT, "gpugraph.Input", "input", sizeof(InputObject),
                                  .close = close_input};

static void check_file(lua_State *L, Status status, const char *verb, const char *path) {
  check(L, error_within(status, "cannot %s '%s'", verb, path));
}

static Status choose_format(lua_State *L, int option, const char *path, bool picks_part,
                            const Format **out) {
  if (lua_isnil(L, option)) return format_of_path(path, picks_part, out);
  return format_parse(check_text(L, option, "'format'"), out);
}

static Status describe_raw(lua_State *L, DType dtype, int shape_option, int offset_option,
                           Contents *out) {
  if (dtype == DT_NONE)
    return fail("raw bytes need a dtype, such as {dtype = \"uint8\"}: only files in a known "
                "format, such as .npy, have their own");
  int64_t offset = lua_isnil(L, offset_option) ? 0 : check_whole(L, offset_option, "'offset'");
  if (offset < 0) return fail("'offset' cannot be negative, got %" PRId64, offset);
  Shape shape = {REST_OF_FILE};
  if (!lua_isnil(L, shape_option)) check_shape(L, shape_option, &shape);
  *out = (Contents){dtype, shape.rank, .offset = (size_t)offset};
  memcpy(out->shape, shape.sizes, sizeof out->shape);
  return OK;
}

static Status pick_tensors(lua_State *L, Input *input, int names) {
  if (lua_isnil(L, names)) return input_pick_all(input);
  Status status = OK;
  for (size_t i = 1, count = check_list(L, names, "'names'"); i <= count && status == OK; i++) {
    lua_rawgeti(L, names, (lua_Integer)i);
    status = input_pick(input, check_text(L, -1, "each of 'names'"));
    lua_pop(L, 1);
  }
  return status;
}

/* Pushes a table of new buffers, one for each tensor that was picked, under its name or else 1. */
static void push_buffers(lua_State *L, Input *input, BufferOptions options) {
  lua_newtable(L);
  for (size_t i = 0; i < input->tensors.count; i++) {
    Tensor *tensor = &input->tensors.at[i];
    if (!tensor->picked) continue;
    if (tensor->name) options.name = lua_pushstring(L, tensor->name);
    else lua_pushinteger(L, 1);
    Shape shape = {tensor->contents.rank};
    memcpy(shape.sizes, tensor->contents.shape, sizeof shape.sizes);
    options.dtype = input_dtype(input, tensor);
    input_attach(tensor, &push_empty(L, &options, &shape)->buffer);
    lua_rawset(L, -3);
  }
}

/* A graph has no dtype, so one says that a file of this name has raw bytes, as b:save writes. */
static bool is_graph_file(lua_State *L, int format, const char *path, DType dtype) {
  if (!lua_isnil(L, format)) return strcasecmp(check_text(L, format, "'format'"), "gpugraph") == 0;
  return dtype == DT_NONE && path_has_extension(path, "gpugraph");
}

/* Fills the buffers in the table on top. If that fails, their memory is given back at once. */
static void fill_buffers(lua_State *L, Input *input, const char *path) {
  Scope scope = scope_now(L);
  Status status = input_load(input, scope.stream);
  if (status != OK)
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) close_object(L, lua_touserdata(L, -1));
  check_file(L, status, "load", path);
  for (size_t i = 0; i < input->tensors.count && input->tensors.at[i].picked; i++)
    check(L, record_restore_point(&scope, &input->tensors.at[i].buffer, NULL));
}

static int load(lua_State *L) {
  static const char *const names[] = {"format", "shape", "offset", "names", BUFFER_OPTION_NAMES};
  enum { PATH = 1, OPTIONS, INPUT, FORMAT, SHAPE, OFFSET, NAMES, DTYPE };
  lua_settop(L, OPTIONS);
  Input *input = &((InputObject *)object_new(L, &input_class))->input;
  lua_toclose(L, INPUT);
  const char *path = check_text(L, PATH, "a path");
  bool only_dtype = lua_type(L, OPTIONS) == LUA_TSTRING;
  push_options(L, only_dtype ? 0 : OPTIONS, names, COUNT_OF(names));
  if (only_dtype) lua_copy(L, OPTIONS, DTYPE);
  BufferOptions options = buffer_options_at(L, DTYPE);
  if (is_graph_file(L, FORMAT, path, options.dtype) && lua_isnil(L, SHAPE) &&
      lua_isnil(L, OFFSET)) {
    if (options.dtype != DT_NONE || options.pinned || options.name || !lua_isnil(L, NAMES))
      refuse(L, "cannot load '%s': a saved graph takes only the option 'device'", path);
    state_of(L)->push_loaded_graph(L, path, options.device);
    return 1;
  }

  const Format *format;
  bool picks_part = !lua_isnil(L, SHAPE) || !lua_isnil(L, OFFSET);
  check_file(L, choose_format(L, FORMAT, path, picks_part, &format), "load", path);
  input->progress = progress_new(context_of(L), "loading", path);
  input->wanted = options.dtype;
  Status status = OK;
  if (!format->has_names && !lua_isnil(L, NAMES))
    status =
        fail("'names' is for .safetensors files that are not read as raw bytes, and .npz files");
  else if (format->has_names && options.name)
    status = fail("'name' is for a single buffer: each of these is named after its tensor, and "
                  "'names' picks among them");
  else if (format == &raw_files)
    status = describe_raw(L, options.dtype, SHAPE, OFFSET, &input->contents);
  else if (picks_part)
    status = fail("'shape' and 'offset' are for raw files, and are not supported for one that has "
                  "its own header");
  if (status == OK) status = input_open(input, path, format);
  bool taken_as_raw = format == &raw_files && lua_isnil(L, FORMAT);
  if (status == OK && taken_as_raw && lua_isnil(L, OFFSET)) status = input_check_bare(input);
  if (status == OK && taken_as_raw && !picks_part) status = foreign_check(input, path);
  if (status == OK) status = pick_tensors(L, input, NAMES);
  check_file(L, status, "load", path);

  push_buffers(L, input, options);
  fill_buffers(L, input, path);
  if (!format->has_names) lua_rawgeti(L, -1, 1);
  if (input->pattern) push_sparse(L, input->pattern, -1);
  if (input->rate) lua_pushinteger(L, input->rate);
  return input->rate ? 2 : 1;
}

static double check_bound(lua_State *L, int range, int which) {
  bool number = lua_rawgeti(L, range, which) == LUA_TNUMBER;
  double bound = lua_tonumber(L, -1);
  lua_pop(L, 1);
  if (!number || !isfinite(bound) || lua_rawlen(L, range) != 2)
    refuse(L, "'range' must be two finite numbers, {black, white}");
  return bound;
}

/* From the values of SAVE_OPTION_NAMES, which start at `first`. */
static void read_save_options(lua_State *L, int first, Output *output) {
  for (SaveOption option = 0; option <= SAVE_METADATA; option++)
    output->given |= (unsigned)!lua_isnil(L, first + option) << option;
  if (output_has(output, SAVE_RANGE)) {
    check_list(L, first + SAVE_RANGE, "'range'");
    output->black = check_bound(L, first + SAVE_RANGE, 1);
    output->white = check_bound(L, first + SAVE_RANGE, 2);
    if (output->black == output->white) refuse(L, "the two ends of 'range' must differ");
  }
  if (output_has(output, SAVE_BITS)) output->bits = check_whole(L, first + SAVE_BITS, "'bits'");
  if (output_has(output, SAVE_QUALITY))
    output->quality = check_whole(L, first + SAVE_QUALITY, "'quality'");
  if (output_has(output, SAVE_RATE)) output->rate = check_whole(L, first + SAVE_RATE, "'rate'");
  if (output_has(output, SAVE_COMPRESS))
    output->compress = check_boolean(L, first + SAVE_COMPRESS, "'compress'");
}

/* Pushes a copy of a table, which no finalizer can change, and room for `size` bytes an entry. */
static void *push_entries(lua_State *L, int index, size_t size, size_t *count) {
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, index); ++*count) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, -4);
  }
  return lua_newuserdatauv(L, *count * size, 0);
}

static int by_key(const void *a, const void *b) {
  return strcmp(((const Metadatum *)a)->key, ((const Metadatum *)b)->key);
}

static void push_metadata(lua_State *L, int index, Output *output) {
  if (!lua_istable(L, index))
    refuse(L, "'metadata' must be a table of strings, got %s", type_name(L, index));
  Metadatum *all = push_entries(L, index, sizeof *all, &output->metadata_count), *next = all;
  for (lua_pushnil(L); lua_next(L, -3); lua_pop(L, 1))
    *next++ = (Metadatum){check_text(L, -2, "each key of 'metadata'"),
                          check_text(L, -1, "each value of 'metadata'")};
  qsort(all, output->metadata_count, sizeof *all, by_key);
  output->metadata = all;
}

static Buffer check_whole_buffer(lua_State *L, int index) {
  Buffer buffer = check_buffer_now(L, index);
  check_readable(L, &buffer, 0, buffer.layout->bytes);
  return buffer;
}

/* The buffers are borrowed, so nothing after this may run a finalizer. */
static void push_tensors(lua_State *L, int index, Output *output) {
  Tensor *next = output->tensors = push_entries(L, index, sizeof *next, &output->count);
  for (lua_pushnil(L); lua_next(L, -3); lua_pop(L, 1)) {
    const char *name = check_text(L, -2, "the name of each buffer");
    const Object *object = object_test(L, state_of(L), -1, CLASS_BUFFER);
    if (!object || !object_is_open(object))
      refuse(L, "'%.200s' must be a buffer, got %s", name,
             object ? "a closed one" : type_name(L, -1));
    *next++ = (Tensor){(char *)name, .buffer = check_whole_buffer(L, lua_gettop(L))};
  }
}

/* Saves a buffer, or a table of them. The options are the third argument. */
static void save_value(lua_State *L, int value, int path_at) {
  static const char *const names[] = {"format", SAVE_OPTION_NAMES};
  enum { OPTIONS = 3, FORMAT, FIRST_OPTION };
  const char *path = check_text(L, path_at, "a path");
  lua_settop(L, OPTIONS);
  push_options(L, OPTIONS, names, COUNT_OF(names));
  Output output = {.progress = progress_new(context_of(L), "saving", path)};
  read_save_options(L, FIRST_OPTION, &output);
  if (output_has(&output, SAVE_METADATA)) push_metadata(L, FIRST_OPTION + SAVE_METADATA, &output);
  Tensor alone = {0};
  if (lua_istable(L, value)) {
    push_tensors(L, value, &output);
  } else {
    alone.buffer = check_whole_buffer(L, value);
    output.tensors = &alone;
    output.count = 1;
  }

  const Format *format;
  check_file(L, choose_format(L, FORMAT, path, false, &format), "save", path);
  check_file(L, file_save(&output, path, format), "save", path);
}

static int save(lua_State *L) {
  if (!lua_istable(L, 2) && !object_test(L, state_of(L), 2, CLASS_BUFFER))
    luaL_typeerror(L, 2, "table or buffer");
  save_value(L, 2, 1);
  return 0;
}

static int save_buffer(lua_State *L) {
  check_buffer(L, 1);
  save_value(L, 1, 2);
  lua_settop(L, 1);
  return 1;
}

static const Declaration functions[] = {
    {"load", load, "path, options?"}, {"save", save, "path, buffers, options?"}, {NULL}};

static const Declaration methods[] = {{"save", save_buffer, "path, options?"}, {NULL}};

const Binding file_binding = {functions, {&input_class}, {{CLASS_BUFFER, methods}}};
