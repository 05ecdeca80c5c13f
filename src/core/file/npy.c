/* A header is the magic string, a version, a length, and a Python literal such as
   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
#include "core/file/npy.h"

#include <inttypes.h>
#include <string.h>

#include "core/file/descr.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, LENGTH_AT = MAGIC_SIZE + 2, ALIGNMENT = 64, WORD_SIZE = 32 };

typedef struct Cursor {
  const char *at, *end;
} Cursor;

static Status expected(const char *what) {
  return fail("the .npy header is malformed: expected %s", what);
}

static void skip_spaces(Cursor *cursor) {
  while (cursor->at < cursor->end && *cursor->at && strchr(" \t\r\n", *cursor->at)) cursor->at++;
}

static bool take(Cursor *cursor, const char *word) {
  skip_spaces(cursor);
  size_t size = strlen(word);
  if ((size_t)(cursor->end - cursor->at) < size || memcmp(cursor->at, word, size) != 0)
    return false;
  cursor->at += size;
  return true;
}

/* The word is cut short and made printable, since messages quote it. */
static Status parse_string(Cursor *cursor, char word[WORD_SIZE]) {
  take(cursor, "u"); /* Python 2's unicode */
  if (!take(cursor, "'") && !take(cursor, "\"")) return expected("a string");
  const char *close = memchr(cursor->at, cursor->at[-1], (size_t)(cursor->end - cursor->at));
  if (!close) return expected("the end of a string");
  size_t size = 0;
  for (const char *at = cursor->at; at < close && size < WORD_SIZE - 1; at++)
    word[size++] = *at >= ' ' && *at <= '~' ? *at : '*';
  word[size] = '\0';
  cursor->at = close + 1;
  return OK;
}

static Status parse_descr(Cursor *cursor, Contents *out) {
  if (take(cursor, "["))
    return fail("a structured dtype is not supported: save each field as an array of its own");
  char descr[WORD_SIZE];
  TRY(parse_string(cursor, descr));
  return descr_parse(descr, &out->dtype, &out->big_endian);
}

static Status parse_order(Cursor *cursor, Contents *out) {
  out->column_major = take(cursor, "True");
  return out->column_major || take(cursor, "False") ? OK : expected("True or False");
}

static Status parse_size(Cursor *cursor, int64_t *size) {
  if (take(cursor, "-")) return fail("the shape has a negative size");
  const char *first = cursor->at;
  for (*size = 0; cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';)
    if (__builtin_mul_overflow(*size, 10, size) ||
        __builtin_add_overflow(*size, *cursor->at++ - '0', size))
      return fail("the shape is too large: a size does not fit 64 bits");
  if (cursor->at == first) return expected("a size");
  take(cursor, "L"); /* Python 2's long */
  return OK;
}

static Status parse_shape(Cursor *cursor, Contents *out) {
  if (!take(cursor, "(")) return expected("a tuple for the shape");
  for (bool more = true; !take(cursor, ")"); more = take(cursor, ",")) {
    if (!more) return expected("',' or ')' in the shape");
    if (out->rank == RANK_LIMIT) return fail("a shape has at most %d dimensions", RANK_LIMIT);
    TRY(parse_size(cursor, &out->shape[out->rank++]));
  }
  return OK;
}

static const struct {
  const char *key;
  Status (*parse)(Cursor *, Contents *);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static Status parse_field(Cursor *cursor, bool *seen, Contents *out) {
  char key[WORD_SIZE];
  TRY(parse_string(cursor, key));
  if (!take(cursor, ":")) return expected("':'");
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    if (seen[i] || strcmp(key, fields[i].key) != 0) continue;
    seen[i] = true;
    return fields[i].parse(cursor, out);
  }
  return fail("the .npy header is malformed: '%s' is an unknown or repeated key", key);
}

static Status parse_dictionary(Cursor *cursor, Contents *out) {
  bool seen[COUNT_OF(fields)] = {0};
  if (!take(cursor, "{")) return expected("'{'");
  for (bool more = true; !take(cursor, "}"); more = take(cursor, ",")) {
    if (!more) return expected("',' or '}'");
    TRY(parse_field(cursor, seen, out));
  }
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    if (!seen[i]) return fail("the .npy header is malformed: it has no '%s'", fields[i].key);
  skip_spaces(cursor);
  return cursor->at == cursor->end ? OK : expected("only spaces after '}'");
}

static Status check_magic(const char *bytes, size_t size) {
  if (memcmp(bytes, magic, size < MAGIC_SIZE ? size : MAGIC_SIZE) == 0) return OK;
  if (size >= 2 && memcmp(bytes, "PK", 2) == 0)
    return fail("it is not a .npy file but a zip archive, such as a .npz: give format = \"npz\"");
  return fail("it is not a .npy file%s", *bytes == '\x80' ? " but pickled Python objects" : "");
}

Status npy_parse(const char *bytes, size_t size, Contents *out) {
  static const char truncated[] = "the file is truncated: it ends within the .npy header";
  TRY(check_magic(bytes, size));
  if (size < LENGTH_AT) return fail("%s", truncated);
  int major = (unsigned char)bytes[MAGIC_SIZE], minor = (unsigned char)bytes[MAGIC_SIZE + 1];
  if (major < 1 || major > 3 || minor != 0)
    return fail("version %d.%d of the .npy format is not supported", major, minor);

  size_t start = LENGTH_AT + (major == 1 ? 2 : 4);
  if (size < start) return fail("%s", truncated);
  uint32_t length = 0;
  memcpy(&length, bytes + LENGTH_AT, start - LENGTH_AT);
  if (length > NPY_HEADER_LIMIT - start)
    return fail("the .npy header is too large: %" PRIu32 " bytes", length);
  if (length > size - start) return fail("%s", truncated);

  *out = (Contents){.offset = start + length};
  return parse_dictionary(&(Cursor){bytes + start, bytes + out->offset}, out);
}

Status npy_format(const Layout *layout, Text *header) {
  if (layout->dtype == DT_BFLOAT16)
    return fail("NumPy has no bfloat16: save b:view \"uint16\", or a copy in float32");
  const DTypeInfo *type = &dtypes[layout->dtype];
  text_put(header, magic);
  text_add(header, (char[]){1, 0, 0, 0}, 4); /* the version, and room for the length */
  text_format(header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
              type->size == 1 ? '|' : '<', type->kind, type->size);
  for (int i = 0; i < layout->rank; i++)
    text_format(header, "%s%" PRId64, i ? ", " : "", layout->shape[i]);
  text_format(header, "%s), }", layout->rank == 1 ? "," : "");
  text_format(header, "%*s\n", (int)(ALIGNMENT - 1 - header->size % ALIGNMENT), "");
  TRY(text_status(header));
  memcpy(header->data + LENGTH_AT, &(uint16_t){(uint16_t)(header->size - LENGTH_AT - 2)}, 2);
  return OK;
}
