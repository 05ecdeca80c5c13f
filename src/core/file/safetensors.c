/* A file is the length of its header in 8 bytes, the header, and little-endian row-major data.
   The header is JSON, whose offsets count from the start of the data:
   {"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {"a": "b"}} */
#include "core/file/safetensors.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "core/file/json.h"

static const char *const dtype_names[DT_NONE] = {
    [DT_BOOL] = "BOOL",   [DT_INT8] = "I8",      [DT_INT16] = "I16",   [DT_INT32] = "I32",
    [DT_INT64] = "I64",   [DT_UINT8] = "U8",     [DT_UINT16] = "U16",  [DT_UINT32] = "U32",
    [DT_UINT64] = "U64",  [DT_FLOAT16] = "F16",  [DT_FLOAT32] = "F32", [DT_BFLOAT16] = "BF16",
    [DT_FLOAT64] = "F64", [DT_COMPLEX64] = "C64"};

const char *safetensors_dtype_name(DType dtype) { return dtype_names[dtype]; }

/* What is often found under the name of a model. As a length, each start is past the limit. */
static const struct {
  const char *start, *what;
} impostors[] = {{"PK\3\4", "a zip archive, such as a PyTorch checkpoint"},
                 {"\x80\2\x8A\n", "a pickled PyTorch checkpoint"},
                 {"GGUF", "a GGUF file"},
                 {"version ", "a Git LFS pointer"},
                 {"\x93NUMPY", "a .npy file"},
                 {"<!DOC", "a web page"},
                 {"<!doc", "a web page"},
                 {"<html", "a web page"}};

static Status refuse_length(const char *start, uint64_t length) {
  for (size_t i = 0; i < COUNT_OF(impostors); i++)
    if (starts_with(start, impostors[i].start))
      return fail("it is not a .safetensors file but %s", impostors[i].what);
  return fail("it is not a .safetensors file, or its header is too large: %" PRIu64
              " bytes, where the limit is %d MiB",
              length, SAFETENSORS_JSON_LIMIT >> 20);
}

Status safetensors_measure(const char *start, size_t file_size, size_t *length) {
  static const char truncated[] = "the file is truncated: it ends within the .safetensors header";
  if (file_size < SAFETENSORS_JSON_AT) return fail("%s", truncated);
  uint64_t claimed;
  memcpy(&claimed, start, sizeof claimed);
  if (claimed > SAFETENSORS_JSON_LIMIT) return refuse_length(start, claimed);
  if (claimed > file_size - SAFETENSORS_JSON_AT) return fail("%s", truncated);
  *length = claimed;
  return OK;
}

static Status start_json(void) { return json_start("a .safetensors file"); }

#ifndef GG_LIBJANSSON
Status safetensors_parse(const char *json, size_t length, size_t file_size, Tensors *out) {
  return start_json();
}
Status safetensors_metadata(const char *json, size_t length, const char *key, char **out) {
  return start_json();
}
Status safetensors_format(const Output *output, Text *header) { return start_json(); }
#else
/* jansson quotes only short keys. It stops just after this one, within which any quote follows a
   backslash. */
static Status refuse_duplicate(const char *json, int end) {
  int start = end - 2;
  while (start > 0 && (json[start] != '"' || json[start - 1] == '\\')) start--;
  return fail("the header has a duplicate key '%.*s'", end - start - 2, json + start + 1);
}

static Status refuse_json(const char *json, const json_error_t *error) {
  if (!*error->text || json_error_code(error) == json_error_out_of_memory)
    return fail("out of host memory for the header");
  if (json_error_code(error) == json_error_duplicate_key)
    return refuse_duplicate(json, error->position);
  int at = SAFETENSORS_JSON_AT + error->position;
  if (json_error_code(error) == json_error_invalid_utf8)
    return fail("the header is not valid UTF-8 at byte %d", at);
  return fail("the header is malformed JSON at byte %d: %s", at, error->text);
}

static bool is_list_of_sizes(const json_t *list) {
  for (size_t i = 0; i < jansson.array_size(list); i++) {
    const json_t *size = jansson.array_get(list, i);
    if (!json_is_integer(size) || jansson.integer_value(size) < 0) return false;
  }
  return json_is_array(list);
}

static size_t size_at(const json_t *list, size_t i) {
  return (size_t)jansson.integer_value(jansson.array_get(list, i));
}

static Status parse_dtype(const json_t *name, Tensor *tensor) {
  if (!json_is_string(name) || strlen(jansson.string_value(name)) != jansson.string_length(name))
    return fail("'dtype' must be a name, such as \"F32\"");
  snprintf(tensor->dtype_name, sizeof tensor->dtype_name, "%s", jansson.string_value(name));
  tensor->contents.dtype = DT_NONE;
  for (DType dtype = 0; dtype < DT_NONE; dtype++)
    if (dtype_names[dtype] && strcmp(tensor->dtype_name, dtype_names[dtype]) == 0)
      tensor->contents.dtype = dtype;
  return OK;
}

static Status parse_shape(const json_t *shape, Contents *contents) {
  if (!is_list_of_sizes(shape)) return fail("'shape' must be a list of integers, none negative");
  contents->rank = (int)jansson.array_size(shape);
  for (int i = 0; i < contents->rank && i < RANK_LIMIT; i++)
    contents->shape[i] = (int64_t)size_at(shape, (size_t)i);
  return OK;
}

static Status parse_offsets(const json_t *offsets, Tensor *tensor) {
  if (!is_list_of_sizes(offsets) || jansson.array_size(offsets) != 2)
    return fail("'data_offsets' must be two integers, neither negative");
  tensor->begin = size_at(offsets, 0);
  tensor->end = size_at(offsets, 1);
  if (tensor->end >= tensor->begin) return OK;
  return fail("its offsets are reversed: %zu to %zu", tensor->begin, tensor->end);
}

/* Nothing says how large the elements of an unknown dtype are. */
static Status check_size(const json_t *shape, const Tensor *tensor) {
  if (tensor->contents.dtype == DT_NONE) return OK;
  size_t bytes = dtypes[tensor->contents.dtype].size, given = tensor->end - tensor->begin;
  for (size_t i = 0; i < jansson.array_size(shape); i++)
    if (__builtin_mul_overflow(bytes, size_at(shape, i), &bytes))
      return fail("the shape is too large: its size does not fit 64 bits");
  if (bytes == given) return OK;
  return fail(
      "its size does not match its shape, which takes %zu bytes of %s: its offsets span %zu", bytes,
      tensor->dtype_name, given);
}

static Status parse_tensor(const json_t *entry, Tensor *tensor) {
  if (!json_is_object(entry))
    return fail("it must be an object with 'dtype', 'shape' and 'data_offsets'");
  const json_t *shape = jansson.object_get(entry, "shape");
  TRY(parse_dtype(jansson.object_get(entry, "dtype"), tensor));
  TRY(parse_shape(shape, &tensor->contents));
  TRY(parse_offsets(jansson.object_get(entry, "data_offsets"), tensor));
  return check_size(shape, tensor);
}

static Status add_tensor(const char *name, const json_t *entry, size_t data_at, Tensors *tensors) {
  Tensor tensor = {0};
  TRY(within_tensor(parse_tensor(entry, &tensor), name));
  tensor.contents.offset = data_at + tensor.begin;
  return tensors_add(tensors, &tensor, name, strlen(name));
}

/* A tensor of this name must not vanish without a word. */
static Status check_metadata(json_t *metadata) {
  bool sound = json_is_object(metadata) || json_is_null(metadata);
  for (void *at = jansson.object_iter(metadata); at; at = jansson.object_iter_next(metadata, at))
    sound &= json_is_string(jansson.object_iter_value(at));
  return sound ? OK : fail("the header's '__metadata__' must be an object of strings");
}

static Status parse_header(json_t *header, size_t data_at, Tensors *tensors) {
  if (!json_is_object(header)) return fail("the header must be a JSON object");
  for (void *at = jansson.object_iter(header); at; at = jansson.object_iter_next(header, at)) {
    const char *name = jansson.object_iter_key(at);
    json_t *entry = jansson.object_iter_value(at);
    if (strcmp(name, "__metadata__") == 0) TRY(check_metadata(entry));
    else TRY(add_tensor(name, entry, data_at, tensors));
  }
  return OK;
}

/* An empty tensor comes before the one that starts where it lies. */
static int by_place(const void *first, const void *second) {
  const Tensor *a = first, *b = second;
  if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
  if (a->end != b->end) return a->end < b->end ? -1 : 1;
  return tensor_by_name(a, b);
}

static Status refuse_gap(size_t begin, size_t end) {
  return fail("the data has a gap: no tensor has the bytes from %zu to %zu", begin, end);
}

/* The format gives each byte of the data to exactly one tensor. */
static Status check_places(Tensors *tensors, size_t data_size) {
  tensors_sort(tensors->at, tensors->count, by_place);
  size_t covered = 0;
  for (size_t i = 0; i < tensors->count; i++) {
    const Tensor *tensor = &tensors->at[i];
    if (tensor->end > data_size)
      return fail("the file is truncated, or the offsets of tensor '%.200s' are out of range: it "
                  "ends at %zu, and the data has %zu bytes",
                  tensor->name, tensor->end, data_size);
    if (tensor->begin < covered)
      return fail("tensors '%.200s' and '%.200s' overlap", tensor[-1].name, tensor->name);
    if (tensor->begin > covered) return refuse_gap(covered, tensor->begin);
    covered = tensor->end;
  }
  return covered == data_size ? OK : refuse_gap(covered, data_size);
}

static Status load_json(const char *json, size_t length, json_t **out) {
  TRY(start_json());
  json_error_t error;
  *out = jansson.loadb(json, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
  return *out ? OK : refuse_json(json, &error);
}

Status safetensors_parse(const char *json, size_t length, size_t file_size, Tensors *out) {
  size_t data_at = SAFETENSORS_JSON_AT + length;
  json_t *header;
  TRY(load_json(json, length, &header));
  Status status = parse_header(header, data_at, out);
  jansson.delete(header);
  TRY(status);
  TRY(check_places(out, file_size - data_at));
  tensors_sort(out->at, out->count, tensor_by_name);
  return OK;
}

Status safetensors_metadata(const char *json, size_t length, const char *key, char **out) {
  json_t *header;
  TRY(load_json(json, length, &header));
  const char *value =
      jansson.string_value(jansson.object_get(jansson.object_get(header, "__metadata__"), key));
  *out = value ? mem_string(value) : NULL;
  jansson.delete(header);
  return value && !*out ? FAILED : OK;
}

/* Writing */

static int add_json(const char *json, size_t size, void *text) {
  text_add(text, json, size);
  return 0;
}

static Status put_string(Text *text, const char *string) {
  json_t *value = jansson.string(string);
  if (!value) return fail("the format takes only valid UTF-8");
  jansson.dump_callback(value, add_json, text, JSON_ENCODE_ANY);
  jansson.delete(value);
  return OK;
}

/* Starts a member of the object that is open at the end of the text. */
static Status put_key(Text *text, const char *key) {
  TRY(text_status(text));
  if (text->data[text->size - 1] != '{') text_put(text, ",");
  TRY(put_string(text, key));
  text_put(text, ":");
  return OK;
}

static Status put_metadata(Text *text, const Output *output) {
  text_put(text, "\"__metadata__\":{");
  for (size_t i = 0; i < output->metadata_count; i++) {
    TRY(put_key(text, output->metadata[i].key));
    TRY(put_string(text, output->metadata[i].value));
  }
  text_put(text, "}");
  return OK;
}

static Status put_tensor(Text *text, const Tensor *tensor, size_t *at) {
  const Layout *layout = tensor->buffer.layout;
  if (strcmp(tensor->name, "__metadata__") == 0)
    return fail("the format keeps this name for itself");
  if (!dtype_names[layout->dtype])
    return fail("the format has no %s: save a .npz instead", dtypes[layout->dtype].name);
  TRY(put_key(text, tensor->name));
  text_format(text, "{\"dtype\":\"%s\",\"shape\":[", dtype_names[layout->dtype]);
  for (int i = 0; i < layout->rank; i++)
    text_format(text, "%s%" PRId64, i ? "," : "", layout->shape[i]);
  text_format(text, "],\"data_offsets\":[%zu,%zu]}", *at, *at + layout->bytes);
  *at += layout->bytes;
  return OK;
}

Status safetensors_format(const Output *output, Text *header) {
  TRY(start_json());
  text_format(header, "%*s{", SAFETENSORS_JSON_AT, ""); /* room for the length */
  if (output->metadata_count) TRY(error_within(put_metadata(header, output), "'metadata'"));
  for (size_t i = 0, at = 0; i < output->count; i++)
    TRY(within_tensor(put_tensor(header, &output->tensors[i], &at), output->tensors[i].name));
  text_format(header, "}%*s", (int)(7 - header->size % 8), ""); /* which aligns the data */
  TRY(text_status(header));
  uint64_t length = header->size - SAFETENSORS_JSON_AT;
  memcpy(header->data, &length, sizeof length);
  if (length <= SAFETENSORS_JSON_LIMIT) return OK;
  return fail("the header is too large: %" PRIu64 " bytes, where the limit is %d MiB", length,
              SAFETENSORS_JSON_LIMIT >> 20);
}
#endif
