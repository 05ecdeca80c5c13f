#include "core/device/descriptor.h"

#include "compile/serialize.h"
#include "core/device/pool.h"

/* After so many new ones, or new bytes, those go that were not used since the last such time. */
enum { SWEEP_COUNT = 256, SWEEP_BYTES = 64 << 20 };

static void destroy(void *owner) {
  Descriptor *descriptor = owner;
  const Device *device = descriptor->device;
  if (descriptor->is_texture && !device_foreign(device))
    device->backend->texture_destroy(device->handle, descriptor->argument);
  if (descriptor->memory && !device_foreign(device))
    device->backend->free(device->handle, descriptor->memory, descriptor->bytes, false);
  mem_free(descriptor);
}

/* Drops those that were last used before `round`, and that nobody else has. */
static void sweep(Descriptors *all, uint64_t round) {
  for (size_t i = 0; i < all->by_key.capacity;) {
    MapSlot slot = all->by_key.slots[i];
    const Descriptor *descriptor = slot.value;
    if (!descriptor || descriptor->round >= round || descriptor->storage->refs > 1) {
      i++;
      continue;
    }
    map_remove(&all->by_key, slot.key); /* which may move another here */
    storage_release(descriptor->storage);
  }
  all->swept = all->round;
  all->new_count = all->new_bytes = 0;
}

void descriptors_begin(Device *device) {
  Descriptors *all = &device->descriptors;
  all->round++;
  if (all->new_count < SWEEP_COUNT + all->by_key.count / 4 && all->new_bytes < SWEEP_BYTES) return;
  sweep(all, all->swept);
  pool_retire(device);
}

void descriptors_trim(Device *device) { sweep(&device->descriptors, device->descriptors.round); }

void descriptors_close(Device *device) {
  sweep(&device->descriptors, UINT64_MAX);
  map_free(&device->descriptors.by_key);
}

static bool find(Device *device, uint64_t key, const Descriptor **out) {
  Descriptor *descriptor = map_get(&device->descriptors.by_key, key);
  if (descriptor) descriptor->round = device->descriptors.round;
  return (*out = descriptor) != NULL;
}

/* Gives one that has its memory, and that `keep` must be given next. */
static Status start(Device *device, size_t bytes, Descriptor **out) {
  Descriptor *descriptor = *out = mem_alloc(sizeof *descriptor);
  if (!descriptor) return FAILED;
  *descriptor = (Descriptor){.device = device, .round = device->descriptors.round, .bytes = bytes};
  void *memory = NULL;
  Status status = bytes ? DEVICE_CALL(device, alloc, bytes, false, &memory) : OK;
  if (status == OK) descriptor->memory = memory;
  else mem_free(descriptor);
  return status;
}

/* `status` is that of filling it in. */
static Status keep(Status status, Descriptor *descriptor, uint64_t key, const Descriptor **out) {
  Descriptors *all = &descriptor->device->descriptors;
  if (status == OK)
    status = storage_wrap(descriptor->device, descriptor->memory, descriptor->bytes, destroy,
                          descriptor, &descriptor->storage);
  if (status != OK) {
    destroy(descriptor);
    return status;
  }
  descriptor->storage->is_descriptor = true;
  if (map_set(&all->by_key, key, descriptor) != OK) {
    storage_release(descriptor->storage);
    return FAILED;
  }
  all->new_count++;
  all->new_bytes += descriptor->bytes;
  *out = descriptor;
  return OK;
}

Status descriptor_of_addresses(Device *device, const void *addresses, size_t bytes,
                               const Descriptor **out) {
  uint64_t key = digest_of(addresses, bytes).low | 1;
  if (find(device, key, out)) return OK;
  Descriptor *made;
  TRY(start(device, bytes, &made));
  made->argument = (uintptr_t)made->memory;
  Copy copy = {made->memory, addresses, bytes, .from_pageable = true};
  return keep(DEVICE_CALL(device, transfer, &copy), made, key, out);
}

void *descriptor_staging(const Descriptor *descriptor) {
  uintptr_t address = (uintptr_t)descriptor->memory;
  return (char *)descriptor->memory + (round_up(address, TEXTURE_ALIGNMENT) - address);
}

static uint64_t key_of_texture(const Texture *t) {
  const Sampling *s = &t->sampling;
  const int64_t words[] = {(intptr_t)t->data, t->sizes[0],   t->sizes[1],   t->steps[0],
                           t->steps[1],       t->steps[2],   t->dtype,      t->axes,
                           t->channels,       t->fetched,    s->address[0], s->address[1],
                           s->linear,         s->normalized, s->as_float};
  return digest_of(words, sizeof words).high | 1;
}

Status descriptor_of_texture(Device *device, const Texture *texture, int64_t pitch,
                             const Descriptor **out) {
  uint64_t key = key_of_texture(texture);
  if (find(device, key, out)) return OK;
  Descriptor *made;
  TRY(start(device, pitch ? (size_t)(pitch * texture->sizes[1]) + TEXTURE_ALIGNMENT : 0, &made));
  Texture sampled = *texture;
  if (pitch) {
    sampled.data = descriptor_staging(made);
    sampled.steps[2] = dtypes[texture->dtype].size;
    sampled.steps[0] = texture->channels * sampled.steps[2];
    sampled.steps[1] = pitch;
  }
  Status status = DEVICE_CALL(device, texture_create, &sampled, &made->argument);
  made->is_texture = status == OK;
  return keep(status, made, key, out);
}
