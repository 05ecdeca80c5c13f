#include "core/code/loaded_module.h"

#include <stdlib.h>
#include <string.h>

#include "compile/prebuilt.h"
#include "core/task/task.h"

Status program_for_target(const char *target, const Source *source, Program *program) {
  if (!cuda_backend.compiler) return fail("gpugraph was built without the CUDA Toolkit");
  return (source_is_prebuilt(source) ? prebuilt_build : program_build)(cuda_backend.compiler,
                                                                       target, source, program);
}

/* Lets a machine with no GPU prove that what it runs would also compile for one, and
   make the plans that one would get. */
static Status cross_compile(const Source *source, Program *host) {
  const char *target = getenv("GPUGRAPH_CROSS_COMPILE");
  if (!target || !*target) return OK;
  Program program = {0};
  Status status = program_for_target(target, source, &program);
  for (size_t i = 0; status == OK && i < host->kernels.count; i++) {
    Signature *kernel = &host->kernels.at[i];
    const Signature *twin = program_find_kernel(&program, kernel->name);
    if (!twin || !signature_matches(kernel, twin))
      status = fail("kernel '%s' has another signature than on the CPU", kernel->name);
    else kernel->waits = twin->waits;
  }
  program_free(&program);
  return error_within(status, "for %s", target);
}

static void unload(void *owner) {
  Code *code = owner;
  Device *device = code->device;
  if (code->handle && !device_foreign(device))
    device->backend->unload(device->handle, code->handle);
  program_free(&code->program);
  mem_free(code);
}

static void release_code(void *code) { storage_release(code); }

static Status build(Device *device, const Source *source, Program *program) {
  const char *target = device->traits.target;
  if (device->backend == &cuda_backend) return program_for_target(target, source, program);
  bool prebuilt = source_is_prebuilt(source);
  if (!prebuilt) TRY(program_build(device->backend->compiler, target, source, program));
  TRY(cross_compile(source, program));
  if (!prebuilt) return OK;
  return fail("%s: compiled code needs a GPU; on %s, load the .cu file that it came from",
              source->file, device->name);
}

static Status load(Code *code, const Source *source, Image *image) {
  Device *device = code->device;
  Program *program = &code->program;
  TRY(build(device, source, program));
  Handle handle, function;
  TRY(DEVICE_CALL(device, load, program, &handle));
  code->handle = handle;
  storage_add_overhead(image->code, CODE_OVERHEAD + 2 * program->image.size + program->ptx.size);
  /* Finding a function checks its signature, and a declared one may be wrong. */
  for (size_t i = 0; source->declarations && i < program->kernels.count; i++)
    TRY(DEVICE_CALL(device, function, handle, &program->kernels.at[i], &function));
  if (!(image->globals = mem_array(program->variables.count, sizeof(Storage *)))) return FAILED;
  for (size_t i = 0; i < program->variables.count; i++) {
    const Variable *variable = &program->variables.at[i];
    void *address;
    TRY(DEVICE_CALL(device, variable, handle, variable, &address));
    TRY(storage_wrap(device, address, variable->size, release_code, image->code,
                     &image->globals[i]));
    storage_retain(image->code);
    storage_add_overhead(image->code, variable->size);
    image->globals[i]->movable = true;
    if (!(image->globals[i]->name = mem_string(variable->name))) return FAILED;
  }
  return OK;
}

Status image_load(Device *device, const Source *source, Image *out) {
  TRY(device_usable(device));
  Code *code = mem_alloc(sizeof *code);
  if (!code) return FAILED;
  code->device = device;
  Image image = {0};
  if (storage_wrap(device, NULL, 0, unload, code, &image.code) != OK) {
    mem_free(code);
    return FAILED;
  }
  image.code->is_code = true;
  Status status = load(code, source, &image);
  if (status == OK) *out = image;
  else image_clear(&image);
  return status;
}

void image_clear(Image *image) {
  for (size_t i = 0; image->globals && i < image_program(image)->variables.count; i++)
    storage_release(image->globals[i]);
  mem_free(image->globals);
  storage_release(image->code);
  *image = (Image){0};
}

/* The storage in `old` of the image's `i`th variable, or null. */
static Storage *former_global(const Image *old, const Image *image, size_t i) {
  const Variable *variable = &image_program(image)->variables.at[i];
  for (size_t j = 0; j < image_program(old)->variables.count; j++) {
    const Variable *former = &image_program(old)->variables.at[j];
    if (former->size == variable->size && former->dtype == variable->dtype &&
        strcmp(former->name, variable->name) == 0)
      return old->globals[j];
  }
  return NULL;
}

Status image_copy_globals(const Image *old, const Image *image) {
  for (size_t i = 0; i < image_program(image)->variables.count; i++) {
    Storage *from = former_global(old, image, i), *to = image->globals[i];
    if (!from || from->bytes == 0) continue;
    /* As a write, it follows every use of the old place, and so holds the old code past them. */
    Access accesses[] = {{from, .write = true}, {old->code}, {image->code}};
    Work work = {WORK_COPY, .copy = {to->address, from->address, from->bytes}};
    TRY(work_issue(from->device->stream, &work, accesses, COUNT_OF(accesses), NULL));
  }
  return OK;
}

void image_succeed(Image *old, Image *image) {
  uint64_t epoch = ++old->code->device->context->epoch;
  old->code->changed = epoch;
  for (size_t i = 0; i < image_program(image)->variables.count; i++) {
    Storage *kept = former_global(old, image, i), *spare = image->globals[i];
    if (!kept) continue;
    kept->address = spare->address;
    kept->owner = image->code;
    kept->changed = epoch;
    spare->owner = old->code;
    storage_retain(kept);
    image->globals[i] = kept;
    storage_release(spare);
  }
  image_clear(old);
}
