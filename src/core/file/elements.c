#include "core/file/elements.h"

#include "core/file/disk.h"

Status contents_measure(const Contents *contents, size_t *bytes) {
  Layout *layout;
  TRY(layout_new(contents->dtype, contents->rank, contents->shape, &layout));
  *bytes = layout->bytes;
  layout_release(layout);
  return OK;
}

static void swap_bytes(char *bytes, size_t size, size_t width) {
  for (char *word = bytes; word < bytes + size; word += width) {
    if (width == 2) *(uint16_t *)word = __builtin_bswap16(*(uint16_t *)word);
    else if (width == 4) *(uint32_t *)word = __builtin_bswap32(*(uint32_t *)word);
    else *(uint64_t *)word = __builtin_bswap64(*(uint64_t *)word);
  }
}

Status elements_adapt(const Contents *contents, DType dtype, char *elements, size_t count) {
  size_t from = dtypes[contents->dtype].size;
  if (contents->big_endian && from > 1)
    swap_bytes(elements, count * from, dtypes[contents->dtype].kind == 'c' ? from / 2 : from);
  if (contents->dtype == DT_BOOL) /* kernels count on 0 or 1 */
    for (size_t i = 0; i < count; i++) elements[i] = elements[i] != 0;
  return elements_convert(contents->dtype, dtype, elements, count);
}

Status elements_fill(const Tensor *tensor, ElementSource source, Progress *progress,
                     Stream *current) {
  const Contents *contents = &tensor->contents;
  const Buffer *buffer = &tensor->buffer;
  const Layout *layout = buffer->layout;
  size_t room = element_room(contents, layout->dtype), size = dtypes[layout->dtype].size;
  size_t most = least(layout->count, PIECE_BYTES / room / source.group * source.group);
  char *piece = mem_resize(NULL, most * room);
  Status status = piece ? OK : FAILED;
  for (size_t at = 0; at < layout->count && status == OK; at += most) {
    size_t count = least(most, layout->count - at);
    status = source.read(source.state, piece, count);
    if (status == OK) status = elements_adapt(contents, layout->dtype, piece, count);
    if (status == OK) status = buffer_write(buffer, at * size, piece, count * size, current);
    if (status == OK) status = progress_advance(progress, count * size);
  }
  mem_free(piece);
  return status;
}

Status elements_save(const Buffer *buffer, int descriptor, Progress *progress) {
  size_t bytes = buffer->layout->bytes;
  char *piece = mem_resize(NULL, least(PIECE_BYTES, bytes));
  Status status = piece ? OK : FAILED;
  for (size_t at = 0; at < bytes && status == OK; at += PIECE_BYTES) {
    size_t size = least(PIECE_BYTES, bytes - at);
    status = buffer_read(buffer, at, piece, size);
    if (status == OK) status = disk_write(descriptor, piece, size);
    if (status == OK) status = progress_advance(progress, size);
  }
  mem_free(piece);
  return status;
}
