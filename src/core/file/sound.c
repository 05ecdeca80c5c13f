/* WAV and FLAC files, through libsndfile. A sound is frames x channels, or has one axis if mono. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/dependency.h"
#include "core/file/cursor.h"
#include "core/file/elements.h"
#include "core/file/format.h"
#include "core/file/riff.h"

#ifndef GG_LIBSNDFILE
static Dependency libsndfile = {"libsndfile", "libsndfile1-dev"};
static Status open_sound(Input *input) { return dependency_load(&libsndfile, "a sound file"); }
static Status save_sound(Output *output) { return open_sound(NULL); }
const Format wav_files = {"wav", open_sound, .save = save_sound, .save_options = ~0u};
const Format flac_files = {"flac", open_sound, .save = save_sound, .save_options = ~0u};
#else
#include <sndfile.h>

#define SNDFILE_FUNCTIONS(X)                                                                       \
  X(sf_, close)                                                                                    \
  X(sf_, command)                                                                                  \
  X(sf_, error)                                                                                    \
  X(sf_, open_virtual)                                                                             \
  X(sf_, readf_double)                                                                             \
  X(sf_, readf_float)                                                                              \
  X(sf_, seek)                                                                                     \
  X(sf_, strerror)                                                                                 \
  X(sf_, writef_double)                                                                            \
  X(sf_, writef_int)

static ENTRY_POINTS(SNDFILE_FUNCTIONS) sf;
static Dependency libsndfile = {"libsndfile", "libsndfile1-dev", GG_LIBSNDFILE,
                                ENTRY_NAMES(SNDFILE_FUNCTIONS), &sf};

enum { WAV_CHANNEL_LIMIT = 1024, FLAC_CHANNEL_LIMIT = 8, FLAC_RATE_LIMIT = 655350 };

typedef struct Sound {
  FileCursor cursor;     /* first, since the callbacks take a Sound for either */
  size_t placeholder_at; /* as riff.h has it, or 0 */
  SNDFILE *file;
  SF_INFO info;
  DType dtype;                     /* of the buffer */
  double frame[WAV_CHANNEL_LIMIT]; /* the last that was read */
} Sound;

static sf_count_t on_size(void *cursor) { return (sf_count_t)((FileCursor *)cursor)->size; }
static sf_count_t on_tell(void *cursor) { return cursor_seek(cursor, 0, SEEK_CUR); }
static sf_count_t on_seek(sf_count_t offset, int whence, void *cursor) {
  return cursor_seek(cursor, offset, whence);
}

/* In place of a placeholder libsndfile is shown the greatest length, and so reads to the end. */
static sf_count_t on_read(void *to, sf_count_t bytes, void *opened) {
  Sound *sound = opened;
  size_t first = sound->cursor.at;
  int64_t got = cursor_read(&sound->cursor, to, (size_t)bytes);
  for (size_t at = sound->placeholder_at; at && at < sound->placeholder_at + 4; at++)
    if (at >= first && at < sound->cursor.at) ((uint8_t *)to)[at - first] = 0xFF;
  return got < 0 ? 0 : got;
}

static sf_count_t on_write(const void *from, sf_count_t bytes, void *cursor) {
  return cursor_write(cursor, from, (size_t)bytes) < 0 ? 0 : bytes;
}

static Status check_sound(const Sound *sound, const char *verb) {
  TRY(sound->cursor.status);
  if (sound->file && !sf.error(sound->file)) return OK;
  return fail("cannot %s it as WAV or FLAC: %s", verb, sf.strerror(sound->file));
}

static Status start(Sound *sound, int mode) {
  SF_VIRTUAL_IO io = {on_size, on_seek, on_read, on_write, on_tell};
  sound->cursor.at = 0;
  sound->file = sf.open_virtual(&io, mode, &sound->info, sound);
  return check_sound(sound, mode == SFM_READ ? "decode" : "encode");
}

/* Integer samples span their dtype, and floats span -1 to 1. */
static double full_scale(DType dtype) {
  return dtypes[dtype].kind == 'f' ? 1 : ldexp(1, 8 * dtypes[dtype].size - 1);
}

static double quantise(double share, double scale) {
  return isnan(share) ? 0 : fmax(-scale, fmin(scale - 1, nearbyint(share * scale)));
}

static Status check_dtype(DType dtype) {
  if (dtypes[dtype].kind == 'f' || dtype == DT_INT16 || dtype == DT_INT32) return OK;
  return fail("samples are floats, int16 or int32, not %s", dtypes[dtype].name);
}

/* Loading */

static bool reads_frame(Sound *sound) { return sf.readf_double(sound->file, sound->frame, 1) == 1; }

/* libsndfile would pass any file that it can tell by its contents to one of many decoders. */
static Status check_signature(const Input *input) {
  static const char *const signatures[] = {"RIFF", "RIFX", "RF64", "fLaC", "ID3"};
  char first[5] = "";
  TRY(disk_read(input->descriptor, 0, first, 4));
  for (size_t i = 0; i < COUNT_OF(signatures); i++)
    if (starts_with(first, signatures[i])) return OK;
  return fail("it is not a WAV or FLAC file");
}

/* A FLAC file that was written to a pipe does not know its length. */
static Status count_frames(Sound *sound, Progress *progress, sf_count_t *frames) {
  sf_count_t most = WAV_CHANNEL_LIMIT / sound->info.channels, got;
  for (*frames = 0; (got = sf.readf_double(sound->file, sound->frame, most)) > 0; *frames += got) {
    TRY(check_sound(sound, "decode"));
    TRY(progress_advance(progress, 0));
  }
  return check_sound(sound, "decode");
}

/* Any number of bytes may stand for a FLAC's frames, so the proof of a length is the last frame. */
static Status measure_flac(Sound *sound, Progress *progress, sf_count_t *frames) {
  if (*frames == SF_COUNT_MAX) TRY(count_frames(sound, progress, frames));
  else if (sf.seek(sound->file, *frames - 1, SEEK_SET) < 0 || !reads_frame(sound))
    return fail("the file is truncated: it lacks the last of its %" PRId64 " frames",
                (int64_t)*frames);
  sf.close(sound->file);
  sound->info = (SF_INFO){0};
  return start(sound, SFM_READ);
}

static Status open_sound(Input *input) {
  TRY(dependency_load(&libsndfile, "a sound file"));
  Sound *sound = input->decoder = mem_alloc(sizeof *sound);
  if (!sound) return FAILED;
  sound->cursor = (FileCursor){input->descriptor, .size = input->size};
  sound->dtype = input->wanted == DT_NONE ? DT_FLOAT32 : input->wanted;
  TRY(check_dtype(sound->dtype));
  TRY(check_signature(input));
  TRY(riff_check_length(input->descriptor, input->size, &sound->placeholder_at));
  TRY(start(sound, SFM_READ));
  int kind = sound->info.format & SF_FORMAT_TYPEMASK, channels = sound->info.channels;
  sf_count_t frames = sound->info.frames;
  if (kind == SF_FORMAT_FLAC) TRY(measure_flac(sound, &input->progress, &frames));
  else if (kind != SF_FORMAT_WAV && kind != SF_FORMAT_WAVEX && kind != SF_FORMAT_RF64)
    return fail("it is not a WAV or FLAC file");
  if (channels > WAV_CHANNEL_LIMIT) return fail("it has more than %d channels", WAV_CHANNEL_LIMIT);
  input->rate = sound->info.samplerate;
  input->contents = (Contents){sound->dtype == DT_FLOAT32 ? DT_FLOAT32 : DT_FLOAT64,
                               channels == 1 ? 1 : 2,
                               {frames, channels}};
  return OK;
}

static Status read_samples(void *source, void *to, size_t count) {
  Sound *sound = source;
  sf_count_t frames = (sf_count_t)count / sound->info.channels;
  sf_count_t got = sound->dtype == DT_FLOAT32 ? sf.readf_float(sound->file, to, frames)
                                              : sf.readf_double(sound->file, to, frames);
  TRY(check_sound(sound, "decode"));
  if (got < frames) return fail("the file is damaged: some of its frames are missing");
  double *samples = to, scale = full_scale(sound->dtype);
  for (size_t i = 0; scale > 1 && i < count; i++) samples[i] = quantise(samples[i], scale);
  return OK;
}

static Status load_sound(Input *input, size_t count, Stream *current) {
  Sound *sound = input->decoder;
  ElementSource source = {read_samples, sound, (size_t)sound->info.channels};
  return elements_fill(input->tensors.at, source, &input->progress, current);
}

static void close_sound(void *opened) {
  Sound *sound = opened;
  if (sound->file) sf.close(sound->file);
  mem_free(sound);
}

/* Saving */

/* `bits` is 0 for floats. libsndfile takes integers in the top bits of an int. */
static Status write_piece(Sound *sound, int bits, void *piece, size_t count) {
  TRY(elements_convert(sound->dtype, DT_FLOAT64, piece, count));
  double *samples = piece, from = full_scale(sound->dtype), to = ldexp(1, bits - 1);
  for (size_t i = 0; bits && i < count; i++)
    samples[i] = quantise(samples[i] / from, to) * (0x1p31 / to);
  if (bits) TRY(elements_convert(DT_FLOAT64, DT_INT32, piece, count));
  sf_count_t frames = (sf_count_t)count / sound->info.channels;
  if (bits) sf.writef_int(sound->file, piece, frames);
  else sf.writef_double(sound->file, piece, frames);
  return check_sound(sound, "encode");
}

static Status write_samples(Sound *sound, int bits, Output *output) {
  const Buffer *buffer = &output->tensors->buffer;
  size_t total = buffer->layout->count, size = dtypes[sound->dtype].size;
  size_t most = PIECE_BYTES / sizeof(double);
  most = least(total, most - most % (size_t)sound->info.channels);
  void *piece = mem_array(most, sizeof(double));
  Status status = piece ? OK : FAILED;
  for (size_t at = 0; at < total && status == OK; at += most) {
    size_t count = least(most, total - at);
    status = buffer_read(buffer, at * size, piece, count * size);
    if (status == OK) status = write_piece(sound, bits, piece, count);
    if (status == OK) status = progress_advance(&output->progress, count * size);
  }
  mem_free(piece);
  return status;
}

static Status describe_sound(const Output *output, int most_channels, int highest_rate,
                             SF_INFO *info) {
  const Layout *layout = output->tensors->buffer.layout;
  int64_t channels = layout->rank == 2 ? layout->shape[1] : layout->rank == 1;
  TRY(check_dtype(layout->dtype));
  if (channels < 1 || channels > most_channels)
    return fail("a sound takes one axis, or the shape frames x 1 to %d channels, got %s",
                most_channels, layout_text(layout).text);
  if (!output_has(output, SAVE_RATE)) return fail("a sound needs its rate, such as {rate = 16000}");
  if (output->rate < 1 || output->rate > highest_rate)
    return fail("'rate' must be from 1 to %d, got %" PRId64, highest_rate, output->rate);
  *info = (SF_INFO){.samplerate = (int)output->rate, .channels = (int)channels};
  return OK;
}

static Status save_sound(Output *output, SF_INFO info, int container, int bits) {
  DType dtype = output->tensors->buffer.layout->dtype;
  info.format = container | (bits == 16            ? SF_FORMAT_PCM_16
                             : bits == 24          ? SF_FORMAT_PCM_24
                             : bits == 32          ? SF_FORMAT_PCM_32
                             : dtype == DT_FLOAT64 ? SF_FORMAT_DOUBLE
                                                   : SF_FORMAT_FLOAT);
  Sound sound = {{output->descriptor}, .info = info, .dtype = dtype};
  TRY(dependency_load(&libsndfile, "a sound file"));
  Status status = start(&sound, SFM_WRITE);
  if (!sound.file) return status;
  if (container == SF_FORMAT_RF64) sf.command(sound.file, SFC_RF64_AUTO_DOWNGRADE, NULL, SF_TRUE);
  sf.command(sound.file, SFC_UPDATE_HEADER_NOW, NULL, 0); /* or an empty FLAC would have none */
  if (status == OK) status = check_sound(&sound, "encode");
  if (status == OK) status = write_samples(&sound, bits, output);
  if (status != OK) sound.cursor.status = status; /* so that closing writes no more */
  sf.close(sound.file);
  return sound.cursor.status;
}

/* RF64 has room for over 4 GiB, and becomes an extensible WAV where it needs none, which is what
   floats should have. Integers get the plain header that the simplest readers insist on. */
static Status save_wav(Output *output) {
  const Layout *layout = output->tensors->buffer.layout;
  SF_INFO info;
  TRY(describe_sound(output, WAV_CHANNEL_LIMIT, INT32_MAX, &info));
  int64_t bits = dtypes[layout->dtype].kind == 'f' ? 0 : 8 * dtypes[layout->dtype].size;
  if (output_has(output, SAVE_BITS) && (bits = output->bits) != 16 && bits != 24 && bits != 32)
    return fail("'bits' must be 16, 24 or 32, got %" PRId64, bits);
  bool plain = bits && layout->count < (UINT32_MAX - 1024) / (size_t)(bits / 8);
  return save_sound(output, info, plain ? SF_FORMAT_WAV : SF_FORMAT_RF64, (int)bits);
}

static Status save_flac(Output *output) {
  SF_INFO info;
  TRY(describe_sound(output, FLAC_CHANNEL_LIMIT, FLAC_RATE_LIMIT, &info));
  if (info.samplerate > UINT16_MAX && info.samplerate % 10)
    return fail("above %d, a FLAC's 'rate' must be a multiple of 10, got %d", UINT16_MAX,
                info.samplerate);
  int64_t bits = output->tensors->buffer.layout->dtype == DT_INT16 ? 16 : 24;
  if (output_has(output, SAVE_BITS) && (bits = output->bits) != 16 && bits != 24)
    return fail("'bits' must be 16 or 24, got %" PRId64, bits);
  return save_sound(output, info, SF_FORMAT_FLAC, (int)bits);
}

enum { OPTIONS = 1 << SAVE_RATE | 1 << SAVE_BITS };
const Format wav_files = {"wav", open_sound, NULL, load_sound, close_sound, save_wav, OPTIONS};
const Format flac_files = {"flac", open_sound, NULL, load_sound, close_sound, save_flac, OPTIONS};
#endif
