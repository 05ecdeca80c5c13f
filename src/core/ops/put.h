/* One launch of a put. core/array/put.c explains the stages, and strings them together. */
#ifndef GG_CORE_OPS_PUT_H
#define GG_CORE_OPS_PUT_H

#include "core/task/op.h"

/* As kernels/put.h knows them. From PUT_LAST on, the indices are the sorted words. */
typedef enum PutStage { PUT_FEW, PUT_KEYS, PUT_LAST, PUT_SUMS, PUT_CARRIES } PutStage;

enum { PUT_FEW_LIMIT = 64, PUT_CHUNK = 32 };

/* Its values. The last is the words or the carries that the stage makes, and is left out if it
   makes none. PUT_KEYS ignores its PUT_VALUES, and needs only the size of its PUT_BUFFER. */
enum { PUT_BUFFER, PUT_INDICES, PUT_VALUES, PUT_MADE };

extern const OpType put_op;

typedef struct PutOptions {
  uint8_t stage, axis, adds;
  uint8_t position_bits; /* the low bits of a word, below its key */
} PutOptions;

static inline uint32_t put_options(PutOptions options) {
  uint32_t bits;
  memcpy(&bits, &options, sizeof bits);
  return bits;
}

/* The shape of `buffer`, with the axes of `indices` in place of one. Refuses indices that are not
   integers. */
Status indexed_shape(const Layout *buffer, int axis, const Layout *indices, Shape *shape);

/* Whether they are a number that the dtype can hold, or a buffer that broadcasts to the shape. */
Status put_check_values(const Value *values, DType dtype, const Shape *shape);

/* What sums of a dtype are kept in on their way. */
static inline DType put_partial_dtype(DType dtype) {
  return dtype == DT_FLOAT16 || dtype == DT_BFLOAT16 ? DT_FLOAT32 : dtype;
}

#endif
