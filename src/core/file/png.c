/* libpng fails by a long jump, which its callbacks take once they have set the error message. So
   what a function below a setjmp allocates belongs to a struct above it. */
#include "core/file/png.h"

#include <math.h>
#include <png.h>
#include <string.h>

#include "core/file/disk.h"
#include "core/file/elements.h"

/* A row is held whole, so its length is bounded. Deflate cannot expand more than this. */
enum { WIDTH_LIMIT = 1000000, BEST_COMPRESSION = 1032 };

static void on_error(png_structp png, const char *message) {
  error_set("%s: %s", (const char *)png_get_error_ptr(png), message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {}
static void *on_alloc(png_structp png, png_alloc_size_t size) { return mem_resize(NULL, size); }
static void on_free(png_structp png, void *block) { mem_free(block); }

static Status check_size(size_t height, size_t width) {
  if (width <= WIDTH_LIMIT && height <= PNG_UINT_31_MAX) return OK;
  return fail("the picture is too large: %zu x %zu pixels, and the limit is %u x %d", height, width,
              PNG_UINT_31_MAX, WIDTH_LIMIT);
}

/* A picture's rows, as many at a time as fit in a piece. */
typedef struct Band {
  const Buffer *buffer;
  size_t height, row_bytes, capacity;
  size_t first, rows;
  char *data;
} Band;

static Status band_open(Band *band, const Buffer *buffer) {
  size_t height = (size_t)buffer->layout->shape[0], row_bytes = buffer->layout->bytes / height;
  size_t capacity = row_bytes < PIECE_BYTES ? PIECE_BYTES / row_bytes : 1;
  *band = (Band){buffer, height, row_bytes, capacity < height ? capacity : height};
  return (band->data = mem_array(band->capacity, row_bytes)) ? OK : FAILED;
}

/* After the last band it returns false, and starts over. */
static bool band_next(Band *band) {
  size_t first = band->first + band->rows, left = band->height - first;
  band->first = left ? first : 0;
  band->rows = left < band->capacity ? left : band->capacity;
  return left > 0;
}

static char *band_row(const Band *band, size_t y) {
  return band->data + (y - band->first) * band->row_bytes;
}

static Status band_fetch(Band *band) {
  TRY(transfer_check_interrupt(band->buffer));
  return buffer_read(band->buffer, band->first * band->row_bytes, band->data,
                     band->rows * band->row_bytes);
}

static Status band_store(const Band *band, Stream *current) {
  TRY(transfer_check_interrupt(band->buffer));
  return buffer_write(band->buffer, band->first * band->row_bytes, band->data,
                      band->rows * band->row_bytes, current);
}

/* Loading */

typedef struct Decoder {
  png_structp png;
  png_infop info;
  int descriptor;
  size_t at;
  Band band;
  char *row;
} Decoder;

static void on_read(png_structp png, png_bytep to, size_t size) {
  Decoder *decoder = png_get_io_ptr(png);
  if (disk_read(decoder->descriptor, decoder->at, to, size) != OK) png_longjmp(png, 1);
  decoder->at += size;
}

static Status read_header(Input *input, png_structp png, png_infop info) {
  if (setjmp(png_jmpbuf(png))) return FAILED;
  png_set_read_fn(png, input->decoder, on_read);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  /* Text and colour profiles are of no use here, and could be inflated to any size. */
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_read_info(png, info);
  size_t height = png_get_image_height(png, info), width = png_get_image_width(png, info);
  TRY(check_size(height, width));
  if (height * png_get_rowbytes(png, info) / BEST_COMPRESSION > input->size)
    return fail("the file is truncated: %zu bytes cannot hold %zu x %zu pixels", input->size,
                height, width);
  png_set_expand(png);
  png_read_update_info(png, info);
  int channels = png_get_channels(png, info);
  input->contents = (Contents){png_get_bit_depth(png, info) == 16 ? DT_UINT16 : DT_UINT8,
                               channels == 1 ? 2 : 3,
                               {(int64_t)height, (int64_t)width, channels},
                               .big_endian = true};
  return OK;
}

Status picture_open(Input *input) {
  Decoder *decoder = input->decoder = mem_alloc(sizeof *decoder);
  if (!decoder) return FAILED;
  decoder->descriptor = input->descriptor;
  decoder->png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, "cannot decode it as PNG",
                                          on_error, on_warning, NULL, on_alloc, on_free);
  decoder->info = png_create_info_struct(decoder->png);
  if (!decoder->info) return fail("cannot start libpng: not enough memory on the host");
  return read_header(input, decoder->png, decoder->info);
}

/* The pixels that one pass over the picture brings. Interlacing takes seven. */
typedef struct Pass {
  size_t first_row, row_step, first_column, column_step;
} Pass;

static Pass interlaced_pass(int n) {
  return (Pass){PNG_PASS_START_ROW(n), PNG_PASS_ROW_OFFSET(n), PNG_PASS_START_COL(n),
                PNG_PASS_COL_OFFSET(n)};
}

static Status read_pass(Decoder *decoder, const Contents *contents, Pass pass, Stream *current) {
  Band *band = &decoder->band;
  size_t width = (size_t)contents->shape[1], pixel = band->row_bytes / width;
  if (pass.first_column >= width) return OK;
  size_t columns = (width - pass.first_column - 1) / pass.column_step + 1;
  for (size_t y = pass.first_row; band_next(band);) {
    if (pass.first_row || pass.first_column) TRY(band_fetch(band)); /* what earlier passes left */
    for (; y < band->first + band->rows; y += pass.row_step) {
      png_read_row(decoder->png, (png_bytep)decoder->row, NULL);
      TRY(elements_adapt(contents, band->buffer->layout->dtype, decoder->row,
                         columns * (size_t)contents->shape[2]));
      char *to = band_row(band, y) + pass.first_column * pixel;
      size_t run = pass.column_step == 1 ? columns : 1;
      for (size_t x = 0; x < columns; x += run)
        memcpy(to + x * pass.column_step * pixel, decoder->row + x * pixel, run * pixel);
    }
    TRY(band_store(band, current));
  }
  return OK;
}

static Status read_passes(Decoder *decoder, const Contents *contents, Stream *current) {
  if (png_get_interlace_type(decoder->png, decoder->info) == PNG_INTERLACE_NONE)
    return read_pass(decoder, contents, (Pass){0, 1, 0, 1}, current);
  for (int n = 0; n < PNG_INTERLACE_ADAM7_PASSES; n++)
    TRY(read_pass(decoder, contents, interlaced_pass(n), current));
  return OK;
}

Status picture_load(Input *input, const Buffer *buffer, Stream *current) {
  Decoder *decoder = input->decoder;
  TRY(band_open(&decoder->band, buffer));
  decoder->row = mem_array(buffer->layout->count / decoder->band.height,
                           element_room(&input->contents, buffer->layout->dtype));
  if (!decoder->row) return FAILED;
  if (setjmp(png_jmpbuf(decoder->png))) return FAILED;
  TRY(read_passes(decoder, &input->contents, current));
  png_read_end(decoder->png, NULL);
  return OK;
}

void picture_close(Input *input) {
  Decoder *decoder = input->decoder;
  if (!decoder) return;
  png_destroy_read_struct(&decoder->png, &decoder->info, NULL);
  mem_free(decoder->band.data);
  mem_free(decoder->row);
  mem_free(decoder);
}

/* Saving */

typedef struct Encoder {
  png_structp png;
  png_infop info;
  int descriptor, channels;
  Shading shading;
  Band band;
  void *row; /* null if the elements are samples as they are */
} Encoder;

static void on_write(png_structp png, png_bytep from, size_t size) {
  const Encoder *encoder = png_get_io_ptr(png);
  if (disk_write(encoder->descriptor, from, size) != OK) png_longjmp(png, 1);
}

static void on_flush(png_structp png) {}

static Status check_picture(const Layout *layout, int *channels) {
  int64_t last = layout->rank == 3 ? layout->shape[2] : 1;
  if (layout->rank < 2 || layout->rank > 3 || last > 4)
    return fail("a PNG takes the shape height x width, or height x width x 1 to 4 channels, got %s",
                layout_text(layout).text);
  if (layout->count == 0) return fail("a PNG cannot be empty, got %s", layout_text(layout).text);
  if (dtypes[layout->dtype].kind == 'c') return fail("a PNG cannot hold complex numbers");
  *channels = (int)last;
  return check_size((size_t)layout->shape[0], (size_t)layout->shape[1]);
}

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
static void shade_row(const Shading *shading, const Band *band, size_t y, void *samples) {
  DType dtype = band->buffer->layout->dtype;
  size_t size = dtypes[dtype].size;
  const char *row = band_row(band, y);
  double span = shading->white / 2 - shading->black / 2, top = (1 << shading->bits) - 1;
  for (size_t i = 0; i < band->row_bytes / size; i++) {
    double share =
        (number_real(number_load(dtype, row + i * size)) / 2 - shading->black / 2) / span;
    double sample = share >= 1 ? top : share > 0 ? share * top + 0.5 : 0;
    if (shading->bits == 8) ((uint8_t *)samples)[i] = (uint8_t)sample;
    else ((uint16_t *)samples)[i] = (uint16_t)sample;
  }
}

static Status choose_shading(Encoder *encoder) {
  Shading *shading = &encoder->shading;
  const Layout *layout = encoder->band.buffer->layout;
  int own_bits = layout->dtype == DT_UINT16  ? 16
                 : layout->dtype == DT_UINT8 ? 8
                 : layout->dtype == DT_BOOL  ? 1
                                             : 0;
  if (!shading->bits) shading->bits = own_bits == 16 ? 16 : 8;
  if (!shading->has_range) {
    if (own_bits == shading->bits) return OK;
    if (own_bits) *shading = (Shading){true, 0, (1 << own_bits) - 1, shading->bits};
    else TRY(find_range(&encoder->band, shading));
  }
  encoder->row = mem_array(layout->count / encoder->band.height, (size_t)shading->bits / 8);
  return encoder->row ? OK : FAILED;
}

static Status write_rows(Encoder *encoder) {
  for (Band *band = &encoder->band; band_next(band);) {
    TRY(band_fetch(band));
    for (size_t y = band->first; y < band->first + band->rows; y++) {
      if (encoder->row) shade_row(&encoder->shading, band, y, encoder->row);
      png_write_row(encoder->png, encoder->row ? encoder->row : band_row(band, y));
    }
  }
  return OK;
}

static Status encode(Encoder *encoder, const Buffer *buffer) {
  static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                     PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  TRY(check_picture(buffer->layout, &encoder->channels));
  TRY(band_open(&encoder->band, buffer));
  TRY(choose_shading(encoder));
  png_structp png = encoder->png =
      png_create_write_struct_2(PNG_LIBPNG_VER_STRING, "cannot encode it as PNG", on_error,
                                on_warning, NULL, on_alloc, on_free);
  encoder->info = png_create_info_struct(png);
  if (!encoder->info) return fail("cannot start libpng: not enough memory on the host");
  if (setjmp(png_jmpbuf(png))) return FAILED;
  png_set_write_fn(png, encoder, on_write, on_flush);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, encoder->info, (png_uint_32)buffer->layout->shape[1],
               (png_uint_32)buffer->layout->shape[0], encoder->shading.bits,
               colour_types[encoder->channels - 1], PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, encoder->info);
  png_set_swap(png);
  TRY(write_rows(encoder));
  png_write_end(png, NULL);
  return OK;
}

Status picture_save(const Buffer *buffer, int descriptor, Shading shading) {
  Encoder encoder = {.descriptor = descriptor, .shading = shading};
  Status status = encode(&encoder, buffer);
  png_destroy_write_struct(&encoder.png, &encoder.info);
  mem_free(encoder.band.data);
  mem_free(encoder.row);
  return status;
}
