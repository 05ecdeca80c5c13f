#include "core/code/loaded_module.h"
#include "core/plan/replay.h"
#include "core/saved/code.h"
#include "core/saved/description.h"

typedef struct Loading {
  Container container;
  Records records;
  Store *store;
  Targets usable, stale;
  Graph *graph;
} Loading;

/* The device's own target, or else the newest whose PTX it can run. */
static bool choose_target(const Targets *targets, Target own, Target *chosen) {
  if (targets_have(targets, own)) return *chosen = own, true;
  for (size_t i = 0; i < targets->count; i++) {
    int architecture = target_architecture(targets->at[i]);
    if (architecture > target_architecture(*chosen) && architecture < target_architecture(own))
      *chosen = targets->at[i];
  }
  return *chosen->name;
}

static Status find_device(Device *own, size_t number, const char *name, void *data, Device **out) {
  return error_within(context_device(own->context, name, out), "it also uses %.24s", name);
}

static Status explain_missing(const Loading *l, Target own) {
  Text present = {0};
  for (size_t i = 0; i < l->usable.count; i++)
    text_format(&present, "%s%s", i ? ", " : "", l->usable.at[i].name);
  for (size_t i = 0; i < l->stale.count; i++)
    text_format(&present, "%s%s (for another version of gpugraph, or kind of machine)",
                present.size ? ", " : "", l->stale.at[i].name);
  error_prefix("it has no code for %s, only for %s, and its source could not be compiled", own.name,
               text_string(&present));
  text_free(&present);
  return FAILED;
}

static Status load(Loading *l, Device *device) {
  Text *texts = l->container.texts;
  TRY(store_new(&l->store));
  l->store->code = texts[TEXT_CODE];
  texts[TEXT_CODE] = (Text){0};
  l->records = (Records){&texts[TEXT_DESCRIPTION], &texts[TEXT_BYTES]};
  TRY(records_next(&l->records));
  TRY(read_programs(&l->records, l->store, &l->usable, &l->stale));
  Target own = device_target(device);
  bool has_code = choose_target(&l->usable, own, &l->store->chosen);
  store_publish(l->store);
  uint64_t failures = device->context->failed_compiles;
  Destination destination = {device, find_device, NULL, &l->container};
  Status status = description_read(&l->records, &destination, &l->graph);
  /* Lowering compiles what is left, so that it is the load that fails. */
  if (status == OK && !has_code) status = graph_update_plan(l->graph);
  if (status == FAILED && !has_code && device->context->failed_compiles > failures)
    return explain_missing(l, own);
  TRY(status);
  refs_add(&l->store->refs);
  l->graph->store = l->store;
  l->graph->precompiled = has_code;
  return OK;
}

/* `status` is that of opening the container. */
static Status finish(Loading *l, Status status, Device *device, Graph **out) {
  if (status == OK) status = load(l, device);
  if (status == OK) *out = l->graph;
  else graph_free(l->graph);
  records_close(&l->records);
  container_close(&l->container);
  store_release(l->store);
  mem_free(l->usable.at);
  mem_free(l->stale.at);
  return status;
}

Status graph_load(Device *device, const char *path, Graph **out) {
  Loading l = {0};
  return error_within(finish(&l, container_open(&l.container, path), device, out),
                      "cannot load '%s'", path);
}

Status graph_load_memory(Device *device, const void *data, size_t size, Graph **out) {
  Loading l = {0};
  return error_within(finish(&l, container_open_memory(&l.container, data, size), device, out),
                      "cannot load the graph");
}
