/* Fills buffers from elements that lie bare in a file, as fast as the file can be read. */
#ifndef GG_CORE_FILE_UPLOAD_H
#define GG_CORE_FILE_UPLOAD_H

#include "core/file/file.h"

enum { SLOT_BYTES = 1 << 20 };

typedef struct Upload {
  int descriptor;
  const Tensor *tensors; /* with contents, and with contiguous buffers on one device */
  size_t count;
  Progress *progress;
  Stream *current;
  /* May be null. It sees each row-major tensor's bytes as the file has them, in no order and on
     several threads at once. Unless they are widened, they come SLOT_BYTES at a time. */
  Status (*inspect)(const void *data, const Tensor *tensor, size_t at, const void *bytes,
                    size_t size);
  const void *data;
  const char
      *memory; /* if not null, all of a file with row-major tensors, in place of reading it */
} Upload;

Status upload(const Upload *upload);

/* Whether their order in the file is not row-major; and how `upload` loads such a tensor. */
bool contents_need_turning(const Contents *contents);
Status upload_turning(const Upload *upload, const Tensor *tensor);

#endif
