#include "core/device/index_fault.h"

#include <inttypes.h>

static Status release_claim(Device *device) {
  const unsigned zero = 0;
  return DEVICE_CALL(device, transfer,
                     &(Copy){device->index_claim, &zero, sizeof zero, .from_pageable = true});
}

Status device_index_report(Device *device, IndexReport *report) {
  void *address;
  if (!device->index_claim) {
    TRY(DEVICE_CALL(device, alloc, sizeof(unsigned), false, &address));
    device->index_claim = address;
  }
  if (!device->index_fault) {
    TRY(release_claim(device));
    TRY(DEVICE_CALL(device, alloc, sizeof(IndexFault), true, &address));
    device->index_fault = memset(address, 0, sizeof(IndexFault));
  }
  *report = (IndexReport){device->index_claim, device->index_fault};
  return OK;
}

Status device_raise_index_fault(Device *device) {
  IndexFault *fault = device->index_fault;
  const char *origin = device_lost(device) || device->finishing ? NULL : fault->origin;
  if (!origin) return OK;
  int64_t index = fault->index, bound = fault->bound;
  fault->origin = NULL;
  TRY(release_claim(device));
  if (bound == NO_BOUND) return fail("%s %" PRId64, origin, index);
  if (bound < 0)
    return fail("%s, as pivot %" PRId64 " of matrix %" PRId64 " shows", origin, index, -bound);
  if (bound == 0)
    return fail("%s: index %" PRId64 " is out of range, as the axis is empty", origin, index);
  return fail("%s: index %" PRId64 " is out of range 0..%" PRId64, origin, index, bound - 1);
}

void device_free_index_report(Device *device) {
  if (device->index_claim)
    device->backend->free(device->handle, device->index_claim, sizeof(unsigned), false);
  if (device->index_fault)
    device->backend->free(device->handle, device->index_fault, sizeof(IndexFault), true);
}
