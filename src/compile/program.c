#include "compile/program.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>

#include "base/embedded.h"
#include "compile/cache.h"
#include "compile/source/unit.h"

void identify_file(Text *identity, const char *path) {
  struct stat info = {0};
  stat(path, &info);
  text_format(identity, "%s %lld %lld.%ld\n", path, (long long)info.st_size,
              (long long)info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
}

/* Each ingredient goes in as its digest, so no two lists of them can run together. */
static void mix(Text *recipe, const char *data, size_t size) {
  Digest digest = digest_of(data, size);
  text_add(recipe, &digest, sizeof digest);
}

static void mix_strings(Text *recipe, const Strings *strings) {
  text_add(recipe, &strings->count, sizeof strings->count);
  for (size_t i = 0; i < strings->count; i++) mix(recipe, strings->at[i], strlen(strings->at[i]));
}

/* What is the same for every source: the compiler, the target, and this library. */
static Status describe_tools(const Compiler *compiler, const char *target, Text *tools) {
  TRY(compiler->identify(target, tools));
  text_format(tools, "\n%s\n", target);
  Dl_info library;
  if (dladdr(embedded_files, &library) && library.dli_fname)
    identify_file(tools, library.dli_fname);
  for (const Embedded *file = embedded_files; file->path; file++)
    if (starts_with(file->path, "kernels/")) mix(tools, file->text, strlen(file->text));
  return text_status(tools);
}

typedef struct Fingerprint {
  Digest key;
  bool complete; /* it covers every file of the user's that the compiler could read */
} Fingerprint;

/* Includes are looked up afresh each time, which notices a header that shadows another. */
static Status take_fingerprint(const Text *tools, const Source *source, Fingerprint *print,
                               Strings *headers) {
  Unit unit = {0};
  Text recipe = {0};
  Status status = unit_read(source, &unit);
  mix(&recipe, tools->data, tools->size);
  mix_strings(&recipe, &source->defines);
  mix_strings(&recipe, &source->include);
  mix_strings(&recipe, &source->options);
  mix_strings(&recipe, &source->names);
  for (size_t i = 0; status == OK && i < unit.files.count; i++) {
    const UnitFile *file = &unit.files.at[i];
    mix(&recipe, file->text.data, file->text.size);
    if (headers && i > 0) status = strings_add(headers, file->path, strlen(file->path));
  }
  if (status == OK) status = text_status(&recipe);
  *print = (Fingerprint){digest_of(text_string(&recipe), recipe.size), !unit.open_ended};
  text_free(&recipe);
  unit_free(&unit);
  return status;
}

static Status build(const Compiler *compiler, const char *target, const Source *source,
                    Program *program, Text *tools, Strings *headers) {
  Fingerprint before, after;
  TRY(describe_tools(compiler, target, tools));
  TRY(take_fingerprint(tools, source, &before, headers));
  if (before.complete && cache_load(before.key, program)) return OK;
  TRY(compiler->compile(target, source, program));
  /* A header that was edited meanwhile would put new code under the old key. */
  if (before.complete && take_fingerprint(tools, source, &after, NULL) == OK &&
      memcmp(&before.key, &after.key, sizeof after.key) == 0)
    cache_store(before.key, program);
  return OK;
}

Status program_build(const Compiler *compiler, const char *target, const Source *source,
                     Program *program) {
  *program = (Program){0};
  Text tools = {0};
  Strings headers = {0};
  Status status = build(compiler, target, source, program, &tools, &headers);
  text_free(&tools);
  strings_free(&program->files);
  program->files = headers;
  if (status != OK) program_free(program);
  return status;
}

static void signature_free(Signature *kernel) {
  for (size_t i = 0; i < kernel->parameters.count; i++) {
    mem_free(kernel->parameters.at[i].name);
    mem_free(kernel->parameters.at[i].type);
  }
  mem_free(kernel->parameters.at);
  mem_free(kernel->name);
  mem_free(kernel->symbol);
}

void program_free(Program *program) {
  text_free(&program->image);
  text_free(&program->ptx);
  text_free(&program->log);
  for (size_t i = 0; i < program->kernels.count; i++) signature_free(&program->kernels.at[i]);
  for (size_t i = 0; i < program->variables.count; i++) {
    mem_free(program->variables.at[i].name);
    mem_free(program->variables.at[i].symbol);
  }
  mem_free(program->kernels.at);
  mem_free(program->variables.at);
  strings_free(&program->files);
  *program = (Program){0};
}

const Signature *program_find_kernel(const Program *program, const char *name) {
  for (size_t i = 0; i < program->kernels.count; i++)
    if (strcmp(program->kernels.at[i].name, name) == 0) return &program->kernels.at[i];
  return NULL;
}

bool signature_matches(const Signature *a, const Signature *b) {
  if (a->size != b->size || a->parameters.count != b->parameters.count) return false;
  for (size_t i = 0; i < a->parameters.count; i++) {
    const Parameter *p = &a->parameters.at[i], *q = &b->parameters.at[i];
    if (p->kind != q->kind || p->dtype != q->dtype || p->lanes != q->lanes ||
        p->is_char != q->is_char || p->read_only != q->read_only ||
        p->target_align != q->target_align || p->offset != q->offset || p->size != q->size)
      return false;
  }
  return true;
}
