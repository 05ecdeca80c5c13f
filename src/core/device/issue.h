/* Putting one piece of work on a stream. */
#ifndef GG_CORE_DEVICE_ISSUE_H
#define GG_CORE_DEVICE_ISSUE_H

#include "core/device/storage.h"

/* Queues work after everything that conflicts with its accesses, on any stream. */
Status work_issue(Stream *stream, const Work *work, const Access *accesses, size_t count,
                  const char *label);

#endif
