/* Whether this process is one of several ranks, and the MPI module if it is. */
#ifndef GG_CORE_DEVICE_LAUNCHER_H
#define GG_CORE_DEVICE_LAUNCHER_H

#include "backend/collective.h"

/* Gives a null module, and a membership of one, to a process that is alone. */
Status launcher_join(const MpiModule **module, Membership *membership);

#endif
