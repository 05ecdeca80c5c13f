#include "core/file/format.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/suggest.h"

static const Format *const formats[] = {&npy_files,  &npz_files,  &safetensors_files,
                                        &png_files,  &jpeg_files, &wav_files,
                                        &flac_files, &mtx_files,  &raw_files};

static const Format *format_named(const char *name) {
  if (strcasecmp(name, "jpg") == 0) return &jpeg_files;
  for (size_t i = 0; i < COUNT_OF(formats); i++)
    if (strcasecmp(name, formats[i]->name) == 0) return formats[i];
  return NULL;
}

Status format_parse(const char *name, const Format **out) {
  if ((*out = format_named(name))) return OK;
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < COUNT_OF(formats); i++) suggest_offer(&nearest, formats[i]->name);
  return fail_unknown(&nearest, "format");
}

/* Well-known formats, by what raw access to them can still mean. */
static const char opaque[] = " bmp csv exr gif h5 tif tiff webp ";
static const char with_bare_parts[] =
    " 7z aac aif aiff arrow avi avif bz2 ckpt dcm dds feather fits flac ggml gguf glb gz hdf hdf5 "
    "hdr heic ico jp2 jxl keras m4a mat mkv mov mp3 mp4 mtx nc nii nrrd ogg onnx opus parquet pb "
    "pbm pdf pfm pgm pickle pkl ply pnm ppm pt pth qoi safetensors stl tar tflite tga tgz vtk wav "
    "webm xls "
    "xlsx xz zip zst ";
static const char textual[] = " html json jsonl svg toml tsv txt xml yaml yml ";

static bool is_among(const char *extension, const char *list) {
  char word[16];
  return snprintf(word, sizeof word, " %s ", extension) < (int)sizeof word &&
         !strchr(extension, ' ') && strcasestr(list, word);
}

static bool is_foreign(const char *extension, bool picks_part, DType dtype) {
  if (is_among(extension, opaque)) return true;
  if (picks_part) return false;
  bool characters = dtype == DT_UINT8 || dtype == DT_INT8;
  return is_among(extension, with_bare_parts) || (!characters && is_among(extension, textual));
}

static Status refuse_extension(const char *extension) {
  char lower[16] = "";
  for (size_t i = 0; extension[i] && i < sizeof lower - 1; i++)
    lower[i] = (char)tolower((unsigned char)extension[i]);
  return fail(".%s files are not supported: use .npy, .npz, .safetensors, .png, .jpg, .wav or "
              ".flac, or format = \"raw\" for the bare bytes",
              lower);
}

Status format_of_path(const char *path, bool picks_part, DType dtype, const Format **out) {
  const char *dot = strrchr(path, '.'), *extension = dot ? dot + 1 : "";
  *out = picks_part && is_among(extension, with_bare_parts) ? NULL : format_named(extension);
  if (*out) return OK;
  *out = &raw_files;
  return is_foreign(extension, picks_part, dtype) ? refuse_extension(extension) : OK;
}
