#include "compile/store.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Store *published;

int target_architecture(Target target) {
  const char *number = target.name + 3;
  bool is_gpu = starts_with(target.name, "sm_") && *number != '0' && strlen(number) <= 3 &&
                !number[strspn(number, "0123456789")];
  return is_gpu ? (int)strtol(number, NULL, 10) : 0;
}

/* --- Digests, which are part of the file format --- */

static void add_number(Text *all, uint64_t n) { text_add(all, &n, sizeof n); }

static void add_bytes(Text *all, const char *data, size_t size) {
  Digest digest = digest_of(data, size);
  add_number(all, digest.low);
  add_number(all, digest.high);
}

static void add_string(Text *all, const char *string) {
  add_bytes(all, string ? string : "", string ? strlen(string) : 0);
}

static Status digest_source(const Source *source, Digest *out) {
  ASSERT(source->sealed);
  const Strings *lists[] = {&source->defines, &source->include, &source->options, &source->names};
  Text all = {0};
  add_bytes(&all, source->text, source->size);
  add_string(&all, source->file);
  add_string(&all, source->declarations);
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    add_number(&all, lists[i]->count);
    for (size_t j = 0; j < lists[i]->count; j++) add_string(&all, lists[i]->at[j]);
  }
  for (size_t i = 0; i < source->headers.count; i++) {
    const Header *header = &source->headers.at[i];
    add_string(&all, header->path);
    add_number(&all, header->first);
    add_bytes(&all, text_string(&header->text), header->text.size);
  }
  Status status = text_status(&all);
  *out = digest_of(text_string(&all), all.size);
  text_free(&all);
  return status;
}

/* --- Stores --- */

Status store_new(Store **out) {
  if (!(*out = mem_alloc(sizeof **out))) return FAILED;
  (*out)->refs = 1;
  return OK;
}

void store_publish(Store *store) {
  pthread_mutex_lock(&lock);
  if ((store->next = published)) published->listed = &store->next;
  *(store->listed = &published) = store;
  pthread_mutex_unlock(&lock);
}

void store_release(Store *store) {
  if (!store || !refs_drop(&store->refs)) return;
  pthread_mutex_lock(&lock);
  if (store->listed && (*store->listed = store->next)) store->next->listed = store->listed;
  pthread_mutex_unlock(&lock);
  for (size_t i = 0; i < store->programs.count; i++) program_free(&store->programs.at[i].outline);
  mem_free(store->programs.at);
  text_free(&store->code);
  mem_free(store);
}

/* It goes by way of a cache entry, whose reader checks all that a launch counts on. */
static Status copy_outline(const Program *from, Program *to) {
  Text bytes = {0};
  Program outline = *from;
  outline.image = outline.ptx = outline.log = (Text){0};
  Status status = serialize_program((Digest){0}, &outline, &bytes);
  if (status == OK) status = deserialize_program((Digest){0}, bytes.data, bytes.size, to);
  text_free(&bytes);
  return status;
}

static const StoredProgram *find_in(const Store *store, Target target, Digest source) {
  for (size_t i = 0; i < store->programs.count; i++) {
    const StoredProgram *stored = &store->programs.at[i];
    if (same_digest(stored->source, source) && strcmp(stored->target.name, target.name) == 0)
      return stored;
  }
  return NULL;
}

static Extent add_code(Store *store, const Text *code, Extent part) {
  Extent extent = {store->code.size, part.size};
  text_add(&store->code, text_string(code) + part.at, part.size);
  return extent;
}

static Status add_outline(Store *store, StoredProgram stored, const Program *program) {
  TRY(text_status(&store->code));
  TRY(VECTOR_RESERVE(store->programs, store->programs.count + 1));
  TRY(copy_outline(program, &stored.outline));
  return VECTOR_PUSH(store->programs, stored);
}

Status store_add(Store *store, Target target, const Source *source, const Program *program) {
  StoredProgram stored = {.target = target};
  TRY(digest_source(source, &stored.source));
  if (find_in(store, target, stored.source)) return OK;
  stored.image = add_code(store, &program->image, (Extent){0, program->image.size});
  stored.ptx = add_code(store, &program->ptx, (Extent){0, program->ptx.size});
  return add_outline(store, stored, program);
}

bool store_includes(const Store *store, const Store *part) {
  for (size_t i = 0; i < part->programs.count; i++)
    if (!find_in(store, part->programs.at[i].target, part->programs.at[i].source)) return false;
  return true;
}

Status store_add_all(Store *store, const Store *from) {
  for (size_t i = 0; i < from->programs.count; i++) {
    const StoredProgram *old = &from->programs.at[i];
    StoredProgram stored = {old->source, old->target};
    stored.image = add_code(store, &from->code, old->image);
    stored.ptx = add_code(store, &from->code, old->ptx);
    TRY(add_outline(store, stored, &old->outline));
  }
  return OK;
}

static Status take_code(const Store *store, Extent extent, Text *to) {
  if (extent.size) text_add(to, store->code.data + extent.at, extent.size);
  return text_status(to);
}

static Status find(Target target, bool exact, const Source *source, Program *program, bool *found) {
  Digest digest;
  TRY(digest_source(source, &digest));
  for (const Store *store = published; store; store = store->next) {
    const StoredProgram *stored = find_in(store, target, digest);
    int chosen = target_architecture(store->chosen);
    if (!stored && !exact && chosen && chosen < target_architecture(target))
      stored = find_in(store, store->chosen, digest);
    if (!stored) continue;
    *found = true;
    TRY(copy_outline(&stored->outline, program));
    TRY(take_code(store, stored->image, &program->image));
    return take_code(store, stored->ptx, &program->ptx);
  }
  return OK;
}

Status stores_find(Target target, bool exact, const Source *source, Program *program, bool *found) {
  *found = false;
  pthread_mutex_lock(&lock);
  Status status = published ? find(target, exact, source, program, found) : OK;
  pthread_mutex_unlock(&lock);
  return status;
}
