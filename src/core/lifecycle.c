/* A context ends in two stages. When its last owner goes (`refs` reaches 0), queued work is waited
   for and deferred frees run. When its last export has gone as well (`keepers`, which counts the
   exports, and one for all the owners together), it is destroyed. */
#include "core/lifecycle.h"

#include "core/code/builtin.h"
#include "core/device/library.h"
#include "core/device/pool.h"
#include "core/device/world.h"
#include "core/map/formula.h"

Context *context_new(void) {
  Context *context = mem_alloc(sizeof *context);
  if (!context) return NULL;
  context->refs = context->keepers = 1;
  context->finish_requests = 1;
  context->task = mem_alloc(sizeof(Task));
  context->interrupter = interrupter_new();
  if (context->task && context->interrupter) return context;
  interrupter_release(context->interrupter);
  mem_free(context->task);
  mem_free(context);
  return NULL;
}

void context_retain(Context *context) { refs_add(&context->refs); }

Status context_add_export(Context *context) {
  TRY(context_add_loan(context));
  refs_add(&context->keepers);
  return OK;
}

/* Waits for queued work, and runs the deferred frees. An export that is deleted after the owners
   have gone needs this again, on any thread, but only one thread may do it at a time. So requests
   are counted, and the thread that raises the count from 0 serves them all. The count starts at 1,
   on behalf of the last owner, so until then an export only adds a request. A lock would deadlock:
   a release callback may delete an export, or wait for a thread that does. */
static void finish_work(Context *context) {
  for (long served = 1; served > 0;) {
    for (size_t i = 0; i < context->devices.count; i++) device_finish(context->devices.at[i]);
    for (size_t i = 0; i < context->devices.count; i++) pool_retire(context->devices.at[i]);
    served = atomic_fetch_sub(&context->finish_requests, served) - served;
  }
}

/* A storage's timepoints may name another device's streams, so all pools close before any device
   is freed. */
static void destroy(Context *context) {
  ASSERT(context->refs == 0 && !context->active_steps);
  Device **devices = context->devices.at;
  size_t count = context->devices.count;
  builtins_release(context);
  formulas_release(context);
  for (size_t i = 0; i < context->places.capacity; i++) mem_free(context->places.slots[i].value);
  map_free(&context->places);
  for (size_t i = 0; i < count; i++) libraries_release(devices[i]);
  for (size_t i = 0; i < count; i++) pool_close(devices[i]);
  interrupter_drop_flags(context->interrupter);
  interrupter_release(context->interrupter);
  for (size_t i = 0; i < count; i++) device_free(devices[i]);
  mem_free(devices);
  mem_free(context->task->accesses.at);
  text_free(&context->task->with_access_list);
  mem_free(context->task);
  mem_free(context);
}

static void end(Context *context) {
  world_close(context);
  finish_work(context);
  if (refs_drop(&context->keepers)) destroy(context);
}

/* --- The context that is the process's rank, in a job of several --- */

static struct {
  pthread_mutex_t lock;
  Context *owned, *lingering; /* at most one of them */
  pthread_t thread;           /* that joined */
} rank = {PTHREAD_MUTEX_INITIALIZER};

static void end_lingering(void) {
  pthread_mutex_lock(&rank.lock);
  Context *context = rank.lingering;
  rank.lingering = NULL;
  pthread_mutex_unlock(&rank.lock);
  if (context) end(context);
}

/* The other ranks need what is queued, also if the state was never closed, as with os.exit. But
   unless this is the thread that joined, another may still be using it. */
static void finish_collectives(void) {
  pthread_mutex_lock(&rank.lock);
  Context *context = rank.owned;
  bool is_ours =
      context && pthread_equal(rank.thread, pthread_self()) && refs_add_if_live(&context->refs);
  pthread_mutex_unlock(&rank.lock);
  if (is_ours) {
    if (!storage_idle(context->world->storage, NULL)) world_finish(context->world);
    context_release(context);
  }
  end_lingering();
}

Status context_join(Context *context, Device *asked, World **out) {
  end_lingering();
  TRY(world_open(context, asked, out));
  if (!(*out)->mpi) return OK;
  pthread_mutex_lock(&rank.lock);
  rank.owned = context;
  rank.thread = pthread_self();
  pthread_mutex_unlock(&rank.lock);
  (*out)->mpi->at_end(finish_collectives);
  return OK;
}

/* Tells whether it lingers. */
static bool disown_rank(Context *context) {
  World *world = context->world;
  bool lingers = world_linger(world);
  world->mpi->at_end(finish_collectives); /* again, for the libraries that were loaded since */
  pthread_mutex_lock(&rank.lock);
  rank.owned = NULL;
  rank.lingering = lingers ? context : NULL;
  pthread_mutex_unlock(&rank.lock);
  return lingers;
}

void context_release(Context *context) {
  if (!refs_drop(&context->refs)) return;
  bool lingers = context->world && world_has_peers(context->world) && disown_rank(context);
  if (!lingers) end(context);
}

void context_drop_export(Context *context) {
  context_drop_loan(context);
  if (atomic_fetch_add(&context->finish_requests, 1) == 0) finish_work(context);
  if (refs_drop(&context->keepers)) destroy(context);
}
