/* Where the code and the variables of a module are, for check mode. */
#ifndef GG_BACKEND_CPU_CHECK_SYMBOL_MAP_H
#define GG_BACKEND_CPU_CHECK_SYMBOL_MAP_H

#include <stdint.h>

#include "base/text.h"

typedef struct Place {
  size_t offset, size;
  const char *symbol;
  bool ours; /* the prelude's or the compiler's */
} Place;

typedef VECTOR(Place) Places;

typedef struct Atlas {
  const Text *image;
  uintptr_t base;
  size_t size;
  Place zeroed;     /* the part that has nothing but variables and the red zones after them */
  Places variables; /* from `base` */
  Places shared;    /* from the start of the thread-local variables; not the dynamic memory */
  size_t shared_size, dynamic_offset;
  char *(*find_dynamic)(void); /* on the calling thread */
} Atlas;

/* Fills a zeroed atlas, which needs atlas_free even after a failure. It borrows the image. */
Status atlas_read(Atlas *atlas, const Text *image, void *library);
void atlas_free(Atlas *atlas);

/* The place that holds all of those bytes, or NULL. */
const Place *places_find(const Places *places, size_t offset, size_t size);

/* Writes the variable's name as the source has it, in quotes, after `kind`. */
void place_name(const Place *place, const char *kind, char *name, size_t size);

static inline bool lies_within(size_t at, size_t size, size_t start, size_t extent) {
  return at - start <= extent && size <= extent - (at - start);
}

#endif
