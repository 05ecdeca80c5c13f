/* The records of code: a module's source, and a compiled program. */
#ifndef GG_CORE_SAVED_CODE_H
#define GG_CORE_SAVED_CODE_H

#include "core/code/kernel.h"
#include "core/saved/records.h"

void write_module(Pen pen, const Module *module);
Status read_module(Entry record, Device *device, Module **out);

/* A record for each target, and for each program in the store. */
void write_programs(Pen pen, const Target *targets, size_t count, const Store *store);

typedef VECTOR(Target) Targets;

/* Reads those records, from the current one on. The store has the code already. It gets the
   programs that this version can run. Their targets go in `usable`, and all others in `stale`. */
Status read_programs(Records *records, Store *store, Targets *usable, Targets *stale);

bool targets_have(const Targets *targets, Target target);

#endif
