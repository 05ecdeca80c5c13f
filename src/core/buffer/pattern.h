/* Where the entries of a sparse matrix are, in compressed sparse row form: those of row i are
   numbers offsets[i] to before offsets[i + 1], and entry k is in column columns[k]. All count from
   0. Libraries follow these numbers blindly, so a pattern is checked when it is made, and nothing
   can write it afterwards. */
#ifndef GG_CORE_BUFFER_PATTERN_H
#define GG_CORE_BUFFER_PATTERN_H

#include "core/buffer/buffer.h"

/* On the host, and not yet checked. */
typedef struct HostPattern {
  int64_t height, width;
  const int64_t *offsets, *columns;
  size_t offset_count, entries;
} HostPattern;

/* Its buffers are read-only, and both int32, or both int64 for a matrix that needs that. */
typedef struct Pattern {
  Buffer offsets, columns;
  int64_t width;
  int64_t longest; /* the most entries in one row */
} Pattern;

/* A row's columns may come in any order, but none twice. */
Status pattern_check(const HostPattern *host);

/* From one that has passed the check. */
Status pattern_new(Placement placement, const HostPattern *host, Pattern *out);
void pattern_clear(Pattern *pattern); /* copes with all zeros, and leaves that */

static inline int64_t pattern_height(const Pattern *pattern) {
  return (int64_t)pattern->offsets.layout->count - 1;
}

/* Reads a buffer of any integer dtype, into room for as many int64s. */
Status buffer_read_integers(const Buffer *buffer, int64_t *to);

#endif
