/* Making and destroying a context. It sits above the rest of the core, since it tears all of that
   down.

   A context's owners are its Lua state and the handles of the C interface. Each releases its
   buffers and graphs before it releases the context, so nothing inside the core counts as one. */
#ifndef GG_CORE_LIFECYCLE_H
#define GG_CORE_LIFECYCLE_H

#include "core/device/context.h"

Context *context_new(void);
void context_retain(Context *context);
void context_release(Context *context); /* the last owner waits for queued work */

/* As world_open. No release waits for another rank: a context whose collectives are still queued
   lingers instead. It ends in MPI_Finalize, when the process exits, or here, so that another can
   become the process's rank. */
Status context_join(Context *context, Device *asked, struct World **out);

/* An exported tensor is not an owner. It keeps the context's memory valid, but it submits no work,
   and so would never run the release callbacks that wait for some. Queued work is therefore
   finished when the last owner goes, whatever exports remain. Any thread may drop one. */
Status context_add_export(Context *context);
void context_drop_export(Context *context);

#endif
