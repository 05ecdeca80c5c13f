/* A context as one of the ranks of a job. The context owns its world, so whatever keeps that alive,
   as a graph does, keeps the communicator. With one rank, neither MPI nor NCCL is loaded.

   A collective never fails by itself. Any failure is the whole job's and is final: collectives then
   do nothing, and every wait of the context raises the reason. */
#ifndef GG_CORE_DEVICE_WORLD_H
#define GG_CORE_DEVICE_WORLD_H

#include "core/device/storage.h"

typedef struct World {
  int rank, size;
  Device *device;
  /* It has no memory. Every collective writes it, which keeps them in order, in graphs and across
     streams. It owns the world, and so keeps that for queued work. */
  Storage *storage;
  const MpiModule *mpi;             /* or null */
  const Communicator *communicator; /* or null, where MPI carries the data */
  bool owns_mpi;                    /* and so need not leave before the process exits */
  bool shares_mpi;                  /* with a host, and workers call it: see world_settle */
  int64_t deadline;                 /* for waits, in seconds, while it is closing */
  char *summaries;                  /* room for each rank's, to compare them */
} World;

/* Gives the context's world. The first time, all ranks must call. `asked` is the device that the
   user has made current, or null for this rank's share of the machine, which becomes the default.
 */
Status world_open(Context *context, Device *asked, World **out);

/* Whether collectives are still queued, and nothing that they need goes when the context ends. */
bool world_may_linger(Context *context);

/* Waits for queued collectives, and leaves the job. Unless `is_patient`, it soon gives up. */
void world_close(Context *context, bool is_patient);

Call world_call(World *world); /* its arguments are a Collective */

/* Fails the job, with the thread's message as the reason, and gives what world_check then does. */
Status world_fail(World *world);

/* For the end of any call that may have queued collectives. A host's MPI may not allow for two
   threads at once, and the host then finds it idle. */
static inline Status world_settle(const World *world) {
  return world && world->shares_mpi ? storage_wait(world->storage, false) : OK;
}

#endif
