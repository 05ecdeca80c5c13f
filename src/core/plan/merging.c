/* The pass that merges. It goes through a stage's slots in order, and finds the parts: each loop
   that can be resident, and each run of users' launches that can be strands. merged_nodes.c then
   derives the second executable.

   A merged kernel starts when all its steps could, and what follows any of them follows all. Among
   quick steps that loses less than a launch. But slow steps merge only where nothing could run
   beside them. Otherwise they would hold up others, and a GPU spreads a few long kernels over its
   multiprocessors less evenly than many short ones. */
#include "core/ops/launch.h"
#include "core/plan/lower.h"
#include "core/plan/merged.h"

/* A second executable takes time to build, so it must spare this share of the stage's launches. */
enum { WORTHWHILE = 16 };

/* A step with more threads is slow too. */
enum { QUICK_THREADS = 1 << 16 };

typedef struct Place {
  int32_t followers;
  bool is_alone; /* each other slot of its body leads to it or follows it */
} Place;

/* Of the steps of a run. */
typedef struct Bulk {
  uint32_t blocks, threads; /* the most */
  bool is_quick, is_alone, is_even;
} Bulk;

typedef struct Merger {
  Plan *plan;
  Merged *merged;
  Slot *slots;
  const ExecNode *nodes;
  int32_t count;
  Place *places; /* for each slot */
  Merge *run;    /* being grown, from the slot `first` on */
  int32_t first;
  Bulk bulk;
  bool follows_launch;
  Step step;
} Merger;

static Status note(Merger *m, int32_t slot, const Node *culprit, const char *refusal) {
  return VECTOR_PUSH(m->plan->notes, (Note){m->slots[slot].node, culprit, refusal});
}

/* Takes the merge, if it builds. */
static Status add_part(Merger *m, Merge **merge, Part part, int32_t slot_to_note) {
  TRY(merge_build(*merge));
  if ((*merge)->refusal) return note(m, slot_to_note, NULL, (*merge)->refusal);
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
    if (refusal) return note(m, loop, m->slots[i].node, refusal);
    steps += is_step(&m->slots[i]);
  }
  if (steps > LOOP_STEP_LIMIT) return note(m, loop, NULL, "its body has too many launches");
  for (int32_t i = loop - 1; i < end; i++) {
    if (!is_step(&m->slots[i])) continue;
    TRY(VECTOR_PUSH(merge->steps, (Step){.decides = m->slots[i].decides != NO_EXEC_NODE}));
    Step *step = &merge->steps.at[merge->steps.count - 1];
    TRY(slot_read_step(m->plan, &m->slots[i], &m->nodes[i].work, step));
    if (step->refusal) return note(m, loop, m->slots[i].node, step->refusal);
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
    return note(m, loop, NULL, "this GPU lets no kernel run for long");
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

/* --- Runs --- */

static bool is_candidate(const Merger *m, int32_t i) {
  const Slot *slot = &m->slots[i];
  return slot->role == ROLE_WORK && op_launcher(&slot->node->op) &&
         !graph_is_unoptimized(slot->node->graph);
}

static bool are_neighbours(const Merger *m, int32_t i) {
  return i > 0 && i < m->count && is_candidate(m, i) && is_candidate(m, i - 1) &&
         m->nodes[i].parent == m->nodes[i - 1].parent && m->nodes[i].body == m->nodes[i - 1].body;
}

/* A loop's test must come two launches after a first kernel of its body. So a run that may be one
   is followed by an idle kernel, and must be longer to gain anything. */
static Status end_run(Merger *m) {
  int32_t steps = (int32_t)m->run->steps.count, parent = m->nodes[m->first].parent;
  Part part = {NULL, m->first, m->first + steps,
               .keeps_depth = parent != NO_EXEC_NODE && m->slots[parent].kind == WORK_WHILE &&
                              !m->follows_launch};
  if (steps < 2 + part.keeps_depth) {
    /* One step's memory serves again, since a long line of kernels may merge nowhere. */
    FOR_STEPS(step, m->run) {
      if (m->step.arguments.at) step_clear(step);
      else m->step = *step;
    }
    m->run->steps.count = 0;
    return OK;
  }
  part.merge = m->run;
  TRY(VECTOR_PUSH(m->merged->parts, part));
  m->run = NULL;
  return merge_new(m->merged->stage->device, &m->run);
}

/* Widens the run for the step. Each block of a large grid must have work for all of its threads. */
static const char *refuse_neighbour(const Merger *m, int32_t i, const Step *step, Bulk *bulk) {
  uint32_t blocks = (uint32_t)volume_of(step->launch.grid), threads = step_threads(step);
  if (i == m->first) *bulk = (Bulk){blocks, threads, true, true, true};
  bulk->is_even &= blocks == bulk->blocks && threads == bulk->threads;
  if (bulk->blocks < blocks) bulk->blocks = blocks;
  if (bulk->threads < threads) bulk->threads = threads;
  bool is_small = (uint64_t)bulk->blocks * bulk->threads <= QUICK_THREADS;
  bulk->is_quick &= is_small && step_is_quick(step);
  bulk->is_alone &= m->places[i].is_alone;
  if (i == m->first || bulk->is_quick) return NULL;
  if (!bulk->is_alone) return "it or its neighbour may be slow, and other work can run beside them";
  return is_small || bulk->is_even ? NULL : "its grid is large, and not that of its neighbour";
}

static Status admit(Merger *m, int32_t i, Step *step, const char **refusal) {
  if (m->run->steps.count == 0) m->first = i, m->follows_launch = false;
  *refusal = refuse_neighbour(m, i, step, &m->bulk);
  if (!*refusal) TRY(strands_admit(m->run, step, refusal));
  if (*refusal) return OK;
  const ExecNode *node = &m->nodes[i];
  for (uint32_t e = 0; e < node->after_count; e++)
    m->follows_launch |= node->after[e] < m->first && m->slots[node->after[e]].kind == WORK_LAUNCH;
  return OK;
}

static Status merge_launch(Merger *m, int32_t i) {
  const char *refusal = slot_refusal(&m->slots[i]);
  if (!refusal) TRY(slot_read_step(m->plan, &m->slots[i], NULL, &m->step));
  if (!refusal && !(refusal = m->step.refusal)) {
    TRY(admit(m, i, &m->step, &refusal));
    if (!refusal) return OK;
    Step step = m->step;
    m->step = (Step){0};
    Status status = end_run(m);
    if (status == OK) status = admit(m, i, &step, &(const char *){0});
    step_clear(&step);
    TRY(status);
  } else {
    TRY(end_run(m));
  }
  return note(m, i, NULL, refusal);
}

/* --- Stages --- */

/* Goes through the body that starts at `first`, and those inside it, and returns where it ends. A
   slot is alone if no edge passes it by, no slot before it is a dead end, and none after it a fresh
   start. */
static int32_t find_lone_slots(Merger *m, int32_t first) {
  const ExecNode *nodes = m->nodes;
  int32_t end = first, last_start = first;
  int64_t passing = 0;
  for (bool has_ended = false; end < m->count && nodes[end].parent >= nodes[first].parent;) {
    if (nodes[end].parent > nodes[first].parent) {
      end = find_lone_slots(m, end);
      continue;
    }
    if (nodes[end].body != nodes[first].body) break;
    if (nodes[end].after_count == 0) last_start = end;
    passing -= nodes[end].after_count;
    m->places[end].is_alone = passing == 0 && !has_ended;
    passing += m->places[end].followers;
    has_ended |= m->places[end++].followers == 0;
  }
  for (int32_t i = first; i < last_start; i++)
    m->places[i].is_alone &= nodes[i].parent != nodes[first].parent;
  return end;
}

static Status find_parts(Merger *m) {
  for (int32_t i = 0; i < m->count; i++)
    for (uint32_t e = 0; e < m->nodes[i].after_count; e++)
      m->places[m->nodes[i].after[e]].followers++;
  find_lone_slots(m, 0);
  for (int32_t i = 0, next; i < m->count; i = next) {
    bool continues = are_neighbours(m, i);
    next = i + 1;
    if (!continues) TRY(end_run(m));
    if (continues || are_neighbours(m, next)) TRY(merge_launch(m, i));
    else if (m->slots[i].kind == WORK_WHILE) TRY(merge_loop(m, i, &next));
  }
  return end_run(m);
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
      status = note(m, part.first + 1, NULL, part.merge->refusal);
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
  if (!(m->places = mem_array(stage->slot_count, sizeof(Place)))) return FAILED;
  TRY(merge_new(stage->device, &m->run));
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
    merge_free(m.run);
    step_clear(&m.step);
    mem_free(m.places);
    TRY(status);
  }
  return OK;
}
