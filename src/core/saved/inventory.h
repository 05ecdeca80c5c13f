/* All that a graph uses, numbered as its file will have it: devices, modules and storages. Taking
   it finds whatever cannot be saved. */
#ifndef GG_CORE_SAVED_INVENTORY_H
#define GG_CORE_SAVED_INVENTORY_H

#include "core/code/module.h"
#include "core/saved/container.h"
#include "core/saved/saved.h"

/* A storage that is no temporary. */
typedef struct Holding {
  Storage *storage;
  Layout *whole;            /* of a view of all of it, or null */
  const char *name;         /* that it is best known by, or null */
  Module *module;           /* whose variable it is, or null */
  const Variable *variable; /* likewise */
  bool has_contents;
  bool is_named;      /* among the buffers, and so no scratch */
  const char *tensor; /* its weight's name, if it has contents */
} Holding;

/* It borrows all but the weights' names and its layouts. */
typedef struct Inventory {
  VECTOR(Device *) devices; /* the graph's own comes first */
  VECTOR(Module *) modules;
  VECTOR(Holding) holdings;
  VECTOR(NamedBuffer) buffers; /* in order of name */
  Tensors weights;
  Map numbers;  /* 1 + that of each device and module, by its address */
  Map storages; /* 1 + that of each holding, by the storage's id */
  Map lineages; /* of the graph and those that it nests */
  Map tensors;  /* the names that are taken */
  const Map *aliases;
} Inventory;

/* Fills a zeroed inventory, which must be freed even after a failure. */
Status inventory_take(Inventory *inventory, Graph *graph, const SaveOptions *options);
void inventory_free(Inventory *inventory);

const char *inventory_name(const Inventory *inventory, const Storage *storage); /* or null */

/* For maps that hold numbers. One that is not there is -1. */
static inline int64_t number_in(const Map *map, uint64_t key) {
  return (int64_t)(uintptr_t)map_get(map, key) - 1;
}

static inline Status give_number(Map *map, uint64_t key, size_t number) {
  return map_set(map, key, (void *)(number + 1)); /* NOLINT(*-int-to-ptr) */
}

/* Refuses a launch that is given an address as a number, which no load could put right. */
Status check_no_addresses(const Op *launch);

/* The same for a variable whose contents would be stored. */
Status check_variable_has_no_address(const Inventory *inventory, const Holding *variable);

#endif
