/* A file's contents for people, straight from its records, so that it needs no device. */
#include <inttypes.h>
#include <stdio.h>

#include "core/saved/container.h"
#include "core/saved/reader.h"
#include "core/saved/saved.h"

enum { TARGETS, PARAMS, BUFFERS, NODES, SECTIONS };

/* A graph or a conditional whose bodies are being listed. */
typedef struct Level {
  int64_t bodies; /* that are still to end */
  size_t start;   /* of its lines among the nodes' */
  char name[64];
} Level;

typedef struct Listing {
  Records *records;
  Text sections[SECTIONS];
  Level levels[DEPTH_LIMIT + 2];
  int depth;
  size_t nodes, weight_bytes;
} Listing;

/* Names are the file's, and must not steer a terminal. */
static void put_clean(Text *text, const char *string) {
  for (const char *c = string; *c; c++)
    text_add(text, (unsigned char)*c < ' ' || *c == 127 ? "?" : c, 1);
}

static void list_value(Text *text, Entry record) {
  Entry value = entry_at(record, "value"), shape = entry_at(value, "shape");
  text_put(text, "  ");
  put_clean(text, get_string(entry_at(record, "name")));
  if (!shape.json) {
    text_format(text, " = %s\n", number_text(get_number(value)).text);
    return;
  }
  text_format(text, ": %s[", dtypes[get_dtype(entry_at(value, "dtype"))].name);
  for (size_t i = 0; i < entry_count(shape); i++)
    text_format(text, "%s%" PRId64, i ? ", " : "", get_integer(entry_item(shape, i), 0, INT64_MAX));
  text_put(text, "]\n");
}

static const char *name_of(Entry record, const char *otherwise) {
  static const char *const keys[] = {"name", "label", "kernel", "function", "reduction"};
  for (size_t i = 0; i < COUNT_OF(keys); i++)
    if (entry_at(record, keys[i]).json) return get_string(entry_at(record, keys[i]));
  return otherwise;
}

static Status open_level(Listing *l, int64_t bodies, const char *name) {
  if (l->depth == (int)COUNT_OF(l->levels) - 1) return fail("its graphs nest too deep");
  Level *level = &l->levels[l->depth++];
  *level = (Level){bodies, l->sections[NODES].size};
  snprintf(level->name, sizeof level->name, "%s", name);
  return OK;
}

/* A nested graph's records come before its node's, whose line then moves up to head them. */
static void move_up(Text *text, size_t to, size_t line) {
  Text body = {0};
  if (text->failed || to >= line) return;
  text_add(&body, text->data + to, line - to);
  text->failed |= body.failed;
  if (!body.failed) {
    memmove(text->data + to, text->data + line, text->size - line);
    memcpy(text->data + text->size - body.size, body.data, body.size);
  }
  text_free(&body);
}

static Status list_node(Listing *l, Entry record) {
  Text *text = &l->sections[NODES];
  const char *kind = get_string(entry_at(record, "kind"));
  const Level *inner = strcmp(kind, "graph") == 0 ? &l->levels[l->depth] : NULL;
  const char *name = name_of(record, inner ? inner->name : kind);
  size_t line = text->size;
  l->nodes++;
  text_format(text, "%*s", 2 * l->depth, "");
  put_clean(text, name);
  text_put(text, " (");
  if (strcmp(name, kind) != 0) put_clean(text, kind), text_put(text, ", ");
  if (get_flag(entry_at(record, "disabled"))) text_put(text, "disabled, ");
  put_clean(text, get_string(entry_at(record, "source")));
  text_put(text, ")\n");
  if (inner) move_up(text, inner->start, line);
  Entry bodies = entry_at(record, "bodies");
  return bodies.json ? open_level(l, get_integer(bodies, 1, INT32_MAX), "") : OK;
}

static Status list_record(Listing *l) {
  Records *records = l->records;
  Entry record = record_entry(records);
  if (record_is(records, "target")) {
    text_put(&l->sections[TARGETS], l->sections[TARGETS].size ? ", " : "");
    put_clean(&l->sections[TARGETS], get_string(entry_at(record, "name")));
  } else if (record_is(records, "storage") && entry_at(record, "tensor").json) {
    l->weight_bytes += get_index(entry_at(record, "bytes"), PTRDIFF_MAX);
  } else if (record_is(records, "graph")) {
    return open_level(l, 1, name_of(record, "graph"));
  } else if (record_is(records, "end") && l->depth > 0) {
    if (--l->levels[l->depth - 1].bodies == 0) l->depth--;
    else text_format(&l->sections[NODES], "%*selse\n", 2 * l->depth - 2, "");
  } else if (record_is(records, "param") && l->depth == 1) {
    list_value(&l->sections[PARAMS], record);
  } else if (record_is(records, "buffer")) {
    list_value(&l->sections[BUFFERS], record);
  } else if (record_is(records, "node")) {
    return list_node(l, record);
  }
  return OK;
}

static Status list(Listing *l, Text *text) {
  static const char *const titles[] = {[PARAMS] = "params", "buffers", "nodes"};
  while (!record_is(l->records, "")) {
    TRY(list_record(l));
    TRY(records_next(l->records));
  }
  put_clean(text, l->levels[0].name);
  text_format(text, ": %zu node%s, %zu bytes of contents, format %s\ntargets: %s\n", l->nodes,
              l->nodes == 1 ? "" : "s", l->weight_bytes, FORMAT_VERSION,
              text_string(&l->sections[TARGETS]));
  for (int i = PARAMS; i < SECTIONS; i++)
    text_format(text, "%s:%s%s", titles[i], l->sections[i].size ? "\n" : " none\n",
                text_string(&l->sections[i]));
  for (int i = 0; i < SECTIONS; i++) TRY(text_status(&l->sections[i]));
  return text_status(text);
}

Status description_list(Records *records, Text *text) {
  Listing l = {records};
  Status status = list(&l, text);
  for (int i = 0; i < SECTIONS; i++) text_free(&l.sections[i]);
  return status;
}

Status saved_describe(const char *path, Text *text) {
  Container container = {0};
  Records records = {&container.texts[TEXT_DESCRIPTION], &container.texts[TEXT_BYTES]};
  Status status = container_open(&container, path);
  if (status == OK) status = container_load(&container);
  if (status == OK) status = records_next(&records);
  if (status == OK) status = description_list(&records, text);
  records_close(&records);
  container_close(&container);
  return error_within(status, "cannot load '%s'", path);
}
