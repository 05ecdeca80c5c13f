#include "base/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t key_of_string(const char *string) { return XXH64(string, strlen(string), 0) | 1; }

static size_t home(const Map *map, uint64_t key) {
  return (size_t)(key * 0x9E3779B97F4A7C15u >> 32) & (map->capacity - 1);
}

/* The slot that holds `key`, or the free one where it would go. */
static MapSlot *probe(const Map *map, uint64_t key) {
  size_t i = home(map, key);
  while (map->slots[i].key && map->slots[i].key != key) i = (i + 1) & (map->capacity - 1);
  return &map->slots[i];
}

void *map_get(const Map *map, uint64_t key) { return map->count ? probe(map, key)->value : NULL; }

static Status grow(Map *map) {
  Map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
  grown.slots = mem_array(grown.capacity, sizeof(MapSlot));
  if (!grown.slots) return FAILED;
  for (size_t i = 0; i < map->capacity; i++)
    if (map->slots[i].key) *probe(&grown, map->slots[i].key) = map->slots[i];
  mem_free(map->slots);
  *map = grown;
  return OK;
}

Status map_set(Map *map, uint64_t key, void *value) {
  if (2 * map->count >= map->capacity) TRY(grow(map));
  MapSlot *slot = probe(map, key);
  map->count += !slot->key;
  *slot = (MapSlot){key, value};
  return OK;
}

void map_remove(Map *map, uint64_t key) {
  if (!map_get(map, key)) return;
  size_t mask = map->capacity - 1, hole = (size_t)(probe(map, key) - map->slots);
  /* Pull back every later entry whose probe passes over the hole. */
  for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
    if (((i - home(map, map->slots[i].key)) & mask) < ((i - hole) & mask)) continue;
    map->slots[hole] = map->slots[i];
    hole = i;
  }
  map->slots[hole] = (MapSlot){0};
  map->count--;
}

void map_free(Map *map) {
  mem_free(map->slots);
  *map = (Map){0};
}
