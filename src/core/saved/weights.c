/* Loading the weights. One core can neither read nor hash as fast as a GPU takes bytes in. So
   several threads each take a piece at a time, read it into pinned memory of their own, check it
   while it is in their cache, and then take their turn at the device. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/device/pool.h"
#include "core/saved/container.h"

/* A thread and its pinned memory take about as long to get as a few pieces take to load. */
enum { MOST_THREADS = 8, BYTES_PER_THREAD = 8 * CHECKED_BYTES };

typedef struct Piece {
  const Tensor *tensor;
  Storage *storage; /* or null, to check it only */
  size_t at;        /* within both */
} Piece;

typedef struct Loading {
  const Container *container;
  Context *context;
  VECTOR(Piece) pieces; /* in the order of the file, and of the checksums */
  size_t bytes;
  Device *gpu; /* one that some go to, or null */
  /* The lock covers the context, its devices, and what follows. */
  pthread_mutex_t lock;
  size_t next;
  Status status;
  char message[512];
} Loading;

typedef struct Worker {
  Loading *loading;
  pthread_t thread;
  Storage *pinned;
  char *room;
} Worker;

static int by_place(const void *first, const void *second) {
  const Piece *a = first, *b = second;
  size_t x = a->tensor->begin + a->at, y = b->tensor->begin + b->at;
  return (x > y) - (x < y);
}

static bool is_in_reach(const Storage *storage) {
  return storage && (storage->pinned || storage->device->backend->host_memory);
}

static Status list_pieces(Loading *loading) {
  const Container *container = loading->container;
  for (size_t i = 0; i < container->tensors.count; i++) {
    const Tensor *tensor = &container->tensors.at[i];
    Storage *storage = container->targets[i];
    if (is_reserved_name(tensor->name)) continue;
    if (storage) TRY(storage_wait(storage, true));
    if (storage && !is_in_reach(storage)) loading->gpu = storage->device;
    loading->bytes += tensor->end - tensor->begin;
    for (size_t at = 0; at < tensor->end - tensor->begin; at += CHECKED_BYTES)
      TRY(VECTOR_PUSH(loading->pieces, (Piece){tensor, storage, at}));
  }
  if (FIRST_WEIGHT_CHECKSUM + loading->pieces.count != container->checksum_count)
    return fail("it is damaged: its checksums are not those of its tensors");
  if (loading->pieces.count)
    qsort(loading->pieces.at, loading->pieces.count, sizeof(Piece), by_place);
  return OK;
}

static Status load_piece(Worker *worker, size_t number) {
  Loading *loading = worker->loading;
  const Piece *piece = &loading->pieces.at[number];
  const Tensor *tensor = piece->tensor;
  Storage *storage = piece->storage;
  size_t left = tensor->end - tensor->begin - piece->at;
  size_t size = left < CHECKED_BYTES ? left : CHECKED_BYTES;
  char *to = is_in_reach(storage) ? storage->address + piece->at : worker->room;
  TRY(container_read(loading->container, tensor->contents.offset + piece->at, to, size));
  if (checksum_of(to, size) != loading->container->checksums[FIRST_WEIGHT_CHECKSUM + number])
    return fail("it is damaged: the checksum of tensor '%.200s' does not match", tensor->name);
  if (!storage || is_in_reach(storage)) return OK;
  Copy copy = {storage->address + piece->at, to, size, .from_pageable = !worker->pinned};
  pthread_mutex_lock(&loading->lock);
  Status status = DEVICE_CALL_ONCE(storage->device, transfer, &copy);
  pthread_mutex_unlock(&loading->lock);
  return status;
}

/* Takes the outcome of a worker's last piece, and gives it another, if there is any. */
static bool take_piece(Loading *loading, Status status, size_t *number) {
  pthread_mutex_lock(&loading->lock);
  if (status == OK && loading->context) status = context_check_interrupt(loading->context);
  if (status != OK && loading->status == OK) {
    loading->status = status;
    snprintf(loading->message, sizeof loading->message, "%s", error_message());
  }
  *number = loading->next++;
  bool goes_on = loading->status == OK && *number < loading->pieces.count;
  pthread_mutex_unlock(&loading->lock);
  return goes_on;
}

static void *work(void *data) {
  Worker *worker = data;
  Status status = OK;
  for (size_t number; take_piece(worker->loading, status, &number);)
    status = load_piece(worker, number);
  return NULL;
}

static size_t count_workers(const Loading *loading) {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
  size_t count = 1 + loading->bytes / BYTES_PER_THREAD;
  if (count > cores) count = cores;
  return count < MOST_THREADS ? count : MOST_THREADS;
}

static Status equip(Worker *worker, Loading *loading) {
  worker->loading = loading;
  if (!loading->gpu || loading->bytes < BYTES_PER_THREAD)
    return (worker->room = mem_resize(NULL, CHECKED_BYTES)) ? OK : FAILED;
  TRY(pool_alloc_uncounted(loading->gpu, CHECKED_BYTES, true, &worker->pinned));
  worker->room = worker->pinned->address;
  return OK;
}

/* The caller is the first worker, and does without any others that cannot be started. */
static Status run_workers(Loading *loading, Worker *workers) {
  size_t count = count_workers(loading), started = 1;
  for (size_t i = 0; i < count; i++) TRY(equip(&workers[i], loading));
  while (started < count &&
         pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
    started++;
  work(workers);
  while (--started > 0) pthread_join(workers[started].thread, NULL);
  return loading->status == OK ? OK : fail_as(loading->status, "%s", loading->message);
}

Status container_load(const Container *container, Context *context) {
  Loading loading = {container, context, .lock = PTHREAD_MUTEX_INITIALIZER};
  Worker workers[MOST_THREADS] = {0};
  Status status = list_pieces(&loading);
  if (status == OK) status = run_workers(&loading, workers);
  for (Worker *worker = workers; worker < workers + MOST_THREADS; worker++) {
    if (worker->pinned) storage_release(worker->pinned);
    else mem_free(worker->room);
  }
  mem_free(loading.pieces.at);
  return status;
}
