/* A device that compiles for a target and runs nothing, so that a graph can be lowered for a GPU on
   a machine that has none. */
#ifndef GG_CORE_SAVED_PRETEND_H
#define GG_CORE_SAVED_PRETEND_H

#include "compile/store.h"
#include "core/device/device.h"

/* Adds one to the context. It acts as `like`, a real device of that target, unless that is null. */
Status pretend_device(Context *context, Target target, const Device *like, Device **out);

#endif
