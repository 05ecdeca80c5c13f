/* A matrix shrunk for plotting. Every element counts, so no spike or NaN is lost. */
#ifndef GG_CORE_BUFFER_DOWNSAMPLE_H
#define GG_CORE_BUFFER_DOWNSAMPLE_H

#include "core/buffer/buffer.h"

/* The elements of one rectangle. A complex number counts as its magnitude. */
typedef struct Cell {
  double min, max, mean; /* of those that are finite */
  size_t finite, nans, above, below;
} Cell;

/* Cuts the buffer, as rows of `width` elements, into at most as many rows and columns of cells. */
Status buffer_downsample(const Buffer *buffer, size_t width, Cell *cells, size_t rows,
                         size_t columns);

#endif
