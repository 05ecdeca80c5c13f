#include "core/graph/create.h"

#include "core/graph/restore.h"
#include "core/ops/copy_fill.h"

enum { RANGE_CHUNK = 1 << 18 }; /* elements written at a time */

static Status clear_on_failure(Status status, Buffer *buffer) {
  if (status != OK) buffer_clear(buffer);
  return status;
}

Status create_empty(const Scope *scope, const BufferOptions *options, const Shape *shape,
                    Buffer *out) {
  Placement placement = {options->device, scope->stream, options->pinned};
  TRY(buffer_new(placement, options->dtype, shape->rank, shape->sizes, out));
  if (!options->name || (out->storage->name = mem_string(options->name))) return OK;
  return clear_on_failure(FAILED, out);
}

Status create_scratch(const Scope *scope, const BufferOptions *options, const Shape *shape,
                      Buffer *out) {
  TRY(create_empty(scope, options, shape, out));
  const Graph *graph = scope->recording ? scope->recording->graph : NULL;
  if (graph) out->storage->scratch_of = graph->lineage;
  return OK;
}

Status create_full(const Scope *scope, const BufferOptions *options, const Shape *shape,
                   Number number, Buffer *out) {
  char element[LARGEST_ELEMENT];
  TRY(element_store(number, options->dtype, element));
  TRY(create_empty(scope, options, shape, out));
  Value values[] = {value_buffer(*out), value_number(number)};
  Status status = op_issue(&(Op){&fill_op, values, 2, .device = options->device}, scope->stream);
  if (status == OK) status = record_restore_point(scope, out, element);
  return clear_on_failure(status, out);
}

static Status write_range(const Buffer *buffer, Stream *current) {
  const Layout *layout = buffer->layout;
  size_t size = dtypes[layout->dtype].size;
  char *chunk = mem_array(layout->count < RANGE_CHUNK ? layout->count : RANGE_CHUNK, size);
  Status status = chunk ? OK : FAILED;
  for (size_t first = 0; first < layout->count && status == OK; first += RANGE_CHUNK) {
    size_t count = layout->count - first < RANGE_CHUNK ? layout->count - first : RANGE_CHUNK;
    for (size_t i = 0; i < count; i++)
      number_store(number_integer((int64_t)(first + i)), layout->dtype, chunk + i * size);
    status = buffer_write(buffer, first * size, chunk, count * size, current);
  }
  mem_free(chunk);
  return status;
}

Status create_range(const Scope *scope, const BufferOptions *options, int64_t count, Buffer *out) {
  char largest[LARGEST_ELEMENT];
  if (count > 0) TRY(number_store(number_integer(count - 1), options->dtype, largest));
  TRY(create_empty(scope, options, &(Shape){1, {count}}, out));
  Status status = write_range(out, scope->stream);
  if (status == OK) status = record_restore_point(scope, out, NULL);
  return clear_on_failure(status, out);
}

Status create_constant(const Scope *scope, const BufferOptions *options, const Shape *shape,
                       const void *data, Buffer *out) {
  TRY(create_empty(scope, options, shape, out));
  return clear_on_failure(buffer_write(out, 0, data, out->layout->bytes, scope->stream), out);
}

Status create_from(const Scope *scope, const BufferOptions *options, const Shape *shape,
                   const void *data, Buffer *out) {
  TRY(create_constant(scope, options, shape, data, out));
  return clear_on_failure(record_restore_point(scope, out, NULL), out);
}
