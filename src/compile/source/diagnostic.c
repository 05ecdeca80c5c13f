#include "compile/source/diagnostic.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_SHOWN = 10 };

static const char CONTEXT[] = " at line ";

static const char *find(const char *at, const char *end, const char *text) {
  return memmem(at, (size_t)(end - at), text, strlen(text));
}

bool diagnostic_next_error(Diagnostic *error) {
  for (const char *at = error->at + error->size; *(at += *at == '\n');) {
    const char *heading_end = strchrnul(at, '\n'), *end = heading_end;
    while (*end && end[1] == ' ') end = strchrnul(end + 1, '\n');
    *error = (Diagnostic){at, (int)(end - at)};
    if (find(at, heading_end, " error: ") || find(at, heading_end, " error #")) return true;
    at = end;
  }
  return false;
}

/* The colon in the heading's "file:12: ", or NULL. */
static const char *colon_of(const Diagnostic *error) {
  for (const char *at = error->at; *at && *at != '\n'; at++)
    if (*at == ':' && isdigit((unsigned char)at[1]) &&
        starts_with(at + 1 + strspn(at + 1, "0123456789"), ": "))
      return at;
  return NULL;
}

/* The number in the nth "at line 9", or NULL. */
static const char *context_of(const Diagnostic *error, size_t n) {
  const char *at = strchrnul(error->at, '\n'), *end = error->at + error->size;
  while (n-- > 0 && at && (at = find(at, end, CONTEXT))) at += strlen(CONTEXT);
  return at;
}

size_t diagnostic_places(const Diagnostic *error) {
  size_t count = colon_of(error) != NULL;
  while (count && context_of(error, count)) count++;
  return count;
}

bool diagnostic_line(const Diagnostic *error, size_t place, const Unit *unit, Line *line) {
  const char *path = error->at, *path_end = colon_of(error);
  char *rest;
  long number = strtol(place ? context_of(error, place) : path_end + 1, &rest, 10);
  if (place && starts_with(rest, " of ")) path_end = strchrnul(path = rest + strlen(" of "), '\n');
  size_t size = (size_t)(path_end - path);
  for (size_t i = 0; i < unit->files.count; i++) {
    const UnitFile *file = &unit->files.at[i];
    if (file->wraps || strncmp(file->path, path, size) != 0 || file->path[size]) continue;
    const char *start = unit_line(file, number);
    if (start) *line = (Line){i, start, strchrnul(start, '\n')};
    return start != NULL;
  }
  return false;
}

bool diagnostic_is_assertion(const Diagnostic *error) {
  const char *end = strchrnul(error->at, '\n');
  return find(error->at, end, "assertion failed") || find(error->at, end, "static_assert failed");
}

bool diagnostic_is_syntax(const Diagnostic *error) {
  return find(error->at, strchrnul(error->at, '\n'), "error: expected ");
}

bool diagnostic_misses_body(const Diagnostic *error) {
  const char *end = strchrnul(error->at, '\n');
  return find(error->at, end, "not defined") || find(error->at, end, "never defined") ||
         find(error->at, end, "must be defined");
}

Token diagnostic_subject(const Diagnostic *error) {
  const char *end = strchrnul(error->at, '\n'), *quote = find(error->at, end, " '");
  Token word = {""};
  Lexer lexer = {quote ? quote + 2 : end, end, true};
  long depth = 0;
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    if (!depth && (t.kind == '(' || *t.at == '\'')) break;
    depth += (t.kind == '<') - (t.kind == '>');
    if (!depth && t.kind == TOKEN_WORD) word = t;
  }
  return word;
}

static void put_errors(const char *diagnostics, Text *text, int *shown) {
  Diagnostic error = {diagnostics};
  bool any = diagnostic_next_error(&error);
  if (!any) text_format(text, "%s%s", text->size ? "\n" : "", diagnostics);
  for (; any && *shown < MOST_SHOWN; any = diagnostic_next_error(&error), ++*shown)
    text_format(text, "%s%.*s", text->size ? "\n" : "", error.size, error.at);
}

void diagnostics_put_first(const char *diagnostics, Text *text) {
  put_errors(diagnostics, text, &(int){0});
}

void diagnostics_put_rounds(const Strings *rounds, Text *text) {
  int shown = 0;
  for (size_t i = 0; i < rounds->count; i++) put_errors(rounds->at[i], text, &shown);
}
