/* A file is the length of its header in 8 bytes, the header, and little-endian row-major data.
   The header is JSON, whose offsets count from the start of the data:
   {"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {"a": "b"}} */
#include "core/file/safetensors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/suggest.h"
#include "base/text.h"
#include "core/file/json.h"

/* What is often found under the name of a model. As a length, each start is past the limit. */
static const struct {
  const char *start, *what;
} impostors[] = {{"PK\3\4", "a zip archive, such as a PyTorch checkpoint"},
                 {"\x80\2\x8A\n", "a pickled PyTorch checkpoint"},
                 {"GGUF", "a GGUF file"},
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

#ifdef GG_LIBJANSSON
static const char *const dtype_names[DT_NONE] = {
    [DT_BOOL] = "BOOL",   [DT_INT8] = "I8",      [DT_INT16] = "I16",   [DT_INT32] = "I32",
    [DT_INT64] = "I64",   [DT_UINT8] = "U8",     [DT_UINT16] = "U16",  [DT_UINT32] = "U32",
    [DT_UINT64] = "U64",  [DT_FLOAT16] = "F16",  [DT_FLOAT32] = "F32", [DT_BFLOAT16] = "BF16",
    [DT_FLOAT64] = "F64", [DT_COMPLEX64] = "C64"};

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
  TRY(VECTOR_RESERVE(*tensors, tensors->count + 1));
  if (!(tensor.name = mem_string(name))) return FAILED;
  tensors->at[tensors->count++] = tensor;
  return OK;
}

/* We use none of it, but a tensor of this name must not vanish without a word. */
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

static Status parse_json(const char *json, size_t length, Tensors *out) {
  json_error_t error;
  json_t *header = jansson.loadb(json, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
  if (!header) return refuse_json(json, &error);
  Status status = parse_header(header, SAFETENSORS_JSON_AT + length, out);
  jansson.delete(header);
  return status;
}
#endif

static int by_name(const void *a, const void *b) {
  return strcmp(((const Tensor *)a)->name, ((const Tensor *)b)->name);
}

/* An empty tensor comes before the one that starts where it lies. */
static int by_place(const void *first, const void *second) {
  const Tensor *a = first, *b = second;
  if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
  if (a->end != b->end) return a->end < b->end ? -1 : 1;
  return by_name(a, b);
}

static void sort(Tensors *tensors, int (*order)(const void *, const void *)) {
  if (tensors->count) qsort(tensors->at, tensors->count, sizeof(Tensor), order);
}

static Status refuse_gap(size_t begin, size_t end) {
  return fail("the data has a gap: no tensor has the bytes from %zu to %zu", begin, end);
}

/* The format gives each byte of the data to exactly one tensor. */
static Status check_places(Tensors *tensors, size_t data_size) {
  sort(tensors, by_place);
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

Status safetensors_parse(const char *json, size_t length, size_t file_size, Tensors *out) {
  TRY(json_start("a .safetensors file"));
#ifdef GG_LIBJANSSON
  TRY(parse_json(json, length, out));
#endif
  TRY(check_places(out, file_size - SAFETENSORS_JSON_AT - length));
  sort(out, by_name);
  return OK;
}

Status tensors_find(const Tensors *tensors, const char *name, Tensor **out) {
  Tensor key = {.name = (char *)name};
  *out = tensors->count ? bsearch(&key, tensors->at, tensors->count, sizeof key, by_name) : NULL;
  if (*out) return OK;
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < tensors->count; i++) suggest_offer(&nearest, tensors->at[i].name);
  return fail_unknown(&nearest, "tensor");
}

void tensors_free(Tensors *tensors) {
  for (size_t i = 0; i < tensors->count; i++) mem_free(tensors->at[i].name);
  mem_free(tensors->at);
  *tensors = (Tensors){0};
}
