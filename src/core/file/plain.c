/* The formats whose elements lie bare in the file, after a header or none. */
#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/format.h"
#include "core/file/npy.h"
#include "core/file/safetensors.h"
#include "core/file/upload.h"

static Status check_length(Input *input, Tensor *tensor) {
  Contents *contents = &tensor->contents;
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
  size_t bytes;
  TRY(contents_measure(contents, &bytes));
  if (bytes <= rest) return OK;
  return fail("the file is truncated: %s takes %zu bytes, and there are only %zu",
              contents_text(contents).text, bytes, rest);
}

static Status load_bare(Input *input, size_t count, Stream *current) {
  return upload(&(Upload){input->descriptor, input->tensors.at, count, &input->progress, current});
}

static Status save_bare(Output *output) {
  for (size_t i = 0; i < output->count; i++)
    TRY(elements_save(&output->tensors[i].buffer, output->descriptor, &output->progress));
  return OK;
}

/* Takes the outcome of making the header, and frees that. */
static Status save_after(Status status, Text *header, Output *output) {
  if (status == OK) status = disk_write(output->descriptor, header->data, header->size);
  text_free(header);
  return status == OK ? save_bare(output) : status;
}

static Status open_raw(Input *input) { return OK; }

const Format raw_files = {"raw", open_raw, check_length, load_bare, .save = save_bare};

static Status open_npy(Input *input) {
  size_t size = input->size < NPY_HEADER_LIMIT ? input->size : NPY_HEADER_LIMIT;
  char *start = mem_resize(NULL, size);
  if (!start) return FAILED;
  Status status = disk_read(input->descriptor, 0, start, size);
  if (status == OK) status = npy_parse(start, size, &input->contents);
  mem_free(start);
  return status;
}

static Status save_npy(Output *output) {
  Text header = {0};
  return save_after(npy_format(output->tensors->buffer.layout, &header), &header, output);
}

const Format npy_files = {"npy", open_npy, check_length, load_bare, .save = save_npy};

static Status open_safetensors(Input *input) {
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

static Status pick_safetensor(Input *input, Tensor *tensor) {
  if (tensor->contents.dtype != DT_NONE) return check_length(input, tensor);
  return fail("the dtype '%s' is not supported: pick other tensors with 'names'",
              tensor->dtype_name);
}

/* The format has no padding, so only this order aligns every tensor to its elements. */
static int widest_first(const void *first, const void *second) {
  const Tensor *a = first, *b = second;
  int wider = dtypes[b->buffer.layout->dtype].size - dtypes[a->buffer.layout->dtype].size;
  return wider ? wider : tensor_by_name(a, b);
}

static Status save_safetensors(Output *output) {
  Text header = {0};
  tensors_sort(output->tensors, output->count, widest_first);
  return save_after(safetensors_format(output, &header), &header, output);
}

const Format safetensors_files = {
    "safetensors",    open_safetensors,         pick_safetensor,
    load_bare,        .save = save_safetensors, .save_options = 1 << SAVE_METADATA,
    .has_names = true};
