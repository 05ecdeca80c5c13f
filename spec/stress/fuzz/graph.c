/* A saved graph. An input that starts with a brace is a description, a NUL and the bytes, which
   checksums would hide from the fuzzer. It is listed, and recorded on a pretend device. Any other
   is a whole file. No input is compiled: the code is its own, or that of the frozen files. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/lifecycle.h"
#include "core/saved/code.h"
#include "core/saved/description.h"
#include "core/saved/pretend.h"
#include "fuzz.h"

enum { CODE_BYTES = 1 << 18, MEMORY_LIMIT = 1 << 26 };

static Status add_device(Context *context, Target target, Device **out) {
  TRY(pretend_device(context, target, NULL, out));
  (*out)->pool.limit = MEMORY_LIMIT;
  return OK;
}

static Status find_device(Device *own, size_t number, const char *name, void *data, Device **out) {
  return number < 4 ? add_device(own->context, (Target){"cpu"}, out) : fail("there is no device");
}

static Status record(Records *records, Context *context, Store *store, Targets *targets) {
  static const Target gpu = {"sm_80"}, cpu = {"cpu"};
  Destination destination = {NULL, find_device};
  Graph *graph;
  TRY(records_next(records));
  TRY(read_programs(records, store, targets, targets));
  store_publish(store);
  bool has_code = store->programs.count && context->spares_compiler;
  TRY(add_device(context, has_code ? gpu : cpu, &destination.device));
  context->default_device = destination.device;
  TRY(description_read(records, &destination, &graph));
  graph_free(graph);
  return OK;
}

/* With a store to collect into, it compiles. */
static Status read_description(const Text *lines, const Text *bytes, Store *collected) {
  static const char code[CODE_BYTES];
  Context *context = context_new();
  Records records = {lines, bytes};
  Targets targets = {0};
  Store *store;
  assert(store_new(&store) == OK);
  text_add(&store->code, code, sizeof code);
  context->collected = collected;
  context->spares_compiler = !collected;
  Status status = record(&records, context, store, &targets);
  records_close(&records);
  context_release(context);
  store_release(store);
  mem_free(targets.at);
  return status;
}

static void list_description(const Text *lines, const Text *bytes) {
  Records records = {lines, bytes};
  Text listing = {0};
  if (records_next(&records) == OK && description_list(&records, &listing) == OK)
    assert(!strchr(listing.data, '\33'));
  records_close(&records);
  text_free(&listing);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  Store *compiled;
  glob_t files;
  assert(store_new(&compiled) == OK);
  assert(glob(SPECS "/saved/frozen/*/*.gpugraph", 0, NULL, &files) == 0);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    Container file = {0};
    if (container_open(&file, files.gl_pathv[i]) != OK ||
        read_description(&file.texts[TEXT_DESCRIPTION], &file.texts[TEXT_BYTES], compiled) != OK)
      fprintf(stderr, "%s: %s\n", files.gl_pathv[i], error_message()), abort();
    container_close(&file);
  }
  globfree(&files);
  store_publish(compiled);
  return 0;
}

size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

/* Most changes of bytes only spoil the JSON. So two in three swap a number for another. */
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room, unsigned seed) {
  static const char *const numbers[] = {"0",
                                        "1",
                                        "2",
                                        "3",
                                        "4",
                                        "5",
                                        "8",
                                        "31",
                                        "32",
                                        "33",
                                        "64",
                                        "-1",
                                        "-4",
                                        "255",
                                        "65536",
                                        "2147483647",
                                        "4294967296",
                                        "1152921504606846975",
                                        "9223372036854775807",
                                        "-9223372036854775808"};
  if (size == 0 || rand_r(&seed) % 3 == 0) return LLVMFuzzerMutate(data, size, room);
  size_t at = (size_t)rand_r(&seed) % size, end;
  while (at + 1 < size && !(strchr(":[,", data[at]) && data[at + 1] >= '0' && data[at + 1] <= '9'))
    at++;
  for (end = ++at; end < size && data[end] >= '0' && data[end] <= '9';) end++;
  const char *number = numbers[(size_t)rand_r(&seed) % COUNT_OF(numbers)];
  size_t length = strlen(number);
  if (size - (end - at) + length > room) return size;
  memmove(data + at + length, data + end, size - end);
  memcpy(data + at, number, length);
  return size - (end - at) + length;
}

static Status check_file(const char *bytes, size_t size) {
  Container file = {0};
  Status status = container_open_memory(&file, bytes, size);
  if (status == OK) status = container_load(&file);
  container_close(&file);
  return status;
}

Status fuzz(const char *bytes, size_t size) {
  if (size == 0 || *bytes != '{') return check_file(bytes, size);
  size_t length = strnlen(bytes, size);
  Text lines = {0}, rest = {0};
  text_add(&lines, bytes, length);
  if (length < size) text_add(&rest, bytes + length + 1, size - length - 1);
  list_description(&lines, &rest);
  Status status = read_description(&lines, &rest, NULL);
  text_free(&lines);
  text_free(&rest);
  return status;
}
