#include "core/saved/container.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/saved/records.h"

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
  const Weight *a = first, *b = second;
  int wider = dtypes[b->buffer.layout->dtype].size - dtypes[a->buffer.layout->dtype].size;
  return wider ? wider : strcmp(a->name, b->name);
}

typedef struct Packing {
  Text *texts;
  const Weight *weights;
  size_t count;
  Text header;
  VECTOR(uint64_t) checksums;
  size_t checksum_count;
  char *piece;
} Packing;

static void put_tensor(Pen pen, const char *name, DType dtype, int rank, const int64_t *shape,
                       size_t bytes, size_t *at) {
  static const char *const names[DT_NONE] = {"BOOL", "I8",  "I16", "I32",  "I64", "U8",  "U16",
                                             "U32",  "U64", "F16", "BF16", "F32", "F64", "C64"};
  put_string(pen, NULL, name);
  text_put(pen.lines, ":{");
  put_string(pen, "dtype", names[dtype]);
  put_integers(pen, "shape", shape, rank);
  put_integers(pen, "data_offsets", (int64_t[]){(int64_t)*at, (int64_t)(*at + bytes)}, 2);
  end_object(pen);
  *at += bytes;
}

static Status format_header(Packing *out) {
  Text *header = &out->header;
  Pen pen = {header};
  size_t at = 0;
  text_put(header, "        {\"__metadata__\":{\"" VERSION_KEY "\":\"1\"}");
  put_tensor(pen, CHECKSUMS, DT_UINT64, 1, &(int64_t){(int64_t)out->checksum_count},
             out->checksum_count * sizeof(uint64_t), &at);
  for (int i = 0; i < TEXTS; i++)
    put_tensor(pen, text_names[i], DT_UINT8, 1, &(int64_t){(int64_t)out->texts[i].size},
               out->texts[i].size, &at);
  for (size_t i = 0; i < out->count; i++) {
    const Layout *layout = out->weights[i].buffer.layout;
    put_tensor(pen, out->weights[i].name, layout->dtype, layout->rank, layout->shape, layout->bytes,
               &at);
  }
  text_format(header, "}%*s", (int)(7 - header->size % 8), "");
  TRY(text_status(header));
  uint64_t length = header->size - SAFETENSORS_JSON_AT;
  memcpy(header->data, &length, sizeof length);
  return OK;
}

static Status write_checked(Packing *out, int descriptor, const void *data, size_t size) {
  TRY(VECTOR_PUSH(out->checksums, checksum_of(data, size)));
  return disk_write(descriptor, data, size);
}

static Status write_weight(Packing *out, int descriptor, const Buffer *buffer) {
  for (size_t at = 0, left = buffer->layout->bytes; left > 0;) {
    size_t size = left < CHECKED_BYTES ? left : CHECKED_BYTES;
    TRY(context_check_interrupt(buffer_device(buffer)->context));
    TRY(buffer_read(buffer, at, out->piece, size));
    TRY(write_checked(out, descriptor, out->piece, size));
    at += size, left -= size;
  }
  return OK;
}

static Status seek(int descriptor, size_t to) {
  return lseek(descriptor, (off_t)to, SEEK_SET) >= 0 ? OK : fail("%s", strerror(errno));
}

static Status write_all(Packing *out, int descriptor) {
  size_t checksum_bytes = out->checksum_count * sizeof(uint64_t);
  TRY(write_checked(out, descriptor, out->header.data, out->header.size));
  TRY(seek(descriptor, out->header.size + checksum_bytes));
  for (int i = 0; i < TEXTS; i++)
    TRY(write_checked(out, descriptor, out->texts[i].data, out->texts[i].size));
  for (size_t i = 0; i < out->count; i++)
    TRY(write_weight(out, descriptor, &out->weights[i].buffer));
  TRY(seek(descriptor, out->header.size));
  return disk_write(descriptor, out->checksums.at, checksum_bytes);
}

static Status write_file(Packing *out, const char *path) {
  for (int i = 0; i < TEXTS; i++) {
    text_add(&out->texts[i], "        ", 8 - out->texts[i].size % 8);
    TRY(text_status(&out->texts[i]));
  }
  for (size_t i = 0; i < out->count; i++)
    out->checksum_count += divide_up(out->weights[i].buffer.layout->bytes, CHECKED_BYTES);
  TRY(format_header(out));
  if (!(out->piece = mem_resize(NULL, CHECKED_BYTES))) return FAILED;
  Draft draft;
  TRY(draft_begin(&draft, path));
  return draft_end(&draft, write_all(out, draft.descriptor));
}

Status container_write(const char *path, Text texts[TEXTS], Weight *weights, size_t count) {
  if (count) qsort(weights, count, sizeof *weights, by_width);
  Packing out = {texts, weights, count, .checksum_count = FIRST_WEIGHT_CHECKSUM};
  Status status = write_file(&out, path);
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

static Status check_version(const char *version) {
  if (!version) return fail("it is a .safetensors file, but has no saved graph");
  if (strcmp(version, "1") == 0) return OK;
  return fail("its format is version %.20s, and this gpugraph reads up to version %d: load it with "
              "a newer one",
              version, FORMAT_VERSION);
}

static Status read_header(Container *container, Text *header) {
  char start[SAFETENSORS_JSON_AT];
  size_t length;
  if (container->size >= sizeof start) TRY(container_read(container, 0, start, sizeof start));
  TRY(safetensors_measure(start, container->size, &length));
  TRY(read_text(container, 0, sizeof start + length, header));
  TRY(safetensors_parse(header->data + sizeof start, length, container->size, &container->tensors));
  static const char key[] = "\"" VERSION_KEY "\":\"";
  const char *found = strstr(header->data + sizeof start, key);
  char version[24] = "";
  if (found) sscanf(found + strlen(key), "%20[^\"]", version);
  return check_version(found ? version : NULL);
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

static Status read_container(Container *container) {
  Text header = {0};
  Status status = read_all(container, &header);
  text_free(&header);
  return status;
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
