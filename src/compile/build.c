/* The cache's key, or fingerprint, is a digest of all that decides a compilation's result: the
   compiler, the target, this library, the options, and the text of the source and of the user's
   headers. A source whose includes cannot all be followed is never cached. */
#include "compile/build.h"

#include <string.h>
#include <sys/stat.h>

#include "base/embedded.h"
#include "compile/cache.h"
#include "compile/source/diagnostic.h"

void identify_file(Text *identity, const char *path) {
  struct stat info = {0};
  stat(path, &info);
  text_format(identity, "%s %lld %lld.%ld\n", path, (long long)info.st_size,
              (long long)info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
}

/* Each input goes in as its digest, which has a fixed size, so that different lists of inputs never
   give the same bytes. */
static void mix(Text *key_input, const char *data, size_t size) {
  Digest digest = digest_of(data, size);
  text_add(key_input, &digest, sizeof digest);
}

static void mix_strings(Text *key_input, const Strings *strings) {
  text_add(key_input, &strings->count, sizeof strings->count);
  for (size_t i = 0; i < strings->count; i++)
    mix(key_input, strings->at[i], strlen(strings->at[i]));
}

/* What is the same for every source: the compiler, the target, and this library. The library is
   known by its source and not by its file, so a copy or another build of it shares the cache. */
static Status describe_tools(const Compiler *compiler, const char *target, Text *tools) {
  TRY(compiler->identify(target, tools));
  text_format(tools, "\n%s\n%s\n", target, compile_layers_digest);
  return text_status(tools);
}

typedef struct Fingerprint {
  Digest key;
  bool complete; /* it covers every file of the user's that the compiler could read */
} Fingerprint;

/* Includes are looked up afresh each time, which notices a header that shadows another. */
static Status take_fingerprint(const Text *tools, const Source *source, Fingerprint *fingerprint,
                               Headers *headers) {
  Unit unit = {0};
  Text key_input = {0};
  Status status = unit_read(source, &unit);
  mix(&key_input, tools->data, tools->size);
  if (source->copy) mix(&key_input, source->copy, strlen(source->copy));
  mix_strings(&key_input, &source->defines);
  mix_strings(&key_input, &source->include);
  mix_strings(&key_input, &source->options);
  mix_strings(&key_input, &source->names);
  for (size_t i = 0; status == OK && i < unit.files.count; i++)
    mix(&key_input, unit.files.at[i].text.data, unit.files.at[i].text.size);
  if (headers) *headers = unit.headers, unit.headers = (Headers){0};
  if (status == OK) status = text_status(&key_input);
  *fingerprint =
      (Fingerprint){digest_of(text_string(&key_input), key_input.size), !unit.open_ended};
  text_free(&key_input);
  unit_free(&unit);
  return status;
}

static void put_omissions(const Source *source, const Failures *failures, Text *text) {
  if (failures->absent.size)
    text_format(text, "%s%s", text->size ? "\n" : "", failures->absent.data);
  if (!failures->rounds.count) return;
  text_format(text, "%s%s: note: what needs the following was left out", text->size ? "\n" : "",
              source->file ? source->file : "source");
  diagnostics_put_rounds(&failures->rounds, text);
}

/* Each round does without what failed in those before. The log, or an error such as that a kernel
   is unknown, then says what is missing. */
static Status compile_in_rounds(const Compiler *compiler, const char *target, const Source *source,
                                Failures *failures, Program *program) {
  Status status;
  for (size_t before = 0;; before++) {
    status = compiler->compile(target, source, failures, program);
    if (status == OK || failures->rounds.count == before) break;
    program_free(program);
  }
  if (!failures->reported && (failures->rounds.count || failures->absent.size)) {
    Text *log = &program->log;
    if (status != OK) text_free(log), text_put(log, error_message());
    put_omissions(source, failures, log);
    if (text_status(log) != OK) status = FAILED;
    else if (status != OK) error_set("%s", log->data);
  }
  program->refused = failures->refused;
  failures->refused = (Refusals){0};
  failures_free(failures);
  return status;
}

static bool has_more_kernels(const Program *program, const Program *than) {
  for (size_t i = 0; i < than->kernels.count; i++)
    if (!program_find_kernel(program, than->kernels.at[i].name)) return false;
  return program->kernels.count > than->kernels.count;
}

/* Replaces the result so far if these rules lose nothing by comparison, and gain a kernel. */
static Status read_again(const Compiler *compiler, const char *target, const Source *source,
                         Rules rules, Status status, Program *program) {
  char *why = mem_string(status == OK ? "" : error_message());
  if (!why) return FAILED;
  Program other = {0};
  if (compile_in_rounds(compiler, target, source, &(Failures){.rules = rules}, &other) == OK &&
      (status != OK || has_more_kernels(&other, program))) {
    program_free(program);
    *program = other;
    status = OK;
  } else {
    program_free(&other);
    if (status != OK) error_set("%s", why);
  }
  mem_free(why);
  return status;
}

/* A source is first read by NVRTC's rules, under which any function may run on the device and
   int64_t is long long. While that costs a kernel, other rules are tried, each further from those:
   without __GNUC__, for a source that has a portable branch; nvcc's, under which a function with no
   __device__ is the host's and many more names are taken; and nvcc's with int64_t as long. */
static Status compile(const Compiler *compiler, const char *target, const Source *source,
                      Program *program) {
  Failures first = {0};
  Status status = compile_in_rounds(compiler, target, source, &first, program);
  Rules next = first.needs_gnuc ? AS_NVCC : WITHOUT_GNUC;
  for (Rules rules = next; first.has_kernel && rules < RULES_COUNT; rules++)
    if (first.untried >> rules & 1 && (status != OK || program->refused.count))
      status = read_again(compiler, target, source, rules, status, program);
  return status;
}

static Status build(const Compiler *compiler, const char *target, const Source *source,
                    Program *program, Text *tools, Headers *headers) {
  Fingerprint before, after;
  TRY(describe_tools(compiler, target, tools));
  TRY(take_fingerprint(tools, source, &before, headers));
  if (before.complete && cache_load(before.key, program)) return OK;
  TRY(compile(compiler, target, source, program));
  /* A header that was edited meanwhile would put new code under the old key. */
  if (before.complete && take_fingerprint(tools, source, &after, NULL) == OK &&
      memcmp(&before.key, &after.key, sizeof after.key) == 0)
    cache_store(before.key, program);
  return OK;
}

static bool wants_lines(const Source *source) {
  static const char *const options[] = {"-lineinfo", "--generate-line-info", "-G",
                                        "--device-debug"};
  for (size_t i = 0; i < source->options.count; i++)
    for (size_t k = 0; k < COUNT_OF(options); k++)
      if (strcmp(source->options.at[i], options[k]) == 0) return true;
  return false;
}

/* Line information is of no use without a file that has those lines. */
static void copy_unless_filed(const Source *source, Text *copy) {
  Text filed = {0};
  if (!source->file || text_read_file(&filed, source->file, SOURCE_LIMIT) != OK ||
      filed.size != source->size || memcmp(text_string(&filed), source->text, source->size) != 0)
    cache_store_source(source->text, source->size, copy);
  text_free(&filed);
}

Status program_build(const Compiler *compiler, const char *target, const Source *source,
                     Program *program) {
  *program = (Program){0};
  Text tools = {0}, copy = {0};
  Headers headers = {0};
  if (wants_lines(source)) copy_unless_filed(source, &copy);
  Source copied = *source;
  copied.copy = copy.data;
  Status status = text_status(&copy);
  if (status == OK) status = build(compiler, target, &copied, program, &tools, &headers);
  text_free(&copy);
  text_free(&tools);
  program->headers = headers;
  if (status != OK) program_free(program);
  return status;
}
