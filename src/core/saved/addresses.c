/* Addresses that a launch is given as data would be wrong in another process. A launch must list
   the buffers that it reaches in that way, so their addresses are known, and can be looked for. */
#include "core/ops/launch.h"
#include "core/saved/inventory.h"

enum { SEARCHED_BYTES = 64 << 10 }; /* from the start of each buffer and variable */

typedef struct Search {
  VECTOR(const Storage *) places; /* that an address could lead into, or to the end of */
  bool found;
} Search;

static void search_bytes(Search *search, const void *data, size_t size) {
  uintptr_t word;
  for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
    memcpy(&word, (const char *)data + at, sizeof word);
    for (size_t i = 0; word && i < search->places.count; i++) {
      const Storage *place = search->places.at[i];
      search->found |= place->address && word - (uintptr_t)place->address <= place->bytes;
    }
  }
}

static Status search_memory(Search *search, Storage *storage, size_t at, size_t size) {
  if (!search->places.count || !storage->address || !size) return OK;
  if (size > SEARCHED_BYTES) size = SEARCHED_BYTES;
  char *copy = mem_alloc(size);
  if (!copy) return FAILED;
  Status status = storage_wait(storage, false);
  if (status == OK)
    status = DEVICE_CALL(storage->device, transfer,
                         &(Copy){copy, storage->address + at, size, .to_pageable = true});
  if (status == OK) search_bytes(search, copy, size);
  mem_free(copy);
  return status;
}

static Status search_value(Search *search, const Value *value) {
  if (value->kind == VALUE_BYTES) search_bytes(search, value->bytes.data, value->bytes.size);
  if (value->kind == VALUE_NUMBER)
    search_bytes(search, &value->number.integer, sizeof value->number.integer);
  if (value->kind != VALUE_BUFFER || dtypes[value->buffer.layout->dtype].kind == 'f') return OK;
  const Buffer *buffer = &value->buffer;
  return search_memory(search, buffer->storage, buffer->offset, buffer->layout->after);
}

#define WRONG ", which would be wrong once it is loaded: "

static Status search_launch(Search *search, const Op *launch) {
  const Launcher *launcher = op_launcher(launch);
  const Config *config = &launcher->config;
  for (size_t i = launch->count - config->reads - config->writes; i < launch->count; i++)
    if (launch->values[i].kind == VALUE_BUFFER)
      TRY(VECTOR_PUSH(search->places, launch->values[i].buffer.storage));
  for (size_t i = 0; i < launch->count - config_extras(config); i++) {
    const Value *value = &launch->values[i];
    ArgumentPlace place;
    if (!argument_place(launch, launcher->kernel->signature, i, &place)) continue;
    TRY(search_value(search, value));
    if (search->found || (place.type.to_pointers && value->kind == VALUE_BUFFER))
      return fail("'%s' holds an address" WRONG "pass each buffer as an argument", place.name);
  }
  return OK;
}

Status check_no_addresses(const Op *launch) {
  Search search = {0};
  Status status = search_launch(&search, launch);
  mem_free(search.places.at);
  return status;
}

/* A kernel needs no list to keep an address in a variable, so that may lead anywhere in the file,
   or to a variable that the file leaves to its initializer. */
static Status search_variable(Search *search, const Inventory *inventory, const Holding *holding) {
  Storage *variable = holding->storage;
  LoadedModule *loaded;
  TRY(module_on_device(holding->module, variable->device, &loaded));
  for (size_t i = 0; i < loaded_program(loaded)->variables.count; i++)
    TRY(VECTOR_PUSH(search->places, loaded->globals[i]));
  for (size_t i = 0; i < inventory->holdings.count; i++)
    TRY(VECTOR_PUSH(search->places, inventory->holdings.at[i].storage));
  TRY(search_memory(search, variable, 0, variable->bytes));
  if (!search->found) return OK;
  return fail("the variable '%s' holds an address" WRONG
              "keep an index there, and pass each buffer as an argument",
              variable->name);
}

Status check_variable_has_no_address(const Inventory *inventory, const Holding *variable) {
  DType dtype = variable->variable->dtype;
  if (dtype != DT_NONE && dtypes[dtype].kind == 'f') return OK;
  Search search = {0};
  Status status = search_variable(&search, inventory, variable);
  mem_free(search.places.at);
  return status;
}
