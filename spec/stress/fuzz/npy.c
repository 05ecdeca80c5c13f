/* A header that is accepted lies within the file, and means the same once we have written it. */
#include "core/file/npy.h"

#include "fuzz.h"

Status fuzz(const char *bytes, size_t size) {
  Contents read, again;
  TRY(npy_parse(bytes, size, &read));
  assert(read.offset <= size && read.dtype < DT_NONE && read.rank <= RANK_LIMIT);
  Layout *layout = mem_alloc(sizeof *layout + sizeof read.shape);
  layout->dtype = read.dtype;
  layout->rank = read.rank;
  for (int i = 0; i < read.rank; i++) {
    assert(read.shape[i] >= 0);
    layout->shape[i] = read.shape[i];
  }
  Text header = {0};
  assert(npy_format(layout, &header) == OK && npy_parse(header.data, header.size, &again) == OK);
  assert(again.offset == header.size && again.dtype == read.dtype && again.rank == read.rank);
  assert(memcmp(again.shape, read.shape, sizeof read.shape) == 0);
  text_free(&header);
  mem_free(layout);
  return OK;
}
