/* Where the code and the variables of a module are, for check mode. */
#ifndef GG_BACKEND_CPU_CHECK_SYMBOL_MAP_H
#define GG_BACKEND_CPU_CHECK_SYMBOL_MAP_H

#include <stdint.h>

#include "base/text.h"

typedef struct SymbolRange {
  size_t offset, size;
  const char *symbol;
  bool ours; /* the prelude's or the compiler's */
} SymbolRange;

typedef VECTOR(SymbolRange) SymbolRanges;

typedef struct SymbolMap {
  const Text *image;
  uintptr_t base;
  size_t size;
  SymbolRange zeroed;     /* the part that has nothing but variables and the red zones after them */
  SymbolRanges variables; /* from `base` */
  SymbolRanges shared;    /* from the start of the thread-local variables; not the dynamic memory */
  size_t shared_size, dynamic_offset;
  char *(*find_dynamic)(void); /* on the calling thread */
} SymbolMap;

/* Fills a zeroed map, which needs symbol_map_free even after a failure. It borrows the image. */
Status symbol_map_read(SymbolMap *symbols, const Text *image, void *library);
void symbol_map_free(SymbolMap *symbols);

/* The range that holds all of those bytes, or NULL. */
const SymbolRange *symbol_ranges_find(const SymbolRanges *ranges, size_t offset, size_t size);

/* Writes the variable's name as the source has it, in quotes, after `kind`. */
void symbol_range_name(const SymbolRange *variable, const char *kind, char *name, size_t size);

static inline bool lies_within(size_t at, size_t size, size_t start, size_t extent) {
  return at - start <= extent && size <= extent - (at - start);
}

#endif
