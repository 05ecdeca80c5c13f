/* Loading buffers from files and saving them, in any format. Contents pass through the host a piece
   at a time. */
#ifndef GG_CORE_FILE_FILE_H
#define GG_CORE_FILE_FILE_H

#include "core/file/progress.h"
#include "core/file/tensor.h"

enum { PIECE_BYTES = 4 << 20 };

typedef struct Format Format;

/* A file that is being loaded: open it, pick its tensors, attach a buffer to each, load, and close.
   All zeros when closed. */
typedef struct Input {
  const Format *format; /* set once the file is open */
  int descriptor;
  size_t size;
  Progress progress;
  DType wanted;      /* what the caller would have floats converted to, or DT_NONE */
  Contents contents; /* of a format that has one array */
  int rate;          /* of a sound, in frames a second */
  const struct HostPattern *pattern; /* if the array is the values of a sparse matrix */
  Tensors tensors;                   /* in order of name, until they are loaded */
  void *decoder;                     /* the format's own */
} Input;

/* Refuses a file that is too short for what it claims. The caller has set `progress` and `wanted`,
   and `contents` for a raw file. The input must be closed afterwards, also if this fails. */
Status input_open(Input *input, const char *path, const Format *format);

/* For an open file that was only taken to be raw: refuses one of our formats under another name. */
Status input_check_bare(const Input *input);

/* These choose the tensors to load, and refuse one that no buffer can hold. */
Status input_pick(Input *input, const char *name);
Status input_pick_all(Input *input);

/* The dtype to load a tensor as. */
DType input_dtype(const Input *input, const Tensor *tensor);

/* The buffer is new, and has the tensor's shape and input_dtype. The input keeps a count on it. */
void input_attach(Tensor *tensor, const Buffer *buffer);
Status input_load(Input *input, Stream *current);
void input_close(Input *input);

/* In the order of SAVE_OPTION_NAMES. */
typedef enum SaveOption {
  SAVE_RANGE,
  SAVE_BITS,
  SAVE_QUALITY,
  SAVE_RATE,
  SAVE_COMPRESS,
  SAVE_METADATA
} SaveOption;

#define SAVE_OPTION_NAMES "range", "bits", "quality", "rate", "compress", "metadata"

typedef struct Metadatum {
  const char *key, *value;
} Metadatum;

/* What to save. All of it is borrowed. */
typedef struct Output {
  Tensor *tensors; /* with buffers, and with names unless one buffer is saved alone */
  size_t count;
  unsigned given; /* a bit for each SaveOption */
  double black, white;
  int64_t bits, quality, rate;
  bool compress;
  const Metadatum *metadata;
  size_t metadata_count;
  Progress progress;
  int descriptor; /* of the draft, while it is written */
} Output;

static inline bool output_has(const Output *output, SaveOption option) {
  return output->given >> option & 1;
}

/* If this fails, `path` is as it was. It reorders the tensors. */
Status file_save(Output *output, const char *path, const Format *format);

#endif
