#include "core/saved/container.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/file/disk.h"
#include "core/file/elements.h"

#define VERSION_KEY "gpugraph"
#define CHECKSUMS "gpugraph.checksums"

static const char *const text_names[TEXTS] = {"gpugraph.description", "gpugraph.bytes",
                                              "gpugraph.code"};

uint64_t checksum_of(const void *data, size_t size) { return XXH3_64bits(data, size); }

bool is_reserved_name(const char *name) {
  return starts_with(name, "gpugraph.") || strcmp(name, "__metadata__") == 0;
}

/* --- Writing --- */

/* Wider elements come first, which leaves each weight aligned. */
static int by_width(const void *first, const void *second) {
  const Tensor *a = first, *b = second;
  int wider = dtypes[b->buffer.layout->dtype].size - dtypes[a->buffer.layout->dtype].size;
  return wider ? wider : tensor_by_name(a, b);
}

enum { OWN_TENSORS = 1 + TEXTS };

typedef struct Packing {
  Text *texts;
  Tensors tensors; /* borrowed, but for the layouts of our own, which come first */
  Text header;
  VECTOR(uint64_t) checksums;
  char *piece;
} Packing;

static Status add_own(Packing *out, const char *name, DType dtype, size_t count) {
  Tensor tensor = {(char *)name};
  TRY(layout_new(dtype, 1, &(int64_t){(int64_t)count}, &tensor.buffer.layout));
  return VECTOR_PUSH(out->tensors, tensor);
}

static Status list_tensors(Packing *out, const Tensors *weights) {
  size_t checksums = FIRST_WEIGHT_CHECKSUM;
  for (size_t i = 0; i < weights->count; i++)
    checksums += divide_up(weights->at[i].buffer.layout->bytes, CHECKED_BYTES);
  TRY(VECTOR_RESERVE(out->tensors, OWN_TENSORS + weights->count));
  TRY(add_own(out, CHECKSUMS, DT_UINT64, checksums));
  for (int i = 0; i < TEXTS; i++) {
    text_add(&out->texts[i], "        ", 8 - out->texts[i].size % 8);
    TRY(text_status(&out->texts[i]));
    TRY(add_own(out, text_names[i], DT_UINT8, out->texts[i].size));
  }
  for (size_t i = 0; i < weights->count; i++) TRY(VECTOR_PUSH(out->tensors, weights->at[i]));
  tensors_sort(out->tensors.at + OWN_TENSORS, weights->count, by_width);
  return OK;
}

static Status write_checked(Packing *out, int descriptor, size_t *at, const void *data,
                            size_t size) {
  TRY(VECTOR_PUSH(out->checksums, checksum_of(data, size)));
  *at += size;
  return disk_write_at(descriptor, *at - size, data, size);
}

static Status write_weight(Packing *out, int descriptor, size_t *at, const Buffer *buffer) {
  for (size_t done = 0, bytes = buffer->layout->bytes; done < bytes; done += CHECKED_BYTES) {
    size_t size = least(bytes - done, CHECKED_BYTES);
    TRY(context_check_interrupt(buffer_device(buffer)->context));
    TRY(buffer_read(buffer, done, out->piece, size));
    TRY(write_checked(out, descriptor, at, out->piece, size));
  }
  return OK;
}

static Status write_all(Packing *out, int descriptor) {
  size_t at = 0, checksum_bytes = out->tensors.at[0].buffer.layout->bytes;
  TRY(write_checked(out, descriptor, &at, out->header.data, out->header.size));
  at += checksum_bytes;
  for (int i = 0; i < TEXTS; i++)
    TRY(write_checked(out, descriptor, &at, out->texts[i].data, out->texts[i].size));
  for (size_t i = OWN_TENSORS; i < out->tensors.count; i++)
    TRY(write_weight(out, descriptor, &at, &out->tensors.at[i].buffer));
  return disk_write_at(descriptor, out->header.size, out->checksums.at, checksum_bytes);
}

static Status write_file(Packing *out, const char *path, const Tensors *weights) {
  TRY(list_tensors(out, weights));
  Output output = {out->tensors.at, out->tensors.count,
                   .metadata = &(Metadatum){VERSION_KEY, FORMAT_VERSION}, .metadata_count = 1};
  TRY(safetensors_format(&output, &out->header));
  if (!(out->piece = mem_resize(NULL, CHECKED_BYTES))) return FAILED;
  Draft draft;
  TRY(draft_begin(&draft, path));
  return draft_end(&draft, write_all(out, draft.descriptor));
}

Status container_write(const char *path, Text texts[TEXTS], const Tensors *weights) {
  Packing out = {texts};
  Status status = write_file(&out, path, weights);
  for (size_t i = 0; i < least(out.tensors.count, OWN_TENSORS); i++)
    layout_release(out.tensors.at[i].buffer.layout);
  mem_free(out.tensors.at);
  text_free(&out.header);
  mem_free(out.checksums.at);
  mem_free(out.piece);
  return status;
}

/* --- Reading --- */

Status container_read(const Container *container, size_t at, void *to, size_t size) {
  ASSERT(at + size <= container->size);
  if (!container->memory) return disk_read(container->descriptor, at, to, size);
  memcpy(to, container->memory + at, size);
  return OK;
}

static Status read_text(const Container *container, size_t at, size_t size, Text *text) {
  if (!(text->data = mem_resize(NULL, size + 1))) return FAILED;
  text->data[size] = '\0';
  text->size = size;
  text->capacity = size + 1;
  return container_read(container, at, text->data, size);
}

static Status check_version(const char *json, size_t length) {
  char *version;
  TRY(safetensors_metadata(json, length, VERSION_KEY, &version));
  if (!version) return fail("it is a .safetensors file, but has no saved graph");
  Status status = strcmp(version, FORMAT_VERSION) == 0
                      ? OK
                      : fail("its format is version %.20s, and this gpugraph reads up to version "
                             "%s: load it with a newer one",
                             version, FORMAT_VERSION);
  mem_free(version);
  return status;
}

/* The version comes first, since another may differ in all else. */
static Status read_header(Container *container, Text *header) {
  char start[SAFETENSORS_JSON_AT];
  size_t length;
  if (container->size >= sizeof start) TRY(container_read(container, 0, start, sizeof start));
  TRY(safetensors_measure(start, container->size, &length));
  TRY(read_text(container, 0, sizeof start + length, header));
  const char *json = header->data + sizeof start;
  TRY(check_version(json, length));
  return safetensors_parse(json, length, container->size, &container->tensors);
}

static Status find_own(const Container *container, const char *name, const Tensor **out) {
  if (tensors_find(&container->tensors, name, (Tensor **)out) == OK) return OK;
  return fail("it is damaged: it lacks '%s'", name);
}

static Status verify(const Container *container, size_t number, const Text *text,
                     const char *what) {
  if (checksum_of(text->data, text->size) == container->checksums[number]) return OK;
  return fail("it is damaged: the checksum of %s does not match", what);
}

static Status read_checksums(Container *container) {
  const Tensor *tensor;
  TRY(find_own(container, CHECKSUMS, &tensor));
  container->checksum_count = (tensor->end - tensor->begin) / sizeof(uint64_t);
  if (container->checksum_count < FIRST_WEIGHT_CHECKSUM)
    return fail("it is damaged: it has too few checksums");
  if (!(container->checksums = mem_array(container->checksum_count, sizeof(uint64_t))))
    return FAILED;
  return container_read(container, tensor->contents.offset, container->checksums,
                        container->checksum_count * sizeof(uint64_t));
}

static Status read_all(Container *container, Text *header) {
  TRY(read_header(container, header));
  TRY(read_checksums(container));
  TRY(verify(container, 0, header, "its header"));
  for (size_t i = 0; i < TEXTS; i++) {
    const Tensor *tensor;
    Text *text = &container->texts[i];
    TRY(find_own(container, text_names[i], &tensor));
    TRY(read_text(container, tensor->contents.offset, tensor->end - tensor->begin, text));
    TRY(verify(container, 1 + i, text, text_names[i]));
  }
  container->targets = mem_array(container->tensors.count, sizeof(Storage *));
  return container->targets ? OK : FAILED;
}

/* Under a graph's name, what has no JSON is most likely a buffer that was saved in its place. */
static Status read_container(Container *container) {
  char first = '{';
  if (container->size > SAFETENSORS_JSON_AT)
    TRY(container_read(container, SAFETENSORS_JSON_AT, &first, 1));
  Text header = {0};
  Status status = read_all(container, &header);
  text_free(&header);
  if (first == '{') return status;
  return error_within(status,
                      "g:save did not write it (b:save writes raw bytes, which need a dtype)");
}

Status container_open(Container *container, const char *path) {
  TRY(disk_open(path, &container->descriptor, &container->size));
  container->is_open = true;
  return read_container(container);
}

Status container_open_memory(Container *container, const void *data, size_t size) {
  container->memory = data;
  container->size = size;
  return read_container(container);
}

void container_close(Container *container) {
  if (container->is_open) disk_close(container->descriptor);
  tensors_free(&container->tensors);
  for (int i = 0; i < TEXTS; i++) text_free(&container->texts[i]);
  mem_free(container->checksums);
  mem_free(container->targets);
}

Status container_aim(Container *container, const char *name, Storage *storage) {
  Tensor *tensor;
  TRY(tensors_find(&container->tensors, name, &tensor));
  Storage **target = &container->targets[tensor - container->tensors.at];
  if (is_reserved_name(name) || *target || tensor->end - tensor->begin != storage->bytes)
    return fail("tensor '%.200s' does not fit the %zu bytes that it is for", name, storage->bytes);
  *target = storage;
  return OK;
}
