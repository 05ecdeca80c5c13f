/* Element types, and exact conversion between them and Lua's numbers. */
#ifndef GG_BASE_DTYPE_H
#define GG_BASE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

typedef enum DType {
  DT_BOOL,
  DT_INT8,
  DT_INT16,
  DT_INT32,
  DT_INT64,
  DT_UINT8,
  DT_UINT16,
  DT_UINT32,
  DT_UINT64,
  DT_FLOAT16,
  DT_BFLOAT16,
  DT_FLOAT32,
  DT_FLOAT64,
  DT_COMPLEX64,
  DT_COMPLEX128,
  DT_NONE /* also how many there are */
} DType;

enum { LARGEST_ELEMENT = 16 };

typedef struct DTypeInfo {
  const char *name;   /* NumPy's */
  const char *c_name; /* CUDA C's */
  char kind;          /* NumPy's: b, i, u, f or c */
  unsigned char size;
} DTypeInfo;

extern const DTypeInfo dtypes[DT_NONE];

Status dtype_parse(const char *name, DType *out);

/* What generated code calls a dtype. */
const char *type_name_in_kernel(DType dtype);

typedef enum NumberKind {
  NUMBER_INTEGER,
  NUMBER_FLOAT,
  NUMBER_BOOLEAN,
  NUMBER_COMPLEX,
  NUMBER_UNSIGNED /* a uint64 above 2^63 - 1, whose bits are in `integer`; only a load gives one */
} NumberKind;

typedef struct Number {
  NumberKind kind;
  union {
    int64_t integer; /* also a boolean */
    struct {
      double real, imaginary;
    };
  };
} Number;

static inline Number number_integer(int64_t i) { return (Number){NUMBER_INTEGER, .integer = i}; }
static inline Number number_float(double x) { return (Number){NUMBER_FLOAT, .real = x}; }

static inline double number_real(Number n) {
  if (n.kind == NUMBER_UNSIGNED) return (double)(uint64_t)n.integer;
  return n.kind == NUMBER_FLOAT || n.kind == NUMBER_COMPLEX ? n.real : (double)n.integer;
}

/* False if `n` has a fraction or lies outside 64 bits. */
bool number_whole(Number n, int64_t *out);

typedef struct NumberText {
  char text[64];
} NumberText;

NumberText number_text(Number n);

Status number_store_slowly(Number n, DType dtype, void *to);

/* Floats are rounded to nearest, once. A number that an integer type cannot hold is refused. */
static inline Status number_store(Number n, DType dtype, void *to) {
  if (dtype == DT_INT32 && n.kind == NUMBER_INTEGER && n.integer == (int32_t)n.integer)
    memcpy(to, &(int32_t){(int32_t)n.integer}, 4);
  else if (dtype == DT_FLOAT32 && n.kind <= NUMBER_FLOAT)
    memcpy(to, &(float){n.kind == NUMBER_FLOAT ? (float)n.real : (float)n.integer}, 4);
  else return number_store_slowly(n, dtype, to);
  return OK;
}

/* The same for a buffer's element. Lua writes the upper half of uint64 as negative integers. */
static inline Status element_store(Number n, DType dtype, void *to) {
  if (dtype == DT_UINT64 && n.kind == NUMBER_INTEGER && n.integer < 0) n.kind = NUMBER_UNSIGNED;
  return number_store(n, dtype, to);
}

/* A real dtype holds every whole number from 0 to this. */
uint64_t dtype_counts_to(DType dtype);

Number number_load(DType dtype, const void *from);

/* Loads and stores each, in place. There is room for them all in the wider of the two dtypes. */
Status elements_convert(DType from, DType to, void *elements, size_t count);

#endif
