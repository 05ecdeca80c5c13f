#include "core/buffer/pattern.h"

#include <inttypes.h>
#include <stdlib.h>

typedef VECTOR(int64_t) Columns;

static Status check_offsets(const HostPattern *p) {
  if (p->height < 0 || p->width < 0)
    return fail("a size cannot be negative, got %" PRId64 " by %" PRId64, p->height, p->width);
  if (p->offset_count != (size_t)p->height + 1)
    return fail("there must be one offset more than the %" PRId64 " rows, got %zu", p->height,
                p->offset_count);
  if (p->offsets[0] != 0) return fail("the first offset must be 0, got %" PRId64, p->offsets[0]);
  for (int64_t i = 0; i < p->height; i++)
    if (p->offsets[i + 1] < p->offsets[i])
      return fail("the offsets cannot decrease, but offsets[%" PRId64 "] is %" PRId64
                  ", after %" PRId64,
                  i + 2, p->offsets[i + 1], p->offsets[i]);
  if ((size_t)p->offsets[p->height] == p->entries) return OK;
  return fail("the last offset must be the number of entries, %zu, got %" PRId64, p->entries,
              p->offsets[p->height]);
}

static int by_column(const void *a, const void *b) {
  int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
  return (x > y) - (x < y);
}

/* `sorted` is scratch, which only a row that is out of order needs. */
static Status check_row(const HostPattern *p, int64_t row, Columns *sorted) {
  int64_t first = p->offsets[row], end = p->offsets[row + 1];
  bool ascends = true;
  for (int64_t k = first; k < end; k++) {
    if (p->columns[k] < 0 || p->columns[k] >= p->width)
      return fail("columns[%" PRId64 "] is %" PRId64 ", outside a matrix of %" PRId64
                  " columns, which count from 0",
                  k + 1, p->columns[k], p->width);
    ascends &= k == first || p->columns[k - 1] < p->columns[k];
  }
  if (ascends) return OK;
  size_t count = (size_t)(end - first);
  TRY(VECTOR_RESERVE(*sorted, count));
  qsort(memcpy(sorted->at, p->columns + first, count * sizeof(int64_t)), count, sizeof(int64_t),
        by_column);
  for (size_t k = 1; k < count; k++)
    if (sorted->at[k - 1] == sorted->at[k])
      return fail("row %" PRId64 " has two entries in column %" PRId64
                  ", counting from 0: add them up first",
                  row, sorted->at[k]);
  return OK;
}

Status pattern_check(const HostPattern *host) {
  Status status = check_offsets(host);
  Columns sorted = {0};
  for (int64_t row = 0; status == OK && row < host->height; row++)
    status = check_row(host, row, &sorted);
  mem_free(sorted.at);
  return status;
}

static Status write_narrowed(const Buffer *buffer, const int64_t *from, Stream *current) {
  enum { CHUNK = 1 << 18 };
  size_t total = buffer->layout->count;
  int32_t *chunk = mem_array(total < CHUNK ? total : CHUNK, sizeof *chunk);
  Status status = chunk ? OK : FAILED;
  for (size_t first = 0; status == OK && first < total; first += CHUNK) {
    size_t count = total - first < CHUNK ? total - first : CHUNK;
    for (size_t i = 0; i < count; i++) chunk[i] = (int32_t)from[first + i];
    status = buffer_write(buffer, first * sizeof *chunk, chunk, count * sizeof *chunk, current);
  }
  mem_free(chunk);
  return status;
}

static Status upload(Placement placement, DType dtype, const int64_t *from, size_t count,
                     Buffer *out) {
  TRY(buffer_new(placement, dtype, 1, &(int64_t){(int64_t)count}, out));
  TRY(dtype == DT_INT32 ? write_narrowed(out, from, placement.current)
                        : buffer_write(out, 0, from, out->layout->bytes, placement.current));
  out->storage->read_only = true;
  return OK;
}

Status pattern_new(Placement placement, const HostPattern *host, Pattern *out) {
  bool wide = host->height >= INT32_MAX || host->width > INT32_MAX || host->entries > INT32_MAX;
  DType dtype = wide ? DT_INT64 : DT_INT32;
  *out = (Pattern){.width = host->width};
  for (const int64_t *row = host->offsets; row < host->offsets + host->height; row++)
    if (out->longest < row[1] - row[0]) out->longest = row[1] - row[0];
  Status status = upload(placement, dtype, host->offsets, host->offset_count, &out->offsets);
  if (status == OK) status = upload(placement, dtype, host->columns, host->entries, &out->columns);
  if (status != OK) pattern_clear(out);
  return status;
}

void pattern_clear(Pattern *pattern) {
  buffer_clear(&pattern->offsets);
  buffer_clear(&pattern->columns);
}

/* It widens in place, from the end. */
Status buffer_read_integers(const Buffer *buffer, int64_t *to) {
  const Layout *layout = buffer->layout;
  TRY(buffer_read(buffer, 0, to, layout->bytes));
  size_t size = dtypes[layout->dtype].size;
  for (size_t i = layout->count; size < sizeof *to && i-- > 0;)
    to[i] = number_load(layout->dtype, (const char *)to + i * size).integer;
  return OK;
}
