/* The tensors of a header that is accepted fill the rest of the file, and are found by name. */
#include "core/file/safetensors.h"

#include "fuzz.h"

static void check_tensor(const Tensor *tensor, size_t data_at, size_t size) {
  const Contents *contents = &tensor->contents;
  assert(tensor->begin <= tensor->end && tensor->end <= size - data_at);
  assert(contents->offset == data_at + tensor->begin);
  if (contents->dtype == DT_NONE || contents->rank > RANK_LIMIT) return;
  size_t bytes = dtypes[contents->dtype].size;
  for (int i = 0; i < contents->rank; i++) {
    assert(contents->shape[i] >= 0);
    assert(!__builtin_mul_overflow(bytes, contents->shape[i], &bytes));
  }
  assert(bytes == tensor->end - tensor->begin);
}

static void check_tensors(const Tensors *tensors, size_t data_at, size_t size) {
  size_t total = 0;
  for (size_t i = 0; i < tensors->count; i++) {
    Tensor *tensor = &tensors->at[i], *found;
    check_tensor(tensor, data_at, size);
    assert(tensors_find(tensors, tensor->name, &found) == OK && found == tensor);
    total += tensor->end - tensor->begin;
  }
  assert(data_at + total == size);
}

Status fuzz(const char *bytes, size_t size) {
  size_t length;
  TRY(safetensors_measure(bytes, size, &length));
  Tensors tensors = {0};
  Status status = safetensors_parse(bytes + SAFETENSORS_JSON_AT, length, size, &tensors);
  if (status == OK) check_tensors(&tensors, SAFETENSORS_JSON_AT + length, size);
  tensors_free(&tensors);
  return status;
}
