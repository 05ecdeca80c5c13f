#include "core/code/module.h"

#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "core/code/kernel.h"
#include "core/code/loaded_module.h"

#define PTX_TARGET "sm_90"

static Status add_string(Strings *strings, const char *string) {
  return strings_add(strings, string, strlen(string));
}

static Status copy_strings(const Strings *from, Strings *to) {
  for (size_t i = 0; i < from->count; i++) TRY(add_string(to, from->at[i]));
  return OK;
}

/* Copies `text`, or reads the source's file if that is null. */
static Status set_text(Source *source, const char *text, size_t size) {
  Text read = {0};
  if (!text && text_read_file(&read, source->file, SOURCE_LIMIT) != OK) {
    text_free(&read);
    return FAILED;
  }
  source->size = text ? size : read.size;
  source->text = mem_copy(text ? text : read.data, source->size);
  text_free(&read);
  return source->text ? OK : FAILED;
}

static Status add_folder(Strings *folders, const char *path) {
  const char *slash = strrchr(path, '/');
  if (!slash) return add_string(folders, ".");
  return strings_add(folders, path, (size_t)(slash - path) + (slash == path));
}

static Status initialise(Module *module, Device *device, const Source *from) {
  Source *source = &module->source;
  module->from_file = !from->text;
  if (!(source->file = mem_string(from->file))) return FAILED;
  if (from->declarations && !(source->declarations = mem_string(from->declarations))) return FAILED;
  TRY(set_text(source, from->text, from->size));
  if (module->from_file) TRY(add_folder(&source->include, from->file));
  TRY(copy_strings(&from->include, &source->include));
  TRY(copy_strings(&from->defines, &source->defines));
  TRY(copy_strings(&from->options, &source->options));
  TRY(copy_strings(&from->names, &source->names));
  source->sealed = from->sealed;
  TRY(headers_copy(&from->headers, &source->headers));
  LoadedModule *loaded;
  return module_on_device(module, device, &loaded);
}

Status module_new(Device *device, const Source *source, Module **out) {
  Module *module = mem_alloc(sizeof *module);
  if (!module) return FAILED;
  module->refs = 1;
  module->context = device->context;
  Status status = initialise(module, device, source);
  if (status == OK) *out = module;
  else module_release(module);
  return status;
}

void module_release(Module *module) {
  if (!module || !refs_drop(&module->refs)) return;
  for (size_t i = 0; i < module->kernels.count; i++) kernel_free(module->kernels.at[i]);
  for (size_t i = 0; i < module->loaded.count; i++) loaded_module_clear(&module->loaded.at[i]);
  mem_free(module->kernels.at);
  mem_free(module->loaded.at);
  program_free(&module->for_ptx);
  Source *source = &module->source;
  mem_free((char *)source->text);
  mem_free((char *)source->file);
  mem_free((char *)source->declarations);
  strings_free(&source->defines);
  strings_free(&source->include);
  strings_free(&source->options);
  strings_free(&source->names);
  headers_free(&source->headers);
  mem_free(module);
}

Status module_on_device(Module *module, Device *device, LoadedModule **out) {
  TRY(device_usable(device));
  for (size_t i = 0; i < module->loaded.count; i++) {
    *out = &module->loaded.at[i];
    if ((*out)->code->device == device) return OK;
  }
  TRY(VECTOR_RESERVE(module->loaded, module->loaded.count + 1));
  *out = &module->loaded.at[module->loaded.count];
  TRY(loaded_module_new(device, &module->source, *out));
  module->loaded.count++;
  return device_usable(device); /* loading may be what finds it lost */
}

/* What the digest of the fields leaves out: what their pointers point to. */
static bool same_targets(const Parameter *old, const Parameter *now) {
  for (size_t i = 0; i < old->members.count; i++) {
    const Parameter *a = &old->members.at[i], *b = &now->members.at[i];
    if (a->dtype != b->dtype || !same_targets(a, b)) return false;
  }
  return true;
}

/* Arguments go by position, so a name that moves would be given another's value. */
static Status check_meaning(const Signature *old, const Signature *now) {
  for (size_t i = 0; i < old->parameters.count; i++) {
    const Parameter *parameter = &old->parameters.at[i], *successor = &now->parameters.at[i];
    if (!fields_match(&parameter->fields, &successor->fields) ||
        (!parameter->is_opaque &&
         !(members_match(parameter, successor) && same_targets(parameter, successor))))
      return fail("kernel '%s' is in use, and the fields of its parameter '%s' (%s) have changed",
                  old->name, parameter->name, parameter->type);
    if (strcmp(parameter->name, successor->name) == 0) continue;
    for (size_t j = 0; j < now->parameters.count; j++)
      if (strcmp(parameter->name, now->parameters.at[j].name) == 0)
        return fail("kernel '%s' is in use, and its parameter '%s' has moved from place %zu to %zu",
                    old->name, parameter->name, i + 1, j + 1);
  }
  return OK;
}

static Status check_successor(const Kernel *kernel, const Program *program) {
  const Signature *old = kernel->signature, *now = program_find_kernel(program, old->name);
  if (!now) return fail("kernel '%s' is in use, and the new source lacks it", old->name);
  if (signature_matches(old, now)) return check_meaning(old, now);
  Text text = {0};
  signature_describe(old, &text);
  text_put(&text, " to ");
  signature_describe(now, &text);
  error_set("the signature of kernel '%s' has changed, from %s", old->name, text_string(&text));
  text_free(&text);
  return FAILED;
}

/* An error must not cost the module a kernel that it has. */
static Status check_none_lost(const Program *old, const Program *now) {
  for (size_t i = 0; i < old->kernels.count; i++)
    TRY(program_check_refused(now, old->kernels.at[i].name));
  return OK;
}

static Status load_successors(Module *module, const Source *source, LoadedModule *loaded) {
  for (size_t i = 0; i < module->loaded.count; i++) {
    TRY(loaded_module_new(module->loaded.at[i].code->device, source, &loaded[i]));
    TRY(check_none_lost(loaded_program(&module->loaded.at[i]), loaded_program(&loaded[i])));
    for (size_t k = 0; k < module->kernels.count; k++)
      if (module->kernels.at[k]->users > 0)
        TRY(check_successor(module->kernels.at[k], loaded_program(&loaded[i])));
  }
  for (size_t i = 0; i < module->loaded.count; i++)
    TRY(loaded_module_copy_globals(&module->loaded.at[i], &loaded[i]));
  return OK;
}

/* Kernels that nobody holds do not bind the new code, and are forgotten if it differs. */
static void follow_program(Module *module, const Program *program) {
  size_t kept = 0;
  for (size_t k = 0; k < module->kernels.count; k++) {
    Kernel *kernel = module->kernels.at[k];
    const Signature *now = program_find_kernel(program, kernel->signature->name);
    if (now && signature_matches(kernel->signature, now)) {
      kernel->signature = now;
      kernel->functions.count = 0;
      module->kernels.at[kept++] = kernel;
    } else {
      kernel_free(kernel);
    }
  }
  module->kernels.count = kept;
}

/* Switches every device to code compiled from `source`. */
static Status replace_code(Module *module, const Source *source) {
  size_t count = module->loaded.count;
  LoadedModule *loaded = mem_array(count, sizeof *loaded);
  if (!loaded) return FAILED;
  Status status = load_successors(module, source, loaded);
  if (status == OK) {
    follow_program(module, loaded_program(&loaded[0]));
    program_free(&module->for_ptx);
  }
  for (size_t i = 0; i < count; i++) {
    if (status == OK) {
      loaded_module_replace(&module->loaded.at[i], &loaded[i]);
      module->loaded.at[i] = loaded[i];
    } else {
      loaded_module_clear(&loaded[i]);
    }
  }
  mem_free(loaded);
  return status;
}

static Kernel *known_kernel(const Module *module, const char *name) {
  for (size_t i = 0; i < module->kernels.count; i++)
    if (strcmp(module->kernels.at[i]->signature->name, name) == 0) return module->kernels.at[i];
  return NULL;
}

Status module_reload(Module *module, const char *text, size_t size) {
  if (!text && !module->from_file)
    return fail("the module has no file to read again: give reload the new source");
  Source source = module->source;
  source.names = (Strings){0};
  source.sealed = false; /* new text for a saved graph's module finds its headers as any does */
  source.headers = (Headers){0};
  Status status = set_text(&source, text, size);
  if (status != OK) return status;
  for (size_t i = 0; status == OK && i < module->source.names.count; i++) {
    const Kernel *kernel = known_kernel(module, module->source.names.at[i]);
    if (kernel && kernel->users > 0) status = add_string(&source.names, kernel->signature->name);
  }
  if (status == OK) status = replace_code(module, &source);
  Source unused = status == OK ? module->source : source;
  if (status == OK) module->source = source;
  mem_free((char *)unused.text);
  strings_free(&unused.names);
  headers_free(&unused.headers);
  return status;
}

/* An instance of a template joins the module's one program, so that it sees the same globals. */
static Status instantiate(Module *module, const char *name) {
  Strings *names = &module->source.names;
  TRY(add_string(names, name));
  Status status = replace_code(module, &module->source);
  if (status != OK) mem_free(names->at[--names->count]);
  return status;
}

static Status only_kernel(const Program *program, const char **name) {
  if (program->refused.count) return fail("%s", program->refused.at[0].why);
  if (program->kernels.count == 0)
    return fail("the source has no kernel (__global__ function); a template needs a name such as "
                "\"scale<float>\"%s%s",
                program->log.size ? "\n" : "", text_string(&program->log));
  *name = program->kernels.at[0].name;
  if (program->kernels.count == 1) return OK;
  Text names = {0};
  for (size_t i = 0; i < program->kernels.count; i++)
    text_format(&names, "%s%s", i ? ", " : "", program->kernels.at[i].name);
  error_set("the source has several kernels, so name one: %s", text_string(&names));
  text_free(&names);
  return FAILED;
}

Status module_kernel(Module *module, const char *name, Kernel **out) {
  if (!name) TRY(only_kernel(loaded_program(module->loaded.at), &name));
  Kernel *kernel = known_kernel(module, name);
  if (!kernel) {
    TRY(program_check_refused(loaded_program(module->loaded.at), name));
    if (!program_find_kernel(loaded_program(module->loaded.at), name))
      TRY(instantiate(module, name));
    const Signature *signature = program_find_kernel(loaded_program(module->loaded.at), name);
    if (!signature) return fail("'%s' is not a kernel", name);
    TRY(VECTOR_RESERVE(module->kernels, module->kernels.count + 1));
    if (!(kernel = kernel_new(module, signature))) return FAILED;
    module->kernels.at[module->kernels.count++] = kernel;
  }
  kernel_retain(kernel);
  *out = kernel;
  return OK;
}

Status module_global(Module *module, Device *device, const char *name, Buffer *out) {
  LoadedModule *loaded;
  TRY(module_on_device(module, device, &loaded));
  const Program *program = loaded_program(loaded);
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < program->variables.count; i++) {
    const Variable *variable = &program->variables.at[i];
    if (variable->hidden) continue;
    suggest_offer(&nearest, variable->name);
    if (strcmp(variable->name, name) != 0) continue;
    int64_t count = (int64_t)(variable->size / dtypes[variable->dtype].size);
    Layout *layout;
    TRY(layout_new(variable->dtype, 1, &count, &layout));
    storage_retain(loaded->globals[i]);
    *out = (Buffer){loaded->globals[i], 0, layout};
    return OK;
  }
  return fail_unknown(&nearest, "global");
}

Status module_ptx(Module *module, const Text **out) {
  for (size_t i = 0; i < module->loaded.count; i++) {
    *out = &loaded_program(&module->loaded.at[i])->ptx;
    if ((*out)->size) return OK;
  }
  if (module->source.declarations) return fail("a cubin has no PTX");
  *out = &module->for_ptx.ptx;
  if ((*out)->size) return OK;
  program_free(&module->for_ptx);
  return error_within(program_for_target(PTX_TARGET, &module->source, &module->for_ptx),
                      "PTX needs NVRTC");
}
