/* One thread reads a cached file at a fraction of the rate at which a GPU takes pinned memory, and
   a disk is fastest with several requests waiting. So the tensors are cut into pieces, which a few
   readers claim in order, and read and convert into a ring of slots. The caller's thread copies
   each slot to the device as soon as it is ready, which frees it for a later piece. That thread
   alone touches the device, and it reads too whenever it would otherwise wait. So a small load, or
   one that can start no thread, takes the same path with no readers.

   Where the host can reach a buffer and its elements keep their size, a piece is read straight into
   its place, and its slot only keeps the order. */
#include "core/file/upload.h"

#include "base/helpers.h"
#include "core/device/pool.h"
#include "core/file/disk.h"
#include "core/file/elements.h"

enum {
  SLOTS = 16,
  PIECES_PER_READER = 4, /* fewer would not repay the start of a thread */
  PINNING_REPAID = 2 * SLOTS
};

typedef struct Piece {
  const Tensor *tensor;
  size_t first, count; /* elements */
  char *data;
  bool ready;
  Status status;
} Piece;

/* All that changes does so under the lock, except a claimed piece's data. */
typedef struct Ring {
  const Upload *upload;
  char *slots;
  size_t slot_bytes;
  pthread_mutex_t lock;
  pthread_cond_t slot_freed, piece_ready;
  Piece pieces[SLOTS];
  size_t total, claimed, stored; /* pieces */
  const Tensor *tensor;          /* where the next claim starts */
  size_t element;
} Ring;

static size_t room_of(const Tensor *tensor) {
  return element_room(&tensor->contents, tensor->buffer.layout->dtype);
}

static size_t elements_for_ring(const Tensor *tensor) {
  return contents_need_turning(&tensor->contents) ? 0 : tensor->buffer.layout->count;
}

static bool goes_straight(const Tensor *tensor) {
  const Storage *storage = tensor->buffer.storage;
  return (storage->pinned || storage->device->backend->host_memory) &&
         dtypes[tensor->contents.dtype].size == dtypes[tensor->buffer.layout->dtype].size;
}

static Status read_piece(const Upload *upload, const Piece *piece) {
  const Tensor *tensor = piece->tensor;
  size_t size = dtypes[tensor->contents.dtype].size, at = piece->first * size;
  size_t from = tensor->contents.offset + at, bytes = piece->count * size;
  if (upload->memory) memcpy(piece->data, upload->memory + from, bytes);
  else TRY(disk_read(upload->descriptor, from, piece->data, bytes));
  if (upload->inspect) TRY(upload->inspect(upload->data, tensor, at, piece->data, bytes));
  return elements_adapt(&tensor->contents, tensor->buffer.layout->dtype, piece->data, piece->count);
}

static Piece *claim(Ring *ring) {
  while (ring->element == elements_for_ring(ring->tensor)) ring->tensor++, ring->element = 0;
  const Tensor *tensor = ring->tensor;
  size_t slot = ring->claimed++ % SLOTS, first = ring->element, room = room_of(tensor);
  ring->element = least(first + SLOT_BYTES / room, elements_for_ring(tensor));
  ring->pieces[slot] =
      (Piece){tensor, first, ring->element - first,
              goes_straight(tensor) ? buffer_address(&tensor->buffer) + first * room
                                    : ring->slots + slot * ring->slot_bytes};
  return &ring->pieces[slot];
}

/* Called with the lock, which it lets go of meanwhile. False if no piece can be claimed now. */
static bool read_next(Ring *ring) {
  if (ring->claimed == ring->total || ring->claimed - ring->stored == SLOTS) return false;
  Piece *piece = claim(ring);
  pthread_mutex_unlock(&ring->lock);
  Status status = read_piece(ring->upload, piece);
  pthread_mutex_lock(&ring->lock);
  piece->status = status;
  piece->ready = true;
  pthread_cond_signal(&ring->piece_ready);
  return true;
}

static void *keep_reading(void *argument) {
  Ring *ring = argument;
  pthread_mutex_lock(&ring->lock);
  while (ring->claimed < ring->total)
    if (!read_next(ring)) pthread_cond_wait(&ring->slot_freed, &ring->lock);
  pthread_mutex_unlock(&ring->lock);
  return NULL;
}

/* A message belongs to the thread that failed, so a piece that did is read again on this one. */
static Status store_piece(const Upload *upload, const Piece *piece) {
  const Buffer *buffer = &piece->tensor->buffer;
  size_t size = dtypes[buffer->layout->dtype].size;
  if (piece->status != OK) TRY(read_piece(upload, piece));
  if (!goes_straight(piece->tensor))
    TRY(buffer_write(buffer, piece->first * size, piece->data, piece->count * size,
                     upload->current));
  return progress_advance(upload->progress, piece->count * size);
}

static Status store_pieces(Ring *ring) {
  Status status = OK;
  pthread_mutex_lock(&ring->lock);
  while (status == OK && ring->stored < ring->total) {
    const Piece *piece = &ring->pieces[ring->stored % SLOTS];
    while (ring->claimed == ring->stored || !piece->ready)
      if (!read_next(ring)) pthread_cond_wait(&ring->piece_ready, &ring->lock);
    pthread_mutex_unlock(&ring->lock);
    status = within_tensor(store_piece(ring->upload, piece), piece->tensor->name);
    pthread_mutex_lock(&ring->lock);
    ring->stored++;
    pthread_cond_signal(&ring->slot_freed);
  }
  ring->total = ring->claimed; /* which sends the readers home */
  pthread_cond_broadcast(&ring->slot_freed);
  pthread_mutex_unlock(&ring->lock);
  return status;
}

static Status turn_ring(Ring *ring, size_t bytes) {
  Helpers readers;
  helpers_start(&readers, bytes / SLOT_BYTES / PIECES_PER_READER, keep_reading, ring);
  Status status = store_pieces(ring);
  helpers_join(&readers);
  return status;
}

/* The pool keeps pinned slots for the next load. A small load, or one with no room under the
   device's limit, has plain memory. */
static Status make_slots(Ring *ring, size_t staged_bytes, Storage **pinned) {
  if (staged_bytes >= (size_t)PINNING_REPAID * SLOT_BYTES) {
    Device *device = buffer_device(&ring->upload->tensors->buffer);
    Status status = pool_alloc(device, (size_t)SLOTS * SLOT_BYTES, true, NULL, pinned);
    if (status == OK) {
      ring->slots = (*pinned)->address;
      return storage_wait(*pinned, true);
    }
    if (status != EXHAUSTED) return status;
  }
  ring->slots = mem_resize(NULL, least(ring->total, SLOTS) * ring->slot_bytes);
  return ring->slots ? OK : FAILED;
}

Status upload(const Upload *upload) {
  Ring ring = {upload, .lock = PTHREAD_MUTEX_INITIALIZER, .slot_freed = PTHREAD_COND_INITIALIZER,
               .piece_ready = PTHREAD_COND_INITIALIZER, .tensor = upload->tensors};
  size_t all_bytes = 0, staged_bytes = 0;
  for (size_t i = 0; i < upload->count; i++) {
    const Tensor *tensor = &upload->tensors[i];
    size_t bytes = elements_for_ring(tensor) * room_of(tensor);
    ASSERT(tensor->buffer.layout->contiguous);
    TRY(storage_wait(tensor->buffer.storage, true));
    if (contents_need_turning(&tensor->contents))
      TRY(within_tensor(upload_turning(upload, tensor), tensor->name));
    ring.total += divide_up(bytes, SLOT_BYTES);
    all_bytes += bytes;
    if (goes_straight(tensor)) continue;
    staged_bytes += bytes;
    if (bytes > ring.slot_bytes)
      ring.slot_bytes = least(round_up(bytes, LARGEST_ELEMENT), SLOT_BYTES);
  }
  Storage *pinned = NULL;
  Status status = make_slots(&ring, staged_bytes, &pinned);
  if (status == OK) status = turn_ring(&ring, all_bytes);
  if (pinned) storage_release(pinned);
  else mem_free(ring.slots);
  return status;
}
