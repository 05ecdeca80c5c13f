/* PNG files. libpng fails by a long jump, which its callbacks take once they have set the error
 * message. So what a function below a setjmp allocates belongs to a struct above it. */
#include <inttypes.h>
#include <png.h>
#include <string.h>

#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/format.h"
#include "core/file/picture.h"

/* A row is held whole, so its length is bounded. */
enum { WIDTH_LIMIT = 1000000 };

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
  if (height * png_get_rowbytes(png, info) / BEST_DEFLATION > input->size)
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

static Status open_png(Input *input) {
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
    TRY(band_store(band, pass.row_step > 1 ? PNG_INTERLACE_ADAM7_PASSES : 1, current));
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

static Status load_png(Input *input, size_t count, Stream *current) {
  const Buffer *buffer = &input->tensors.at->buffer;
  Decoder *decoder = input->decoder;
  TRY(band_open(&decoder->band, buffer, &input->progress));
  decoder->row = mem_array(buffer->layout->count / decoder->band.height,
                           element_room(&input->contents, buffer->layout->dtype));
  if (!decoder->row) return FAILED;
  if (setjmp(png_jmpbuf(decoder->png))) return FAILED;
  TRY(read_passes(decoder, &input->contents, current));
  png_read_end(decoder->png, NULL);
  return OK;
}

static void close_png(void *opened) {
  Decoder *decoder = opened;
  png_destroy_read_struct(&decoder->png, &decoder->info, NULL);
  band_close(&decoder->band);
  mem_free(decoder->row);
  mem_free(decoder);
}

/* Saving */

static void on_write(png_structp png, png_bytep from, size_t size) {
  const Output *output = png_get_io_ptr(png);
  if (disk_write(output->descriptor, from, size) != OK) png_longjmp(png, 1);
}

static void on_flush(png_structp png) {}

static Status write_header(png_structp png, png_infop info, Output *output, int channels,
                           int bits) {
  static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                     PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const int64_t *shape = output->tensors->buffer.layout->shape;
  if (!info) return fail("cannot start libpng: not enough memory on the host");
  if (setjmp(png_jmpbuf(png))) return FAILED;
  png_set_write_fn(png, output, on_write, on_flush);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, info, (png_uint_32)shape[1], (png_uint_32)shape[0], bits,
               colour_types[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  return OK;
}

static Status write_row(void *png, void *samples) {
  if (setjmp(png_jmpbuf(png))) return FAILED;
  png_write_row(png, samples);
  return OK;
}

static Status write_end(png_structp png) {
  if (setjmp(png_jmpbuf(png))) return FAILED;
  png_write_end(png, NULL);
  return OK;
}

static Status save_png(Output *output) {
  const Layout *layout = output->tensors->buffer.layout;
  int64_t bits = output_has(output, SAVE_BITS) ? output->bits : layout->dtype == DT_UINT16 ? 16 : 8;
  if (bits != 8 && bits != 16) return fail("'bits' must be 8 or 16, got %" PRId64, bits);
  int channels;
  TRY(picture_channels(layout, "PNG", &channels));
  TRY(check_size((size_t)layout->shape[0], (size_t)layout->shape[1]));
  png_structp png = png_create_write_struct_2(PNG_LIBPNG_VER_STRING, "cannot encode it as PNG",
                                              on_error, on_warning, NULL, on_alloc, on_free);
  png_infop info = png_create_info_struct(png);
  Status status = write_header(png, info, output, channels, (int)bits);
  if (status == OK) status = picture_shade(output, (int)bits, write_row, png);
  if (status == OK) status = write_end(png);
  png_destroy_write_struct(&png, &info);
  return status;
}

const Format png_files = {
    "png", open_png, NULL, load_png, close_png, save_png, 1 << SAVE_RANGE | 1 << SAVE_BITS};
