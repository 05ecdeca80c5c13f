#include "core/buffer/downsample.h"

#include <math.h>

enum { CHUNK = 1 << 18 }; /* elements fetched at a time */

static void count_in(Cell *cell, Number number, double weight) {
  double x = number_real(number);
  if (number.kind == NUMBER_COMPLEX) x = hypot(x, number.imaginary);
  if (isnan(x)) {
    cell->nans++;
  } else if (isinf(x)) {
    ++*(x > 0 ? &cell->above : &cell->below);
  } else {
    cell->finite++;
    cell->mean += x * weight;
    if (x < cell->min) cell->min = x;
    if (x > cell->max) cell->max = x;
  }
}

Status buffer_downsample(const Buffer *buffer, size_t width, Cell *cells, size_t rows,
                         size_t columns) {
  const Layout *layout = buffer->layout;
  size_t size = dtypes[layout->dtype].size, height = layout->count / width;
  double weight = 1 / (double)layout->count; /* so that no sum overflows */
  for (size_t i = 0; i < rows * columns; i++) cells[i] = (Cell){INFINITY, -INFINITY};
  char *chunk = mem_array(layout->count < CHUNK ? layout->count : CHUNK, size);
  Status status = chunk ? OK : FAILED;
  for (size_t at = 0; at < layout->count && status == OK;) {
    size_t first = at, end = layout->count - at < CHUNK ? layout->count : at + CHUNK;
    status = context_check_interrupt(buffer_device(buffer)->context);
    if (status == OK) status = buffer_read(buffer, first * size, chunk, (end - first) * size);
    while (at < end && status == OK) {
      size_t y = at / width, column = at % width * columns / width;
      size_t next_cell = y * width + ((column + 1) * width + columns - 1) / columns;
      Cell *cell = &cells[y * rows / height * columns + column];
      for (; at < end && at < next_cell; at++)
        count_in(cell, number_load(layout->dtype, chunk + (at - first) * size), weight);
    }
  }
  mem_free(chunk);
  for (Cell *cell = cells; cell < cells + rows * columns; cell++)
    if (cell->finite)
      cell->mean = fmax(cell->min, fmin(cell->max, cell->mean / (weight * (double)cell->finite)));
  return status;
}
