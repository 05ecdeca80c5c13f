/* The description in a .gpugraph file: one JSON object to a line, each a "record". Only one is
   parsed at a time, so a million nodes take no more memory than their text.

   What JSON cannot hold, such as source files and names that are not UTF-8, lies in a second text,
   and a record has its extent there. */
#ifndef GG_CORE_SAVED_RECORDS_H
#define GG_CORE_SAVED_RECORDS_H

#include "base/text.h"
#include "compile/store.h"

/* --- Writing. Failures are left in the texts. An item of a list has a null key. --- */

typedef struct Pen {
  Text *lines, *bytes;
} Pen;

void record_begin(Pen pen, const char *type);
void record_end(Pen pen);

void put_object(Pen pen, const char *key);
void end_object(Pen pen);
void put_list(Pen pen, const char *key);
void end_list(Pen pen);

void put_integer(Pen pen, const char *key, int64_t n);
void put_integers(Pen pen, const char *key, const int64_t *list, int count);
void put_hex(Pen pen, const char *key, uint64_t bits);
void put_extent(Pen pen, const char *key, Extent extent);
void put_bytes(Pen pen, const char *key, const void *data, size_t size);

bool is_utf8(const char *string);

/* These leave out what is false, null or empty. */
void put_flag(Pen pen, const char *key, bool flag);
void put_string(Pen pen, const char *key, const char *string);
void put_strings(Pen pen, const char *key, const Strings *strings);

/* --- Reading. After the first failure, all gives zeros or "", so callers check now and then. ---
 */

typedef struct Records {
  const Text *lines, *bytes;
  size_t at, line;
  void *json; /* the current record */
  const char *type;
  Status status;
} Records;

/* A part of the current record, which may be absent. It and its strings last until the next. */
typedef struct Entry {
  Records *records;
  void *json;
  const char *key;
} Entry;

/* Moves on to the next record. Past the last, the type is "". */
Status records_next(Records *records);
void records_close(Records *records);

static inline bool record_is(const Records *records, const char *type) {
  return strcmp(records->type, type) == 0;
}

static inline Entry record_entry(Records *records) {
  return (Entry){records, records->json, "record"};
}

/* Fails for a record that has no place here, as one from a newer version has not. */
Status record_refuse(const Records *records);

Entry entry_at(Entry object, const char *key);
Entry entry_item(Entry list, size_t i);
size_t entry_count(Entry list);                /* 0 if it is absent */
const char *entry_key(Entry object, size_t i); /* null past the last */

/* Unless the condition holds, fails with the entry's key. Returns whether all is well so far. */
bool entry_require(Entry entry, bool condition);

int64_t get_integer(Entry entry, int64_t least, int64_t most);
size_t get_index(Entry entry, size_t count);
uint64_t get_hex(Entry entry);
bool get_flag(Entry entry);
Extent get_extent(Entry entry, const Text *within);
const char *get_bytes(Entry entry, size_t *size);
const char *get_string(Entry entry);
Status get_strings(Entry list, Strings *borrowed); /* free only its `at` */
DType get_dtype(Entry entry);

/* Which of some names it is. `what` is for the message about one that this version lacks. */
size_t get_choice(Entry entry, const char *what, const char *const *names, size_t count);
Status refuse_unknown(const char *what, const char *name);

static inline const char *get_optional_string(Entry entry) {
  return entry.json ? get_string(entry) : NULL;
}

#endif
