/* Host memory. Every block is counted and any request can be made to fail, for the specs. */
#ifndef GG_BASE_MEM_H
#define GG_BASE_MEM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* These return NULL, with the error message set, when memory runs out. */
void *mem_alloc(size_t size); /* zeroed */
void *mem_array(size_t count, size_t size);
void *mem_copy(const void *data, size_t size); /* adds a NUL */
char *mem_string(const char *string);
void *mem_resize(void *block, size_t size); /* on failure `block` is still the caller's */
void mem_free(void *block);

/* A growable array: all zeros when empty, and released with mem_free(vector.at). */
#define VECTOR(type)                                                                               \
  struct {                                                                                         \
    type *at;                                                                                      \
    size_t count, capacity;                                                                        \
  }
#define VECTOR_RESERVE(vector, wanted)                                                             \
  ((wanted) <= (vector).capacity                                                                   \
       ? OK                                                                                        \
       : mem_grow(&(vector).at, &(vector).capacity, (wanted), sizeof *(vector).at))
#define VECTOR_PUSH(vector, ...)                                                                   \
  (VECTOR_RESERVE(vector, (vector).count + 1) == OK                                                \
       ? ((vector).at[(vector).count++] = (__VA_ARGS__), OK)                                       \
       : FAILED)

/* Gives back a vector's spare room, if the allocator will. */
#define VECTOR_TRIM(vector)                                                                        \
  mem_trim(&(vector).at, &(vector).capacity, (vector).count, sizeof *(vector).at)

void mem_trim(void *array_address, size_t *capacity, size_t count, size_t size);
Status mem_grow(void *array_address, size_t *capacity, size_t wanted, size_t size);

/* A count of owners, which any thread may change. */
typedef atomic_int Refs;

static inline void refs_add(Refs *refs) {
  atomic_fetch_add_explicit(refs, 1, memory_order_relaxed);
}

/* True for the last owner. */
static inline bool refs_drop(Refs *refs) {
  return atomic_fetch_sub_explicit(refs, 1, memory_order_acq_rel) == 1;
}

/* For what another thread may be letting go of. False if it has. */
static inline bool refs_add_if_live(Refs *refs) {
  int count = *refs;
  while (count > 0 && !atomic_compare_exchange_weak(refs, &count, count + 1)) continue;
  return count > 0;
}

static inline size_t divide_up(size_t size, size_t unit) { return (size + unit - 1) / unit; }
static inline size_t round_up(size_t size, size_t unit) { return divide_up(size, unit) * unit; }

long mem_blocks(void);

/* Makes the `n`th request from now fail, host or device; 0 disarms. Returns what was left of the
   previous countdown. */
long mem_fail_at(long n);
bool mem_refuses(void);

#endif
