#include "core/device/world.h"

#include <stdio.h>
#include <stdlib.h>

#include "backend/checking.h"
#include "core/device/launcher.h"

/* --- Failing --- */

static void blame_this_rank(const World *world) {
  error_prefix("rank %d failed", world->rank);
  if (world_has_peers(world)) world->mpi->fail_job(error_message());
}

/* After a failure it also ends the collectives on the device. */
Status world_check(World *world) {
  if (!world_has_peers(world)) return OK;
  const Communicator *communicator = world->communicator;
  if (communicator && communicator->check() != OK) blame_this_rank(world);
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

static void describe(const Share *share, char text[SUMMARY_SIZE]) {
  snprintf(text, SUMMARY_SIZE, "%zu %s", share->count, dtypes[share->dtype].name);
}

static void agree_on(const World *world, const Collective *collective) {
  static const char *const kinds[] = {"allreduce", "broadcast", "allgather", "reduce_scatter"};
  char summary[SUMMARY_SIZE] = "calls barrier", share[SUMMARY_SIZE], detail[24] = "";
  describe(&collective->send, share);
  if (collective->kind == COLLECTIVE_BROADCAST)
    snprintf(detail, sizeof detail, " from rank %d", collective->send.peer);
  if (collective_combines(collective->kind))
    snprintf(detail, sizeof detail, " by %s", combiner_name(collective->combiner));
  if (collective->kind != COLLECTIVE_BARRIER)
    snprintf(summary, sizeof summary, "calls %s of %.28s%s", kinds[collective->kind], share,
             detail);
  world->mpi->agree(summary, collective->source);
}

/* As the libraries take it. A complex sum is two real ones. */
static void simplify_share(Share *share, bool combines) {
  DType dtype = share->dtype;
  if (!combines || dtype == DT_BOOL) share->dtype = DT_UINT8;
  else if (dtype == DT_COMPLEX64) share->dtype = DT_FLOAT32;
  else if (dtype == DT_COMPLEX128) share->dtype = DT_FLOAT64;
  if (share->dtype != dtype) share->count *= dtypes[dtype].size / dtypes[share->dtype].size;
}

static Collective simplified(Collective collective) {
  Combiner *combiner = &collective.combiner;
  if (collective.send.dtype == DT_BOOL)
    *combiner = *combiner == COMBINE_SUM || *combiner == COMBINE_MAX ? COMBINE_MAX : COMBINE_MIN;
  simplify_share(&collective.send, collective_combines(collective.kind));
  simplify_share(&collective.receive, collective_combines(collective.kind));
  return collective;
}

static void run_checked(const World *world, const Collective *asked, const Collective *simple) {
  if (asked->kind != COLLECTIVE_SENDRECV) {
    agree_on(world, asked);
    world->mpi->run(simple);
    return;
  }
  char sent[SUMMARY_SIZE], received[SUMMARY_SIZE];
  describe(&asked->send, sent);
  describe(&asked->receive, received);
  world->mpi->check_sendrecv(simple, sent, received);
}

static Status run(void *data, void *native_stream, const void *arguments) {
  const World *world = data;
  Collective asked;
  memcpy(&asked, arguments, sizeof asked);
  Collective collective = simplified(asked);
  if (world->device->properties.checks) {
    run_checked(world, &asked, &collective);
  } else if (!world->communicator) {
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
  char summary[SUMMARY_SIZE], id[COMMUNICATOR_ID_SIZE] = "";
  snprintf(summary, sizeof summary, "runs on %s%s", device->backend->name,
           device->properties.checks ? " in check mode" : "");
  world->mpi->agree(summary, NULL);
  TRY(world_check(world));
  if (!communicator) return OK;
  TRY(communicator->start(world->rank == 0 ? id : NULL));
  Share share = {id, sizeof id, DT_UINT8, .peer = 0};
  world->mpi->run(&(Collective){COLLECTIVE_BROADCAST, .send = share, .receive = share});
  world->mpi->run(&(Collective){COLLECTIVE_BARRIER, .send = share}); /* all have the library */
  TRY(world_check(world));
  TRY(communicator->open(device->handle, id, world->rank, world->size));
  world->communicator = communicator;
  return OK;
}

static Status settle_in(Context *context, World *world, const Membership *membership) {
  if (!world->device) TRY(choose_device(context, membership->local_rank, &world->device));
  if (world->mpi) TRY(connect_devices(world));
  world->turn = membership->turn;
  world->shares_mpi = membership->shares_mpi && !world->communicator;
  char *name = mem_string("world");
  if (!name || storage_wrap(world->device, NULL, 1, mem_free, world, &world->storage) != OK) {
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
  mem_free(world);
  return status;
}

static Status sign_off(void *data, void *native_stream, const void *arguments) {
  const MpiModule *mpi = data;
  mpi->sign_off(*(const int *)arguments);
  return OK;
}

/* A rank that expects more of this one must hear so without waiting for the process to end. A call
   on the stream runs once the last collective has been counted: on the CPU after it, and on a GPU
   at once. It goes straight to the back end, since to admit work may mean to wait. */
static Status queue_sign_off(World *world) {
  Work work = {WORK_CALL, .call = {sign_off, (void *)world->mpi}, .arguments = &world->turn,
               .arguments_size = sizeof world->turn};
  return DEVICE_CALL_ONCE(world->device, issue, world->storage->write.stream->handle, &work);
}

/* A synchronous world is busy only if an error came between queuing a collective and waiting for
   it. To fail the job ends that collective. */
bool world_linger(World *world) {
  if (device_lost(world->device) || world->mpi->failure() || storage_poll(world->storage))
    return false;
  if (world_is_synchronous(world)) error_set("it closed after an error, with a collective queued");
  else if (queue_sign_off(world) == OK) return true;
  world_fail(world);
  return false;
}

void world_finish(World *world) {
  if (storage_wait(world->storage, false) != OK) world_fail(world);
}

void world_close(Context *context) {
  World *world = context->world;
  if (!world) return;
  if (world_has_peers(world)) {
    world->device->finishing = true;
    world_finish(world);
    world->mpi->leave();
  }
  context->world = NULL;
  world->device->collectives = NULL;
  storage_release(world->storage);
}
