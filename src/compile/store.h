/* Programs that came with saved graphs. They answer the requests that would otherwise go to the
   cache or to a compiler, so every kind of code is saved and found in the one way.

   A program is known by its target and a digest of its source, which must be sealed. Generated
   source has the text of our kernels in it. So where another version of gpugraph writes other
   text, it just finds nothing here. */
#ifndef GG_COMPILE_STORE_H
#define GG_COMPILE_STORE_H

#include "compile/serialize.h"

/* "cpu", or such as "sm_90". */
typedef struct Target {
  char name[16];
} Target;

int target_architecture(Target target); /* 90 for "sm_90", and 0 unless it is a GPU's */

/* Bytes within a larger text. */
typedef struct Extent {
  size_t at, size;
} Extent;

typedef struct StoredProgram {
  Digest source;
  Target target;
  Extent image, ptx; /* in the store's code */
  Program outline;   /* the rest of it */
} StoredProgram;

typedef struct Store {
  Refs refs;
  Text code;
  VECTOR(StoredProgram) programs;
  Target chosen; /* for the device that it was loaded on. Its PTX also serves newer GPUs. */
  struct Store *next, **listed;
} Store;

Status store_new(Store **out);
void store_release(Store *store); /* any thread */

/* Does nothing if it has that one already. */
Status store_add(Store *store, Target target, const Source *source, const Program *program);

bool store_includes(const Store *store, const Store *part);
Status store_add_all(Store *store, const Store *from);

/* Until its last release, it may no longer change, and stores_find looks in it from any thread. */
void store_publish(Store *store);

/* Fills a zeroed program, if there is one for the target, or unless `exact` for an older GPU. */
Status stores_find(Target target, bool exact, const Source *source, Program *program, bool *found);

#endif
