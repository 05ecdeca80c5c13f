/* The arrays that a file holds. */
#ifndef GG_CORE_FILE_TENSOR_H
#define GG_CORE_FILE_TENSOR_H

#include "core/buffer/buffer.h"

/* An array's elements, and how a file lays them out. */
typedef struct Contents {
  DType dtype;
  int rank; /* for a raw file, REST_OF_FILE asks for one axis that takes all after `offset` */
  int64_t shape[RANK_LIMIT];
  size_t offset;
  bool big_endian, column_major;
} Contents;

enum { REST_OF_FILE = -1 };

typedef struct Tensor {
  char *name;          /* null in a format that has only one */
  char dtype_name[32]; /* as a .safetensors spells it */
  Contents contents;   /* until it is picked, the dtype may be DT_NONE and the rank too high */
  size_t begin, end;   /* within the data of a .safetensors */
  size_t member;       /* of a .npz */
  bool picked;
  Buffer buffer; /* that it is loaded into or saved from; the list has no count on it */
} Tensor;

typedef VECTOR(Tensor) Tensors;

/* Adds a copy of `tensor` that has the first `size` bytes of `name`. */
Status tensors_add(Tensors *tensors, const Tensor *tensor, const char *name, size_t size);

typedef int TensorOrder(const void *, const void *);
TensorOrder tensor_by_name;
void tensors_sort(Tensor *tensors, size_t count, TensorOrder *order);

/* In a list that is sorted by name. Fails with a suggestion. */
Status tensors_find(const Tensors *tensors, const char *name, Tensor **out);
void tensors_free(Tensors *tensors);

/* Puts the tensor's name, if it has one, before the message of a failure, but never so much of it
   as to crowd the message out. */
static inline Status within_tensor(Status status, const char *name) {
  return name ? error_within(status, "tensor '%.200s'", name) : status;
}

#endif
