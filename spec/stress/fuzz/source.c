/* A source on its way to a compiler: scanned raw, then with its includes followed and its host code
   blanked, which must move no line and no column. */
#include <sys/stat.h>

#include "backend/cpu/compile/inline_ptx.h"
#include "backend/cuda/nvrtc/constants.h"
#include "backend/cuda/nvrtc/gnu.h"
#include "backend/cuda/nvrtc/pdl.h"
#include "compile/source/implied.h"
#include "compile/source/prune.h"
#include "compile/source/token.h"
#include "fuzz.h"

#define HEADER "spec/cpu/corpus/common.cuh"

static bool parsing; /* libFuzzer has files of its own to find */

/* Whatever a source includes, this one header is all that it finds. */
int __real_stat(const char *path, struct stat *info);
int __wrap_stat(const char *path, struct stat *info) {
  return !parsing || strcmp(path, HEADER) == 0 ? __real_stat(path, info) : -1;
}

static void check_places(const Text *whole, const Text *pruned) {
  assert(pruned->size >= whole->size);
  for (size_t i = 0; i < whole->size; i++)
    assert((whole->data[i] == '\n') == (pruned->data[i] == '\n'));
}

/* The source's size decides how many rounds have failed, and where. */
static Status blame_some_lines(const Source *source, Failures *failures) {
  for (size_t round = 0; round < source->size % 3; round++)
    TRY(strings_format(&failures->rounds, "%s:%zu: error: wrong\n  at line %zu\nld: error: no 'f'",
                       source->file, source->size % 11 + round, source->size % 7));
  return OK;
}

static const char *any_header(const void *compiler, const char *name) { return name; }

static Status prepare(const Source *source, Unit *whole, Unit *pruned, Scan *scan) {
  TRY(unit_read(source, whole));
  TRY(unit_read(source, pruned));
  Failures failures = {.rules = source->size % RULES_COUNT};
  Status status = blame_some_lines(source, &failures);
  if (status == OK) status = prune_host_code(source, &failures, pruned);
  failures_free(&failures);
  TRY(status);
  Text *text = &pruned->files.at[0].text;
  check_places(&whole->files.at[0].text, text);
  Text includes = {0};
  pruned->find_header = any_header;
  status = implied_add(pruned, &failures, &includes);
  if (status == OK) status = gnu_rewrite(pruned, &failures, &includes);
  text_free(&includes);
  TRY(status);
  TRY(constants_promote(pruned));
  TRY(scan_text(text->data, text->size, scan));
  return pdl_insert(scan, text);
}

/* The names of operands and macros are the user's, so any bytes may be looked for among tokens. */
static Status look_for_names(const char *bytes, size_t size) {
  char *names = mem_copy(bytes, size < 64 ? size : 64);
  if (!names) return FAILED;
  Lexer lexer = {bytes, bytes + size};
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    bool among = token_among(t, names);
    assert(among || !token_is(t, names));
  }
  mem_free(names);
  return OK;
}

static Status translate_assembly(const char *bytes, size_t size) {
  char *group = mem_copy(bytes, size);
  if (!group) return FAILED;
  Text statement = {0};
  Status status = inline_ptx_translate(group, &statement);
  text_free(&statement);
  mem_free(group);
  return status;
}

Status fuzz(const char *bytes, size_t size) {
  Scan raw = {0}, scan = {0};
  Unit whole = {0}, pruned = {0};
  parsing = true;
  Status status = look_for_names(bytes, size);
  if (status == OK) status = translate_assembly(bytes, size);
  if (status == OK) status = scan_text(bytes, size, &raw);
  if (status == OK)
    status = prepare(&(Source){bytes, size, "spec/cpu/corpus/fuzzed.cu"}, &whole, &pruned, &scan);
  parsing = false;
  scan_free(&raw);
  scan_free(&scan);
  unit_free(&whole);
  unit_free(&pruned);
  return status;
}
