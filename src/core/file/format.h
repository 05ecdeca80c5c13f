/* The formats of files, and which one a name stands for. */
#ifndef GG_CORE_FILE_FORMAT_H
#define GG_CORE_FILE_FORMAT_H

#include "core/file/file.h"

struct Format {
  const char *name; /* which is also its extension */
  /* Reads the header into `contents`, or into `tensors` if it has names. */
  Status (*open)(Input *input);
  /* Finishes the contents of a tensor that was asked for, and checks them. May be null. */
  Status (*pick)(Input *input, Tensor *tensor);
  /* Fills the buffers of the first `count` tensors. */
  Status (*load)(Input *input, size_t count, Stream *current);
  void (*close)(void *decoder);
  Status (*save)(Output *output); /* null if it cannot be saved */
  unsigned save_options;          /* a bit for each SaveOption that it takes */
  bool has_names;                 /* it holds any number of tensors, by name */
};

extern const Format npy_files, npz_files, safetensors_files, png_files, jpeg_files, wav_files,
    flac_files, mtx_files, raw_files;

Status format_parse(const char *name, const Format **out);

/* By its extension, in any letter case. Fails for formats that raw bytes must not pass for.
   `picks_part` says that the caller reads at an offset or by a shape, and so knows the layout. */
Status format_of_path(const char *path, bool picks_part, const Format **out);

/* `list` has extensions with spaces between them. */
bool path_has_extension(const char *path, const char *list);

/* Says that files with this path's extension are not supported. */
Status format_refuse(const char *path);

#endif
