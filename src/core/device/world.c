#include "core/device/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "backend/checking.h"
#include "core/device/launcher.h"

enum { SUMMARY_SIZE = 80, CLOSING_SECONDS = 5 };

static int64_t seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec;
}

/* --- Failing --- */

/* The child of a fork has the world, but is no rank. */
static bool has_peers(const World *world) {
  return world->mpi && !(world->device && device_foreign(world->device));
}

static void blame_this_rank(const World *world) {
  error_prefix("rank %d failed", world->rank);
  if (has_peers(world)) world->mpi->fail_job(error_message());
}

/* After a failure it also ends the collectives on the device. */
Status world_check(World *world) {
  if (!has_peers(world)) return OK;
  const Communicator *communicator = world->communicator;
  if (communicator && communicator->check() != OK) blame_this_rank(world);
  if (world->deadline && seconds() > world->deadline) {
    error_set("it ended with collectives still queued: end with gpu.sync() or world:barrier()");
    blame_this_rank(world);
  }
  const char *reason = world->mpi->failure();
  if (!reason) return OK;
  /* The flags of loops will be garbage. */
  if (world->device) interrupter_stop_loops(world->device->context->interrupter);
  if (communicator) communicator->abort(world->device->handle);
  return fail("%s", reason);
}

Status world_fail(World *world) {
  blame_this_rank(world);
  world_check(world);
  return FAILED;
}

/* --- Running --- */

static Share bytes_at(void *address, size_t count, int peer) {
  return (Share){address, count, DT_UINT8, peer};
}

/* A summary says in words what a rank is about to do. A difference fails the job. */
static void disagree(const World *world, const char *own, int other, const char *theirs,
                     const char *source) {
  error_set("the ranks disagree: rank %d %.*s, and rank %d %s%s%s", other, SUMMARY_SIZE, theirs,
            world->rank, own, source ? " at " : "", source ? source : "");
  world->mpi->fail_job(error_message());
}

static void agree(const World *world, const char own[SUMMARY_SIZE], const char *source) {
  int other = world->mpi->meet(own, world->summaries, SUMMARY_SIZE);
  if (other != NO_RANK)
    disagree(world, own, other, world->summaries + (size_t)other * SUMMARY_SIZE, source);
}

static void summarize(const char *verb, const Share *share, char summary[SUMMARY_SIZE]) {
  snprintf(summary, SUMMARY_SIZE, "%s %zu %s", verb, share->count, dtypes[share->dtype].name);
}

static void check_sendrecv(const World *world, const Collective *collective) {
  char sent[SUMMARY_SIZE] = "", coming[SUMMARY_SIZE] = "", expected[SUMMARY_SIZE];
  int from = collective->receive.peer;
  summarize("sends", &collective->send, sent);
  summarize("sends", &collective->receive, expected);
  world->mpi->run(&(Collective){COLLECTIVE_SENDRECV,
                                .send = bytes_at(sent, SUMMARY_SIZE, collective->send.peer),
                                .receive = bytes_at(coming, SUMMARY_SIZE, from)});
  if (from == NO_RANK || strcmp(expected, coming) == 0) return;
  summarize("receives", &collective->receive, expected);
  disagree(world, expected, from, coming, collective->source);
}

static void check_collective(const World *world, const Collective *collective) {
  static const char *const kinds[] = {"allreduce", "broadcast", "allgather", "reduce_scatter"};
  char summary[SUMMARY_SIZE] = "calls barrier", share[SUMMARY_SIZE], detail[24] = "";
  summarize("of", &collective->send, share);
  if (collective->kind == COLLECTIVE_BROADCAST)
    snprintf(detail, sizeof detail, " from rank %d", collective->send.peer);
  if (collective_combines(collective->kind))
    snprintf(detail, sizeof detail, " by %s", combiner_name(collective->combiner));
  if (collective->kind != COLLECTIVE_BARRIER)
    snprintf(summary, sizeof summary, "calls %s %.32s%s", kinds[collective->kind], share, detail);
  agree(world, summary, collective->source);
}

/* As the libraries take it. A complex sum is two real ones. */
static void simplify_share(Share *share, bool combines) {
  DType dtype = share->dtype;
  if (!combines || dtype == DT_BOOL) share->dtype = DT_UINT8;
  else if (dtype == DT_COMPLEX64) share->dtype = DT_FLOAT32;
  else if (dtype == DT_COMPLEX128) share->dtype = DT_FLOAT64;
  if (share->dtype != dtype) share->count *= dtypes[dtype].size / dtypes[share->dtype].size;
}

static void simplify(Collective *collective) {
  Combiner *combiner = &collective->combiner;
  if (collective->send.dtype == DT_BOOL)
    *combiner = *combiner == COMBINE_SUM || *combiner == COMBINE_MAX ? COMBINE_MAX : COMBINE_MIN;
  simplify_share(&collective->send, collective_combines(collective->kind));
  simplify_share(&collective->receive, collective_combines(collective->kind));
}

static Status run(void *data, void *native_stream, const void *arguments) {
  const World *world = data;
  Collective collective;
  memcpy(&collective, arguments, sizeof collective);
  if (world->device->properties.checks)
    (collective.kind == COLLECTIVE_SENDRECV ? check_sendrecv : check_collective)(world,
                                                                                 &collective);
  simplify(&collective);
  if (!world->communicator) {
    world->mpi->run(&collective);
  } else if (!world->mpi->failure()) {
    world->mpi->count(&collective);
    if (world->communicator->run(&collective, native_stream) != OK) blame_this_rank(world);
  }
  return OK;
}

Call world_call(World *world) { return (Call){run, world, .eager = true}; }

/* --- Opening and closing --- */

/* GPUGRAPH_DEVICE=cuda asks for a kind of device, and cuda:1 for one device. */
static Status choose_device(Context *context, int local_rank, Device **out) {
  const char *named = getenv("GPUGRAPH_DEVICE");
  int count;
  bool checks;
  TRY(check_mode(&checks));
  if (local_rank == 0 || checks || (named && *named && strcmp(named, "cuda") != 0) ||
      cuda_backend.count(&count) != OK)
    return context_default_device(context, out);
  char name[32];
  snprintf(name, sizeof name, "cuda:%d", local_rank % count);
  TRY(context_device(context, name, out));
  context->default_device = *out;
  return OK;
}

static Status connect_devices(World *world) {
  Device *device = world->device;
  const Communicator *communicator = device->backend->communicator;
  char summary[SUMMARY_SIZE] = "", id[COMMUNICATOR_ID_SIZE] = "";
  if (!(world->summaries = mem_array((size_t)world->size, SUMMARY_SIZE))) return FAILED;
  snprintf(summary, sizeof summary, "runs on %s%s", device->backend->name,
           device->properties.checks ? " in check mode" : "");
  agree(world, summary, NULL);
  TRY(world_check(world));
  if (!communicator) return OK;
  TRY(communicator->start(world->rank == 0 ? id : NULL));
  Share share = bytes_at(id, sizeof id, 0);
  world->mpi->run(&(Collective){COLLECTIVE_BROADCAST, .send = share, .receive = share});
  world->mpi->run(&(Collective){COLLECTIVE_BARRIER, .send = share}); /* all have the library */
  TRY(world_check(world));
  TRY(communicator->open(device->handle, id, world->rank, world->size));
  world->communicator = communicator;
  return OK;
}

static void world_free(void *owner) {
  World *world = owner;
  mem_free(world->summaries);
  mem_free(world);
}

static Status settle_in(Context *context, World *world, const Membership *membership) {
  if (!world->device) TRY(choose_device(context, membership->local_rank, &world->device));
  if (world->mpi) TRY(connect_devices(world));
  world->owns_mpi = membership->owns_mpi;
  world->shares_mpi = world->mpi && membership->shares_mpi && !world->communicator;
  char *name = mem_string("world");
  if (!name || storage_wrap(world->device, NULL, 1, world_free, world, &world->storage) != OK) {
    mem_free(name);
    return FAILED;
  }
  world->storage->name = name;
  if (world->communicator) world->device->collectives = world->storage;
  return OK;
}

Status world_open(Context *context, Device *asked, World **out) {
  if ((*out = context->world)) return OK;
  World *world = mem_copy(&(World){.device = asked}, sizeof *world);
  if (!world) return FAILED;
  Membership membership;
  Status status = launcher_join(&world->mpi, &membership);
  world->rank = membership.rank;
  world->size = membership.size;
  if (status == OK) status = settle_in(context, world, &membership);
  if (status == OK) return *out = context->world = world, OK;
  if (world->mpi) status = world_fail(world);
  world_free(world);
  return status;
}

bool world_may_linger(Context *context) {
  World *world = context->world;
  return world && has_peers(world) && world->owns_mpi && !context->has_borrowed &&
         !device_lost(world->device) && !world->mpi->failure() && !storage_poll(world->storage);
}

/* The other ranks need the collectives that are still queued, but may never come to them. */
void world_close(Context *context, bool is_patient) {
  World *world = context->world;
  if (!world) return;
  if (has_peers(world)) {
    world->device->finishing = true;
    world->deadline = is_patient ? 0 : seconds() + CLOSING_SECONDS;
    if (storage_wait(world->storage, false) != OK) blame_this_rank(world);
    world->deadline = 0;
    world_check(world);
    world->mpi->leave();
  }
  context->world = NULL;
  world->device->collectives = NULL;
  storage_release(world->storage);
}
