/* A device's handles to its numerical libraries. There is one for each library, except that for
   FFTs there is one for each shape, which is cuFFT's plan.

   A captured call goes on using what its handle owns, such as a table of twiddles. So a handle is a
   storage, which calls use as launches use their code: an executable holds it, and it is not closed
   before queued work has ended. The device keeps the latest few that nothing else holds. */
#ifndef GG_CORE_DEVICE_LIBRARY_H
#define GG_CORE_DEVICE_LIBRARY_H

#include "core/device/storage.h"

enum { IDLE_HANDLE_LIMIT = 32 };

/* Finds or opens the handle for a problem, which is borrowed until the next call. */
Status library_find(Device *device, const Problem *problem, Storage **handle, Call *call);

void libraries_release(Device *device);

#endif
