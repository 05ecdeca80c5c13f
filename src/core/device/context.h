/* Everything that one Lua state has open. One thread at a time uses a context.

   Only the Lua state and the handles of the C interface count as owners. Each lets go of its
   buffers and graphs before it lets go of the context, so nothing inside holds a count. */
#ifndef GG_CORE_DEVICE_CONTEXT_H
#define GG_CORE_DEVICE_CONTEXT_H

#include "base/map.h"
#include "base/text.h"
#include "core/device/interrupt.h"

typedef struct Device Device;
typedef struct Task Task;

typedef struct Context {
  Refs refs;
  Refs keepers;         /* exports, and one for all the owners together */
  atomic_long settling; /* requests to finish up; whoever made the first, the owners, serves all */
  VECTOR(Device *) devices; /* those named so far */
  Device *default_device;
  Task *task;     /* where each operation in turn is prepared */
  Map builtins;   /* our own kernels, by a key of their source */
  Map formulas;   /* of maps and reduces */
  Map places;     /* "file:line" of recorded nodes */
  uint64_t ids;   /* the last one given out */
  uint64_t epoch; /* rises whenever loaded code, or what to restore, changes under a graph */
  Interrupter *interrupter;
  struct ActiveStep *active_steps; /* of the Lua steps that are under way */
} Context;

Context *context_new(void);
void context_retain(Context *context);
void context_release(Context *context); /* the last owner waits for queued work */

/* An export keeps the context in being, but can submit nothing, and so would never retire anything.
   Work is therefore finished when the last owner goes, whatever exports remain. Any thread. */
void context_keep(Context *context);
void context_let_go(Context *context);

static inline uint64_t context_id(Context *context) { return ++context->ids; }

/* Gives "file:line", which lasts as long as the context. */
Status context_place(Context *context, const char *file, int line, const char **out);

/* Finds "cuda:1" or "cpu", and opens it. */
Status context_device(Context *context, const char *name, Device **out);
Status context_default_device(Context *context, Device **out);

/* Names every device of the machine, without opening any. */
Status context_list_devices(Context *context);

Status context_sync(Context *context);

/* Answers INTERRUPTED, and stops the devices' loops, once for each interrupt. */
Status context_check_interrupt(Context *context);

/* The bytes that owners hold, and the overhead of what they hold, on all devices together. */
size_t context_held_bytes(const Context *context);

void context_describe(Context *context, Text *text);

#endif
