/* Tells a device in check mode what a launch may touch. */
#ifndef GG_CORE_TASK_ACCESS_LIST_H
#define GG_CORE_TASK_ACCESS_LIST_H

#include "core/task/op.h"

/* Puts the allowed ranges after a prepared launch's arguments. `op`, if any, names the buffers. */
Status task_add_access_list(Task *task, const Device *device, const Op *op);

#endif
