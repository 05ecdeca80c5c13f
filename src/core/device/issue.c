#include "core/device/issue.h"

#include "core/device/pool.h"

Status work_issue(Stream *stream, const Work *work, const Access *accesses, size_t count,
                  const char *label) {
  Device *device = stream->device;
  ASSERT(!work_is_conditional(work));
  TRY(stream_admit(stream));
  for (size_t i = 0; i < count; i++) {
    if (accesses[i].storage->device != device) TRY(device_usable(accesses[i].storage->device));
    if (accesses[i].write) accesses[i].storage->scratch_of = 0;
    TRY(storage_order(accesses[i].storage, stream, accesses[i].write));
  }
  TRY(DEVICE_CALL(device, issue, stream->handle, work));
  Timepoint point = stream_advance(stream, label);
  for (size_t i = 0; i < count; i++) storage_track(accesses[i].storage, point, accesses[i].write);
  if (device->pool.has_deferred_frees) pool_retire_some(device);
  return OK;
}
