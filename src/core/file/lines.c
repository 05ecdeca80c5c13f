#include "core/file/lines.h"

#include "base/text.h"

/* Moves what is left to the start of the window, and fills the rest. A NUL follows. */
static Status refill(Lines *lines) {
  size_t kept = (size_t)(lines->end - lines->next), size = lines->source.size - lines->fetched;
  if (kept == LINE_LIMIT)
    return fail("line %zu is longer than %d MiB, which is the limit", lines->number + 1,
                LINE_LIMIT >> 20);
  if (size > LINE_LIMIT - kept) size = LINE_LIMIT - kept;
  lines->next = memmove(lines->window, lines->next, kept);
  TRY(lines->source.read(lines->source.state, lines->fetched, lines->next + kept, size));
  lines->fetched += size;
  lines->end = lines->next + kept + size;
  *lines->end = '\0';
  return OK;
}

Status lines_open(Lines *lines, TextSource source) {
  char *window = mem_resize(NULL, (source.size < LINE_LIMIT ? source.size : LINE_LIMIT) + 1);
  *lines = (Lines){source, .window = window, window, window};
  if (!window) return FAILED;
  TRY(refill(lines));
  if (starts_with(window, "\xFF\xFE") || starts_with(window, "\xFE\xFF"))
    return fail("it is UTF-16 or UTF-32 text: save it as UTF-8");
  if (starts_with(window, "\x1F\x8B")) return fail("it is compressed: unpack it with gunzip");
  lines->next += bom_size(window, (size_t)(lines->end - window));
  return OK;
}

void lines_close(Lines *lines) { mem_free(lines->window); }

Status lines_next(Lines *lines, char **out) {
  for (;;) {
    if (lines->after_return && lines->next < lines->end) {
      lines->next += *lines->next == '\n';
      lines->after_return = false;
    }
    char *stop = lines->next + strcspn(lines->next, "\r\n");
    bool has_end = stop < lines->end;
    if (!has_end && lines->fetched < lines->source.size) {
      TRY(refill(lines));
      continue;
    }
    if (has_end && !*stop) return fail("it is not text: line %zu has a NUL", lines->number + 1);
    *out = lines->next < lines->end ? lines->next : NULL;
    lines->number += *out != NULL;
    lines->after_return = *stop == '\r';
    lines->next = stop + has_end;
    *stop = '\0';
    return OK;
  }
}
