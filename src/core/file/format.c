#include "core/file/format.h"

#include <ctype.h>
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

static const char *extension_of(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot ? dot + 1 : "";
}

bool path_has_extension(const char *path, const char *list) {
  const char *extension = extension_of(path);
  for (size_t size; *list; list += size + (list[size] == ' ')) {
    size = strcspn(list, " ");
    if (strncasecmp(extension, list, size) == 0 && !extension[size]) return true;
  }
  return false;
}

Status format_refuse(const char *path) {
  const char *extension = extension_of(path);
  char lower[16] = "";
  for (size_t i = 0; extension[i] && i < sizeof lower - 1; i++)
    lower[i] = (char)tolower((unsigned char)extension[i]);
  return fail(".%s files are not supported: use .npy, .npz, .safetensors, .png, .jpg, .wav or "
              ".flac, or format = \"raw\" for the bare bytes",
              lower);
}

Status format_of_path(const char *path, bool picks_part, const Format **out) {
  bool is_raw = picks_part && path_has_extension(path, "flac mtx safetensors wav");
  if (is_raw || !(*out = format_named(extension_of(path)))) *out = &raw_files;
  return path_has_extension(path, "bmp csv exr gif h5 tif tiff webp") ? format_refuse(path) : OK;
}
