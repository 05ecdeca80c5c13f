/* Loading the weights. The threads that read a piece also check it, while it is in their cache. */
#include "core/file/elements.h"
#include "core/file/upload.h"
#include "core/saved/container.h"

_Static_assert((int)SLOT_BYTES == (int)CHECKED_BYTES,
               "an upload's pieces are those with checksums");

/* Copies of the container's tensors, as bytes. Each owns its buffer's layout, and has the number of
   its first checksum as its `member`. */
typedef struct Loading {
  const Container *container;
  Tensors tensors;
} Loading;

static Status check_piece(const void *data, const Tensor *tensor, size_t at, const void *bytes,
                          size_t size) {
  const Container *container = data;
  if (checksum_of(bytes, size) == container->checksums[tensor->member + at / CHECKED_BYTES])
    return OK;
  return fail("it is damaged: a checksum does not match");
}

static int by_place(const void *first, const void *second) {
  const Tensor *a = first, *b = second;
  return (a->begin > b->begin) - (a->begin < b->begin);
}

static Status list_tensors(Loading *l) {
  const Container *container = l->container;
  for (size_t i = 0; i < container->tensors.count; i++) {
    Tensor tensor = container->tensors.at[i];
    int64_t bytes = (int64_t)(tensor.end - tensor.begin);
    if (is_reserved_name(tensor.name)) continue;
    TRY(VECTOR_RESERVE(l->tensors, l->tensors.count + 1));
    tensor.contents = (Contents){DT_UINT8, 1, {bytes}, tensor.contents.offset};
    tensor.buffer.storage = container->targets[i];
    TRY(layout_new(DT_UINT8, 1, &bytes, &tensor.buffer.layout));
    TRY(VECTOR_PUSH(l->tensors, tensor));
  }
  tensors_sort(l->tensors.at, l->tensors.count, by_place);
  size_t checksums = FIRST_WEIGHT_CHECKSUM;
  for (size_t i = 0; i < l->tensors.count; i++) {
    l->tensors.at[i].member = checksums;
    checksums += divide_up(l->tensors.at[i].buffer.layout->bytes, CHECKED_BYTES);
  }
  if (checksums == container->checksum_count) return OK;
  return fail("it is damaged: its checksums are not those of its tensors");
}

static Status check_tensor(const Container *container, const Tensor *tensor) {
  size_t bytes = tensor->buffer.layout->bytes;
  char *piece = mem_resize(NULL, least(bytes + 1, CHECKED_BYTES));
  Status status = piece ? OK : FAILED;
  for (size_t at = 0; status == OK && at < bytes; at += CHECKED_BYTES) {
    size_t size = least(bytes - at, CHECKED_BYTES);
    status = container_read(container, tensor->contents.offset + at, piece, size);
    if (status == OK) status = check_piece(container, tensor, at, piece, size);
  }
  mem_free(piece);
  return within_tensor(status, tensor->name);
}

static Device *device_of(const Tensor *tensor) {
  return tensor->buffer.storage ? tensor->buffer.storage->device : NULL;
}

/* Neighbours for the same device go in one upload, which is nearly always all of them. */
static Status load_tensors(const Loading *l) {
  const Container *container = l->container;
  for (size_t i = 0, count; i < l->tensors.count; i += count) {
    const Tensor *first = &l->tensors.at[i];
    Device *device = device_of(first);
    for (count = 1; device && i + count < l->tensors.count; count++)
      if (device_of(first + count) != device) break;
    TRY(!device ? check_tensor(container, first)
                : upload(&(Upload){container->descriptor, first, count,
                                   &(Progress){device->context}, .inspect = check_piece,
                                   .data = container, .memory = container->memory}));
  }
  return OK;
}

Status container_load(const Container *container) {
  Loading l = {container};
  Status status = list_tensors(&l);
  if (status == OK) status = load_tensors(&l);
  for (size_t i = 0; i < l.tensors.count; i++) layout_release(l.tensors.at[i].buffer.layout);
  mem_free(l.tensors.at);
  return status;
}
