/* Everything that one Lua state has open: its devices, and the caches that they share. One thread
   at a time uses a context. core/lifecycle.h makes and destroys it. */
#ifndef GG_CORE_DEVICE_CONTEXT_H
#define GG_CORE_DEVICE_CONTEXT_H

#include "base/map.h"
#include "base/text.h"
#include "core/device/interrupt.h"

typedef struct Device Device;
typedef struct Storage Storage;

typedef struct Context {
  /* These three belong to lifecycle.c, which explains them. */
  Refs refs, keepers;
  atomic_long finish_requests;

  VECTOR(Device *) devices; /* those named so far */
  Device *default_device;
  struct Task *task; /* reused by every operation, so that a launch allocates nothing */
  Map builtins;      /* our own kernels, by a key of their source */
  Map formulas;      /* of maps and reduces */
  Map places;        /* interned text, such as "file:line" of recorded nodes */
  uint64_t ids;      /* the last one given out */
  /* A clock for changes that outdate plans without an edit of their graph: a reload, a new kernel
     attribute, or a write that a Lua step was seen to make. A plan that has seen the current epoch
     need not look for any of these. */
  uint64_t epoch;
  /* Set while a loaded graph is lowered or patched: code that would have to be compiled is then
     UNPATCHABLE, and whoever asked makes do with something else. */
  bool spares_compiler;
  uint64_t compiles, failed_compiles; /* of programs that no saved graph had; cached ones count */
  struct Store *collected; /* in a rehearsal for a save, it gets each program that is loaded */
  Interrupter *interrupter;
  struct World *world; /* or null */
  atomic_long loans;   /* see context_add_loan */
  /* Called before each write to a storage that is `watched`; null until one needs it. */
  Status (*before_write)(Storage *storage);
  struct ActiveStep *active_steps; /* the calls of Lua steps with no lists that are under way */
} Context;

/* A number that nothing else in the context has had. */
static inline uint64_t context_id(Context *context) { return ++context->ids; }

/* Gives a copy of the text that lasts as long as the context. */
Status context_intern(Context *context, const char *text, const char **out);

/* Gives "file:line", which lasts as long as the context. */
Status context_place(Context *context, const char *file, int line, const char **out);

/* Finds "cuda:1" or "cpu", and opens it. */
Status context_device(Context *context, const char *name, Device **out);
Status context_default_device(Context *context, Device **out);

/* Names every device of the machine, without opening any. */
Status context_list_devices(Context *context);

Status context_sync(Context *context);

/* A loan is memory or code of the host's, or a tensor exported to it: something on which it counts
   on all work having ended once the context has closed. With other ranks, adding one waits for
   queued collectives: see world.h. Any thread may drop one. */
Status context_add_loan(Context *context);
static inline void context_drop_loan(Context *context) { context->loans--; }

/* Answers INTERRUPTED, and stops the devices' loops, once for each interrupt. Fails, each time,
   once a job of several ranks has; which an interrupt makes it do. */
Status context_check_interrupt(Context *context);

/* The bytes that owners hold, and the overhead of what they hold, on all devices together. */
size_t context_held_bytes(const Context *context);

void context_describe(Context *context, Text *text);

#endif
