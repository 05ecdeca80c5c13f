/* Growable strings, and lists of strings. */
#ifndef GG_BASE_TEXT_H
#define GG_BASE_TEXT_H

#include <string.h>

#include "base/mem.h"

/* Appending never reports failure: check text_status once, at the end. */
typedef struct Text {
  char *data; /* NUL-terminated; NULL while nothing has been added */
  size_t size, capacity;
  bool failed;
} Text;

void text_add(Text *text, const void *data, size_t size);
void text_put(Text *text, const char *string);
PRINTF_LIKE(2) void text_format(Text *text, const char *format, ...);
Status text_status(const Text *text);
void text_free(Text *text);

static inline const char *text_string(const Text *text) { return text->data ? text->data : ""; }

/* Appends a whole file, unless it is larger than `limit` bytes. */
Status text_read_file(Text *text, const char *path, size_t limit);

static inline bool starts_with(const char *string, const char *prefix) {
  return strncmp(string, prefix, strlen(prefix)) == 0;
}

typedef VECTOR(char *) Strings;

/* For a list that owns its strings. */
Status strings_add(Strings *strings, const char *data, size_t size);
PRINTF_LIKE(2) Status strings_format(Strings *strings, const char *format, ...);
void strings_free(Strings *strings);

/* The size of the byte-order mark that a text starts with, or 0. */
static inline size_t bom_size(const char *text, size_t size) {
  return size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

#endif
