/* A full collection stops the host while it visits all of Lua's heap, so we ask for steps. A step
   is the one that Lua would take next: a slice of a cycle in incremental mode, and usually a young
   collection in generational mode. Lua cannot be asked for its mode, and nothing here needs to know
   it: steps go on until a cycle of either kind has ended.

   Steps can fail to keep up, since a young collection misses old garbage, and buffers may be huge.
   Only then, and only once the bytes matter, comes a full collection. */
#include "lua/state/gc.h"

#include "core/profile/timestamps.h"

enum {
  FREE_BYTES = 64 << 20, /* that may be held with no collection at all */
  STEP_BYTES = 4 << 20,  /* of growth, for each step */
  HEAP_FACTOR = 32,      /* this many times Lua's heap is worth a visit to all of it, */
  SCARCE_SHARE = 4,      /* and so is a quarter of a device */
  OBJECT_BYTES = 128,    /* of Lua's heap, for a typical object */
  FREE_OBJECTS = 4096
};

typedef struct Pacer {
  bool watching; /* a sentinel is waiting for the end of a cycle */
  /* The least that has been held since the latest step, cycle and full collection. */
  size_t after_step, after_cycle, after_full;
  size_t objects_before_cycle;
  bool crowded, was_crowded; /* with our objects: this cycle, and the one before */
  Collecting done;
} Pacer;

static const char pacer_key = 0;

static Pacer *pacer_of(lua_State *L) {
  bool found = lua_rawgetp(L, LUA_REGISTRYINDEX, &pacer_key) == LUA_TUSERDATA;
  Pacer *pacer = lua_touserdata(L, -1);
  lua_pop(L, 1);
  if (found) return pacer;
  *(Pacer *)lua_newuserdatauv(L, sizeof(Pacer), 0) = (Pacer){0};
  /* A finalizer may have made one meanwhile, and nobody uses that any more. */
  pacer = lua_touserdata(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &pacer_key);
  return pacer;
}

static bool is_running(lua_State *L) { return lua_gc(L, LUA_GCISRUNNING) > 0; }
static size_t heap_bytes(lua_State *L) { return (size_t)lua_gc(L, LUA_GCCOUNT) << 10; }

static int end_watch(lua_State *L) {
  pacer_of(L)->watching = false;
  return 0;
}

/* Takes note of a cycle that has ended, whoever ran it. The sentinel is garbage from its birth, and
   so its finalizer tells of the next one. */
static void watch_cycles(lua_State *L, Pacer *pacer) {
  if (pacer->watching) return;
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, end_watch);
  lua_setfield(L, -2, "__gc");
  lua_newuserdatauv(L, 0, 0);
  lua_insert(L, -2);
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  pacer->watching = true;
  pacer->after_cycle = context_held_bytes(context_of(L));
  pacer->objects_before_cycle = state_of(L)->objects_made;
  pacer->was_crowded = pacer->crowded;
  pacer->crowded = false;
}

/* Restarting cancels the collector's credit, and the kibibyte puts it in debt. A step of size zero
   would leave it none, and generational mode would then never choose a major collection. */
static void step(lua_State *L, Pacer *pacer) {
  uint64_t start = host_nanoseconds();
  lua_gc(L, LUA_GCRESTART);
  lua_gc(L, LUA_GCSTEP, 1);
  pacer->done.nanoseconds += host_nanoseconds() - start;
  pacer->done.steps++;
  pacer->after_step = context_held_bytes(context_of(L));
  watch_cycles(L, pacer);
}

static void collect(lua_State *L, Pacer *pacer) {
  uint64_t start = host_nanoseconds();
  lua_gc(L, LUA_GCCOLLECT);
  pacer->done.nanoseconds += host_nanoseconds() - start;
  pacer->done.full++;
  pacer->after_full = context_held_bytes(context_of(L));
}

static bool memory_is_scarce(const Context *context) {
  for (size_t i = 0; i < context->devices.count; i++) {
    const Device *device = context->devices.at[i];
    if (device->pool.held > device->properties.memory / SCARCE_SHARE) return true;
  }
  return false;
}

static bool needs_collection(lua_State *L, const Pacer *pacer, size_t held) {
  return held > 2 * pacer->after_full &&
         (held > HEAP_FACTOR * heap_bytes(L) || memory_is_scarce(context_of(L)));
}

/* Steps start well before the bytes have doubled, to forestall a full collection. A cycle costs in
   proportion to the heap, so it must stand to free as much. */
static bool needs_step(lua_State *L, const Pacer *pacer, size_t held) {
  size_t growth = held - pacer->after_cycle;
  return held - pacer->after_step >= STEP_BYTES && growth > pacer->after_cycle / 2 &&
         growth > heap_bytes(L);
}

static void lower_to(size_t *mark, size_t held) {
  if (held < *mark) *mark = held;
}

void gc_pace(lua_State *L) {
  if (!is_running(L)) return;
  Pacer *pacer = pacer_of(L);
  watch_cycles(L, pacer);
  size_t held = context_held_bytes(context_of(L));
  lower_to(&pacer->after_step, held);
  lower_to(&pacer->after_cycle, held);
  lower_to(&pacer->after_full, held);
  if (held <= FREE_BYTES) return;
  if (needs_collection(L, pacer, held)) collect(L, pacer);
  else if (needs_step(L, pacer, held)) step(L, pacer);
}

/* Lua counts garbage that awaits a finalizer as live, and so starts each cycle later than the last.
   It is behind if new objects make up a third of the heap in two cycles running, and starting the
   second then keeps the heap flat. Young collections come sooner than that, and need no help. */
void gc_watch_heap(lua_State *L) {
  if (!is_running(L)) return;
  Pacer *pacer = pacer_of(L);
  watch_cycles(L, pacer);
  size_t objects = state_of(L)->objects_made - pacer->objects_before_cycle;
  pacer->crowded |= objects > FREE_OBJECTS && 3 * objects * OBJECT_BYTES > heap_bytes(L);
  if (pacer->crowded && pacer->was_crowded) step(L, pacer);
}

/* Twice, for what only another object's finalizer lets go. */
void gc_reclaim(lua_State *L) {
  Pacer *pacer = pacer_of(L);
  collect(L, pacer);
  collect(L, pacer);
}

Collecting gc_done(lua_State *L) { return pacer_of(L)->done; }
