#include "core/file/descr.h"

#include <stdlib.h>
#include <string.h>

/* NumPy's other words for each dtype, some of them only in version 1 or 2. Null if it has none. */
static const char *const synonyms[DT_NONE] = {
    [DT_BOOL] = "? bool_ bool8",
    [DT_INT8] = "b byte",
    [DT_INT16] = "h short",
    [DT_INT32] = "i intc",
    [DT_INT64] = "l n p q int int_ int0 intp long longlong",
    [DT_UINT8] = "B ubyte",
    [DT_UINT16] = "H ushort",
    [DT_UINT32] = "I uintc",
    [DT_UINT64] = "L N P Q uint uint0 uintp ulong ulonglong",
    [DT_FLOAT16] = "e half",
    [DT_FLOAT32] = "f single",
    [DT_FLOAT64] = "d double float float_",
    [DT_COMPLEX64] = "F csingle singlecomplex",
    [DT_COMPLEX128] = "D cdouble cfloat complex complex_",
};

/* Whether the first `size` characters of `text` are one of the words. */
static bool is_among(const char *text, size_t size, const char *words) {
  for (const char *at = words; *at; at += *at == ' ') {
    size_t length = strcspn(at, " ");
    if (length == size && memcmp(at, text, size) == 0) return true;
    at += length;
  }
  return false;
}

static bool spells(const char *type, DType dtype) {
  const DTypeInfo *info = &dtypes[dtype];
  if (!synonyms[dtype]) return false;
  if (strcmp(type, info->name) == 0 || is_among(type, strlen(type), synonyms[dtype])) return true;
  char *end;
  return *type == info->kind && strtol(type + 1, &end, 10) == info->size && !*end;
}

static const char *what_it_holds(const char *type) {
  size_t stem = strcspn(type, "0123456789_[");
  if (is_among(type, stem, "O object")) return "pickled Python objects";
  if (is_among(type, stem, "S U a bytes str string unicode") || strcmp(type, "c") == 0)
    return "strings";
  if (is_among(type, stem, "M m datetime timedelta")) return "dates or times";
  if (is_among(type, stem, "V void") || strpbrk(type, ",(")) return "opaque or structured records";
  return "numbers of a kind that no buffer has";
}

Status descr_parse(const char *descr, DType *dtype, bool *big_endian) {
  const char *type = descr + (*descr && strchr("<>|=", *descr));
  *big_endian = *descr == '>';
  for (*dtype = 0; *dtype < DT_NONE; ++*dtype)
    if (spells(type, *dtype)) return OK;
  return fail("the dtype '%s' is not supported: it holds %s", descr, what_it_holds(type));
}
