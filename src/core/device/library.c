#include "core/device/library.h"

typedef struct LibraryHandle {
  Device *device;
  Library library;
  FftShape shape; /* all zeros for the other libraries */
  Call call;
} LibraryHandle;

static void close_handle(void *owner) {
  LibraryHandle *handle = owner;
  Device *device = handle->device;
  if (handle->call.run && !device_foreign(device))
    device->backend->library_close(device->handle, handle->call.data);
  mem_free(handle);
}

/* It has one byte, so that calls which write it conflict. */
static Status open_handle(const LibraryHandle *wanted, const Problem *problem, Storage **out) {
  Device *device = wanted->device;
  LibraryHandle *handle = mem_copy(wanted, sizeof *wanted);
  if (!handle) return FAILED;
  Status status = DEVICE_CALL(device, library_open, problem, &handle->call);
  if (status == OK) status = storage_wrap(device, NULL, 1, close_handle, handle, out);
  if (status == OK) (*out)->is_code = true;
  else close_handle(handle);
  return status;
}

static bool serves(const LibraryHandle *a, const LibraryHandle *b) {
  return a->library == b->library && memcmp(&a->shape, &b->shape, sizeof a->shape) == 0;
}

static void drop_oldest_idle(Device *device) {
  size_t kept = 0, idle = 0;
  for (size_t i = 0; i < device->libraries.count; i++) {
    Storage *handle = device->libraries.at[i];
    if (handle->refs == 1 && ++idle >= IDLE_HANDLE_LIMIT) storage_release(handle);
    else device->libraries.at[kept++] = handle;
  }
  device->libraries.count = kept;
}

Status library_find(Device *device, const Problem *problem, Storage **handle, Call *call) {
  TRY(device_usable(device));
  LibraryHandle wanted = {device, problem->library};
  if (problem->library == LIBRARY_FFT) wanted.shape = problem->fft.shape;
  size_t i = 0;
  while (i < device->libraries.count && !serves(device->libraries.at[i]->owner, &wanted)) i++;
  if (i < device->libraries.count) {
    *handle = device->libraries.at[i];
  } else {
    drop_oldest_idle(device);
    TRY(VECTOR_RESERVE(device->libraries, device->libraries.count + 1));
    TRY(open_handle(&wanted, problem, handle));
    i = device->libraries.count++;
  }
  for (; i > 0; i--) device->libraries.at[i] = device->libraries.at[i - 1];
  device->libraries.at[0] = *handle;
  *call = ((LibraryHandle *)(*handle)->owner)->call;
  return OK;
}

void libraries_release(Device *device) {
  for (size_t i = 0; i < device->libraries.count; i++) storage_release(device->libraries.at[i]);
  mem_free((void *)device->libraries.at);
}
