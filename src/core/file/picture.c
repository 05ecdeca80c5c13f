#include "core/file/picture.h"

#include <math.h>

#include "core/file/elements.h"

Status band_open(Band *band, const Buffer *buffer, Progress *progress) {
  size_t height = (size_t)buffer->layout->shape[0], row_bytes = buffer->layout->bytes / height;
  size_t capacity = row_bytes < PIECE_BYTES ? PIECE_BYTES / row_bytes : 1;
  *band = (Band){buffer, progress, height, row_bytes, least(capacity, height)};
  return (band->data = mem_array(band->capacity, row_bytes)) ? OK : FAILED;
}

void band_close(Band *band) {
  mem_free(band->data);
  *band = (Band){0};
}

bool band_next(Band *band) {
  size_t first = band->first + band->rows, left = band->height - first;
  band->first = left ? first : 0;
  band->rows = least(left, band->capacity);
  return left > 0;
}

Status band_fetch(Band *band) {
  TRY(progress_advance(band->progress, 0));
  return buffer_read(band->buffer, band->first * band->row_bytes, band->data,
                     band->rows * band->row_bytes);
}

Status band_store(const Band *band, size_t passes, Stream *current) {
  size_t bytes = band->rows * band->row_bytes;
  TRY(buffer_write(band->buffer, band->first * band->row_bytes, band->data, bytes, current));
  return progress_advance(band->progress, bytes / passes);
}

Status picture_channels(const Layout *layout, const char *kind, int *channels) {
  int64_t last = layout->rank == 3 ? layout->shape[2] : 1;
  if (layout->rank < 2 || layout->rank > 3 || last > 4)
    return fail("a %s takes the shape height x width, or height x width x 1 to 4 channels, got %s",
                kind, layout_text(layout).text);
  if (layout->count == 0)
    return fail("a %s cannot be empty, got %s", kind, layout_text(layout).text);
  if (dtypes[layout->dtype].kind == 'c') return fail("a %s cannot hold complex numbers", kind);
  *channels = (int)last;
  return OK;
}

/* How numbers become samples. */
typedef struct Shading {
  double black, white;
  int bits;
  void *row; /* null if the elements are samples as they are */
} Shading;

/* From the least finite element to the greatest. */
static Status find_range(Band *band, Shading *shading) {
  DType dtype = band->buffer->layout->dtype;
  shading->black = INFINITY;
  shading->white = -INFINITY;
  while (band_next(band)) {
    TRY(band_fetch(band));
    for (size_t at = 0; at < band->rows * band->row_bytes; at += dtypes[dtype].size) {
      double x = number_real(number_load(dtype, band->data + at));
      if (isfinite(x) && x < shading->black) shading->black = x;
      if (isfinite(x) && x > shading->white) shading->white = x;
    }
  }
  if (shading->black > shading->white) shading->black = shading->white = 0;
  return OK;
}

/* Halves keep the differences finite. NaN, and the 0/0 of a flat picture, come out black. */
static void shade_row(const Shading *shading, const Band *band, size_t y) {
  DType dtype = band->buffer->layout->dtype;
  size_t size = dtypes[dtype].size;
  const char *row = band_row(band, y);
  double span = shading->white / 2 - shading->black / 2, top = (1 << shading->bits) - 1;
  for (size_t i = 0; i < band->row_bytes / size; i++) {
    double share =
        (number_real(number_load(dtype, row + i * size)) / 2 - shading->black / 2) / span;
    double sample = share >= 1 ? top : share > 0 ? share * top + 0.5 : 0;
    if (shading->bits == 8) ((uint8_t *)shading->row)[i] = (uint8_t)sample;
    else ((uint16_t *)shading->row)[i] = (uint16_t)sample;
  }
}

static Status choose_shading(const Output *output, Band *band, Shading *shading) {
  const Layout *layout = band->buffer->layout;
  int own_bits = layout->dtype == DT_UINT16  ? 16
                 : layout->dtype == DT_UINT8 ? 8
                 : layout->dtype == DT_BOOL  ? 1
                                             : 0;
  if (!output_has(output, SAVE_RANGE)) {
    if (own_bits == shading->bits) return OK;
    if (own_bits) *shading = (Shading){0, (1 << own_bits) - 1, shading->bits};
    else TRY(find_range(band, shading));
  }
  shading->row = mem_array(layout->count / band->height, (size_t)shading->bits / 8);
  return shading->row ? OK : FAILED;
}

static Status write_rows(Band *band, const Shading *shading, RowSink *write, void *sink) {
  while (band_next(band)) {
    TRY(band_fetch(band));
    for (size_t y = band->first; y < band->first + band->rows; y++) {
      if (shading->row) shade_row(shading, band, y);
      TRY(write(sink, shading->row ? shading->row : band_row(band, y)));
    }
    TRY(progress_advance(band->progress, band->rows * band->row_bytes));
  }
  return OK;
}

Status picture_shade(Output *output, int bits, RowSink *write, void *sink) {
  Band band;
  Shading shading = {output->black, output->white, bits};
  Status status = band_open(&band, &output->tensors->buffer, &output->progress);
  if (status == OK) status = choose_shading(output, &band, &shading);
  if (status == OK) status = write_rows(&band, &shading, write, sink);
  band_close(&band);
  mem_free(shading.row);
  return status;
}
