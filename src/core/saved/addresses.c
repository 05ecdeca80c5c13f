/* Addresses that a launch is given as data would be wrong in another process. A launch must list
   the buffers that it reaches in that way, so their addresses are known, and can be looked for. */
#include "core/ops/launch.h"
#include "core/saved/inventory.h"

enum { SEARCHED_BYTES = 64 << 10 }; /* from the start of each buffer and variable */

static bool has_address(const Op *op, const void *data, size_t size) {
  const Config *config = &op_launcher(op)->config;
  for (size_t i = op->count - config->reads - config->writes; i < op->count; i++) {
    const Storage *listed =
        op->values[i].kind == VALUE_BUFFER ? op->values[i].buffer.storage : NULL;
    uintptr_t word;
    for (size_t at = 0; listed && listed->address && at + sizeof word <= size; at += sizeof word) {
      memcpy(&word, (const char *)data + at, sizeof word);
      if (word - (uintptr_t)listed->address < listed->bytes) return true;
    }
  }
  return false;
}

static Status search_memory(const Op *op, Storage *storage, size_t at, size_t size, bool *found) {
  if (*found || !storage->address || !size) return OK;
  if (size > SEARCHED_BYTES) size = SEARCHED_BYTES;
  char *copy = mem_alloc(size);
  if (!copy) return FAILED;
  Status status = storage_wait(storage, false);
  if (status == OK)
    status = DEVICE_CALL(storage->device, transfer,
                         &(Copy){copy, storage->address + at, size, .to_pageable = true});
  *found = status == OK && has_address(op, copy, size);
  mem_free(copy);
  return status;
}

static Status search_value(const Op *op, const Value *value, bool *found) {
  if (value->kind == VALUE_BYTES) *found = has_address(op, value->bytes.data, value->bytes.size);
  if (value->kind == VALUE_NUMBER)
    *found = has_address(op, &value->number.integer, sizeof value->number.integer);
  if (value->kind != VALUE_BUFFER || dtypes[value->buffer.layout->dtype].kind == 'f') return OK;
  const Buffer *buffer = &value->buffer;
  return search_memory(op, buffer->storage, buffer->offset, buffer->layout->after, found);
}

#define REMEDY ", which would be wrong once it is loaded: pass each buffer as an argument"

Status check_no_addresses(const Op *launch) {
  const Launcher *launcher = op_launcher(launch);
  const Signature *signature = launcher->kernel->signature;
  bool lists = launcher->config.reads || launcher->config.writes;
  for (size_t i = 0; i < launch->count - config_extras(&launcher->config); i++) {
    const Value *value = &launch->values[i];
    ArgumentPlace place;
    if (!argument_place(launch, signature, i, &place)) continue;
    bool found = place.type.to_pointers && value->kind == VALUE_BUFFER;
    if (lists && !found) TRY(search_value(launch, value, &found));
    if (found) return fail("'%s' holds an address" REMEDY, place.name);
  }
  LoadedModule *loaded;
  TRY(module_on_device(launcher->kernel->module, launch->device, &loaded));
  for (size_t i = 0; lists && i < loaded_program(loaded)->variables.count; i++) {
    Storage *variable = loaded->globals[i];
    bool found = false;
    TRY(search_memory(launch, variable, 0, variable->bytes, &found));
    if (found) return fail("the variable '%s' holds an address" REMEDY, variable->name);
  }
  return OK;
}
