#include "backend/cpu/compile/lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/compile/toolchain.h"

enum { QUOTE_LIMIT = 160 };

/* Each file is its path and its text, both ending in a NUL. Last comes where the first starts. */
Status lines_attach(Text *image, const Unit *unit) {
  size_t start = image->size;
  for (size_t i = 0; i < unit->files.count; i++) {
    words_add(image, "", unit->files.at[i].path);
    words_add(image, "", unit->files.at[i].text.data);
  }
  text_add(image, &start, sizeof start);
  return text_status(image);
}

static const char *after(const char *string) { return string + strlen(string) + 1; }

/* Debug information has its own spelling of folders, so the path that ends most alike wins. */
static const char *find_file(const Text *image, const char *path) {
  size_t start, best = 0, size = strlen(path);
  const char *end = image->data + image->size - sizeof start, *found = NULL;
  memcpy(&start, end, sizeof start);
  for (const char *file = image->data + start; file < end; file = after(after(file))) {
    size_t length = strlen(file), alike = 0;
    while (alike < size && alike < length && file[length - alike - 1] == path[size - alike - 1])
      alike++;
    if (alike > best && alike >= strlen(basename(path)) && alike >= strlen(basename(file)))
      best = alike, found = file;
  }
  return found;
}

/* The text starts with a #line directive. */
static void quote_line(const char *source, long line, Text *text) {
  for (long at = strtol(source + strlen("#line"), NULL, 10); source && at <= line; at++)
    if ((source = strchr(source, '\n'))) source++;
  if (!source) return;
  source += strspn(source, " \t");
  size_t size = strcspn(source, "\n");
  while (size && source[size - 1] == ' ') size--;
  if (size) text_format(text, ": %.*s", size < QUOTE_LIMIT ? (int)size : QUOTE_LIMIT, source);
}

/* addr2line gives "path:line" for each function at an address, from the innermost outwards. */
static bool describe_first(const Text *image, char *frames, Text *text) {
  for (char *frame; (frame = strsep(&frames, "\n"));) {
    char *colon = strrchr(frame, ':');
    long line = colon ? strtol(colon + 1, NULL, 10) : 0;
    if (!line || strstr(frame, "/kernels/cpu/")) continue;
    *colon = '\0';
    const char *file = find_file(image, frame);
    if (!file) continue;
    text_format(text, "%s:%ld", file, line);
    quote_line(after(file), line, text);
    return true;
  }
  return false;
}

static Status look_up(Toolchain *toolchain, const Text *image, const uint32_t *calls,
                      size_t count) {
  TRY(toolchain_open(toolchain));
  TRY(toolchain_write(toolchain, "module.so", image->data, image->size));
  Text words = {0};
  words_split(&words, "-i -e");
  words_add(&words, "", toolchain_path(toolchain, "module.so").text);
  for (size_t i = 0; i < count; i++) {
    char number[16];
    snprintf(number, sizeof number, "%x", calls[i] - 1); /* inside the call, not after it */
    words_add(&words, "0x", number);
  }
  Status status = toolchain_run_tool(toolchain, "addr2line", &words);
  text_free(&words);
  return status;
}

void lines_describe(const Text *image, const uint32_t *calls, size_t count, Text *text) {
  Toolchain toolchain = {0};
  if (look_up(&toolchain, image, calls, count) != OK)
    text_format(text, "an unknown line (%s)", error_message());
  else if (!describe_first(image, toolchain.messages.data, text)) text_put(text, "an unknown line");
  toolchain_close(&toolchain);
}
