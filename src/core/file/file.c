#include "core/file/file.h"

#include <string.h>

#include "base/text.h"
#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/format.h"

/* A clone made without Git LFS has a few lines of text in place of each large file. */
static Status check_not_pointer(const Input *input) {
  static const char pointer[] = "version https://git-lfs";
  char start[sizeof pointer - 1];
  if (input->size < sizeof start) return OK;
  TRY(disk_read(input->descriptor, 0, start, sizeof start));
  if (memcmp(start, pointer, sizeof start) != 0) return OK;
  return fail("it is a Git LFS pointer, not the file itself: fetch that with 'git lfs pull'");
}

typedef struct Magic {
  const char *format, *text;
  size_t at;
  bool certain; /* it is too long for data to have by chance */
} Magic;

/* Null if the file has none of these, or cannot be read. */
static const Magic *magic_of(const Input *input) {
  static const Magic magics[] = {{"npy", "\x93NUMPY", 0, true},
                                 {"png", "\x89PNG\r\n\x1a\n", 0, true},
                                 {"jpeg", "\xFF\xD8\xFF"},
                                 {"gpugraph", "{\"__metadata__\":{\"gpugraph\":", 8, true}};
  char start[64] = "";
  if (disk_read(input->descriptor, 0, start, least(input->size, sizeof start - 1)) != OK)
    return NULL;
  for (size_t i = 0; i < COUNT_OF(magics); i++)
    if (starts_with(start + magics[i].at, magics[i].text)) return &magics[i];
  return NULL;
}

Status input_check_bare(const Input *input) {
  const Magic *magic = magic_of(input);
  if (!magic || !magic->certain) return OK;
  return fail("it is a .%s file by its contents: give format = \"%s\"%s, or \"raw\" to read its "
              "header as data",
              magic->format, magic->format,
              strcmp(magic->format, "gpugraph") == 0 ? " and no dtype" : "");
}

/* Pictures from the web often have the wrong extension. */
static Status open_as(Input *input, const Format *format) {
  Status status = format->open(input);
  const Magic *magic = status == FAILED ? magic_of(input) : NULL;
  if (!magic || strcmp(magic->format, format->name) == 0) return status;
  return error_within(status, "its contents need format = \"%s\"", magic->format);
}

Status input_open(Input *input, const char *path, const Format *format) {
  TRY(disk_open(path, &input->descriptor, &input->size));
  input->format = format;
  if (format != &raw_files) TRY(check_not_pointer(input));
  TRY(open_as(input, format));
  if (format->has_names) return OK;
  return VECTOR_PUSH(input->tensors, (Tensor){.contents = input->contents});
}

static Status pick(Input *input, Tensor *tensor) {
  if (input->format->pick && !tensor->picked)
    TRY(within_tensor(input->format->pick(input, tensor), tensor->name));
  tensor->picked = true;
  return OK;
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

/* A model's masks and indices must survive a change of its precision. */
DType input_dtype(const Input *input, const Tensor *tensor) {
  DType own = tensor->contents.dtype;
  return input->wanted == DT_NONE || (tensor->name && dtypes[own].kind != 'f') ? own
                                                                               : input->wanted;
}

void input_attach(Tensor *tensor, const Buffer *buffer) {
  buffer_retain(buffer);
  tensor->buffer = *buffer;
}

static int picked_first(const void *first, const void *second) {
  const Tensor *a = first, *b = second;
  return a->picked != b->picked ? b->picked - a->picked : tensor_by_name(a, b);
}

static size_t total_bytes(const Tensor *tensors, size_t count) {
  size_t bytes = 0;
  for (size_t i = 0; i < count; i++) bytes += tensors[i].buffer.layout->bytes;
  return bytes;
}

Status input_load(Input *input, Stream *current) {
  Tensors *tensors = &input->tensors;
  size_t count = 0;
  tensors_sort(tensors->at, tensors->count, picked_first);
  while (count < tensors->count && tensors->at[count].picked) count++;
  progress_begin(&input->progress, total_bytes(tensors->at, count));
  Status status = input->format->load(input, count, current);
  progress_end(&input->progress);
  return status;
}

void input_close(Input *input) {
  progress_end(&input->progress);
  if (input->decoder) input->format->close(input->decoder);
  for (size_t i = 0; i < input->tensors.count; i++) buffer_clear(&input->tensors.at[i].buffer);
  tensors_free(&input->tensors);
  if (input->format) disk_close(input->descriptor);
  *input = (Input){0};
}

static Status check_output(const Output *output, const Format *format) {
  static const char *const names[] = {SAVE_OPTION_NAMES};
  static const char *const users[] = {
      "PNG files and JPEG files", "PNG files and sounds", "JPEG files", "sounds", ".npz files",
      ".safetensors files"};
  bool alone = output->count == 1 && !output->tensors->name;
  if (!format->save) return fail(".%s files are not supported for saving", format->name);
  if (format->has_names && alone)
    return fail(
        ".%s files are not supported for saving one buffer alone: use gpu.save(path, {name = b})",
        format->name);
  if (!format->has_names && !alone)
    return fail("only a .safetensors or a .npz file holds a table of buffers");
  for (SaveOption option = 0; option < COUNT_OF(names); option++)
    if (output_has(output, option) && !(format->save_options >> option & 1))
      return fail("'%s' is for %s", names[option], users[option]);
  return OK;
}

Status file_save(Output *output, const char *path, const Format *format) {
  TRY(check_output(output, format));
  for (const Tensor *tensor = output->tensors; tensor < output->tensors + output->count; tensor++)
    TRY(within_tensor(storage_wait(tensor->buffer.storage, false), tensor->name));
  Draft draft;
  TRY(draft_begin(&draft, path));
  output->descriptor = draft.descriptor;
  progress_begin(&output->progress, total_bytes(output->tensors, output->count));
  Status status = draft_end(&draft, format->save(output));
  progress_end(&output->progress);
  return status;
}
