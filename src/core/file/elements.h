/* Elements on their way between a file and a buffer. */
#ifndef GG_CORE_FILE_ELEMENTS_H
#define GG_CORE_FILE_ELEMENTS_H

#include "core/file/file.h"

/* Turns elements as a file has them into elements of `dtype`, in place. They have room for
   element_room bytes each. */
Status elements_adapt(const Contents *contents, DType dtype, char *elements, size_t count);

static inline size_t element_room(const Contents *contents, DType dtype) {
  size_t from = dtypes[contents->dtype].size, to = dtypes[dtype].size;
  return from > to ? from : to;
}

/* Long transfers ask this between pieces. */
static inline Status transfer_check_interrupt(const Buffer *buffer) {
  return context_check_interrupt(buffer_device(buffer)->context);
}

Status elements_load(const Input *input, const Buffer *buffer, Stream *current);
Status elements_save(const Buffer *buffer, int descriptor);

#endif
