#include "core/file/file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/suggest.h"
#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/npy.h"
#include "core/file/png.h"
#include "core/file/safetensors.h"

static const char *const format_names[] = {"npy", "png", "safetensors", "raw"};

Status format_parse(const char *name, FileFormat *out) {
  Suggestion nearest = {.word = name};
  for (*out = 0; *out < COUNT_OF(format_names); ++*out) {
    if (strcmp(name, format_names[*out]) == 0) return OK;
    suggest_offer(&nearest, format_names[*out]);
  }
  return fail_unknown(&nearest, "format");
}

/* Well-known formats that we neither read nor write, by what raw access to them can still mean. */
static const char opaque[] = " bmp csv exr gif h5 jpeg jpg npz tif tiff webp ";
static const char with_bare_parts[] =
    " 7z aac aif aiff arrow avi avif bz2 ckpt dcm dds feather fits flac ggml gguf glb gz hdf hdf5 "
    "hdr heic ico jp2 jxl keras m4a mat mkv mov mp3 mp4 mtx nc nii nrrd ogg onnx opus parquet pb "
    "pbm pdf pfm pgm pickle pkl ply pnm ppm pt pth qoi stl tar tflite tga tgz vtk wav webm xls "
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
  return fail(".%s files are not supported: use .npy or .png, or format = \"raw\" for the bare "
              "bytes",
              lower);
}

Status format_of_path(const char *path, bool picks_part, DType dtype, FileFormat *out) {
  const char *dot = strrchr(path, '.'), *extension = dot ? dot + 1 : "";
  if (is_foreign(extension, picks_part, dtype)) return refuse_extension(extension);
  for (*out = 0; *out < FORMAT_RAW && strcasecmp(extension, format_names[*out]) != 0;) ++*out;
  if (*out == FORMAT_SAFETENSORS && picks_part) *out = FORMAT_RAW;
  return OK;
}

static Status read_npy_header(Input *input) {
  size_t size = input->size < NPY_HEADER_LIMIT ? input->size : NPY_HEADER_LIMIT;
  char *start = mem_resize(NULL, size);
  if (!start) return FAILED;
  Status status = disk_read(input->descriptor, 0, start, size);
  if (status == OK) status = npy_parse(start, size, &input->contents);
  mem_free(start);
  return status;
}

static Status read_safetensors_header(Input *input) {
  char start[SAFETENSORS_JSON_AT];
  size_t length;
  if (input->size >= sizeof start) TRY(disk_read(input->descriptor, 0, start, sizeof start));
  TRY(safetensors_measure(start, input->size, &length));
  char *json = mem_alloc(length);
  if (!json) return FAILED;
  Status status = disk_read(input->descriptor, sizeof start, json, length);
  if (status == OK) status = safetensors_parse(json, length, input->size, &input->tensors);
  mem_free(json);
  return status;
}

/* A clone made without Git LFS has a few lines of text in place of each large file. */
static Status check_not_pointer(const Input *input) {
  static const char pointer[] = "version https://git-lfs";
  char start[sizeof pointer - 1];
  if (input->size < sizeof start) return OK;
  TRY(disk_read(input->descriptor, 0, start, sizeof start));
  if (memcmp(start, pointer, sizeof start) != 0) return OK;
  return fail("it is a Git LFS pointer, not the file itself: fetch that with 'git lfs pull'");
}

/* Only signatures too long for data to begin with by chance. */
Status input_check_bare(const Input *input) {
  static const char *const signatures[] = {
      [FORMAT_NPY] = "\x93NUMPY", [FORMAT_PNG] = "\x89PNG\r\n\x1a\n"};
  char start[8];
  if (input->size < sizeof start) return OK;
  TRY(disk_read(input->descriptor, 0, start, sizeof start));
  for (size_t i = 0; i < COUNT_OF(signatures); i++)
    if (memcmp(start, signatures[i], strlen(signatures[i])) == 0)
      return fail("it is a .%s file by its contents: give format = \"%s\", or \"raw\" to read its "
                  "header as data",
                  format_names[i], format_names[i]);
  return OK;
}

static Status check_length(const Input *input, Contents *contents) {
  if (contents->offset > input->size)
    return fail("the offset %zu is past the end of the file, which has %zu bytes", contents->offset,
                input->size);
  size_t rest = input->size - contents->offset;
  if (contents->rank == REST_OF_FILE) {
    const DTypeInfo *element = &dtypes[contents->dtype];
    if (rest % element->size)
      return fail("%zu bytes are not a whole number of %s elements", rest, element->name);
    contents->rank = 1;
    contents->shape[0] = (int64_t)(rest / element->size);
  }
  Layout *layout;
  TRY(layout_new(contents->dtype, contents->rank, contents->shape, &layout));
  Status status = OK;
  if (layout->bytes > rest)
    status = fail("the file is truncated: %s takes %zu bytes, and there are only %zu",
                  layout_text(layout).text, layout->bytes, rest);
  layout_release(layout);
  return status;
}

Status input_open(Input *input, const char *path, FileFormat format) {
  TRY(disk_open(path, &input->descriptor, &input->size));
  input->open = true;
  if (format != FORMAT_RAW) TRY(check_not_pointer(input));
  if (format == FORMAT_PNG) return picture_open(input);
  if (format == FORMAT_SAFETENSORS) return read_safetensors_header(input);
  if (format == FORMAT_NPY) TRY(read_npy_header(input));
  return check_length(input, &input->contents);
}

static Status pick(const Input *input, Tensor *tensor) {
  Status status = tensor->contents.dtype == DT_NONE
                      ? fail("the dtype '%s' is not supported: pick other tensors with 'names'",
                             tensor->dtype_name)
                      : check_length(input, &tensor->contents);
  tensor->picked = status == OK;
  return within_tensor(status, tensor->name);
}

Status input_pick(Input *input, const char *name) {
  Tensor *tensor;
  TRY(tensors_find(&input->tensors, name, &tensor));
  return pick(input, tensor);
}

Status input_pick_all(Input *input) {
  for (size_t i = 0; i < input->tensors.count; i++) TRY(pick(input, &input->tensors.at[i]));
  return OK;
}

bool input_next(Input *input) {
  const Tensors *tensors = &input->tensors;
  size_t i = input->tensor ? (size_t)(input->tensor - tensors->at) + 1 : 0;
  while (i < tensors->count && !tensors->at[i].picked) i++;
  if (i == tensors->count) return false;
  input->tensor = &tensors->at[i];
  input->contents = input->tensor->contents;
  return true;
}

/* A model's masks and indices must survive a change of its precision. */
DType input_dtype(const Input *input, DType wanted) {
  DType own = input->contents.dtype;
  return wanted == DT_NONE || (input->tensor && dtypes[own].kind != 'f') ? own : wanted;
}

Status input_load(Input *input, const Buffer *buffer, Stream *current) {
  if (input->decoder) return picture_load(input, buffer, current);
  Status status = elements_load(input, buffer, current);
  return input->tensor ? within_tensor(status, input->tensor->name) : status;
}

void input_close(Input *input) {
  picture_close(input);
  tensors_free(&input->tensors);
  if (input->open) disk_close(input->descriptor);
  *input = (Input){0};
}

static Status write_npy_header(const Layout *layout, int descriptor) {
  Text header = {0};
  Status status = npy_format(layout, &header);
  if (status == OK) status = disk_write(descriptor, header.data, header.size);
  text_free(&header);
  return status;
}

static Status write_file(const Buffer *buffer, int descriptor, FileFormat format, Shading shading) {
  if (format == FORMAT_PNG) return picture_save(buffer, descriptor, shading);
  if (format == FORMAT_NPY) TRY(write_npy_header(buffer->layout, descriptor));
  return elements_save(buffer, descriptor);
}

Status file_save(const Buffer *buffer, const char *path, FileFormat format, Shading shading) {
  if (format == FORMAT_SAFETENSORS)
    return fail(".safetensors files are not supported for saving: use .npy, or format = \"raw\" "
                "for the bare bytes");
  Draft draft;
  TRY(storage_wait(buffer->storage, false));
  TRY(draft_begin(&draft, path));
  return draft_end(&draft, write_file(buffer, draft.descriptor, format, shading));
}
