#include "core/file/file.h"

#include <string.h>
#include <strings.h>

#include "base/suggest.h"
#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/npy.h"
#include "core/file/png.h"

static const char *const format_names[] = {"npy", "png", "raw"};

Status format_parse(const char *name, FileFormat *out) {
  Suggestion nearest = {.word = name};
  for (*out = 0; *out < COUNT_OF(format_names); ++*out) {
    if (strcmp(name, format_names[*out]) == 0) return OK;
    suggest_offer(&nearest, format_names[*out]);
  }
  return fail_unknown(&nearest, "format");
}

/* Well-known formats that we neither read nor write. */
static const struct {
  const char *extension;
  bool has_bare_parts; /* a caller who says where the elements lie may read them raw */
} foreign[] = {
    {"bmp"}, {"csv"},       {"exr"}, {"flac", true},        {"gif"}, {"h5"},   {"jpeg"},
    {"jpg"}, {"mtx", true}, {"npz"}, {"safetensors", true}, {"tif"}, {"tiff"}, {"wav", true},
    {"webp"}};

Status format_of_path(const char *path, bool picks_part, FileFormat *out) {
  const char *dot = strrchr(path, '.'), *extension = dot ? dot + 1 : "";
  for (size_t i = 0; i < COUNT_OF(foreign); i++)
    if (strcasecmp(extension, foreign[i].extension) == 0 &&
        !(picks_part && foreign[i].has_bare_parts))
      return fail(".%s files are not supported: use .npy or .png, or format = \"raw\" for the "
                  "bare bytes",
                  foreign[i].extension);
  for (*out = 0; *out < FORMAT_RAW && strcasecmp(extension, format_names[*out]) != 0;) ++*out;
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

static Status check_length(Input *input) {
  Contents *contents = &input->contents;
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
  if (format == FORMAT_PNG) return picture_open(input);
  if (format == FORMAT_NPY) TRY(read_npy_header(input));
  return check_length(input);
}

Status input_load(Input *input, const Buffer *buffer, Stream *current) {
  if (input->decoder) return picture_load(input, buffer, current);
  return elements_load(input, buffer, current);
}

void input_close(Input *input) {
  picture_close(input);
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
  Draft draft;
  TRY(storage_wait(buffer->storage, false));
  TRY(draft_begin(&draft, path));
  return draft_end(&draft, write_file(buffer, draft.descriptor, format, shading));
}
