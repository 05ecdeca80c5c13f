#include "core/file/tensor.h"

#include <stdlib.h>

#include "base/suggest.h"

Status tensors_add(Tensors *tensors, const Tensor *tensor, const char *name, size_t size) {
  TRY(VECTOR_RESERVE(*tensors, tensors->count + 1));
  Tensor *added = &tensors->at[tensors->count];
  *added = *tensor;
  if (!(added->name = mem_copy(name, size))) return FAILED;
  tensors->count++;
  return OK;
}

int tensor_by_name(const void *a, const void *b) {
  return strcmp(((const Tensor *)a)->name, ((const Tensor *)b)->name);
}

void tensors_sort(Tensor *tensors, size_t count, TensorOrder *order) {
  if (count) qsort(tensors, count, sizeof(Tensor), order);
}

Status tensors_find(const Tensors *tensors, const char *name, Tensor **out) {
  Tensor key = {.name = (char *)name};
  *out = tensors->count ? bsearch(&key, tensors->at, tensors->count, sizeof key, tensor_by_name)
                        : NULL;
  if (*out) return OK;
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < tensors->count; i++) suggest_offer(&nearest, tensors->at[i].name);
  return fail_unknown(&nearest, "tensor");
}

void tensors_free(Tensors *tensors) {
  for (size_t i = 0; i < tensors->count; i++) mem_free(tensors->at[i].name);
  mem_free(tensors->at);
  *tensors = (Tensors){0};
}
