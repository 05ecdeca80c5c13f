#include "backend/cpu/compile/diagnostics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ERRORS = 200, MOST_WARNINGS = 10, WIDEST_LINE = 400 };

/* "file:line:column: message", or a line of context: "    inlined from 'f' at file:line:column". */
typedef struct Message {
  const char *file, *text;
  int file_size, text_size;
  long line, column;
} Message;

static const char *next_line(const char *at) {
  at += strcspn(at, "\n");
  return at + (*at == '\n');
}

static bool parse(const char *at, Message *message) {
  const char *end = at + strcspn(at, "\n");
  if (starts_with(at, "    inlined from ")) {
    const char *place = memmem(at, (size_t)(end - at), "' at ", 5);
    at = place ? place + 5 : end;
  } else if (*at == ' ' || starts_with(at, "In file included")) {
    return false;
  }
  for (const char *colon = at; colon < end; colon++) {
    if (*colon != ':' || !isdigit((unsigned char)colon[1])) continue;
    char *rest;
    *message = (Message){at, .file_size = (int)(colon - at), .line = strtol(colon + 1, &rest, 10)};
    if (*rest != ':') continue;
    if (isdigit((unsigned char)rest[1])) message->column = strtol(rest + 1, &rest, 10);
    message->text = rest + strspn(rest, ":, ");
    message->text_size = (int)(end - message->text);
    return true;
  }
  return false;
}

static bool is_error(const Message *message) {
  return starts_with(message->text, "error: ") || starts_with(message->text, "fatal error: ");
}

static bool is_headline(const Message *message) {
  return is_error(message) || starts_with(message->text, "warning: ");
}

static bool is_in(const Message *message, const char *file) {
  return (size_t)message->file_size == strlen(file) && starts_with(message->file, file);
}

static const char *source_line(const Unit *unit, const Message *place) {
  for (size_t i = 0; i < unit->files.count; i++)
    if (is_in(place, unit->files.at[i].path)) return unit_line(&unit->files.at[i], place->line);
  return NULL;
}

static void show(const Unit *unit, const Message *place, const Message *message, bool caret,
                 Text *text) {
  const char *words = message->text, *end = words + message->text_size;
  const char *gpu_only = memmem(words, (size_t)(end - words), "gpu only: ", 10);
  text_format(text, "%.*s:%ld: ", place->file_size, place->file, place->line);
  if (gpu_only) {
    const char *what = gpu_only + 10;
    text_format(text, "error: %.*s needs a GPU; the CPU back end cannot run it\n",
                (int)strcspn(what, "\"\n"), what);
  } else {
    text_format(text, "%.*s\n", message->text_size, words);
  }
  const char *line = source_line(unit, place);
  long width = line ? (long)strcspn(line, "\r\n") : 0;
  if (!width || width > WIDEST_LINE) return;
  text_format(text, "  %.*s\n", (int)width, line);
  if (!caret || place->column < 1 || place->column > width + 1) return;
  text_put(text, "  ");
  for (long i = 0; i < place->column - 1; i++)
    if ((line[i] & 0xC0) != 0x80) text_put(text, line[i] == '\t' ? "\t" : " ");
  text_put(text, "^\n");
}

static bool is_users(const Message *message, const char *folder) {
  return !starts_with(message->file, folder) && !is_in(message, PROBE_FILE);
}

/* Finds the user's line that led to a message in the notes after it, where Clang puts it, and GCC
   does for macros. */
static bool find_cause(const char *at, const char *folder, Message *place) {
  for (Message note; *at; at = next_line(at)) {
    if (!parse(at, &note)) continue;
    if (!starts_with(note.text, "note: ")) break;
    if (!is_users(&note, folder)) continue;
    *place = note;
    return true;
  }
  return false;
}

/* "In file included from file:line:", and then "    from file:line:" outwards. */
static bool parse_inclusion(const char *at, Message *place) {
  at += strspn(at, " ");
  if (starts_with(at, "In file included ")) at += strlen("In file included ");
  if (!starts_with(at, "from ")) return false;
  const char *file = at + strlen("from "), *end = file + strcspn(file, "\n");
  const char *colon = end - 1 > file ? memrchr(file, ':', (size_t)(end - 1 - file)) : NULL;
  if (colon)
    *place = (Message){file, .file_size = (int)(colon - file), .line = strtol(colon + 1, NULL, 10)};
  return colon != NULL;
}

void diagnostics_format(const char *messages, const Unit *unit, const char *folder, bool carets,
                        Text *text) {
  Message message, context = {0}, last = {0}, outermost = {0};
  int shown = 0, warnings = 0;
  for (const char *at = messages; *at && shown < MOST_ERRORS; at = next_line(at)) {
    bool included = parse_inclusion(at, &message);
    if (included || (parse(at, &message) && !is_headline(&message))) {
      if (!included && starts_with(message.text, "note: ")) continue;
      if (is_users(&message, folder) && (!context.line || !context.column)) context = message;
      if (!included && is_users(&message, folder)) outermost = message;
    } else if (!parse(at, &message)) {
      if (*at != ' ') outermost = (Message){0}; /* GCC has gone on to another function */
    } else if (is_error(&message) || warnings++ < MOST_WARNINGS) {
      Message place = message;
      if (!is_users(&message, folder) && !find_cause(next_line(at), folder, &place) && context.line)
        place = context;
      context = (Message){0};
      if (shown && place.line == last.line && !outermost.line &&
          message.text_size == last.text_size &&
          memcmp(message.text, last.text, (size_t)last.text_size) == 0)
        continue;
      show(unit, &place, &message, carets, text);
      if (outermost.line && outermost.line != place.line)
        text_format(text, "  as used at line %ld of %.*s\n", outermost.line, outermost.file_size,
                    outermost.file);
      last = message;
      last.line = place.line;
      shown++;
    }
  }
  if (!shown) text_put(text, messages);
  while (text->size && text->data[text->size - 1] == '\n') text->data[--text->size] = '\0';
}

long diagnostics_probe(const char *messages, Text *why) {
  Message message;
  for (const char *at = messages; *at; at = next_line(at)) {
    if (!parse(at, &message) || !is_error(&message)) continue;
    if (!is_in(&message, PROBE_FILE)) break;
    text_add(why, message.text, (size_t)message.text_size);
    return message.line - 1;
  }
  return -1;
}
