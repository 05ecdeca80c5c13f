/* The host's reads and writes of a buffer.

   A back end copies only runs of bytes. For a view with gaps, the host fetches the whole span that
   some of its elements cover, and picks those out, or changes them and stores the span again. That
   is safe because all work on the storage has ended by then. A part of the view is halved, along
   the axis that spans the most, until its span is small, or else dense and not too large.

   Another library may be at work in the gaps of memory that it shares with us. So a write to that
   goes on halving until each part has no gaps. */
#include <stdlib.h>

#include "core/buffer/external.h"
#include "core/device/issue.h"
#include "core/device/pool.h"

enum {
  STAGING_LIMIT = 16 << 20, /* a larger write waits its turn rather than be copied twice */
  SMALL_SPAN = 64 << 10,    /* which takes about as long to copy as one byte does */
  LARGEST_SPAN = 16 << 20,
  DENSITY = 8 /* a dense span is at most this many times the size of its elements */
};

static Status transfer(Storage *storage, const Copy *copy) {
  if (!storage->pinned) return DEVICE_CALL(storage->device, transfer, copy);
  memcpy(copy->to, copy->from, copy->bytes);
  return OK;
}

/* A rectangular part of a view. Strides and steps are in bytes, on the device and on the host. */
typedef struct Box {
  Storage *storage;
  bool write;
  size_t element;
  int rank;
  int64_t sizes[RANK_LIMIT], strides[RANK_LIMIT], steps[RANK_LIMIT]; /* the innermost first */
} Box;

static void copy_elements(const Box *box, int rank, char *spread, char *packed) {
  bool is_run = rank == 1 && box->strides[0] == box->steps[0];
  if (rank == 0 || is_run) {
    size_t bytes = is_run ? box->element * (size_t)box->sizes[0] : box->element;
    memcpy(box->write ? spread : packed, box->write ? packed : spread, bytes);
    return;
  }
  for (int64_t i = 0; i < box->sizes[rank - 1]; i++)
    copy_elements(box, rank - 1, spread + i * box->strides[rank - 1],
                  packed + i * box->steps[rank - 1]);
}

/* The bytes that a box covers. */
typedef struct Span {
  size_t before; /* of the box's first element */
  size_t bytes, used;
  int widest; /* the axis that covers the most */
} Span;

static Span span_of(const Box *box) {
  Span span = {0, box->element, box->element};
  size_t longest = 0;
  for (int i = 0; i < box->rank; i++) {
    size_t reach = (size_t)(llabs(box->strides[i]) * (box->sizes[i] - 1));
    if (reach > longest) longest = reach, span.widest = i;
    span.before += box->strides[i] < 0 ? reach : 0;
    span.bytes += reach;
    span.used *= (size_t)box->sizes[i];
  }
  return span;
}

static bool moves_whole(const Box *box, Span span) {
  bool shared = storage_is_external(box->storage) || box->storage->exports > 0;
  if (box->write && shared && span.used < span.bytes) return false;
  return span.bytes <= SMALL_SPAN ||
         (span.bytes <= LARGEST_SPAN && span.bytes / DENSITY <= span.used);
}

static Status move_span(const Box *box, Span span, char *first, char *packed) {
  char *start = first - span.before, *copy = mem_resize(NULL, span.bytes);
  if (!copy) return FAILED;
  Status status = OK;
  if (!box->write || span.used < span.bytes)
    status = transfer(box->storage, &(Copy){copy, start, span.bytes, .to_pageable = true});
  if (status == OK) copy_elements(box, box->rank, copy + span.before, packed);
  if (status == OK && box->write)
    status = transfer(box->storage, &(Copy){start, copy, span.bytes, .from_pageable = true});
  mem_free(copy);
  return status;
}

static Status move_box(Box *box, char *first, char *packed) {
  if (box->storage->pinned || box->storage->device->backend->host_memory) {
    copy_elements(box, box->rank, first, packed);
    return OK;
  }
  Span span = span_of(box);
  if (moves_whole(box, span)) return move_span(box, span, first, packed);
  int widest = span.widest;
  int64_t size = box->sizes[widest], half = size / 2;
  box->sizes[widest] = half;
  Status status = move_box(box, first, packed);
  box->sizes[widest] = size - half;
  if (status == OK)
    status = move_box(box, first + half * box->strides[widest], packed + half * box->steps[widest]);
  box->sizes[widest] = size;
  return status;
}

/* Moves whole elements, from the `next`th to before the `end`th, as the largest boxes that fit. */
static Status move_elements(const Buffer *buffer, bool write, int64_t next, int64_t end,
                            char *packed) {
  Axes axes;
  layout_axes(buffer->layout, &axes);
  int64_t size = dtypes[buffer->layout->dtype].size;
  while (next < end) {
    Box box = {buffer->storage, write, (size_t)size};
    char *first = buffer_address(buffer);
    int64_t step = 1, count = 1;
    for (int i = 0; i < axes.rank; step *= axes.at[i++].size) {
      int64_t position = next / step % axes.at[i].size, room = axes.at[i].size - position;
      first += position * axes.at[i].stride * size;
      if (count < step || next % step || end - next < step) continue;
      box.sizes[box.rank] = room < (end - next) / step ? room : (end - next) / step;
      box.strides[box.rank] = axes.at[i].stride * size;
      box.steps[box.rank] = step * size;
      count *= box.sizes[box.rank++];
    }
    TRY(move_box(&box, first, packed));
    packed += count * size;
    next += count;
  }
  return OK;
}

static Status move_strided(const Buffer *buffer, bool write, size_t at, char *packed,
                           size_t bytes) {
  size_t size = dtypes[buffer->layout->dtype].size;
  if (at % size || bytes % size)
    return fail("a view with gaps is read and written in whole elements, of %zu bytes", size);
  TRY(storage_wait(buffer->storage, write));
  return move_elements(buffer, write, (int64_t)(at / size), (int64_t)((at + bytes) / size), packed);
}

Status buffer_read(const Buffer *buffer, size_t at, void *to, size_t bytes) {
  ASSERT(at + bytes <= buffer->layout->bytes);
  if (!buffer->layout->contiguous) return move_strided(buffer, false, at, to, bytes);
  TRY(storage_wait(buffer->storage, false));
  if (bytes == 0) return OK;
  return transfer(buffer->storage,
                  &(Copy){to, buffer_address(buffer) + at, bytes, .to_pageable = true});
}

/* Queues the write behind the work that it would otherwise wait for. */
static Status write_through(Storage *staging, Storage *storage, Copy copy, Stream *stream) {
  TRY(storage_wait(staging, true));
  copy.from = memcpy(staging->address, copy.from, copy.bytes);
  copy.from_pageable = false;
  Access accesses[] = {{staging}, {storage, .write = true}};
  return work_issue(stream, &(Work){WORK_COPY, .copy = copy}, accesses, 2, NULL);
}

Status buffer_write(const Buffer *buffer, size_t at, const void *from, size_t bytes,
                    Stream *current) {
  Storage *storage = buffer->storage, *staging;
  ASSERT(at + bytes <= buffer->layout->bytes);
  TRY(buffer_check_writable(buffer));
  if (storage_is_temporary(storage)) return storage_wait(storage, true); /* which refuses */
  if (bytes == 0) return device_usable(storage->device);
  if (!buffer->layout->contiguous) return move_strided(buffer, true, at, (char *)from, bytes);
  Copy copy = {buffer_address(buffer) + at, from, bytes, .from_pageable = true};
  if (!storage->pinned && bytes <= STAGING_LIMIT && !storage_poll(storage)) {
    Status status = pool_alloc(storage->device, bytes, true, NULL, &staging);
    if (status == OK) {
      status = write_through(staging, storage, copy, stream_on(storage->device, current));
      storage_release(staging);
    }
    if (status != EXHAUSTED) return status;
  }
  TRY(storage_wait(storage, true));
  return transfer(storage, &copy);
}
