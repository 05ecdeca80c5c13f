#include "core/code/loaded_module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compile/callable/callable.h"
#include "compile/prebuilt.h"
#include "core/task/task.h"

Status program_for_target(const char *target, const Source *source, Program *program) {
  if (!cuda_backend.compiler) return fail("gpugraph was built without the CUDA Toolkit");
  return (source_is_prebuilt(source) ? prebuilt_build : program_build)(cuda_backend.compiler,
                                                                       target, source, program);
}

const char *cross_target(void) {
  const char *target = getenv("GPUGRAPH_CROSS_COMPILE");
  return target && *target ? target : NULL;
}

/* Lets a machine with no GPU prove that what it runs would also compile for one, and
   make the plans that one would get. */
static Status cross_compile(const Source *source, Code *code) {
  const char *target = cross_target();
  if (!target) return OK;
  Status status = program_for_target(target, source, &code->twin);
  for (size_t i = 0; status == OK && i < code->program.kernels.count; i++) {
    Signature *kernel = &code->program.kernels.at[i];
    const Signature *twin = program_find_kernel(&code->twin, kernel->name);
    if (program_check_refused(&code->twin, kernel->name) != OK) status = FAILED;
    else if (!twin || !signature_matches(kernel, twin))
      status = fail("kernel '%s' has another signature than on the CPU", kernel->name);
    else kernel->pdl_safe = twin->pdl_safe;
  }
  text_free(&code->twin.image);
  return error_within(status, "for %s", target);
}

static void unload(void *owner) {
  Code *code = owner;
  Device *device = code->device;
  if (code->handle && !device_foreign(device))
    device->backend->unload(device->handle, code->handle);
  for (size_t i = 0; i < code->callables.count; i++) callable_free(code->callables.at[i]);
  mem_free(code->callables.at);
  program_free(&code->program);
  program_free(&code->twin);
  mem_free(code->initial);
  mem_free(code);
}

static void release_code(void *code) { storage_release(code); }

static Status compile(Code *code, const Source *source) {
  const Device *device = code->device;
  Program *program = &code->program;
  const char *target = device->properties.target;
  if (!device->backend->host_memory) return program_for_target(target, source, program);
  bool prebuilt = source_is_prebuilt(source);
  if (!prebuilt) TRY(program_build(device->backend->compiler, target, source, program));
  TRY(cross_compile(source, code));
  if (!prebuilt) return OK;
  return fail("%s: compiled code needs a GPU; on %s, load the .cu file that it came from",
              source->file, device->name);
}

Target device_target(const Device *device) {
  Target target = {"cpu"};
  const char *own = device->properties.target;
  if (!device->backend->host_memory || device->properties.checks)
    snprintf(target.name, sizeof target.name, "%.*s", (int)strcspn(own, "/"), own);
  return target;
}

static Status build(Code *code, const Source *source) {
  Context *context = code->device->context;
  if (context->spares_compiler)
    return fail_as(UNPATCHABLE, "it needs a kernel that was not saved with it");
  Status status = compile(code, source);
  context->compiles++;
  context->failed_compiles += status == FAILED;
  return status;
}

/* A variable that is too large to be worth reading, or that has no address, gives zeros. */
static Status digest_global(Storage *global, Digest *digest) {
  *digest = (Digest){0};
  if (!global->address || !global->bytes || global->bytes > SOURCE_LIMIT) return OK;
  char *bytes = mem_alloc(global->bytes);
  if (!bytes) return FAILED;
  Copy copy = {bytes, global->address, global->bytes, .to_pageable = true};
  Status status = storage_wait(global, false);
  if (status == OK) status = DEVICE_CALL(global->device, transfer, &copy);
  if (status == OK) *digest = digest_of(bytes, global->bytes);
  mem_free(bytes);
  return status;
}

Status global_has_changed(const LoadedModule *loaded, size_t i, bool *changed) {
  Digest now;
  TRY(digest_global(loaded->globals[i], &now));
  *changed = loaded->globals[i]->bytes > SOURCE_LIMIT ||
             !same_digest(now, ((const Code *)loaded->code->owner)->initial[i]);
  return OK;
}

/* A lost device runs nothing more, so what fails there must not hold up the others. */
static Status unless_lost(const Device *device, Status status) {
  return device_lost(device) ? OK : status;
}

static Status load(Code *code, const Source *source, LoadedModule *loaded) {
  Device *device = code->device;
  Program *program = &code->program;
  TRY(device_usable(device));
  Handle handle, function;
  TRY(DEVICE_CALL(device, load, program, &handle));
  code->handle = handle;
  storage_add_overhead(loaded->code, CODE_OVERHEAD + 2 * program->image.size + program->ptx.size);
  /* Finding a function checks its signature, and a declared one may be wrong. */
  for (size_t i = 0; source->declarations && i < program->kernels.count; i++)
    TRY(DEVICE_CALL(device, function, handle, &program->kernels.at[i], &function));
  if (!(loaded->globals = mem_array(program->variables.count, sizeof(Storage *)))) return FAILED;
  if (!(code->initial = mem_array(program->variables.count, sizeof(Digest)))) return FAILED;
  for (size_t i = 0; i < program->variables.count; i++) {
    const Variable *variable = &program->variables.at[i];
    void *address;
    TRY(DEVICE_CALL(device, variable, handle, variable, &address));
    TRY(storage_wrap(device, address, variable->size, release_code, loaded->code,
                     &loaded->globals[i]));
    storage_retain(loaded->code);
    storage_add_overhead(loaded->code, variable->size);
    loaded->globals[i]->movable = true;
    if (!(loaded->globals[i]->name = mem_string(variable->name))) return FAILED;
    TRY(digest_global(loaded->globals[i], &code->initial[i]));
  }
  return OK;
}

/* Saved code may be too new for this machine's driver or C library. Its source then serves. */
static Status load_saved(Code *code, const Source *source, LoadedModule *loaded) {
  if (code->device->backend->host_memory) TRY(cross_compile(source, code));
  Status status = load(code, source, loaded);
  if (status != FAILED || code->handle || device_lost(code->device)) return status;
  char why[256];
  snprintf(why, sizeof why, "%s", error_message());
  program_free(&code->program);
  program_free(&code->twin);
  TRY(error_within(build(code, source), "the saved code is of no use here (%s)", why));
  return load(code, source, loaded);
}

static Status find_and_load(Code *code, const Source *source, LoadedModule *loaded) {
  Store *collected = code->device->context->collected;
  Target target = device_target(code->device);
  bool found = false;
  if (source->sealed) TRY(stores_find(target, collected, source, &code->program, &found));
  if (!found) TRY(build(code, source));
  if (collected) TRY(store_add(collected, target, source, &code->program));
  return unless_lost(code->device, (found ? load_saved : load)(code, source, loaded));
}

Status loaded_module_new(Device *device, const Source *source, LoadedModule *out) {
  Code *code = mem_alloc(sizeof *code);
  if (!code) return FAILED;
  code->device = device;
  LoadedModule loaded = {0};
  if (storage_wrap(device, NULL, 0, unload, code, &loaded.code) != OK) {
    mem_free(code);
    return FAILED;
  }
  loaded.code->is_code = true;
  Status status = find_and_load(code, source, &loaded);
  if (status == OK) *out = loaded;
  else loaded_module_clear(&loaded);
  return status;
}

void loaded_module_clear(LoadedModule *loaded) {
  for (size_t i = 0; loaded->globals && i < loaded_program(loaded)->variables.count; i++)
    storage_release(loaded->globals[i]);
  mem_free(loaded->globals);
  storage_release(loaded->code);
  *loaded = (LoadedModule){0};
}

/* The index in `old` of the new code's `i`th variable, or -1. */
static ptrdiff_t former_index(const LoadedModule *old, const LoadedModule *loaded, size_t i) {
  if (device_lost(old->code->device)) return -1;
  const Variable *variable = &loaded_program(loaded)->variables.at[i];
  for (size_t j = 0; j < loaded_program(old)->variables.count; j++) {
    const Variable *former = &loaded_program(old)->variables.at[j];
    if (former->size == variable->size && former->dtype == variable->dtype &&
        strcmp(former->name, variable->name) == 0 &&
        fields_match(&former->fields, &variable->fields))
      return (ptrdiff_t)j;
  }
  return -1;
}

/* A new initializer counts if the variable is const, or still holds what the old one gave it. */
static Status copy_global(const LoadedModule *old, const LoadedModule *loaded, size_t i) {
  ptrdiff_t j = former_index(old, loaded, i);
  if (j < 0) return OK;
  const Code *before = old->code->owner, *after = loaded->code->owner;
  Storage *from = old->globals[j], *to = loaded->globals[i];
  if (!from->bytes || !from->address || !to->address) return OK;
  if (!same_digest(before->initial[j], after->initial[i])) {
    Digest now;
    TRY(digest_global(from, &now));
    if (after->program.variables.at[i].is_const || same_digest(now, before->initial[j]))
      return storage_wait(from, true); /* no queued copy will hold the old code past its uses */
  }
  /* As a write, it follows every use of the old place, and so holds the old code past them. */
  Access accesses[] = {{from, .write = true}, {old->code}, {loaded->code}};
  Work work = {WORK_COPY, .copy = {to->address, from->address, from->bytes}};
  return work_issue(from->device->stream, &work, accesses, COUNT_OF(accesses), NULL);
}

Status loaded_module_copy_globals(const LoadedModule *old, const LoadedModule *loaded) {
  for (size_t i = 0; i < loaded_program(loaded)->variables.count; i++)
    TRY(unless_lost(old->code->device, copy_global(old, loaded, i)));
  return OK;
}

void loaded_module_replace(LoadedModule *old, LoadedModule *loaded) {
  uint64_t epoch = ++old->code->device->context->epoch;
  old->code->changed = epoch;
  for (size_t i = 0; i < loaded_program(loaded)->variables.count; i++) {
    ptrdiff_t j = former_index(old, loaded, i);
    if (j < 0) continue;
    Storage *kept = old->globals[j], *spare = loaded->globals[i];
    kept->address = spare->address;
    kept->owner = loaded->code;
    kept->changed = epoch;
    spare->owner = old->code;
    storage_retain(kept);
    loaded->globals[i] = kept;
    storage_release(spare);
  }
  loaded_module_clear(old);
}
