/* The header of NumPy's .npy format, versions 1 to 3, to and from bytes. */
#ifndef GG_CORE_FILE_NPY_H
#define GG_CORE_FILE_NPY_H

#include "base/text.h"
#include "core/file/tensor.h"

/* Only a structured type needs more. */
enum { NPY_HEADER_LIMIT = 1 << 17 };

/* `bytes` are a file's first NPY_HEADER_LIMIT, or all of a shorter one. */
Status npy_parse(const char *bytes, size_t size, Contents *out);

/* `header` starts empty. */
Status npy_format(const Layout *layout, Text *header);

#endif
