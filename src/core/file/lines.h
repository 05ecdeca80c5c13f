/* The lines of a text file, read a piece at a time. A line ends in LF, CRLF or CR, or with the
   file. */
#ifndef GG_CORE_FILE_LINES_H
#define GG_CORE_FILE_LINES_H

#include "base/mem.h"

enum { LINE_LIMIT = 1 << 20 }; /* bytes, with the line's end */

typedef struct TextSource {
  Status (*read)(void *state, size_t at, void *to, size_t bytes);
  void *state;
  size_t size;
} TextSource;

typedef struct Lines {
  TextSource source;
  size_t fetched; /* bytes of the source */
  size_t number;  /* of the latest line, from 1 */
  char *window;   /* whose bytes from `next` to `end` are yet to be given out */
  char *next, *end;
  bool after_return;
} Lines;

/* Passes a UTF-8 byte order mark. It must be closed afterwards, also if this fails. */
Status lines_open(Lines *lines, TextSource source);
void lines_close(Lines *lines);

/* The next line without its end, or null after the last. The caller may change it, and has it until
   the next call. */
Status lines_next(Lines *lines, char **out);

#endif
