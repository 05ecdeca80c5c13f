#include "backend/cuda/nvrtc/routine.h"

#include <ctype.h>

#include "base/map.h"

const char *span_find(Span span, const char *text) {
  return memmem(span.at, (size_t)(span.end - span.at), text, strlen(text));
}

static const char *next_header(const char *line) {
  for (const char *end; *line; line = end + (*end == '\n')) {
    end = line + strcspn(line, "\n");
    Span text = {line, end};
    if (*line == '.' && (span_find(text, ".entry ") || span_find(text, ".func "))) break;
  }
  return line;
}

bool routine_next(Routine *routine) {
  const char *header = next_header(routine->end), *line_end = header + strcspn(header, "\n");
  if (!*header) return false;
  const char *entry = span_find((Span){header, line_end}, ".entry ");
  const char *opening = header + strcspn(header, "{;");
  routine->symbol = entry ? entry + strlen(".entry ") : NULL;
  routine->end = next_header(line_end);
  routine->body = *opening == '{' && opening < routine->end ? opening + 1 : routine->end;
  return true;
}

/* Passes over a comment, or a .loc, which has no semicolon. It gives `at` if there is neither. */
static const char *skip_remark(const char *at, const char *end) {
  const char *stop;
  if (starts_with(at, "/*")) return (stop = span_find((Span){at + 1, end}, "*/")) ? stop + 2 : end;
  if (!starts_with(at, "//") && !starts_with(at, ".loc\t") && !starts_with(at, ".loc ")) return at;
  return (stop = span_find((Span){at, end}, "\n")) ? stop : end;
}

static const char *step(const char *at, const char *end) {
  const char *after = skip_remark(at, end);
  return after == at ? at + 1 : after;
}

static const char *skip_blanks(const char *at, const char *end) {
  while (at < end && (isspace((unsigned char)*at) || skip_remark(at, end) != at))
    at = step(at, end);
  return at;
}

static const char *skip_word(const char *at, const char *end) {
  for (; at < end; at++) {
    if (starts_with(at, "::")) at++;
    else if (!isalnum((unsigned char)*at) && !(*at & 0x80) && !strchr("_$%.", *at)) break;
  }
  return at;
}

/* The first of `stops` that leaves no brace open, or else the end. */
static const char *find_outermost(const char *at, const char *end, const char *stops) {
  for (int depth = 0; at < end; at = step(at, end)) {
    depth += (*at == '{') - (*at == '}');
    if (depth <= 0 && strchr(stops, *at)) break;
  }
  return at;
}

static Statement read_statement(const char *at, const char *end) {
  const char *last = skip_blanks(skip_word(at, end), end);
  bool is_label = *last == ':';
  if (!is_label) last = find_outermost(at, end, *at == '{' ? "}" : ";");
  Span text = {at, last + (last < end)};
  if (is_label || *at == '{' || *at == '.') return (Statement){text, {at, at}, text};
  Span rest = text, opcode = {at, at};
  if (*at == '@') span_take_word(&rest, &opcode);
  span_take_word(&rest, &opcode);
  rest.at = skip_blanks(rest.at, rest.end);
  rest.end = *rest.at == '[' ? rest.at : find_outermost(rest.at, rest.end, ",");
  return (Statement){text, opcode, rest};
}

Status routine_read(const Routine *routine, Statements *statements) {
  const char *at = routine->body, *end = routine->end;
  while ((at = skip_blanks(at, end)) < end && *at != '}') {
    Statement statement = read_statement(at, end);
    TRY(VECTOR_PUSH(*statements, statement));
    at = statement.text.end;
  }
  return OK;
}

bool span_take_word(Span *rest, Span *word) {
  while ((rest->at = skip_blanks(rest->at, rest->end)) < rest->end) {
    Span found = {rest->at, skip_word(rest->at, rest->end)};
    rest->at = found.end + (found.end == found.at);
    if (found.end == found.at || *found.at == '.' || isdigit((unsigned char)*found.at)) continue;
    *word = found;
    return true;
  }
  return false;
}

static size_t stem_size(Span word) {
  const char *suffix = span_find(word, ".");
  return (size_t)((suffix ? suffix : word.end) - word.at);
}

bool word_among(Span word, const char *stems) {
  size_t size = stem_size(word);
  for (const char *at = stems; *at; at = strchr(at, ' ') + 1)
    if (strcspn(at, " ") == size && memcmp(at, word.at, size) == 0) return true;
  return false;
}

uint64_t word_key(Span word) {
  uint64_t key = 1;
  for (size_t i = 0, size = stem_size(word); i < size; i++)
    key = key_mix(key, (unsigned char)word.at[i]);
  return key;
}
