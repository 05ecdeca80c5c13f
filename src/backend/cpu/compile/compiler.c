/* Three runs of the compiler make a module. Preprocessing shows the scanner exactly which kernels
   there are. Compiling adds an entry for each, and the object's symbols tell their signatures.
   Linking gives every `extern __shared__` array the same place. */
#include "backend/cpu/compile/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/compile/diagnostics.h"
#include "backend/cpu/compile/lines.h"
#include "backend/cpu/compile/object.h"
#include "backend/cpu/compile/options.h"
#include "backend/cpu/compile/rewrite.h"
#include "backend/cpu/compile/toolchain.h"
#include "base/embedded.h"
#include "compile/build.h"
#include "compile/members.h"
#include "compile/reflect.h"
#include "compile/source/implied.h"
#include "compile/source/prune.h"
#include "compile/writable.h"
#include "kernels/cpu/abi.h"

#define OWN_FILES "kernels/cpu/"
#define EXPORT "__gg_export_" /* and the index of a probe */

static const char language_flags[] =
    "-fsigned-char -fno-exceptions -fno-rtti -fno-builtin-printf -U_FORTIFY_SOURCE "
    "-Wno-narrowing -Wno-register -Wno-attributes -Wno-pragmas -O2 -fPIC";
static const char code_flags[] =
    "-c -pipe -fvisibility=hidden -ffunction-sections -fdata-sections -ffp-contract=off "
    "-fno-strict-aliasing -fwrapv -fno-math-errno -fno-finite-loops -fno-threadsafe-statics "
    "-fno-delete-null-pointer-checks -fno-asynchronous-unwind-tables -fno-stack-protector "
    "-fstack-clash-protection -fno-builtin-malloc";
static const char gcc_flags[] = "-fwhole-program -fno-extern-tls-init -fno-gnu-unique "
                                "-fno-section-anchors -fdiagnostics-column-unit=byte";
static const char link_flags[] = "-shared -nostdlib -Wl,-z,defs,-z,norelro,--gc-sections "
                                 "-Wl,--wrap=malloc,--wrap=free -lm -lc -lgcc";

/* In check mode every access must stay where the source has it, and keep its own line. */
static const char check_flags[] =
    "-D__GG_CHECK -g1 -gdwarf-4 -fsanitize=thread,alignment -fno-omit-frame-pointer "
    "-fno-optimize-sibling-calls -fno-builtin-memcpy -fno-builtin-memset -fno-tree-vectorize "
    "-fno-tree-slp-vectorize";
static const char gcc_check_flags[] =
    "-fsanitize=bounds -Wno-tsan --param=tsan-instrument-func-entry-exit=0 -fno-tree-loop-im "
    "-fno-ssa-phiopt -fno-tree-tail-merge -fno-crossjumping -fno-ipa-icf -fno-code-hoisting "
    "-fno-tree-sink";
static const char clang_check_flags[] =
    "-fsanitize=array-bounds -fno-sanitize-thread-func-entry-exit "
    "-mllvm -tsan-instrument-read-before-write -mllvm -simplifycfg-sink-common=false "
    "-mllvm -simplifycfg-hoist-common=false -mllvm -enable-tail-merge=false";
static const char check_link_flags[] =
    "-O2 -fPIC -fvisibility=hidden -fno-exceptions -fno-stack-protector "
    "-fno-omit-frame-pointer -fno-optimize-sibling-calls -w "
    "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset";

typedef struct Build {
  const Source *source;
  Failures *failures;
  Program *program;
  Toolchain toolchain;
  Options options;
  Unit unit;
  Scan scan;
  Probes probes;
  bool clang, checks;
  bool has_hidden; /* variables, which are found by their symbols, so those must stay */
  Text code;       /* preprocessed and rewritten */
  Text object;
  Text scratch, words;
} Build;

static Status write_text(Build *build, const char *name, const Text *text) {
  TRY(text_status(text));
  return toolchain_write(&build->toolchain, name, text->data, text->size);
}

static Status write_string(Build *build, const char *name, const char *text) {
  return toolchain_write(&build->toolchain, name, text, strlen(text));
}

/* A line of headers.txt is a header's name and then its text. */
static Status write_short_headers(Build *build) {
  for (const char *at = embedded_find(OWN_FILES "headers.txt"); *at;) {
    int name_size = (int)strcspn(at, " \n"), size = (int)strcspn(at, "\n");
    char name[128];
    snprintf(name, sizeof name, OWN_FILES "include/%.*s", name_size, at);
    const char *text = at + name_size + strspn(at + name_size, " ");
    if (name_size && *at != '#')
      TRY(toolchain_write(&build->toolchain, name, text, (size_t)(at + size - text)));
    at += size + (at[size] == '\n');
  }
  return OK;
}

static const char *find_header(const void *compiler, const char *name) {
  char line[160], path[160];
  snprintf(line, sizeof line, "\n%s ", name);
  snprintf(path, sizeof path, OWN_FILES "include/%s", name);
  return strstr(embedded_find(OWN_FILES "headers.txt"), line) || embedded_find(path) ? name : NULL;
}

static Status write_inputs(Build *build) {
  for (const Embedded *file = embedded_files; file->path; file++)
    if (starts_with(file->path, "kernels/")) TRY(write_string(build, file->path, file->text));
  TRY(write_short_headers(build));
  text_put(&build->scratch, "#include \"" OWN_FILES "prelude.h\"\n");
  TRY(implied_add(&build->unit, build->failures, &build->scratch));
  for (size_t i = 0; i < build->unit.files.count; i++) {
    char name[64];
    snprintf(name, sizeof name, OWN_FILES "include/%s", build->unit.files.at[i].name);
    TRY(write_text(build, name, &build->unit.files.at[i].text));
  }
  text_format(&build->scratch, "%s#include <assert.h>\n#include <%s>\n",
              text_string(&build->options.directives), build->unit.files.at[0].name);
  return write_text(build, "main.cc", &build->scratch);
}

/* Starts a command line that reads C++. */
static Text *begin_words(Build *build, const char *flags) {
  Text *words = &build->words;
  text_free(words);
  words_split(words, flags);
  words_split(words, language_flags);
  words_add(words, "-std=", build->options.standard);
  words_add(words, "-I", toolchain_path(&build->toolchain, OWN_FILES "include").text);
  for (size_t i = 0; i < build->unit.folders.count; i++)
    words_add(words, "-I", *build->unit.folders.at[i] ? build->unit.folders.at[i] : ".");
  if (build->options.quiet) words_add(words, "", "-w");
  return words;
}

static Text *begin_compile(Build *build) {
  Text *words = begin_words(build, code_flags);
  if (!build->clang) words_split(words, gcc_flags);
  if (build->checks) words_split(words, check_flags);
  if (build->checks) words_split(words, build->clang ? clang_check_flags : gcc_check_flags);
  words_add(words, "-include", toolchain_path(&build->toolchain, OWN_FILES "qualifiers.h").text);
  return words;
}

static void explain(Build *build, bool carets, Text *text) {
  diagnostics_format(text_string(&build->toolchain.messages), &build->unit, build->toolchain.folder,
                     carets, text);
}

/* Ends a round whose diagnostics are in `scratch`. */
static Status reject(Build *build) {
  TRY(text_status(&build->scratch));
  if (!build->scratch.size) return fail("%s made nothing", build->toolchain.command.data);
  TRY(strings_add(&build->failures->rounds, build->scratch.data, build->scratch.size));
  return fail("%s", build->scratch.data);
}

static Status refuse(Build *build, bool carets) {
  text_free(&build->scratch);
  explain(build, carets, &build->scratch);
  return reject(build);
}

static Status preprocess(Build *build) {
  Text *output = &build->scratch;
  text_free(output);
  TRY(toolchain_run(&build->toolchain, "main.cc", begin_words(build, "-E -dD"), output));
  if (!output->size) return refuse(build, true);
  explain(build, true, &build->program->log);
  build->clang = strstr(output->data, "\n#define __clang__ ") != NULL;
  TRY(rewrite_source(output, &build->code));
  const char *users = strstr(output->data, "\n#define " PRELUDE_END);
  if (!users) return fail("%s does not work as a C++ compiler", build->toolchain.command.data);
  TRY(scan_text(users, output->size - (size_t)(users - output->data), &build->scan));
  return reflect_plan(&build->scan, build->source, &build->probes);
}

static Status write_module(Build *build) {
  Text *text = &build->scratch;
  text_free(text);
  members_declare(&build->scan, text);
  text_add(text, build->code.data, build->code.size);
  text_put(text, "#line 1 \"" PROBE_FILE "\"\n");
  for (size_t i = 0; i < build->probes.count; i++) {
    const Probe *probe = &build->probes.at[i];
    if (probe->wanted && (probe->unresolved || strchr(probe->address, '\n')))
      return reflect_refuse(&build->scan, probe->name, "");
    if (!probe->unresolved)
      text_format(text, "__GG_%s(" EXPORT "%zu, (%s), %s)",
                  probe->is_kernel ? "KERNEL" : "VARIABLE", i, probe->carrier, probe->address);
    text_put(text, "\n");
  }
  return write_text(build, "module.cc", text);
}

/* Preprocessing loses columns and macros, so the diagnostics come from compiling the source again
   as it was written. */
static Status refuse_source(Build *build) {
  Text first = build->toolchain.messages, nothing = {0};
  build->toolchain.messages = (Text){0};
  Text *words = begin_compile(build);
  words_split(words, "-fsyntax-only -D__launch_bounds__(...)=");
  Status status = strstr(text_string(&first), "gpu only: ")
                      ? OK
                      : toolchain_run(&build->toolchain, "main.cc", words, &nothing);
  bool again = strstr(text_string(&build->toolchain.messages), "error: ") != NULL;
  text_free(again ? &first : &build->toolchain.messages);
  if (!again) build->toolchain.messages = first;
  text_free(&nothing);
  return status == OK ? refuse(build, again) : status;
}

/* What the scanner took for a kernel or a variable may be none: then it is left out. */
static Status compile_object(Build *build) {
  for (;;) {
    TRY(write_module(build));
    TRY(toolchain_run(&build->toolchain, "module.cc", begin_compile(build), &build->object));
    if (build->object.size) break;
    text_free(&build->scratch);
    size_t index =
        (size_t)diagnostics_probe(text_string(&build->toolchain.messages), &build->scratch);
    if (index >= build->probes.count || build->probes.at[index].unresolved)
      return refuse_source(build);
    Probe *probe = &build->probes.at[index];
    if (probe->wanted)
      return reflect_refuse(&build->scan, probe->name, text_string(&build->scratch));
    probe->unresolved = true;
  }
  if (build->program->log.size && build->toolchain.messages.size)
    text_put(&build->program->log, "\n");
  explain(build, false, &build->program->log);
  return text_status(&build->program->log);
}

typedef struct Found {
  size_t export, carrier; /* symbols */
} Found;

static Status record_probe(Build *build, Object *object, const Probe *probe, Found found) {
  if (probe->unresolved) return OK;
  if (!found.export || !found.carrier) return fail("the compiler left out '%s'", probe->name);
  size_t place = build->program->kernels.count;
  TRY(reflect_record(&build->scan, probe, object_symbol(object, found.export),
                     object_symbol(object, found.carrier), build->program));
  if (!probe->is_kernel) {
    Variable *variable = &build->program->variables.at[build->program->variables.count - 1];
    if (object_unlock_variable(object, found.export)) variable->constant = probe->constant;
    return OK;
  }
  if (place == build->program->kernels.count) return OK; /* it was left out */
  size_t shared =
      object_measure_kernel(object, found.export, &build->program->kernels.at[place].uses);
  if (shared <= GG_DEFAULT_SHARED) return OK;
  text_free(&build->scratch);
  text_format(&build->scratch,
              "%s: error: kernel '%s' uses too much static shared memory: %zu bytes, of at most %d",
              build->unit.files.at[0].path, probe->name, shared, GG_DEFAULT_SHARED);
  return reject(build);
}

static Status record_probes(Build *build, Object *object) {
  size_t count = build->probes.count;
  Found *found = mem_array(count, sizeof *found);
  if (!found) return FAILED;
  for (size_t i = 1; i < object->symbol_count; i++) {
    const char *name = object_symbol(object, i);
    size_t carried = (size_t)reflect_index(name);
    size_t exported = starts_with(name, EXPORT) ? strtoul(name + strlen(EXPORT), NULL, 10) : count;
    if (carried < count) found[carried].carrier = i;
    if (exported < count) found[exported].export = i;
  }
  Status status = OK;
  for (size_t i = 0; i < count && status == OK; i++)
    status = record_probe(build, object, &build->probes.at[i], found[i]);
  mem_free(found);
  return status;
}

static Status record_hidden(Build *build, const Object *object) {
  for (size_t i = 1; i < object->symbol_count; i++) {
    if (!object_is_hidden_state(object, i)) continue;
    TRY(writable_add(build->program, object_symbol(object, i), object->symbols[i].st_size));
    build->has_hidden = true;
  }
  return OK;
}

size_t cpu_constant_bytes(const Program *program) {
  size_t bytes = 0;
  for (size_t i = 0; i < program->variables.count; i++)
    if (program->variables.at[i].constant) bytes += program->variables.at[i].size;
  return bytes;
}

static Status check_constants(const Program *program) {
  size_t bytes = cpu_constant_bytes(program);
  if (bytes <= CONSTANT_LIMIT) return OK;
  return fail("the module has too much constant data: %zu bytes, of at most %d", bytes,
              CONSTANT_LIMIT);
}

/* Global initializers run inside dlopen, on the host's thread, where nothing catches a fault. */
static Status check_initializers(const Build *build, Object *object) {
  if (!object_initializers_need_thread(object)) return OK;
  return fail("%s: error: a global variable's initializer uses threadIdx, shared memory, printf, "
              "assert or the like, which exist only inside a kernel",
              build->unit.files.at[0].path);
}

static Status link_object(Build *build, Object *object) {
  Text *words = &build->words, *image = &build->program->image;
  text_free(words);
  if (build->checks) {
    object_space_variables(object);
    words_add(words, "", toolchain_path(&build->toolchain, "module.o").text);
  }
  if (build->checks) words_split(words, check_link_flags);
  else if (!build->has_hidden) words_split(words, "-s");
  words_split(words, link_flags);
  for (size_t i = 1; i < object->symbol_count; i++) {
    if (!object_is_dynamic_shared(object, i)) continue;
    text_format(words, "-Wl,--defsym=%s", object_symbol(object, i));
    words_add(words, "=", "__gg_dynamic");
  }
  TRY(write_text(build, "module.o", &build->object));
  TRY(toolchain_run(&build->toolchain, build->checks ? OWN_FILES "hooks.cc" : "module.o", words,
                    image));
  if (image->size) return build->checks ? lines_attach(image, &build->unit) : OK;
  text_free(&build->scratch);
  for (const char *at = text_string(&build->toolchain.messages);
       (at = strstr(at, "undefined reference to `"));) {
    at = strchr(at, '`') + 1;
    text_format(&build->scratch, "%s: error: '%.*s' is used but never defined\n",
                build->unit.files.at[0].path, (int)strcspn(at, "'\n"), at);
  }
  return build->scratch.size ? reject(build) : refuse(build, false);
}

static Status run_build(Build *build) {
  TRY(options_read(build->source, &build->options));
  TRY(toolchain_open(&build->toolchain));
  build->unit.find_header = find_header;
  build->unit.for_cpu = true;
  TRY(unit_read(build->source, &build->unit));
  TRY(prune_host_code(build->source, build->failures, &build->unit));
  TRY(write_inputs(build));
  TRY(preprocess(build));
  TRY(compile_object(build));
  Object object;
  TRY(object_open(&object, &build->object));
  Status status = record_probes(build, &object);
  if (status == OK) status = record_hidden(build, &object);
  if (status == OK) status = check_constants(build->program);
  if (status == OK) status = check_initializers(build, &object);
  if (status == OK) status = link_object(build, &object);
  object_close(&object);
  return status;
}

static Status compile(const char *target, const Source *source, Failures *failures,
                      Program *program) {
  Build build = {.source = source,
                 .failures = failures,
                 .program = program,
                 .checks = strcmp(target, CHECK_TARGET) == 0};
  Status status = run_build(&build);
  toolchain_close(&build.toolchain);
  text_free(&build.options.directives);
  unit_free(&build.unit);
  scan_free(&build.scan);
  probes_free(&build.probes);
  text_free(&build.code);
  text_free(&build.object);
  text_free(&build.scratch);
  text_free(&build.words);
  return status;
}

static Status identify(const char *target, Text *identity) {
  Toolchain toolchain = {0};
  Status status = toolchain_find(&toolchain);
  if (status == OK) {
    text_add(identity, toolchain.command.data, toolchain.command.size);
    identify_file(identity, toolchain.command.data);
  }
  toolchain_close(&toolchain);
  return status;
}

void cpu_compiler_describe(Text *text) {
  Toolchain toolchain = {0};
  bool found = toolchain_find(&toolchain) == OK;
  text_format(text, "CPU compiler: %s\n", found ? toolchain.command.data : error_message());
  toolchain_close(&toolchain);
}

const Compiler cpu_compiler = {identify, compile};
