/* Buffers in files: .npy, .png, .safetensors and raw bytes. Contents pass through the host a piece
   at a time. */
#ifndef GG_CORE_FILE_FILE_H
#define GG_CORE_FILE_FILE_H

#include "core/buffer/buffer.h"

enum { PIECE_BYTES = 4 << 20 };

typedef enum FileFormat { FORMAT_NPY, FORMAT_PNG, FORMAT_SAFETENSORS, FORMAT_RAW } FileFormat;

Status format_parse(const char *name, FileFormat *out);

/* By its extension, in any letter case. Fails for formats that raw bytes must not pass for.
   `picks_part` says that the caller reads at an offset or by a shape, and so knows the layout.
   `dtype` is that of the elements, if it is known: text may pass as single bytes. */
Status format_of_path(const char *path, bool picks_part, DType dtype, FileFormat *out);

/* The elements that a file holds, and how it lays them out. */
typedef struct Contents {
  DType dtype;
  int rank; /* for a raw file, REST_OF_FILE asks for one axis that takes all after `offset` */
  int64_t shape[RANK_LIMIT];
  size_t offset;
  bool big_endian, column_major;
} Contents;

enum { REST_OF_FILE = -1 };

/* One of the named arrays in a file that has several. */
typedef struct Tensor {
  char *name;
  char dtype_name[32]; /* as the file spells it */
  Contents contents;   /* until it is picked, the dtype may be DT_NONE and the rank too high */
  size_t begin, end;   /* within the file's data */
  bool picked;
} Tensor;

typedef VECTOR(Tensor) Tensors;

/* A file that is being loaded. All zeros when closed. */
typedef struct Input {
  bool open;
  int descriptor;
  size_t size;
  Contents contents;
  struct Decoder *decoder; /* of a PNG */
  Tensors tensors;         /* of a .safetensors, in order of name */
  const Tensor *tensor;    /* the one that `contents` describes */
} Input;

/* Fills in `contents`, which for a raw file the caller has set, and refuses a file that is too
   short for them. For a .safetensors it lists the tensors instead. The input must be closed
   afterwards, also if this fails. */
Status input_open(Input *input, const char *path, FileFormat format);

/* For an open file that was only taken to be raw: refuses one of our formats under another name. */
Status input_check_bare(const Input *input);

/* These choose the tensors to load, and refuse one that no buffer can hold. */
Status input_pick(Input *input, const char *name);
Status input_pick_all(Input *input);

/* Moves `tensor` and `contents` on to the next that was picked. False when none is left. */
bool input_next(Input *input);

/* The dtype to load the contents as, for a caller who wants this one, or DT_NONE for the file's. */
DType input_dtype(const Input *input, DType wanted);

/* The buffer has the contents' shape, and any dtype that holds their values. */
Status input_load(Input *input, const Buffer *buffer, Stream *current);
void input_close(Input *input);

/* How numbers become a PNG's samples. */
typedef struct Shading {
  bool has_range;
  double black, white;
  int bits; /* 8 or 16; 0 for whichever suits the dtype */
} Shading;

/* If this fails, `path` is as it was. */
Status file_save(const Buffer *buffer, const char *path, FileFormat format, Shading shading);

#endif
