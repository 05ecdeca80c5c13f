#include <stdio.h>

#include "core/code/loaded_module.h"
#include "core/saved/description.h"
#include "core/saved/rehearse.h"

typedef struct Saving {
  Inventory inventory;
  Targets wanted, targets; /* the latter has those of the graph's other devices too */
  Store *store;
  Text body; /* of the description, which the programs come before */
  Text texts[TEXTS];
} Saving;

static Status add_target(Targets *targets, const char *name) {
  Target target;
  snprintf(target.name, sizeof target.name, "%s", name);
  if (strcmp(name, "cpu") != 0 && !target_architecture(target))
    return fail("unknown target '%.100s': a target is \"cpu\", or a GPU's architecture such as "
                "\"sm_90\"",
                name);
  return targets_have(targets, target) ? OK : VECTOR_PUSH(*targets, target);
}

static Status list_targets(Saving *s, const SaveOptions *options) {
  if (options->target_count > TARGET_LIMIT)
    return fail("a file has at most %d targets", TARGET_LIMIT);
  for (size_t i = 0; i < options->target_count; i++)
    TRY(add_target(&s->wanted, options->targets[i]));
  if (s->wanted.count) return OK;
  const Device *own = s->inventory.devices.at[0];
  return add_target(&s->wanted, own->backend->host_memory ? "cpu" : device_target(own).name);
}

/* Then only its own kind of device can load the file. */
static bool has_hidden_variable(const Inventory *inventory) {
  for (size_t i = 0; i < inventory->holdings.count; i++) {
    const Variable *variable = inventory->holdings.at[i].variable;
    if (variable && variable->hidden) return true;
  }
  return false;
}

/* A loaded graph that needs nothing new keeps all of its code: for the values that its params had
   before, and for its other targets. So saving its state takes no compiler. */
static Status keep_code(Saving *s, const Store *loaded, bool *kept) {
  Store *needed;
  Targets reached = {0};
  TRY(store_new(&needed));
  Status status = rehearse((Pen){&s->body, &s->texts[TEXT_BYTES]}, &s->inventory, loaded->chosen,
                           true, needed, &reached);
  *kept = status == OK && store_includes(loaded, needed);
  store_release(needed);
  mem_free(reached.at);
  if (!*kept) return status;
  bool is_bound = has_hidden_variable(&s->inventory);
  for (size_t i = 0; i < loaded->programs.count; i++) {
    Target target = loaded->programs.at[i].target;
    bool is_alike = !target_architecture(target) == !target_architecture(loaded->chosen);
    if (is_alike || !is_bound || s->inventory.devices.count > 1)
      TRY(add_target(&s->targets, target.name));
  }
  TRY(add_target(&s->targets, loaded->chosen.name));
  return store_add_all(s->store, loaded);
}

static Status save(Saving *s, Graph *graph, const char *path, const SaveOptions *options) {
  Text *description = &s->texts[TEXT_DESCRIPTION], *bytes = &s->texts[TEXT_BYTES];
  TRY(inventory_take(&s->inventory, graph, options));
  TRY(list_targets(s, options));
  TRY(description_write((Pen){&s->body, bytes}, graph, &s->inventory));
  TRY(store_new(&s->store));
  bool kept = false;
  if (graph->precompiled && !options->target_count) TRY(keep_code(s, graph->store, &kept));
  for (size_t i = 0; !kept && i < s->wanted.count; i++) {
    TRY(context_check_interrupt(graph->context));
    TRY(rehearse((Pen){&s->body, bytes}, &s->inventory, s->wanted.at[i], false, s->store,
                 &s->targets));
  }
  write_programs((Pen){description, bytes}, s->targets.at, s->targets.count, s->store);
  text_add(description, s->body.data, s->body.size);
  s->texts[TEXT_CODE] = s->store->code;
  s->store->code = (Text){0};
  return container_write(path, s->texts, &s->inventory.weights);
}

Status graph_save(Graph *graph, const char *path, const SaveOptions *options) {
  Saving s = {0};
  Status status = save(&s, graph, path, options);
  inventory_free(&s.inventory);
  mem_free(s.wanted.at);
  mem_free(s.targets.at);
  store_release(s.store);
  text_free(&s.body);
  for (int i = 0; i < TEXTS; i++) text_free(&s.texts[i]);
  return error_within(status, "cannot save '%s'", path);
}
