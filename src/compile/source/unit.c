#include "compile/source/unit.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "compile/program/option.h"
#include "compile/source/headers.h"
#include "compile/source/token.h"

enum { MOST_NAMED = 24, MOST_FILES = 4096, MOST_BYTES = 4 * SOURCE_LIMIT };

typedef struct Reading {
  Unit *unit;
  const Source *source;
  Map seen; /* a file's key -> its index in the unit */
  size_t bytes;
  int line; /* how far the file in hand has been copied */
} Reading;

/* Leaves out a byte-order mark, and makes every line end in LF and every NUL a space. */
static void put_normalised(Text *to, const char *text, size_t size) {
  size_t mark = bom_size(text, size);
  text += mark, size -= mark;
  size_t start = to->size;
  text_add(to, text, size);
  if (to->failed) return;
  char *out = to->data + start;
  for (size_t i = 0; i < size; i++) {
    if (text[i] == '\r' && i + 1 < size && text[i + 1] == '\n') continue;
    *out++ = (char)(text[i] == '\r' ? '\n' : text[i] ? text[i] : ' ');
  }
  *out = '\0';
  to->size = (size_t)(out - to->data);
}

/* Whether a macro touches the end of this string, as in "C"__global__ or "%"PRIu64. */
static bool touches_macro(Token t, const char *end) {
  const char *after = t.at + t.size;
  if (t.kind != TOKEN_LITERAL || after[-1] != '"' || end - after < 2) return false;
  return (*after >= 'A' && *after <= 'Z') || (after[0] == '_' && after[1] == '_');
}

/* nvcc expands such a macro, but NVRTC takes it for the string's suffix, so a space goes between.
   `*copied` is how far the text has been copied to `out`. */
static void part_macros(Lexer lexer, Text *out, const char **copied) {
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    if (t.kind == TOKEN_DIRECTIVE) part_macros(lexer_inside(t), out, copied);
    if (!touches_macro(t, lexer.end)) continue;
    text_add(out, *copied, (size_t)(lexer.at - *copied));
    text_put(out, " ");
    *copied = lexer.at;
  }
}

static void put_source(Text *to, const char *text, size_t size) {
  Text normal = {0};
  put_normalised(&normal, text, size);
  const char *copied = text_string(&normal), *end = copied + normal.size;
  part_macros((Lexer){copied, end}, to, &copied);
  text_add(to, copied, (size_t)(end - copied));
  to->failed |= normal.failed;
  text_free(&normal);
}

static void put_line_directive(Text *text, int line, const char *path) {
  text_format(text, "#line %d \"", line);
  for (const char *c = path; *c; c++)
    text_format(text, *c == '"' || *c == '\\' ? "\\%c" : "%c", (unsigned char)*c < ' ' ? '?' : *c);
  text_put(text, "\"\n");
}

static Status add_file(Unit *unit, const char *path, int line, const char *text, size_t size) {
  if (size >= 2 && (memcmp(text, "\xFF\xFE", 2) == 0 || memcmp(text, "\xFE\xFF", 2) == 0))
    return fail("%s:%d: the text is in UTF-16; save it as UTF-8", path, line);
  TRY(VECTOR_PUSH(unit->files, (UnitFile){.line = line}));
  UnitFile *file = &unit->files.at[unit->files.count - 1];
  snprintf(file->name, sizeof file->name, "gg_file_%zu.h", unit->files.count - 1);
  if (!(file->path = mem_string(path))) return FAILED;
  put_line_directive(&file->text, line, path);
  put_source(&file->text, text, size);
  text_put(&file->text, "\n");
  return text_status(&file->text);
}

/* Sets `*key`, which is the same for all paths to one file, if there is a file at this one. */
static void identify_header(const Source *source, const char *path, uint64_t *key) {
  struct stat info;
  if (!source->sealed && stat(path, &info) == 0 && S_ISREG(info.st_mode))
    *key = (info.st_ino ^ (uint64_t)info.st_dev << 44) << 1 | 1;
  for (size_t i = 0; i < source->headers.count; i++)
    if (strcmp(source->headers.at[i].path, path) == 0) *key = source->headers.at[i].first + 1;
}

static Status add_header(Reading *r, const char *path, uint64_t key) {
  Unit *unit = r->unit;
  Text read = {0};
  const Text *text = r->source->sealed ? &r->source->headers.at[key - 1].text : &read;
  Status status = r->source->sealed ? OK : text_read_file(&read, path, SOURCE_LIMIT);
  r->bytes += text->size;
  if (status == OK && (unit->files.count == MOST_FILES || r->bytes > MOST_BYTES))
    status = fail("the source includes more than %d files or %d bytes", MOST_FILES, MOST_BYTES);
  if (status == OK) status = add_file(unit, path, 1, text_string(text), text->size);
  if (status == OK) {
    unit->files.at[unit->files.count - 1].header = unit->headers.count;
    status = headers_add(&unit->headers, path, unit->headers.count, text->data, text->size);
  }
  text_free(&read);
  return status;
}

static Status look_at(Reading *r, const char *path, size_t *index) {
  Unit *unit = r->unit;
  uint64_t key = 0;
  identify_header(r->source, path, &key);
  if (!key) return OK;
  if ((*index = (uintptr_t)map_get(&r->seen, key))) {
    const UnitFile *file = &unit->files.at[*index];
    return strcmp(file->path, path) ? headers_add(&unit->headers, path, file->header, NULL, 0) : OK;
  }
  *index = unit->files.count;
  TRY(add_header(r, path, key));
  return map_set(&r->seen, key, (void *)*index); /* NOLINT(performance-no-int-to-ptr) */
}

/* Sets `*index` if `name` is a file in `folder`, which is given by its first `size` bytes. */
static Status look_in(Reading *r, const char *folder, size_t size, const char *name,
                      size_t *index) {
  Text path = {0};
  if (*name != '/' && size)
    text_format(&path, "%.*s%s", (int)size, folder, folder[size - 1] == '/' ? "" : "/");
  text_put(&path, name);
  Status status = text_status(&path);
  if (status == OK) status = look_at(r, text_string(&path), index);
  text_free(&path);
  return status;
}

static bool holds(const char *folder, const char *name) {
  char path[PATH_MAX];
  struct stat info;
  return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && stat(path, &info) == 0;
}

/* Each compiler has its own version of the toolkit's headers. */
static bool is_toolkit(const char *folder) {
  return holds(folder, "crt/host_defines.h") || holds(folder, "cuda/std/version");
}

static Status note_host_header(Unit *unit, const char *name) {
  Strings *names = &unit->host_headers;
  for (size_t i = 0; i < names->count; i++)
    if (strcmp(names->at[i], name) == 0) return OK;
  return names->count < MOST_NAMED ? strings_add(names, name, strlen(name)) : OK;
}

/* A header that is nowhere may be one that the user meant to be read, so the log has it too. */
static Status note_absent(Reading *r, size_t from, const char *name, bool quoted) {
  Unit *unit = r->unit;
  bool needs_gpu = unit->for_cpu && header_is_for_gpus(name);
  if (!needs_gpu && header_is_installed(name)) return note_host_header(unit, name);
  if (unit->absent.count == MOST_NAMED) return OK;
  TRY(strings_format(&unit->absent, "%s:%d: note: %c%s%c %s", unit->files.at[from].path, r->line,
                     quoted ? '"' : '<', name, quoted ? '"' : '>',
                     needs_gpu ? "needs a GPU; the CPU back end cannot run it"
                               : "was not found; if kernels need it, add its folder to "
                                 "include={...}"));
  if (!needs_gpu)
    text_format(&unit->log, "%s%s", unit->log.size ? "\n" : "",
                unit->absent.at[unit->absent.count - 1]);
  return text_status(&unit->log);
}

/* Gives what to include in place of `name`, or NULL to leave it to the compiler. */
static Status resolve(Reading *r, size_t from, const char *name, bool quoted, const char **to) {
  const char *path = r->unit->files.at[from].path, *slash = strrchr(path, '/');
  bool host = header_is_framework(name);
  size_t index = 0;
  if (quoted) TRY(look_in(r, path, slash ? (size_t)(slash - path) + 1 : 0, name, &index));
  for (size_t i = 0; !index && !host && i < r->unit->folders.count; i++) {
    const char *folder = r->unit->folders.at[i];
    if (!is_toolkit(folder)) TRY(look_in(r, folder, strlen(folder), name, &index));
  }
  if (index && !quoted) r->unit->files.at[index].whole = true;
  else if (index) r->unit->files.at[index].whole |= r->unit->files.at[from].whole;
  *to = index ? r->unit->files.at[index].name : NULL;
  if (index || !r->unit->find_header) return OK;
  const char *own = r->unit->find_header(r->unit->compiler, name);
  *to = own == name ? NULL : own ? own : header_replacement(name);
  return own ? OK : note_absent(r, from, name, quoted);
}

/* Includes a foreign header through a generated file, because adding directives in place would move
   the lines after them. */
static Status wrap(Reading *r, size_t from, int line, const char *name, const char **to) {
  Unit *unit = r->unit;
  if (unit->files.count == MOST_FILES) return OK;
  Text text = {0};
  text_format(&text, "#include \"gg_before.h\"\n#line %d\n#include <%s>\n#include \"gg_after.h\"",
              line, name);
  Status status = text_status(&text);
  if (status == OK) status = add_file(unit, unit->files.at[from].path, line, text.data, text.size);
  text_free(&text);
  if (status != OK) return status;
  unit->files.at[unit->files.count - 1].wraps = true;
  *to = unit->files.at[unit->files.count - 1].name;
  return OK;
}

/* `*copied` is how far the file's text has been copied to `out`. */
static Status redirect(Reading *r, size_t from, Token directive, Text *out, const char **copied) {
  Lexer l = lexer_inside(directive);
  Token verb = lexer_next(&l), first = lexer_next(&l);
  if (memmem(directive.at, directive.size, "__has_include", 13) || token_is(verb, "include_next"))
    r->unit->open_ended = true;
  if (!token_is(verb, "include") || first.kind == TOKEN_END) return OK;
  bool quoted = *first.at == '"';
  const char *start = first.at + 1;
  const char *end = memchr(start, quoted ? '"' : '>', (size_t)(l.end - start));
  if (!end || (!quoted && first.kind != '<')) return r->unit->open_ended = true, OK;
  char *name = mem_copy(start, (size_t)(end - start));
  const char *to = NULL;
  for (const char *at = *copied; at < first.at; at++) r->line += *at == '\n';
  Status status = name ? resolve(r, from, name, quoted, &to) : FAILED;
  text_add(out, *copied, (size_t)(first.at - *copied));
  *copied = first.at;
  bool foreign = !to || !starts_with(to, "gg_file_");
  if (status == OK && foreign && r->unit->wraps_foreign)
    status = wrap(r, from, r->line, to ? to : name, &to);
  mem_free(name);
  if (!to) return status;
  text_format(out, "\"%s\"", to);
  *copied = end + 1;
  return OK;
}

static Status follow_includes(Reading *r, size_t index) {
  Text old = r->unit->files.at[index].text, out = {0};
  Lexer lexer = {old.data, old.data + old.size};
  const char *copied = old.data;
  Status status = OK;
  r->line = r->unit->files.at[index].line - 1;
  for (Token t; status == OK && (t = lexer_next(&lexer)).kind != TOKEN_END;)
    if (t.kind == TOKEN_DIRECTIVE) status = redirect(r, index, t, &out, &copied);
  text_add(&out, copied, (size_t)(lexer.end - copied));
  text_free(&old);
  r->unit->files.at[index].text = out;
  return status == OK ? text_status(&out) : status;
}

static Status list_folders(const Source *source, Unit *unit) {
  for (size_t i = 0; i < source->include.count; i++)
    TRY(strings_add(&unit->folders, source->include.at[i], strlen(source->include.at[i])));
  for (size_t i = 0; i < source->options.count; i++) {
    const char *folder = option_value(&source->options, &i, "-I", "--include-path");
    if (folder && *folder) TRY(strings_add(&unit->folders, folder, strlen(folder)));
    else if (strstr(source->options.at[i], "-include")) unit->open_ended = true;
  }
  return OK;
}

Status unit_read(const Source *source, Unit *unit) {
  const char *file = source->file ? source->file : "source";
  if (source->size > SOURCE_LIMIT)
    return fail("%s: the source is larger than the limit of %d bytes", file, SOURCE_LIMIT);
  TRY(list_folders(source, unit));
  TRY(add_file(unit, file, 1, source->text, source->size));
  Reading r = {unit, source};
  Status status = OK;
  for (size_t i = 0; status == OK && i < unit->files.count; i++)
    if (!unit->files.at[i].wraps) status = follow_includes(&r, i);
  map_free(&r.seen);
  return status;
}

Status unit_alias(UnitFile *file, const char *path) {
  Text old = file->text;
  file->text = (Text){0};
  put_line_directive(&file->text, file->line, path);
  text_put(&file->text, strchr(old.data, '\n') + 1);
  text_free(&old);
  return text_status(&file->text);
}

bool unit_mentions(const Unit *unit, const char *text) {
  for (size_t i = 0; i < unit->files.count; i++)
    if (strstr(unit->files.at[i].text.data, text)) return true;
  return false;
}

bool unit_designates(const Unit *unit) {
  for (size_t i = 0; i < unit->files.count; i++)
    for (const char *at = unit->files.at[i].text.data; (at = strchr(at, '{'));) {
      at += 1 + strspn(at + 1, " \t\n\\");
      if (*at == '.' && (isalpha((unsigned char)at[1]) || at[1] == '_')) return true;
    }
  return false;
}

const char *unit_line(const UnitFile *file, long number) {
  const char *at = strchr(text_string(&file->text), '\n'); /* the end of the #line directive */
  for (long line = file->line; at && line < number; line++) at = strchr(at + 1, '\n');
  return at && number >= file->line ? at + 1 : NULL;
}

long unit_line_number(const UnitFile *file, const char *at) {
  long line = file->line - 1; /* the first line is the #line directive */
  for (const char *c = file->text.data; c < at; c++) line += *c == '\n';
  return line;
}

/* How NVRTC, GCC and Clang say that they do not know a name. */
static bool misses_name(const char *diagnostics) {
  static const char *const phrases[] = {"undefined",       "declared",  "not name", "not a ",
                                        "no member",       "has no",    "unknown",  "no template",
                                        "incomplete type", "must be a", "expected"};
  for (size_t i = 0; i < COUNT_OF(phrases); i++)
    if (strstr(diagnostics, phrases[i])) return true;
  return false;
}

static bool quotes(const char *diagnostics, const char *name) {
  size_t size = strlen(name);
  for (const char *at = diagnostics; (at = strstr(at, name)); at += size)
    if (at > diagnostics && at[size] && strchr("\"'\xE2", at[size]) && strchr("\"'\x98", at[-1]))
      return true;
  return false;
}

/* Whether they quote a name such as cudaMalloc, and a line that calls it. */
static bool misses_runtime(const char *diagnostics) {
  for (const char *at = diagnostics; (at = strstr(at, "cuda")); at++) {
    char name[64];
    int size = 0;
    if (sscanf(at, "%63[A-Za-z0-9_]%n", name, &size) == 1 && isupper((unsigned char)at[4]) &&
        at[size] == '(' && quotes(diagnostics, name))
      return true;
  }
  return false;
}

void unit_explain(const Unit *unit, Text *diagnostics) {
  bool unknown_name = misses_name(text_string(diagnostics));
  for (size_t i = 0; i + 1 < unit->skipped.count; i += 2)
    if (quotes(text_string(diagnostics), unit->skipped.at[i]))
      text_format(diagnostics, "\n%s", unit->skipped.at[i + 1]);
  if (strstr(text_string(diagnostics), "<<<") || strstr(text_string(diagnostics), "kernel launch"))
    text_put(diagnostics, "\nnote: launches from a kernel are unsupported (dynamic parallelism); "
                          "launch both from Lua");
  else if (misses_runtime(text_string(diagnostics)))
    text_put(diagnostics, "\nnote: calls of the CUDA runtime from a kernel are unsupported "
                          "(dynamic parallelism); do that work from Lua");
  if (!unknown_name) return;
  for (size_t i = 0; i < unit->absent.count; i++)
    text_format(diagnostics, "\n%s", unit->absent.at[i]);
  for (size_t i = 0; i < unit->host_headers.count; i++)
    text_format(diagnostics, "%s <%s>",
                i ? "," : "\nnote: kernels cannot use what is in the host's",
                unit->host_headers.at[i]);
}

void unit_free(Unit *unit) {
  for (size_t i = 0; i < unit->files.count; i++) {
    mem_free(unit->files.at[i].path);
    text_free(&unit->files.at[i].text);
  }
  mem_free(unit->files.at);
  headers_free(&unit->headers);
  strings_free(&unit->folders);
  strings_free(&unit->skipped);
  strings_free(&unit->host_headers);
  strings_free(&unit->absent);
  text_free(&unit->log);
  *unit = (Unit){0};
}
