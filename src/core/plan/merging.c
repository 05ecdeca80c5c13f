/* The pass that merges. It goes through a stage's slots in order, and finds the parts: each loop
   that can be resident, and each run of launches that runs.c finds. merged_nodes.c then derives the
   second executable. */
#include "core/plan/merging.h"

#include "core/plan/lower.h"

/* A second executable takes time to build, so it must spare this share of the stage's launches. */
enum { WORTHWHILE = 16 };

/* Takes the merge, if it builds. */
static Status add_part(Merger *m, Merge **merge, Part part, int32_t slot_to_note) {
  TRY(merge_build(*merge));
  if ((*merge)->refusal) return merger_note(m, slot_to_note, NULL, (*merge)->refusal);
  part.merge = *merge;
  TRY(VECTOR_PUSH(m->merged->parts, part));
  *merge = NULL;
  return OK;
}

/* --- Loops --- */

static bool is_step(const Slot *slot) {
  return slot->kind != WORK_NONE && slot->role != ROLE_IDLE && slot->kind != WORK_WHILE;
}

static int32_t end_of_body(const Merger *m, int32_t conditional) {
  int32_t end = conditional + 1;
  while (end < m->count && m->nodes[end].parent >= conditional) end++;
  return end;
}

/* The slot before a loop is the test that enters it. */
static Status read_loop(Merger *m, int32_t loop, int32_t end, Merge *merge, bool *is_whole) {
  size_t steps = 1;
  for (int32_t i = loop + 1; i < end; i++) {
    const char *refusal = m->slots[i].role == ROLE_IDLE ? NULL : slot_refusal(&m->slots[i]);
    if (refusal) return merger_note(m, loop, m->slots[i].node, refusal);
    steps += is_step(&m->slots[i]);
  }
  if (steps > LOOP_STEP_LIMIT) return merger_note(m, loop, NULL, "its body has too many launches");
  for (int32_t i = loop - 1; i < end; i++) {
    if (!is_step(&m->slots[i])) continue;
    TRY(VECTOR_PUSH(merge->steps, (Step){.decides = m->slots[i].decides != NO_EXEC_NODE}));
    Step *step = &merge->steps.at[merge->steps.count - 1];
    TRY(slot_read_step(m->plan, &m->slots[i], &m->nodes[i].work, step));
    if (step->refusal) return merger_note(m, loop, m->slots[i].node, step->refusal);
  }
  *is_whole = true;
  return OK;
}

/* Inside a body, an idle kernel takes the place of the entering test, so that the body is as deep
   as cuda_races.c made it. */
static Status merge_loop(Merger *m, int32_t loop, int32_t *next) {
  Device *device = m->merged->stage->device;
  if (graph_is_unoptimized(m->slots[loop].node->graph)) return OK;
  if (!device->properties.loop_processors)
    return merger_note(m, loop, NULL, "this GPU lets no kernel run for long");
  ASSERT(m->slots[loop - 1].role == ROLE_ENTER_LOOP && m->slots[loop - 1].decides == loop);
  Part part = {NULL, loop - 1, end_of_body(m, loop),
               .keeps_depth = m->nodes[loop].parent != NO_EXEC_NODE};
  Merge *merge;
  bool is_whole = false;
  TRY(merge_new(device, &merge));
  merge->is_loop = merge->has_entry = true;
  Status status = read_loop(m, loop, part.end, merge, &is_whole);
  if (status == OK && is_whole) status = add_part(m, &merge, part, loop);
  if (!merge) *next = part.end;
  merge_free(merge);
  return status;
}

/* --- Stages --- */

static Status find_parts(Merger *m) {
  for (int32_t i = 0, next; i < m->count; i = next) {
    next = i + 1;
    TRY(runs_take(m, i));
    if (m->slots[i].kind == WORK_WHILE) TRY(merge_loop(m, i, &next));
  }
  return runs_take(m, m->count);
}

/* Runs are compiled only now, when it is known that they are worth it. */
static Status build_runs(Merger *m) {
  Merged *merged = m->merged;
  int64_t spared = 0;
  for (const Part *part = merged->parts.at; part < merged->parts.at + merged->parts.count; part++) {
    bool repeats = part->merge->is_loop || m->nodes[part->first].parent != NO_EXEC_NODE;
    spared += repeats ? m->count : part->end - part->first - 1;
  }
  size_t kept = 0;
  Status status = OK;
  for (size_t i = 0; i < merged->parts.count; i++) {
    Part part = merged->parts.at[i];
    if (spared * WORTHWHILE < m->count)
      part.merge->refusal = "too little of the graph can be merged";
    else if (status == OK && !part.merge->is_loop) status = merge_build(part.merge);
    if (status == OK && part.merge->refusal)
      status = merger_note(m, part.first + 1, NULL, part.merge->refusal);
    if (part.merge->refusal) merge_free(part.merge);
    else merged->parts.at[kept++] = part;
  }
  merged->parts.count = kept;
  return status;
}

static Status give_homes(Merger *m) {
  Merged *merged = m->merged;
  if (!(merged->homes = mem_array((size_t)m->count, sizeof(Home)))) return FAILED;
  for (int32_t i = 0; i < m->count; i++) merged->homes[i] = (Home){NOWHERE, NOWHERE, NOWHERE};
  for (size_t p = 0; p < merged->parts.count; p++) {
    const Part *part = &merged->parts.at[p];
    int16_t steps = 0;
    for (int32_t i = part->first; i < part->end; i++)
      merged->homes[i] = (Home){NOWHERE, (int32_t)p, is_step(&m->slots[i]) ? steps++ : NOWHERE};
    TRY(stage_hold(merged->stage, part->merge));
  }
  return merged_derive_nodes(m->plan, merged);
}

static Status merge_stage(Merger *m, Stage *stage) {
  if (!(m->merged = mem_alloc(sizeof(Merged)))) return FAILED;
  m->merged->stage = stage;
  m->merged->in_use = true;
  TRY(find_parts(m));
  TRY(build_runs(m));
  if (m->merged->parts.count == 0) return OK;
  TRY(give_homes(m));
  stage->merged = m->merged;
  m->merged = NULL;
  return OK;
}

Status pass_merge(Lowering *lowering) {
  Plan *plan = lowering->plan;
  for (size_t i = 0; i < plan->stages.count && !plan->graph->no_optimize; i++) {
    Stage *stage = plan->stages.at[i];
    if (stage->slot_count < 2 || !device_merges(stage->device)) continue;
    Merger m = {plan, NULL, plan->slots.at + stage->first_slot,
                plan->pending.nodes.at + stage->first_slot, (int32_t)stage->slot_count};
    Status status = merge_stage(&m, stage);
    merged_free(m.merged);
    runs_free(m.runs);
    TRY(status);
  }
  return OK;
}
