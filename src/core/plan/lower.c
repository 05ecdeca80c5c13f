/* From a graph's nodes to a plan's slots, and the steps and edges that go with them. */
#include "core/graph/restore.h"
#include "core/map/map.h"
#include "core/ops/conditional.h"
#include "core/plan/pdl.h"
#include "core/plan/plan.h"

enum {
  SLOT_LIMIT = 4 * NODE_LIMIT,
  /* No GPU runs more kernels at once, and the driver's time is quadratic in a graph's width. */
  WIDTH_LIMIT = 128
};

/* No storage has this id. The edges that ExecNode.after asks of conditionals are hazards on it. */
#define CONDITIONALS UINT64_MAX

typedef struct Builder {
  Context *context;
  Plan *plan;
  Map written;                  /* the storages to restore */
  VECTOR(uint32_t) first_after; /* for each step, until the draft has stopped moving */
  size_t repeats;
} Builder;

/* The top of a stage, or one body of a conditional: edges stay within a level. */
typedef struct Level {
  int32_t parent;
  uint32_t body;
  const Node *untested; /* the loop whose body it is, until something tests that */
  Node *conditional;    /* the latest in it, or null */
  bool launches;        /* it has a launch already */
  size_t exposed;       /* slots: see note_exposure */
  Hazards hazards;
  VECTOR(int32_t) steps;         /* the step of each of its items */
  int32_t branches[WIDTH_LIMIT]; /* a ring of the latest steps that widened it */
  size_t branch_count;
} Level;

static Status lay_out_body(Builder *builder, Level *level, const Body *body);

static void level_free(Level *level) {
  hazards_free(&level->hazards);
  mem_free(level->steps.at);
}

static Stage *last_stage(const Plan *plan) {
  return plan->stages.count ? plan->stages.at[plan->stages.count - 1] : NULL;
}

static int32_t next_step(const Plan *plan) { return (int32_t)last_stage(plan)->slot_count; }

static Status link_slot(Plan *plan, Node *node, int32_t slot) {
  TRY(VECTOR_PUSH(plan->links, (Link){slot, node->link}));
  node->link = (int32_t)plan->links.count - 1;
  return OK;
}

/* Adds a slot for the work in `task`. Its edges come with close_slot. */
static Status open_slot(Builder *builder, const Level *level, Slot slot, const Task *task) {
  Plan *plan = builder->plan;
  Stage *stage = last_stage(plan);
  int32_t index = (int32_t)plan->slots.count;
  if (index >= SLOT_LIMIT) return fail("the graph unrolls into more than %d steps", SLOT_LIMIT);
  slot.stage = (uint32_t)plan->stages.count - 1;
  slot.kind = (uint8_t)task->work.kind;
  slot.first_use = (uint32_t)plan->uses.count;
  slot.use_count = (uint32_t)task->accesses.count;
  TRY(VECTOR_PUSH(plan->slots, slot));
  if (slot.scratch) storage_retain(slot.scratch);
  TRY(link_slot(plan, slot.node, index));
  for (size_t i = 0; i < task->accesses.count; i++) {
    const Access *a = &task->accesses.at[i];
    TRY(VECTOR_PUSH(plan->uses, (Use){range_of(a), index}));
    TRY(plan_link_use(plan, (int32_t)plan->uses.count - 1, a->storage));
  }
  ExecNode step = {task->work, .parent = level->parent, .body = level->body,
                   .decides = slot.decides, .disabled = slot.disabled};
  TRY(VECTOR_PUSH(plan->draft.steps, step));
  TRY(VECTOR_PUSH(builder->first_after, 0));
  text_add(&plan->draft.arguments, task->work.arguments, round_up(task->work.arguments_size, 16));
  if (task->label && slot.role <= ROLE_GROUP) stage_add_label(stage, task->label);
  stage->slot_count++;
  return OK;
}

/* An edge placed by hand is a hazard on the earlier node's id, of which each of its slots writes a
   byte. So it binds every slot of a nested graph, too. */
static void add_placed_edges(Level *level, const Node *node, size_t slot) {
  for (; node; node = node->parent && node->parent->inner ? node->parent : NULL) {
    if (node->followers.count)
      hazards_access(&level->hazards, &(Range){node->id, slot, slot + 1, true}, 0);
    for (size_t i = 0; i < node->after.count; i++) {
      const Node *earlier = node->after.at[i];
      hazards_access(&level->hazards, &(Range){earlier->id, (size_t)earlier->position, slot}, 0);
    }
  }
}

/* A slot is exposed while it may be a first kernel of a loop's body, and no launch follows it. The
   loop cannot be tested until none is: see ExecNode.decides. */
static void note_exposure(Plan *plan, Level *level, Slot *slot, const Hazard *edges, size_t count) {
  slot->exposed = true;
  for (size_t i = 0; i < count; i++) {
    Slot *earlier = &plan->slots.at[last_stage(plan)->first_slot + level->steps.at[edges[i].from]];
    if (earlier->kind == WORK_LAUNCH || earlier->role == ROLE_CONDITIONAL) slot->exposed = false;
    if (!earlier->exposed || slot->kind != WORK_LAUNCH) continue;
    earlier->exposed = false;
    level->exposed--;
  }
  level->exposed += slot->exposed;
  level->launches |= slot->kind == WORK_LAUNCH;
}

/* A conditional is closed after its bodies, and so answers for their uses. */
static Status close_slot(Builder *builder, Level *level, size_t index) {
  Plan *plan = builder->plan;
  Slot *slot = &plan->slots.at[index];
  for (size_t i = slot->first_use; i < plan->uses.count; i++)
    hazards_access(&level->hazards, &plan->uses.at[i].range, 0);
  add_placed_edges(level, slot->node, index);
  if (level->parent != NO_EXEC_NODE && (slot->role == ROLE_IDLE || slot->decides == level->parent))
    hazards_after_all(&level->hazards);
  const Hazard *edges;
  size_t count;
  TRY(hazards_next(&level->hazards, true, &edges, &count));
  if (level->untested) note_exposure(plan, level, slot, edges, count);
  builder->first_after.at[index] = (uint32_t)plan->draft.after.count;
  int32_t step = (int32_t)(index - last_stage(plan)->first_slot), narrowing = NO_EXEC_NODE;
  if (hazards_widened(&level->hazards)) {
    int32_t *oldest = &level->branches[level->branch_count % WIDTH_LIMIT];
    if (level->branch_count++ >= WIDTH_LIMIT) narrowing = *oldest;
    *oldest = step;
  }
  while (count-- > 0) {
    int32_t from = level->steps.at[edges[count].from];
    if (from == narrowing) narrowing = NO_EXEC_NODE;
    if (!edges[count].implied) TRY(VECTOR_PUSH(plan->draft.after, from));
  }
  if (narrowing != NO_EXEC_NODE) TRY(VECTOR_PUSH(plan->draft.after, narrowing));
  plan->draft.steps.at[index].after_count =
      (uint32_t)plan->draft.after.count - builder->first_after.at[index];
  return VECTOR_PUSH(level->steps, step);
}

static Status add_slot(Builder *builder, Level *level, Slot slot) {
  Task *task;
  TRY(slot_prepare(&slot, builder->context, &task));
  TRY(open_slot(builder, level, slot, task));
  return close_slot(builder, level, builder->plan->slots.count - 1);
}

static Status add_idle(Builder *builder, Level *level, Node *owner) {
  return add_slot(builder, level, (Slot){owner, .decides = NO_EXEC_NODE, .role = ROLE_IDLE});
}

static Status end_stage(Builder *builder, Level *top) {
  Node *conditional = top->conditional;
  if (!conditional) return OK;
  top->conditional = NULL;
  hazards_access(&top->hazards, &(Range){CONDITIONALS, 0, 1, true}, 0);
  return add_idle(builder, top, conditional);
}

static Status enter_stage(Builder *builder, Level *level, Device *device) {
  const Stage *stage = last_stage(builder->plan);
  if (stage && !stage->step && stage->device == device) return OK;
  if (level->parent != NO_EXEC_NODE)
    return fail("a buffer made inside a conditional is on another device, %s", device->name);
  TRY(end_stage(builder, level));
  hazards_reset(&level->hazards);
  level->steps.count = level->branch_count = 0;
  return plan_add_stage(builder->plan, device);
}

static Status lay_out_restore(Builder *builder, Level *level, Node *node) {
  Storage *storage = map_get(&builder->written, (uint64_t)node->op.tag);
  if (!storage) return OK;
  TRY(enter_stage(builder, level, storage->device));
  Task *task = task_begin(builder->context);
  TRY(restore_prepare(&node->op, storage, task));
  Slot slot = {node, .decides = NO_EXEC_NODE, .role = ROLE_RESTORE, .disabled = !node_runs(node)};
  TRY(open_slot(builder, level, slot, task));
  return close_slot(builder, level, builder->plan->slots.count - 1);
}

/* Adds the launches that CUDA needs in a body. Drivers without SWITCH can hang on an empty one. */
static Status end_body(Builder *builder, Level *level, Node *owner) {
  bool hangs = level->steps.count == 0 && !owner->op.device->properties.switches;
  if (!level->untested) return hangs ? add_idle(builder, level, owner) : OK;
  if (!level->launches) TRY(add_idle(builder, level, owner));
  if (level->exposed) TRY(add_idle(builder, level, owner));
  Slot test = {owner, .decides = level->parent, .role = ROLE_REPEAT_LOOP};
  return add_slot(builder, level, test);
}

/* `decider` is the item whose launch decides it. */
static Status add_conditional(Builder *builder, Level *level, Node *node, WorkKind kind,
                              const Body *bodies, uint32_t count, size_t decider) {
  Plan *plan = builder->plan;
  size_t index = plan->slots.count;
  int32_t step = next_step(plan);
  plan->slots.at[last_stage(plan)->first_slot + level->steps.at[decider]].decides = step;
  plan->draft.steps.at[last_stage(plan)->first_slot + level->steps.at[decider]].decides = step;
  Task *task = task_begin(builder->context);
  task->work.kind = kind;
  task->work.bodies = count;
  TRY(open_slot(builder, level, (Slot){node, .decides = NO_EXEC_NODE, .role = ROLE_CONDITIONAL},
                task));
  for (uint32_t i = 0; i < count; i++) {
    Level inner = {step, i, kind == WORK_WHILE ? node : NULL};
    Status status = lay_out_body(builder, &inner, &bodies[i]);
    if (status == OK) status = end_body(builder, &inner, node);
    level_free(&inner);
    if (status != OK) return status;
  }
  hazards_after(&level->hazards, (int32_t)decider);
  bool takes_turns = level->parent != NO_EXEC_NODE;
  hazards_access(&level->hazards, &(Range){CONDITIONALS, 0, 1, takes_turns}, 0);
  level->conditional = node;
  return close_slot(builder, level, index);
}

static Status lay_out_conditional(Builder *builder, Level *level, Node *node) {
  size_t decider = level->steps.count;
  uint32_t count = node->body_count;
  if (node->op.type == &while_op) {
    TRY(add_slot(builder, level, (Slot){node, .role = ROLE_ENTER_LOOP}));
    return add_conditional(builder, level, node, WORK_WHILE, node->bodies, 1, decider);
  }
  if (count > 1 && node->op.device->properties.switches) {
    TRY(add_slot(builder, level, (Slot){node, .only = -1, .role = ROLE_CHOOSE}));
    return add_conditional(builder, level, node, WORK_SWITCH, node->bodies, count, decider);
  }
  /* All are decided before any body runs, since a body may change what decides. */
  for (uint32_t i = 0; i < count; i++)
    TRY(add_slot(builder, level, (Slot){node, .only = (int32_t)i, .role = ROLE_CHOOSE}));
  for (uint32_t i = 0; i < count; i++)
    TRY(add_conditional(builder, level, node, WORK_IF, &node->bodies[i], 1, decider + i));
  return OK;
}

/* Leaves `*node` at the group's last. */
static Status lay_out_group(Builder *builder, Level *level, Node **node) {
  Plan *plan = builder->plan;
  int32_t index = (int32_t)plan->slots.count;
  Slot slot = {*node, .role = ROLE_GROUP};
  bool may_test =
      level->launches && !level->exposed && level->untested && level->untested == (*node)->parent;
  TRY(slot_gather_group(&slot, &builder->written, may_test ? level->parent : NO_EXEC_NODE));
  Status status = add_slot(builder, level, slot);
  storage_release(slot.scratch);
  if (status != OK) return status;
  for (int i = 1; i < slot.members; i++)
    TRY(link_slot(plan, *node = group_next_node(*node), index));
  if (slot.decides == NO_EXEC_NODE) return OK;
  level->untested = NULL;
  return link_slot(plan, (*node)->parent, index);
}

static Status lay_out_node(Builder *builder, Level *level, Node **cursor) {
  Node *node = *cursor;
  Plan *plan = builder->plan;
  node->position = (int32_t)plan->slots.count;
  plan->has_after |= node->followers.count > 0;
  if (node->op.type == &restore_op) return lay_out_restore(builder, level, node);
  if (node->op.type == &host_step_op) {
    TRY(end_stage(builder, level));
    if (!last_stage(plan) || last_stage(plan)->step) TRY(plan_add_stage(plan, NULL));
    last_stage(plan)->step = node;
    return OK;
  }
  if (node->inner) {
    for (int64_t i = 0; i < node->op.tag; i++) {
      if (++builder->repeats > SLOT_LIMIT) return fail("the nested graphs repeat too often");
      TRY(lay_out_body(builder, level, node->bodies));
    }
    return OK;
  }
  TRY(enter_stage(builder, level, node->op.device));
  if (op_is_elementwise(&node->op)) return lay_out_group(builder, level, cursor);
  if (op_is_conditional(&node->op)) return lay_out_conditional(builder, level, node);
  return add_slot(builder, level, (Slot){node, .decides = NO_EXEC_NODE});
}

static Status lay_out_body(Builder *builder, Level *level, const Body *body) {
  for (Node *node = body->first; node; node = node->next) TRY(lay_out_node(builder, level, &node));
  return OK;
}

/* Most nodes take one slot, and growing to that would copy and touch twice the memory. */
static Status reserve(Builder *builder, size_t slots, size_t uses) {
  Plan *plan = builder->plan;
  TRY(VECTOR_RESERVE(plan->slots, slots));
  TRY(VECTOR_RESERVE(plan->links, slots));
  TRY(VECTOR_RESERVE(plan->uses, uses));
  return VECTOR_RESERVE(plan->draft.steps, slots);
}

static Status lay_out(Builder *builder, Level *top, Graph *graph) {
  Draft *draft = &builder->plan->draft;
  size_t uses = graph->size; /* of code, and then of buffers */
  FOR_NODES(node, graph) {
    node->link = NOWHERE;
    for (size_t i = 0; i < node->op.count; i++) uses += node->op.values[i].kind == VALUE_BUFFER;
    if (node->op.type == &restore_op && !map_get(&builder->plan->births, (uint64_t)node->op.tag))
      TRY(map_set(&builder->plan->births, (uint64_t)node->op.tag, node));
  }
  TRY(reserve(builder, graph->size, uses));
  if (builder->plan->births.count) TRY(restore_find_written(graph->body.first, &builder->written));
  TRY(lay_out_body(builder, top, &graph->body));
  TRY(end_stage(builder, top));
  for (Node *node = graph->body.first; node && builder->plan->births.count;
       node = node_walk(node, NULL))
    builder->plan->hides_restored_use |= plan_hides_restored_use(builder->plan, node);
  TRY(text_status(&draft->arguments));
  const char *arguments = text_string(&draft->arguments);
  for (size_t i = 0; i < builder->first_after.count; i++) {
    ExecNode *step = &draft->steps.at[i];
    step->after = step->after_count ? draft->after.at + builder->first_after.at[i] : NULL;
    step->work.arguments = arguments;
    arguments += round_up(step->work.arguments_size, 16);
  }
  plan_mark_overlaps(builder->plan);
  return OK;
}

Status graph_lower(Graph *graph, Plan **out) {
  Plan *plan = mem_alloc(sizeof *plan);
  if (!plan) return FAILED;
  plan->id = context_id(graph->context);
  Builder builder = {graph->context, plan};
  Level top = {NO_EXEC_NODE};
  Status status = lay_out(&builder, &top, graph);
  plan->epoch = graph->context->epoch;
  level_free(&top);
  map_free(&builder.written);
  mem_free(builder.first_after.at);
  if (status == OK) *out = plan;
  else plan_free(plan);
  return status;
}
