#include "core/graph/write_tracker.h"

#include "core/graph/restore.h"
#include "core/ops/conditional.h"
#include "core/plan/plan.h"

Status witness_new(Witness **out) {
  if (!(*out = mem_alloc(sizeof **out))) return FAILED;
  atomic_init(&(*out)->refs, 1);
  return OK;
}

void witness_release(Witness *witness) {
  if (!witness || !refs_drop(&witness->refs)) return;
  for (Sighting *sighting = witness->sightings, *next; sighting; sighting = next) {
    next = sighting->next;
    storage_release(sighting->storage);
    value_clear(&sighting->snapshot);
    mem_free(sighting);
  }
  map_free(&witness->seen);
  mem_free(witness);
}

const Sighting *op_sightings(const Op *op) {
  return op->type == &host_op && op->data ? ((const Witness *)op->data)->sightings : NULL;
}

void watch_begin(Watch *watch, const Node *step) {
  if (!step->op.data) return;
  Context *context = step->graph->context;
  watch->step = step;
  watch->next = context->watches;
  context->watches = watch;
}

void watch_end(Watch *watch) {
  if (!watch->step) return;
  Watch **link = &watch->step->graph->context->watches;
  while (*link != watch) link = &(*link)->next;
  *link = watch->next;
  watch->step = NULL;
}

static Node *first_birth(Graph *graph, const Storage *storage) {
  if (graph->plan) return map_get(&graph->plan->births, storage->id);
  FOR_NODES(node, graph) {
    if (node->op.type == &birth_op && (uint64_t)node->op.tag == storage->id) return node;
  }
  return NULL;
}

static Status note_write(const Node *step, Storage *storage) {
  Witness *witness = step->op.data;
  if (map_get(&witness->seen, storage->id)) return OK;
  Node *birth = first_birth(graph_root(step->graph), storage);
  if (!birth || birth->id > step->id) return OK;
  TRY(birth_take_snapshot(&birth->op, storage, true));
  Sighting *sighting = mem_alloc(sizeof *sighting);
  if (!sighting || map_set(&witness->seen, storage->id, sighting) != OK) {
    mem_free(sighting);
    return FAILED;
  }
  *sighting = (Sighting){storage, .epoch = ++step->graph->context->epoch, witness->sightings};
  storage_retain(storage);
  witness->sightings = sighting;
  return value_copy(&birth->op.values[BIRTH_SNAPSHOT], &sighting->snapshot);
}

Status witness_write(Storage *storage) {
  for (const Watch *watch = storage->device->context->watches; watch; watch = watch->next)
    if (watch->running(watch)) TRY(note_write(watch->step, storage));
  return OK;
}
