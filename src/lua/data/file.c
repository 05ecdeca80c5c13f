/* gpu.load and b:save. */

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/file/file.h"
#include "core/graph/restore.h"
#include "lua/data/data.h"

/* Holds the file while its buffer is made, which may raise. */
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
                            DType dtype, FileFormat *out) {
  if (lua_isnil(L, option)) return format_of_path(path, picks_part, dtype, out);
  return format_parse(check_text(L, option, "'format'"), out);
}

static Status describe_raw(lua_State *L, DType dtype, int shape_option, int offset_option,
                           Contents *out) {
  if (dtype == DT_NONE)
    return fail("raw bytes need a dtype, such as {dtype = \"uint8\"}: only .npy, .png and "
                ".safetensors files have their own");
  int64_t offset = lua_isnil(L, offset_option) ? 0 : check_whole(L, offset_option, "'offset'");
  if (offset < 0) return fail("'offset' cannot be negative, got %" PRId64, offset);
  Shape shape = {REST_OF_FILE};
  if (!lua_isnil(L, shape_option)) check_shape(L, shape_option, &shape);
  *out = (Contents){dtype, shape.rank, .offset = (size_t)offset};
  memcpy(out->shape, shape.sizes, sizeof out->shape);
  return OK;
}

/* Pushes a new buffer with the input's contents. */
static void push_contents(lua_State *L, Input *input, BufferOptions options, const char *path) {
  Shape shape = {input->contents.rank};
  memcpy(shape.sizes, input->contents.shape, sizeof shape.sizes);
  options.dtype = input_dtype(input, options.dtype);
  const Buffer *buffer = &push_empty(L, &options, &shape)->buffer;
  Scope scope = scope_now(L);
  Status status = input_load(input, buffer, scope.stream);
  if (status != OK) close_object(L, lua_touserdata(L, -1));
  check_file(L, status, "load", path);
  check(L, record_restore_point(&scope, buffer, NULL));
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

/* Pushes a table of the tensors that were picked. */
static void push_tensors(lua_State *L, Input *input, BufferOptions options, const char *path) {
  lua_newtable(L);
  while (input_next(input)) {
    options.name = lua_pushstring(L, input->tensor->name);
    push_contents(L, input, options, path);
    lua_rawset(L, -3);
  }
}

static bool is_graph_file(lua_State *L, int format, const char *path) {
  const char *dot = strrchr(path, '.');
  if (!lua_isnil(L, format)) return strcmp(check_text(L, format, "'format'"), "gpugraph") == 0;
  return dot && strcasecmp(dot, ".gpugraph") == 0;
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
  if (is_graph_file(L, FORMAT, path) && lua_isnil(L, SHAPE) && lua_isnil(L, OFFSET)) {
    if (options.dtype != DT_NONE || options.pinned || options.name || !lua_isnil(L, NAMES))
      refuse(L, "cannot load '%s': a saved graph takes only the option 'device'", path);
    state_of(L)->push_loaded_graph(L, path, options.device);
    return 1;
  }

  FileFormat format;
  bool picks_part = !lua_isnil(L, SHAPE) || !lua_isnil(L, OFFSET);
  check_file(L, choose_format(L, FORMAT, path, picks_part, options.dtype, &format), "load", path);
  bool has_tensors = format == FORMAT_SAFETENSORS;
  Status status = OK;
  if (!has_tensors && !lua_isnil(L, NAMES))
    status = fail("'names' is for .safetensors files that are not read as raw bytes");
  else if (has_tensors && options.name)
    status = fail("'name' is for a single buffer: each of these is named after its tensor, and "
                  "'names' picks among them");
  else if (format == FORMAT_RAW)
    status = describe_raw(L, options.dtype, SHAPE, OFFSET, &input->contents);
  else if (picks_part)
    status = fail("'shape' and 'offset' are for raw files: this one has its own header");
  if (status == OK) status = input_open(input, path, format);
  if (status == OK && format == FORMAT_RAW && lua_isnil(L, FORMAT) && lua_isnil(L, OFFSET))
    status = input_check_bare(input);
  if (status == OK && has_tensors) status = pick_tensors(L, input, NAMES);
  check_file(L, status, "load", path);

  if (has_tensors) push_tensors(L, input, options, path);
  else push_contents(L, input, options, path);
  return 1;
}

static double check_bound(lua_State *L, int range, int which) {
  bool number = lua_rawgeti(L, range, which) == LUA_TNUMBER;
  double bound = lua_tonumber(L, -1);
  lua_pop(L, 1);
  if (!number || !isfinite(bound) || lua_rawlen(L, range) != 2)
    refuse(L, "'range' must be two finite numbers, {black, white}");
  return bound;
}

static Shading check_shading(lua_State *L, int range, int bits) {
  Shading shading = {.has_range = !lua_isnil(L, range)};
  if (shading.has_range) {
    check_list(L, range, "'range'");
    shading.black = check_bound(L, range, 1);
    shading.white = check_bound(L, range, 2);
    if (shading.black == shading.white) refuse(L, "the two ends of 'range' must differ");
  }
  if (lua_isnil(L, bits)) return shading;
  int64_t count = check_whole(L, bits, "'bits'");
  if (count != 8 && count != 16) refuse(L, "'bits' must be 8 or 16, got %" PRId64, count);
  shading.bits = (int)count;
  return shading;
}

static int save(lua_State *L) {
  static const char *const names[] = {"format", "range", "bits"};
  enum { SELF = 1, PATH, OPTIONS, FORMAT, RANGE, BITS };
  check_buffer(L, SELF);
  const char *path = check_text(L, PATH, "a path");
  lua_settop(L, OPTIONS);
  push_options(L, OPTIONS, names, COUNT_OF(names));
  Shading shading = check_shading(L, RANGE, BITS);
  Buffer buffer = check_buffer_now(L, SELF);
  check_readable(L, &buffer, 0, buffer.layout->bytes);

  FileFormat format;
  Status status = choose_format(L, FORMAT, path, false, buffer.layout->dtype, &format);
  if (status == OK && format != FORMAT_PNG && (shading.has_range || shading.bits))
    status = fail("'range' and 'bits' are for PNG files");
  if (status == OK) status = file_save(&buffer, path, format, shading);
  check_file(L, status, "save", path);
  lua_settop(L, SELF);
  return 1;
}

static const Declaration functions[] = {{"load", load, "path, options?"}, {NULL}};

static const Declaration methods[] = {{"save", save, "path, options?"}, {NULL}};

const Binding file_binding = {functions, {&input_class}, {{CLASS_BUFFER, methods}}};
