#include "core/saved/records.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/file/json.h"

/* A kernel's 8,000 arguments fit. Parsed JSON can take 80 times the memory of its text. */
enum { RECORD_LIMIT = 16 << 20 };

/* --- Writing --- */

static void put_key(Pen pen, const char *key) {
  const Text *lines = pen.lines;
  if (lines->size && !strchr("{[\n", lines->data[lines->size - 1])) text_put(pen.lines, ",");
  if (key) text_format(pen.lines, "\"%s\":", key);
}

void record_begin(Pen pen, const char *type) { text_format(pen.lines, "{\"record\":\"%s\"", type); }

void record_end(Pen pen) { text_put(pen.lines, "}\n"); }

void put_object(Pen pen, const char *key) {
  put_key(pen, key);
  text_put(pen.lines, "{");
}

void end_object(Pen pen) { text_put(pen.lines, "}"); }

void put_list(Pen pen, const char *key) {
  put_key(pen, key);
  text_put(pen.lines, "[");
}

void end_list(Pen pen) { text_put(pen.lines, "]"); }

void put_integer(Pen pen, const char *key, int64_t n) {
  put_key(pen, key);
  text_format(pen.lines, "%" PRId64, n);
}

void put_integers(Pen pen, const char *key, const int64_t *list, int count) {
  put_list(pen, key);
  for (int i = 0; i < count; i++) put_integer(pen, NULL, list[i]);
  end_list(pen);
}

void put_hex(Pen pen, const char *key, uint64_t bits) {
  put_key(pen, key);
  text_format(pen.lines, "\"%016" PRIx64 "\"", bits);
}

void put_extent(Pen pen, const char *key, Extent extent) {
  put_integers(pen, key, (int64_t[]){(int64_t)extent.at, (int64_t)extent.size}, 2);
}

/* The NUL lets a reader use them as a string where they lie. */
void put_bytes(Pen pen, const char *key, const void *data, size_t size) {
  put_extent(pen, key, (Extent){pen.bytes->size, size});
  if (size) text_add(pen.bytes, data, size);
  text_add(pen.bytes, "", 1);
}

void put_flag(Pen pen, const char *key, bool flag) {
  if (!flag) return;
  put_key(pen, key);
  text_put(pen.lines, "true");
}

/* As strictly as a JSON parser: no overlong form, no surrogate, nothing past U+10FFFF. */
bool is_utf8(const char *string) {
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  for (const unsigned char *c = (const unsigned char *)string; *c;) {
    uint32_t code = *c++;
    if (code < 0x80) continue;
    if (code < 0xC0 || code >= 0xF8) return false;
    int more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
    code &= 0x3Fu >> more;
    for (int i = 0; i < more; i++, c++) {
      if ((*c & 0xC0) != 0x80) return false;
      code = code << 6 | (*c & 0x3F);
    }
    if (code < least[more] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return false;
  }
  return true;
}

void put_string(Pen pen, const char *key, const char *string) {
  if (!string) return;
  if (!is_utf8(string)) {
    put_bytes(pen, key, string, strlen(string));
    return;
  }
  put_key(pen, key);
  text_put(pen.lines, "\"");
  for (const char *c = string; *c; c++) {
    if ((unsigned char)*c < ' ') text_format(pen.lines, "\\u%04x", (unsigned)*c);
    else if (*c == '"' || *c == '\\') text_format(pen.lines, "\\%c", *c);
    else text_add(pen.lines, c, 1);
  }
  text_put(pen.lines, "\"");
}

void put_strings(Pen pen, const char *key, const Strings *strings) {
  if (strings->count == 0) return;
  put_list(pen, key);
  for (size_t i = 0; i < strings->count; i++) put_string(pen, NULL, strings->at[i]);
  end_list(pen);
}

/* --- Reading --- */

bool entry_require(Entry entry, bool condition) {
  Records *records = entry.records;
  if (!condition && records->status == OK)
    records->status = fail("its description is malformed at line %zu: '%s' is %s", records->line,
                           entry.key, entry.json ? "not valid" : "missing");
  return records->status == OK;
}

Status refuse_unknown(const char *what, const char *name) {
  return fail("it has the %s '%.100s', which this version of gpugraph does not know", what, name);
}

Status record_refuse(const Records *records) {
  if (!*records->type) return fail("its description ends too soon");
  return error_within(refuse_unknown("record", records->type), "line %zu", records->line);
}

#ifdef GG_LIBJANSSON

void records_close(Records *records) {
  if (records->json) jansson.delete(records->json);
  records->json = NULL;
  records->type = "";
}

Status records_next(Records *records) {
  TRY(records->status);
  records_close(records);
  TRY(json_start("a .gpugraph file"));
  const char *start = text_string(records->lines) + records->at;
  const char *end = memchr(start, '\n', records->lines->size - records->at);
  if (!end) return OK;
  size_t size = (size_t)(end - start);
  records->at += size + 1;
  records->line++;
  if (size > RECORD_LIMIT)
    return fail("line %zu of its description has more than %d bytes", records->line, RECORD_LIMIT);
  json_error_t error;
  if (!(records->json = jansson.loadb(start, size, JSON_REJECT_DUPLICATES, &error)))
    return fail("its description is malformed at line %zu: %s", records->line, error.text);
  records->type = get_string(entry_at(record_entry(records), "record"));
  return records->status;
}

Entry entry_at(Entry object, const char *key) {
  return (Entry){object.records, jansson.object_get(object.json, key), key};
}

Entry entry_item(Entry list, size_t i) {
  return (Entry){list.records, jansson.array_get(list.json, i), list.key};
}

size_t entry_count(Entry list) {
  const json_t *json = list.json;
  return entry_require(list, !json || json_is_array(json)) ? jansson.array_size(json) : 0;
}

const char *entry_key(Entry object, size_t i) {
  void *at = jansson.object_iter(object.json);
  while (at && i-- > 0) at = jansson.object_iter_next(object.json, at);
  return at ? jansson.object_iter_key(at) : NULL;
}

int64_t get_integer(Entry entry, int64_t least, int64_t most) {
  const json_t *json = entry.json;
  int64_t n = jansson.integer_value(json);
  return entry_require(entry, json_is_integer(json) && n >= least && n <= most) ? n : 0;
}

bool get_flag(Entry entry) {
  const json_t *json = entry.json;
  return entry_require(entry, !json || json_is_boolean(json)) && json_is_true(json);
}

const char *get_string(Entry entry) {
  const char *string = jansson.string_value(entry.json);
  return string ? string : get_bytes(entry, &(size_t){0});
}

#else

void records_close(Records *records) {}
Status records_next(Records *records) { return json_start("a .gpugraph file"); }
Entry entry_at(Entry object, const char *key) { return object; }
Entry entry_item(Entry list, size_t i) { return list; }
size_t entry_count(Entry list) { return 0; }
const char *entry_key(Entry object, size_t i) { return NULL; }
int64_t get_integer(Entry entry, int64_t least, int64_t most) { return 0; }
bool get_flag(Entry entry) { return false; }
const char *get_string(Entry entry) { return ""; }

#endif

size_t get_index(Entry entry, size_t count) {
  return (size_t)get_integer(entry, 0, (int64_t)count - 1);
}

uint64_t get_hex(Entry entry) {
  const char *digits = get_string(entry);
  bool valid = strlen(digits) == 16 && strspn(digits, "0123456789abcdef") == 16;
  return entry_require(entry, valid) ? strtoull(digits, NULL, 16) : 0;
}

Extent get_extent(Entry entry, const Text *within) {
  size_t at = get_index(entry_item(entry, 0), within->size + 1);
  return (Extent){at, get_index(entry_item(entry, 1), within->size - at + 1)};
}

const char *get_bytes(Entry entry, size_t *size) {
  const Text *bytes = entry.records->bytes;
  Extent extent = get_extent(entry, bytes);
  size_t end = extent.at + extent.size;
  bool valid = entry_require(entry, end < bytes->size && bytes->data[end] == '\0');
  *size = valid ? extent.size : 0;
  return valid ? bytes->data + extent.at : "";
}

Status get_strings(Entry list, Strings *borrowed) {
  for (size_t i = 0; i < entry_count(list); i++)
    TRY(VECTOR_PUSH(*borrowed, (char *)get_string(entry_item(list, i))));
  return list.records->status;
}

static void refuse_name(Entry entry, const char *what) {
  const char *name = get_string(entry);
  if (entry.records->status == OK) entry.records->status = refuse_unknown(what, name);
}

size_t get_choice(Entry entry, const char *what, const char *const *names, size_t count) {
  const char *name = get_string(entry);
  for (size_t i = 0; i < count; i++)
    if (names[i] && strcmp(names[i], name) == 0) return i;
  refuse_name(entry, what);
  return 0;
}

DType get_dtype(Entry entry) {
  const char *name = get_string(entry);
  for (DType dtype = 0; dtype < DT_NONE; dtype++)
    if (strcmp(dtypes[dtype].name, name) == 0) return dtype;
  refuse_name(entry, "dtype");
  return DT_UINT8;
}
