#include "base/mem.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static atomic_long blocks, countdown;

long mem_blocks(void) { return blocks; }

long mem_fail_at(long n) { return atomic_exchange(&countdown, n); }

bool mem_refuses(void) {
  return atomic_load_explicit(&countdown, memory_order_relaxed) > 0 && --countdown == 0;
}

void *mem_resize(void *block, size_t size) {
  bool fresh = block == NULL;
  void *resized = mem_refuses() ? NULL : realloc(block, size ? size : 1);
  if (!resized) error_set("not enough memory on the host for %zu bytes", size);
  else if (fresh) atomic_fetch_add_explicit(&blocks, 1, memory_order_relaxed);
  return resized;
}

void *mem_alloc(size_t size) {
  void *block = mem_resize(NULL, size);
  return block ? memset(block, 0, size) : NULL;
}

static size_t saturated_product(size_t count, size_t size) {
  return size && count > PTRDIFF_MAX / size ? PTRDIFF_MAX : count * size;
}

void *mem_array(size_t count, size_t size) { return mem_alloc(saturated_product(count, size)); }

void *mem_copy(const void *data, size_t size) {
  char *copy = mem_resize(NULL, size + 1);
  if (!copy) return NULL;
  if (size) memcpy(copy, data, size);
  copy[size] = '\0';
  return copy;
}

char *mem_string(const char *string) { return mem_copy(string, strlen(string)); }

void mem_free(void *block) {
  if (!block) return;
  atomic_fetch_sub_explicit(&blocks, 1, memory_order_relaxed);
  free(block);
}

static Status set_capacity(void *array_address, size_t *capacity, size_t wanted, size_t size) {
  void *array;
  memcpy(&array, array_address, sizeof array);
  array = mem_resize(array, saturated_product(wanted, size));
  if (!array) return FAILED;
  memcpy(array_address, &array, sizeof array);
  *capacity = wanted;
  return OK;
}

Status mem_grow(void *array_address, size_t *capacity, size_t wanted, size_t size) {
  size_t grown = *capacity + *capacity / 2 + 4;
  return set_capacity(array_address, capacity, grown < wanted ? wanted : grown, size);
}

void mem_trim(void *array_address, size_t *capacity, size_t count, size_t size) {
  if (count < *capacity) set_capacity(array_address, capacity, count, size);
}
