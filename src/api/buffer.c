/* Buffers: new ones, external memory, using a script's, and ordering the host's own work. */
#include "api/handles.h"
#include "core/graph/create.h"

static void clear_buffer(void *handle) { buffer_clear(&((gg_buffer *)handle)->buffer); }

gg_buffer *gg_buffer_retain(gg_buffer *buffer) { return handle_retain(buffer); }
void gg_buffer_release(gg_buffer *buffer) { handle_release(buffer, clear_buffer); }

Status buffer_handle(const Buffer *buffer, gg_buffer **out) {
  gg_buffer *handle = handle_new(buffer_device(buffer)->context, sizeof *handle);
  if (!handle) return FAILED;
  buffer_retain(buffer);
  handle->buffer = *buffer;
  *out = handle;
  return OK;
}

static Status check_shape(int rank, const int64_t *shape) {
  if (rank < 0) return fail("the rank cannot be negative, got %d", rank);
  if (rank > RANK_LIMIT) return fail("a shape has at most %d dimensions", RANK_LIMIT);
  return rank > 0 && !shape ? fail("the shape is null, though the rank is %d", rank) : OK;
}

static Status new_zeros(Context *context, const gg_buffer_info *info, gg_buffer **out) {
  BufferOptions options = {.pinned = info->pinned};
  Shape shape = {info->rank};
  Buffer buffer = {0};
  TRY(check_shape(info->rank, info->shape));
  for (int i = 0; i < shape.rank; i++) shape.sizes[i] = info->shape[i];
  TRY(dtype_parse(info->dtype, &options.dtype));
  TRY(device_named(context, info->device, &options.device));
  TRY(create_full(&(Scope){context}, &options, &shape, number_integer(0), &buffer));
  Status status = buffer_handle(&buffer, out);
  buffer_clear(&buffer);
  return status;
}

gg_status gg_buffer_new(gg_context *context, const gg_buffer_info *info, gg_buffer **out) {
  REQUIRE(context);
  REQUIRE(info);
  REQUIRE(info->dtype);
  REQUIRE(out);
  return public_status(new_zeros(context_behind(context), info, out));
}

Status buffer_external(const ExternalMemory *external, DType dtype, int rank, const int64_t *shape,
                       const int64_t *strides, gg_buffer **out) {
  TRY(check_shape(rank, shape));
  Buffer buffer = {0};
  TRY(layout_strided(dtype, rank, shape, strides, &buffer.layout));
  Status status = external_import(external, &buffer);
  if (status == OK) status = buffer_handle(&buffer, out);
  buffer_clear(&buffer);
  return status;
}

static Status take_callback(const Buffer *buffer, size_t room, ReleaseCallback callback) {
  if (room && room < buffer->layout->bytes)
    return fail("%s needs %zu bytes, and there are %zu", layout_text(buffer->layout).text,
                buffer->layout->bytes, room);
  if (!callback.release) return OK;
  if (!storage_is_external(buffer->storage))
    return fail("the memory is gpugraph's own, so it cannot be lent with a release callback");
  ReleaseCallback *kept = mem_copy(&callback, sizeof callback);
  if (!kept) return FAILED;
  external_add_callback(buffer->storage, kept);
  return OK;
}

static Status wrap(Context *context, const gg_buffer_info *info, ReleaseCallback callback,
                   gg_buffer **out) {
  ExternalMemory external = {.address = info->address, .read_only = info->read_only};
  DType dtype;
  gg_buffer *handle;
  TRY(dtype_parse(info->dtype, &dtype));
  TRY(device_named(context, info->device, &external.device));
  TRY(buffer_external(&external, dtype, info->rank, info->shape, NULL, &handle));
  Status status = take_callback(&handle->buffer, info->bytes, callback);
  if (status == OK) *out = handle;
  else gg_buffer_release(handle);
  return status;
}

gg_status gg_buffer_wrap(gg_context *context, const gg_buffer_info *info, gg_release_fn *release,
                         void *data, gg_buffer **out) {
  REQUIRE(context);
  REQUIRE(info);
  REQUIRE(info->dtype);
  REQUIRE(out);
  return public_status(wrap(context_behind(context), info, (ReleaseCallback){release, data}, out));
}

gg_status gg_buffer_describe(const gg_buffer *buffer, gg_buffer_info *info) {
  REQUIRE(buffer);
  REQUIRE(info);
  if (buffer_check_contiguous(&buffer->buffer) != OK) return GG_FAILED;
  const Storage *storage = buffer->buffer.storage;
  const Layout *layout = buffer->buffer.layout;
  *info = (gg_buffer_info){.address = buffer_address(&buffer->buffer),
                           .device = storage->device->name,
                           .dtype = dtypes[layout->dtype].name,
                           .rank = layout->rank,
                           .shape = layout->shape,
                           .bytes = layout->bytes,
                           .read_only = storage->read_only,
                           .pinned = storage->pinned};
  return GG_OK;
}

static Status check_span(const Buffer *buffer, size_t offset, const void *host, size_t bytes) {
  size_t size = buffer->layout->bytes;
  if (bytes && !host) return fail("the host's address is null");
  if (offset <= size && bytes <= size - offset) return OK;
  return fail("%zu bytes at offset %zu do not fit in a buffer of %zu", bytes, offset, size);
}

gg_status gg_buffer_read(gg_buffer *buffer, size_t offset, void *to, size_t bytes) {
  REQUIRE(buffer);
  if (check_span(&buffer->buffer, offset, to, bytes) != OK) return GG_FAILED;
  return public_status(buffer_read(&buffer->buffer, offset, to, bytes));
}

gg_status gg_buffer_write(gg_buffer *buffer, size_t offset, const void *from, size_t bytes) {
  REQUIRE(buffer);
  if (check_span(&buffer->buffer, offset, from, bytes) != OK) return GG_FAILED;
  return public_status(buffer_write(&buffer->buffer, offset, from, bytes, NULL));
}

/* Null if the host's work is its thread's: it has no way to queue any on a CPU device. */
static Stream *host_queue(const gg_stream *stream) {
  return stream && !stream->stream->device->backend->host_memory ? stream->stream : NULL;
}

static Status check_parties(const gg_buffer *buffer, const gg_stream *stream) {
  TRY(handle_check(stream, buffer->owner.context, "stream"));
  if (stream) TRY(device_usable(stream->stream->device));
  return device_usable(buffer_device(&buffer->buffer));
}

Status access_begin(const gg_buffer *buffer, const gg_stream *stream, bool write) {
  TRY(check_parties(buffer, stream));
  Storage *storage = buffer->buffer.storage;
  Stream *queue = host_queue(stream);
  if (!queue) return storage_wait(storage, write);
  TRY(stream_claim(queue));
  return storage_order(storage, queue, write);
}

Status access_end(const gg_buffer *buffer, const gg_stream *stream, bool write) {
  TRY(check_parties(buffer, stream));
  Storage *storage = buffer->buffer.storage;
  Stream *queue = host_queue(stream);
  if (!queue) return OK;
  TRY(stream_admit(queue));
  /* The new timepoint replaces others, so it must follow them even if the access had no
     beginning. */
  TRY(storage_order(storage, queue, write));
  storage_track(storage, stream_advance(queue, NULL), write);
  return OK;
}

static Status check_access(const gg_buffer *buffer, gg_access access) {
  if (access < GG_READ || access > (GG_READ | GG_WRITE))
    return fail("the access must be GG_READ or GG_WRITE, got %d", (int)access);
  return access & GG_WRITE ? buffer_check_writable(&buffer->buffer) : OK;
}

gg_status gg_buffer_begin_access(gg_buffer *buffer, gg_stream *stream, gg_access access) {
  REQUIRE(buffer);
  if (check_access(buffer, access) != OK) return GG_FAILED;
  return public_status(access_begin(buffer, stream, access & GG_WRITE));
}

gg_status gg_buffer_end_access(gg_buffer *buffer, gg_stream *stream, gg_access access) {
  REQUIRE(buffer);
  if (check_access(buffer, access) != OK) return GG_FAILED;
  return public_status(access_end(buffer, stream, access & GG_WRITE));
}
