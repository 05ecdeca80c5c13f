/* A context as one of the ranks of a job. The context owns its world, so whatever keeps that alive,
   as a graph does, keeps the communicator. With one rank, neither MPI nor NCCL is loaded.

   A collective never fails by itself. Any failure is the whole job's and is final: collectives then
   do nothing, and every wait of the context raises the reason.

   No finalizer waits for another rank, so a context that closes with collectives queued lingers:
   see lifecycle.h. But it cannot while it has a loan, since the host may take that back after the
   close, and a release callback that frees device memory waits for every kernel. So while there is
   one, no collective stays queued: the call that queues it waits, as does the call that lends. */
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
  int turn;                         /* see Membership */
  bool shares_mpi;                  /* with a host, which must find that no worker is calling it */
} World;

/* Gives the context's world. The first time, all ranks must call. `asked` is the device that the
   user has made current, or null for this rank's share of the machine, which becomes the default.
 */
Status world_open(Context *context, Device *asked, World **out);

/* The child of a fork has the world, but is no rank. */
static inline bool world_has_peers(const World *world) {
  return world->mpi && !(world->device && device_foreign(world->device));
}

/* For a context that has lost its owners. True if it must outlast them, since collectives are still
   queued. Otherwise world_close will not wait for another rank. */
bool world_linger(World *world);

/* Waits for queued collectives. Nobody is left to raise an error to, so one fails the job. */
void world_finish(World *world);
void world_close(Context *context); /* does that, and leaves the job */

Call world_call(World *world); /* its arguments are a Collective */

/* Fails the job, with the thread's message as the reason, and gives what world_check then does. */
Status world_fail(World *world);

static inline bool world_is_synchronous(const World *world) {
  return world && world->mpi && (world->shares_mpi || world->device->context->loans > 0);
}

/* For the end of any call that may have queued collectives. */
static inline Status world_settle(const World *world) {
  bool waits = world_is_synchronous(world) && !storage_idle(world->storage, NULL);
  return waits ? storage_wait(world->storage, false) : OK;
}

#endif
