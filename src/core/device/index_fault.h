/* An index that a kernel found out of range. The kernel leaves that access out and goes on, so the
   device stays usable. It notes the first such index in pinned memory, where each wait looks.

   A solve reports a matrix with no solution in the same way. Its index is the pivot that failed,
   and its bound is minus the matrix's number in the batch, both from 1. Any other fault of one
   element has a bound of NO_BOUND, and its position, from 1, ends the message. */
#ifndef GG_CORE_DEVICE_INDEX_FAULT_H
#define GG_CORE_DEVICE_INDEX_FAULT_H

#include "core/device/device.h"

#define NO_BOUND INT64_MIN

/* These two are as kernels/bounds.h declares them. */
typedef struct IndexFault {
  int64_t index, bound;
  const char *_Atomic origin; /* of the message, which the context keeps; null for no fault */
} IndexFault;

typedef struct IndexReport {
  unsigned *claim; /* on the device: 1 once a thread has the right to write the fault */
  IndexFault *fault;
} IndexReport;

/* Where the device's kernels report. */
Status device_index_report(Device *device, IndexReport *report);

void device_free_index_report(Device *device);

#endif
