/* Elements on their way between a file and a buffer. */
#ifndef GG_CORE_FILE_ELEMENTS_H
#define GG_CORE_FILE_ELEMENTS_H

#include "core/file/file.h"

enum { BEST_DEFLATION = 1032 }; /* deflated bytes cannot expand more than this */

static inline size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* How many bytes they take in the file. Refuses a shape that no buffer can have. */
Status contents_measure(const Contents *contents, size_t *bytes);

static inline LayoutText contents_text(const Contents *contents) {
  return shape_text(dtypes[contents->dtype].name, contents->rank, contents->shape);
}

/* Turns elements as a file has them into elements of `dtype`, in place. They have room for
   element_room bytes each. */
Status elements_adapt(const Contents *contents, DType dtype, char *elements, size_t count);

static inline size_t element_room(const Contents *contents, DType dtype) {
  size_t from = dtypes[contents->dtype].size, to = dtypes[dtype].size;
  return from > to ? from : to;
}

/* A decoder that can only go forwards. */
typedef struct ElementSource {
  Status (*read)(void *state, void *to, size_t count); /* the next ones, as the file has them */
  void *state;
  size_t group; /* which divides each count */
} ElementSource;

/* Fills the tensor's buffer in row-major order. */
Status elements_fill(const Tensor *tensor, ElementSource source, Progress *progress,
                     Stream *current);

Status elements_save(const Buffer *buffer, int descriptor, Progress *progress);

#endif
