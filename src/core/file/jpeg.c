/* JPEG files. libjpeg fails by a long jump, which its callbacks take once they have set the error
   message. So what a function below a setjmp allocates belongs to a struct above it. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include "base/dependency.h"
#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/format.h"
#include "core/file/picture.h"

#ifndef GG_LIBJPEG
static Dependency libjpeg = {"libjpeg", "libjpeg-dev"};
static Status open_jpeg(Input *input) { return dependency_load(&libjpeg, "a JPEG file"); }
static Status save_jpeg(Output *output) { return open_jpeg(NULL); }
const Format jpeg_files = {"jpeg", open_jpeg, .save = save_jpeg, .save_options = ~0u};
#else
#include <jpeglib.h>

#include <jerror.h> /* which needs jpeglib.h first */

#define JPEG_FUNCTIONS(X)                                                                          \
  X(jpeg_, CreateCompress)                                                                         \
  X(jpeg_, CreateDecompress)                                                                       \
  X(jpeg_, destroy)                                                                                \
  X(jpeg_, finish_compress)                                                                        \
  X(jpeg_, finish_decompress)                                                                      \
  X(jpeg_, has_multiple_scans)                                                                     \
  X(jpeg_, read_header)                                                                            \
  X(jpeg_, read_scanlines)                                                                         \
  X(jpeg_, resync_to_restart)                                                                      \
  X(jpeg_, set_defaults)                                                                           \
  X(jpeg_, set_quality)                                                                            \
  X(jpeg_, start_compress)                                                                         \
  X(jpeg_, start_decompress)                                                                       \
  X(jpeg_, std_error)                                                                              \
  X(jpeg_, write_scanlines)

static ENTRY_POINTS(JPEG_FUNCTIONS) jpeg;
static Dependency libjpeg = {"libjpeg", "libjpeg-dev", GG_LIBJPEG, ENTRY_NAMES(JPEG_FUNCTIONS),
                             &jpeg};

/* A progressive picture is held whole on the host, and each of its scans goes over all of it. */
enum { CHUNK_BYTES = 64 << 10, SCAN_LIMIT = 500, PROGRESSIVE_GIB_LIMIT = 2, USUAL_QUALITY = 90 };

/* The start of a Decoder or an Encoder, and libjpeg's client_data. */
typedef struct Codec {
  struct jpeg_error_mgr errors;
  jmp_buf escape;
  Status status; /* with which it jumped */
  JOCTET chunk[CHUNK_BYTES];
} Codec;

static void escape_unless_ok(Codec *codec, Status status) {
  if ((codec->status = status) != OK) longjmp(codec->escape, 1);
}

static void on_error(j_common_ptr info) {
  char message[JMSG_LENGTH_MAX];
  info->err->format_message(info, message);
  escape_unless_ok(info->client_data, fail("cannot %s it as JPEG: %s",
                                           info->is_decompressor ? "decode" : "encode", message));
}

/* After a warning libjpeg makes pixels up, except after these, which cameras' files often give. */
static void on_message(j_common_ptr info, int level) {
  int code = info->err->msg_code;
  bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                  code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !harmless) on_error(info);
}

static void codec_attach(Codec *codec, j_common_ptr info) {
  info->client_data = codec;
  info->err = jpeg.std_error(&codec->errors);
  info->err->error_exit = on_error;
  info->err->emit_message = on_message;
}

/* Loading */

typedef struct Decoder {
  Codec codec;
  struct jpeg_decompress_struct info;
  struct jpeg_source_mgr source;
  struct jpeg_progress_mgr monitor;
  Input *input;
  size_t at; /* the end of the chunk, in the file */
  Band band;
  JSAMPLE *row;
} Decoder;

static Status refuse_truncated(void) {
  return fail("the file is truncated: it ends before its picture does");
}

static void on_nothing(j_decompress_ptr info) {}

static boolean on_read(j_decompress_ptr info) {
  Decoder *decoder = info->client_data;
  const Input *input = decoder->input;
  size_t size = decoder->at < input->size ? least(CHUNK_BYTES, input->size - decoder->at) : 0;
  escape_unless_ok(&decoder->codec,
                   size ? disk_read(input->descriptor, decoder->at, decoder->codec.chunk, size)
                        : refuse_truncated());
  decoder->at += size;
  info->src->next_input_byte = decoder->codec.chunk;
  info->src->bytes_in_buffer = size;
  return TRUE;
}

static void on_skip(j_decompress_ptr info, long bytes) {
  size_t wanted = bytes > 0 ? (size_t)bytes : 0, near = least(wanted, info->src->bytes_in_buffer);
  info->src->next_input_byte += near;
  info->src->bytes_in_buffer -= near;
  ((Decoder *)info->client_data)->at += wanted - near;
}

static void on_progress(j_common_ptr info) {
  Decoder *decoder = info->client_data;
  escape_unless_ok(&decoder->codec,
                   decoder->info.input_scan_number > SCAN_LIMIT
                       ? fail("it has more than %d scans, which is the limit", SCAN_LIMIT)
                       : progress_advance(&decoder->input->progress, 0));
}

/* Coded pixels never hold the marker that ends the picture. It is nearly always the last thing in
   the file, so the search goes backwards, in chunks that overlap by a byte. */
static Status find_end(const Input *input, size_t pixels_at) {
  char chunk[4096];
  for (size_t end = input->size, size; end > pixels_at + 1; end -= size - 1) {
    size = least(sizeof chunk, end - pixels_at);
    TRY(disk_read(input->descriptor, end - size, chunk, size));
    if (memmem(chunk, size, "\xFF\xD9", 2)) return OK;
  }
  return refuse_truncated();
}

/* Each block of 8 x 8 samples takes at least a bit. */
static Status check_size(Decoder *decoder) {
  j_decompress_ptr info = &decoder->info;
  size_t blocks = 0, pixels_at = decoder->at - info->src->bytes_in_buffer;
  for (int i = 0; i < info->num_components; i++)
    blocks += (size_t)info->comp_info[i].width_in_blocks * info->comp_info[i].height_in_blocks;
  if (blocks / 8 > decoder->input->size - pixels_at)
    return fail("the file is truncated: %zu bytes cannot hold %u x %u pixels", decoder->input->size,
                info->image_height, info->image_width);
  if (jpeg.has_multiple_scans(info) && blocks * sizeof(JBLOCK) > (size_t)PROGRESSIVE_GIB_LIMIT
                                                                     << 30)
    return fail(
        "the picture is too large for a progressive JPEG: %u x %u pixels would take over %d "
        "GiB on the host",
        info->image_height, info->image_width, PROGRESSIVE_GIB_LIMIT);
  return find_end(decoder->input, pixels_at);
}

static Status read_header(Decoder *decoder) {
  j_decompress_ptr info = &decoder->info;
  codec_attach(&decoder->codec, (j_common_ptr)info);
  if (setjmp(decoder->codec.escape)) return decoder->codec.status;
  jpeg.CreateDecompress(info, JPEG_LIB_VERSION, sizeof *info);
  decoder->source = (struct jpeg_source_mgr){
      NULL, 0, on_nothing, on_read, on_skip, jpeg.resync_to_restart, on_nothing};
  decoder->monitor.progress_monitor = on_progress;
  info->src = &decoder->source;
  info->progress = &decoder->monitor;
  jpeg.read_header(info, TRUE);
  if (info->out_color_space == JCS_UNKNOWN)
    return fail("a JPEG of %d channels is not supported", info->num_components);
  bool grey = info->num_components == 1;
  decoder->input->contents =
      (Contents){DT_UINT8, grey ? 2 : 3, {info->image_height, info->image_width, grey ? 1 : 3}};
  return check_size(decoder);
}

static Status open_jpeg(Input *input) {
  TRY(dependency_load(&libjpeg, "a JPEG file"));
  Decoder *decoder = input->decoder = mem_alloc(sizeof *decoder);
  if (!decoder) return FAILED;
  decoder->input = input;
  return read_header(decoder);
}

/* Four channels would pass for RGBA. The inks are stored inverted, as Adobe's programs began. */
static void inks_to_rgb(JSAMPLE *row, size_t width) {
  for (size_t x = 0; x < width; x++)
    for (size_t c = 0, black = row[4 * x + 3]; c < 3; c++)
      row[3 * x + c] = (JSAMPLE)((row[4 * x + c] * black + 127) / 255);
}

static Status read_rows(Decoder *decoder, Stream *current) {
  const Contents *contents = &decoder->input->contents;
  size_t width = decoder->info.image_width;
  for (Band *band = &decoder->band; band_next(band);) {
    for (size_t y = band->first; y < band->first + band->rows; y++) {
      jpeg.read_scanlines(&decoder->info, &decoder->row, 1);
      if (decoder->info.out_color_space == JCS_CMYK) inks_to_rgb(decoder->row, width);
      TRY(elements_adapt(contents, band->buffer->layout->dtype, (char *)decoder->row,
                         width * (size_t)contents->shape[2]));
      memcpy(band_row(band, y), decoder->row, band->row_bytes);
    }
    TRY(band_store(band, 1, current));
  }
  return OK;
}

static Status load_jpeg(Input *input, size_t count, Stream *current) {
  Decoder *decoder = input->decoder;
  const Buffer *buffer = &input->tensors.at->buffer;
  TRY(band_open(&decoder->band, buffer, &input->progress));
  decoder->row = mem_array(decoder->info.image_width, (size_t)decoder->info.num_components *
                                                          dtypes[buffer->layout->dtype].size);
  if (!decoder->row) return FAILED;
  if (setjmp(decoder->codec.escape)) return decoder->codec.status;
  jpeg.start_decompress(&decoder->info);
  TRY(read_rows(decoder, current));
  jpeg.finish_decompress(&decoder->info);
  return OK;
}

static void close_jpeg(void *opened) {
  Decoder *decoder = opened;
  jpeg.destroy((j_common_ptr)&decoder->info);
  band_close(&decoder->band);
  mem_free(decoder->row);
  mem_free(decoder);
}

/* Saving */

typedef struct Encoder {
  Codec codec;
  struct jpeg_compress_struct info;
  struct jpeg_destination_mgr destination;
  int descriptor;
} Encoder;

static void on_begin(j_compress_ptr info) {
  info->dest->next_output_byte = ((Codec *)info->client_data)->chunk;
  info->dest->free_in_buffer = CHUNK_BYTES;
}

static void write_chunk(j_compress_ptr info, size_t size) {
  Encoder *encoder = info->client_data;
  escape_unless_ok(&encoder->codec, disk_write(encoder->descriptor, encoder->codec.chunk, size));
  on_begin(info);
}

static boolean on_full(j_compress_ptr info) {
  write_chunk(info, CHUNK_BYTES);
  return TRUE;
}

static void on_end(j_compress_ptr info) {
  write_chunk(info, CHUNK_BYTES - info->dest->free_in_buffer);
}

static Status write_header(Encoder *encoder, const Layout *layout, int channels, int quality) {
  j_compress_ptr info = &encoder->info;
  codec_attach(&encoder->codec, (j_common_ptr)info);
  if (setjmp(encoder->codec.escape)) return encoder->codec.status;
  jpeg.CreateCompress(info, JPEG_LIB_VERSION, sizeof *info);
  encoder->destination = (struct jpeg_destination_mgr){NULL, 0, on_begin, on_full, on_end};
  info->dest = &encoder->destination;
  info->image_height = (JDIMENSION)layout->shape[0];
  info->image_width = (JDIMENSION)layout->shape[1];
  info->input_components = channels;
  info->in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg.set_defaults(info);
  jpeg.set_quality(info, quality, TRUE);
  jpeg.start_compress(info, TRUE);
  return OK;
}

static Status write_row(void *sink, void *samples) {
  Encoder *encoder = sink;
  if (setjmp(encoder->codec.escape)) return encoder->codec.status;
  jpeg.write_scanlines(&encoder->info, &(JSAMPROW){samples}, 1);
  if (encoder->info.next_scanline == encoder->info.image_height)
    jpeg.finish_compress(&encoder->info);
  return OK;
}

static Status check_picture(const Layout *layout, int64_t quality, int *channels) {
  if (quality < 1 || quality > 100)
    return fail("'quality' must be from 1 to 100, got %" PRId64, quality);
  TRY(picture_channels(layout, "JPEG", channels));
  if (*channels % 2 == 0)
    return fail("a JPEG has no alpha: it takes 1 or 3 channels, got %s", layout_text(layout).text);
  if (layout->shape[0] <= JPEG_MAX_DIMENSION && layout->shape[1] <= JPEG_MAX_DIMENSION) return OK;
  return fail("the picture is too large: a JPEG has at most %ld pixels each way, got %s",
              JPEG_MAX_DIMENSION, layout_text(layout).text);
}

static Status save_jpeg(Output *output) {
  const Layout *layout = output->tensors->buffer.layout;
  int64_t quality = output_has(output, SAVE_QUALITY) ? output->quality : USUAL_QUALITY;
  int channels;
  TRY(dependency_load(&libjpeg, "a JPEG file"));
  TRY(check_picture(layout, quality, &channels));
  Encoder *encoder = mem_alloc(sizeof *encoder);
  if (!encoder) return FAILED;
  encoder->descriptor = output->descriptor;
  Status status = write_header(encoder, layout, channels, (int)quality);
  if (status == OK) status = picture_shade(output, 8, write_row, encoder);
  jpeg.destroy((j_common_ptr)&encoder->info);
  mem_free(encoder);
  return status;
}

const Format jpeg_files = {
    "jpeg", open_jpeg, NULL, load_jpeg, close_jpeg, save_jpeg, 1 << SAVE_RANGE | 1 << SAVE_QUALITY};
#endif
