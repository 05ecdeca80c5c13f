#include "base/dtype.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "kernels/convert.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are narrowed by memcpy");

const DTypeInfo dtypes[DT_NONE] = {
    [DT_BOOL] = {"bool", "bool", 'b', 1},
    [DT_INT8] = {"int8", "signed char", 'i', 1},
    [DT_INT16] = {"int16", "short", 'i', 2},
    [DT_INT32] = {"int32", "int", 'i', 4},
    [DT_INT64] = {"int64", "long long", 'i', 8},
    [DT_UINT8] = {"uint8", "unsigned char", 'u', 1},
    [DT_UINT16] = {"uint16", "unsigned short", 'u', 2},
    [DT_UINT32] = {"uint32", "unsigned int", 'u', 4},
    [DT_UINT64] = {"uint64", "unsigned long long", 'u', 8},
    [DT_FLOAT16] = {"float16", "__half", 'f', 2},
    [DT_BFLOAT16] = {"bfloat16", "__nv_bfloat16", 'f', 2},
    [DT_FLOAT32] = {"float32", "float", 'f', 4},
    [DT_FLOAT64] = {"float64", "double", 'f', 8},
    [DT_COMPLEX64] = {"complex64", "float2", 'c', 8},
    [DT_COMPLEX128] = {"complex128", "double2", 'c', 16},
};

const char *type_name_in_kernel(DType dtype) {
  static const char *const own[DT_NONE] = {[DT_FLOAT16] = "gg_float16",
                                           [DT_BFLOAT16] = "gg_bfloat16",
                                           [DT_COMPLEX64] = "gg_complex64",
                                           [DT_COMPLEX128] = "gg_complex128"};
  return own[dtype] ? own[dtype] : dtypes[dtype].c_name;
}

Status dtype_parse(const char *name, DType *out) {
  for (*out = 0; *out < DT_NONE; ++*out)
    if (strcmp(name, dtypes[*out].name) == 0) return OK;
  Suggestion nearest = {.word = name};
  for (DType t = 0; t < DT_NONE; t++) {
    if (strcmp(name, dtypes[t].c_name) == 0)
      return fail("unknown dtype '%s' (did you mean '%s'?)", name, dtypes[t].name);
    suggest_offer(&nearest, dtypes[t].name);
  }
  return fail_unknown(&nearest, "dtype");
}

uint64_t dtype_counts_to(DType dtype) {
  switch (dtype) {
    case DT_BOOL: return 1;
    case DT_FLOAT16: return 1 << 11;
    case DT_BFLOAT16: return 1 << 8;
    case DT_FLOAT32: return 1 << 24;
    case DT_FLOAT64: return 1ull << 53;
    default:
      ASSERT(dtypes[dtype].kind != 'c');
      return UINT64_MAX >> (64 - 8 * dtypes[dtype].size + (dtypes[dtype].kind == 'i'));
  }
}

bool number_whole(Number n, int64_t *out) {
  if (n.kind == NUMBER_COMPLEX || n.kind == NUMBER_UNSIGNED) return false;
  if (n.kind != NUMBER_FLOAT) *out = n.integer;
  else if (n.real >= -0x1p63 && n.real < 0x1p63 && n.real == floor(n.real)) *out = (int64_t)n.real;
  else return false;
  return true;
}

/* Always uses a decimal point, whatever the host's locale. */
static NumberText real_text(double x) {
  NumberText out;
  snprintf(out.text, sizeof out.text, "%.15g", x);
  if (strtod(out.text, NULL) != x) snprintf(out.text, sizeof out.text, "%.17g", x);
  char *comma = strchr(out.text, ',');
  if (comma) *comma = '.';
  return out;
}

NumberText number_text(Number n) {
  NumberText out;
  size_t room = sizeof out.text;
  switch (n.kind) {
    case NUMBER_BOOLEAN: snprintf(out.text, room, "%s", n.integer ? "true" : "false"); break;
    case NUMBER_INTEGER: snprintf(out.text, room, "%" PRId64, n.integer); break;
    case NUMBER_UNSIGNED: snprintf(out.text, room, "%" PRIu64, (uint64_t)n.integer); break;
    case NUMBER_COMPLEX:
      snprintf(out.text, room, "{%.28s, %.28s}", real_text(n.real).text,
               real_text(n.imaginary).text);
      break;
    case NUMBER_FLOAT: return real_text(n.real);
  }
  return out;
}

static float nearest_float(Number n) {
  if (n.kind == NUMBER_UNSIGNED) return (float)(uint64_t)n.integer;
  return n.kind == NUMBER_INTEGER ? (float)n.integer : (float)number_real(n);
}

static float odd_float(Number n) {
  if (n.kind == NUMBER_UNSIGNED) return gg_odd_of_unsigned((uint64_t)n.integer);
  return n.kind == NUMBER_FLOAT ? gg_odd_of_double(n.real) : gg_odd_of_signed(n.integer);
}

static Status store_integer(Number n, DType dtype, void *to) {
  const DTypeInfo *type = &dtypes[dtype];
  int64_t whole;
  if (dtype == DT_UINT64 && n.kind == NUMBER_FLOAT && n.real >= 0x1p63 && n.real < 0x1p64) {
    memcpy(to, &(uint64_t){(uint64_t)n.real}, 8);
    return OK;
  }
  if (dtype == DT_UINT64 && n.kind == NUMBER_UNSIGNED) {
    memcpy(to, &n.integer, 8);
    return OK;
  }
  bool fits = number_whole(n, &whole);
  if (n.kind == NUMBER_FLOAT && n.real != floor(n.real))
    return fail("%s is not a whole number, as %s needs", number_text(n).text, type->name);
  if (fits) {
    int spare = 64 - 8 * type->size;
    if (type->kind == 'u') fits = whole >= 0 && (uint64_t)whole <= UINT64_MAX >> spare;
    else fits = whole <= INT64_MAX >> spare && whole >= -(INT64_MAX >> spare) - 1;
  }
  if (!fits) return fail("%s is out of range for %s", number_text(n).text, type->name);
  memcpy(to, &whole, type->size);
  return OK;
}

Status number_store_slowly(Number n, DType dtype, void *to) {
  double real = number_real(n), imaginary = n.kind == NUMBER_COMPLEX ? n.imaginary : 0;
  if (n.kind == NUMBER_COMPLEX && dtypes[dtype].kind != 'c')
    return fail("the complex number %s does not fit %s", number_text(n).text, dtypes[dtype].name);
  switch (dtype) {
    case DT_BOOL: memcpy(to, &(bool){real != 0}, 1); break;
    case DT_FLOAT16: memcpy(to, &(uint16_t){gg_float16_of_float(odd_float(n))}, 2); break;
    case DT_BFLOAT16: memcpy(to, &(uint16_t){gg_bfloat16_of_float(odd_float(n))}, 2); break;
    case DT_FLOAT32: memcpy(to, &(float){nearest_float(n)}, 4); break;
    case DT_FLOAT64: memcpy(to, &real, 8); break;
    case DT_COMPLEX64: memcpy(to, (float[]){nearest_float(n), (float)imaginary}, 8); break;
    case DT_COMPLEX128: memcpy(to, (double[]){real, imaginary}, 16); break;
    default: return store_integer(n, dtype, to);
  }
  return OK;
}

Number number_load(DType dtype, const void *from) {
  union {
    uint64_t bits;
    float f[2];
    double d[2];
  } raw = {0};
  memcpy(&raw, from, dtypes[dtype].size);
  switch (dtype) {
    case DT_BOOL: return (Number){NUMBER_BOOLEAN, .integer = raw.bits != 0};
    case DT_INT8: return number_integer((int8_t)raw.bits);
    case DT_INT16: return number_integer((int16_t)raw.bits);
    case DT_INT32: return number_integer((int32_t)raw.bits);
    case DT_FLOAT16: return number_float(gg_float_of_float16((uint16_t)raw.bits));
    case DT_BFLOAT16: return number_float(gg_float_of_bfloat16((uint16_t)raw.bits));
    case DT_FLOAT32: return number_float(raw.f[0]);
    case DT_FLOAT64: return number_float(raw.d[0]);
    case DT_COMPLEX64: return (Number){NUMBER_COMPLEX, .real = raw.f[0], .imaginary = raw.f[1]};
    case DT_COMPLEX128: return (Number){NUMBER_COMPLEX, .real = raw.d[0], .imaginary = raw.d[1]};
    default:
      return (Number){raw.bits > INT64_MAX && dtype == DT_UINT64 ? NUMBER_UNSIGNED : NUMBER_INTEGER,
                      .integer = (int64_t)raw.bits};
  }
}

/* Models' weights are converted among the floats of up to 32 bits, which therefore have plain
   loops. Each block goes by way of float32, which holds them all exactly. */
enum { BLOCK = 1024 };

static bool fits_float(DType dtype) { return dtypes[dtype].kind == 'f' && dtype != DT_FLOAT64; }

static void convert_floats(DType from, const char *source, DType to, char *target, size_t count) {
  float wide[BLOCK] = {0};
  uint16_t halves[BLOCK] = {0};
  memcpy(from == DT_FLOAT32 ? (void *)wide : halves, source, count * dtypes[from].size);
  if (from == DT_FLOAT16)
    for (size_t i = 0; i < BLOCK; i++) wide[i] = gg_float_of_float16(halves[i]);
  if (from == DT_BFLOAT16)
    for (size_t i = 0; i < BLOCK; i++) wide[i] = gg_float_of_bfloat16(halves[i]);
  if (to == DT_FLOAT16)
    for (size_t i = 0; i < BLOCK; i++) halves[i] = gg_float16_of_float(wide[i]);
  if (to == DT_BFLOAT16)
    for (size_t i = 0; i < BLOCK; i++) halves[i] = gg_bfloat16_of_float(wide[i]);
  memcpy(target, to == DT_FLOAT32 ? (void *)wide : halves, count * dtypes[to].size);
}

Status elements_convert(DType from, DType to, void *elements, size_t count) {
  size_t before = dtypes[from].size, after = dtypes[to].size;
  bool in_blocks = fits_float(from) && fits_float(to);
  for (size_t done = 0, step = in_blocks ? BLOCK : 1; from != to && done < count; done += step) {
    if (step > count - done) step = count - done;
    size_t i =
        after > before ? count - done - step : done; /* to overwrite none that is still due */
    char *source = (char *)elements + i * before, *target = (char *)elements + i * after;
    if (in_blocks) convert_floats(from, source, to, target, step);
    else TRY(number_store(number_load(from, source), to, target));
  }
  return OK;
}
