/* A hash table from non-zero 64-bit keys to non-null pointers. All zeros when empty. */
#ifndef GG_BASE_MAP_H
#define GG_BASE_MAP_H

#include <stdint.h>

#include "base/mem.h"

typedef struct MapSlot {
  uint64_t key; /* 0 in a free slot */
  void *value;
} MapSlot;

typedef struct Map {
  MapSlot *slots;
  size_t count, capacity;
} Map;

void *map_get(const Map *map, uint64_t key);
Status map_set(Map *map, uint64_t key, void *value);
void map_remove(Map *map, uint64_t key);
void map_free(Map *map);

static inline uint64_t key_of_pointer(const void *pointer) { return (uintptr_t)pointer; }
uint64_t key_of_string(const char *string);

/* The key of a sequence, from the key of all but its last part. */
static inline uint64_t key_mix(uint64_t key, uint64_t part) {
  __uint128_t product = (__uint128_t)(key + 0x9E3779B97F4A7C15u) * (part ^ 0xC2B2AE3D27D4EB4Fu);
  return ((uint64_t)product ^ (uint64_t)(product >> 64)) | 1;
}

#endif
