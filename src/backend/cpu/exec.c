#include "backend/cpu/exec.h"

#include <string.h>

#include "backend/cpu/check/conditional_rules.h"
#include "backend/cpu/module.h"
#include "backend/merged.h"

struct Action {
  Action *next, **link; /* among the patches */
  size_t index;
  Work work;
  _Alignas(max_align_t) char arguments[];
};

typedef struct Body {
  struct Body *outer;
  struct CpuNode *conditional;
  uint32_t *order; /* its nodes, in the order that they are to run */
  uint32_t count, position;
} Body;

typedef struct CpuNode {
  Action *action; /* what runs; only workers touch it after the build */
  Action *patch;  /* the host's pending replacement, until a launch takes it */
  Body *bodies;
  const int32_t *after; /* kept for the test mode only */
  uint32_t after_count, successors;
  WorkKind kind;  /* as built, even while it is disabled */
  unsigned value; /* of a conditional, whose handle is this field's address */
  bool looping;   /* it is a merged loop, and has been entered */
} CpuNode;

struct CpuExec {
  CpuNode *nodes;
  size_t count;
  Body *bodies, *current; /* the first is the graph's own */
  uint32_t *orders;
  int32_t *edges;
  Action *patches;
  bool shuffle;
  uint64_t random;
};

static const Work nothing = {WORK_NONE};

static Status make_action(CpuExec *exec, size_t index, const ExecNode *exec_node, Action **out) {
  Work work = exec_node->disabled ? (Work){WORK_NONE} : exec_node->work;
  TRY(cpu_check_work(&work));
  if (!work_launches(&work) && work.kind != WORK_CALL) work.arguments_size = 0;
  Action *action = mem_alloc(sizeof *action + work.arguments_size);
  if (!action) return FAILED;
  if (work.arguments_size) memcpy(action->arguments, work.arguments, work.arguments_size);
  if (work.kind == WORK_LAUNCH && exec_node->decides != NO_EXEC_NODE) {
    ASSERT(work.arguments_size >= sizeof(uint64_t));
    uint64_t conditional = (uintptr_t)&exec->nodes[exec_node->decides].value;
    memcpy(action->arguments, &conditional, sizeof conditional);
  }
  action->index = index;
  action->work = work;
  action->work.arguments = action->arguments;
  *out = action;
  return OK;
}

static Body *body_of(const CpuExec *exec, const ExecNode *exec_node) {
  return exec_node->parent == NO_EXEC_NODE
             ? exec->bodies
             : &exec->nodes[exec_node->parent].bodies[exec_node->body];
}

/* Gives each conditional its bodies, and each body its stretch of `orders`. */
static void arrange(CpuExec *exec, const ExecNode *exec_nodes) {
  Body *end = exec->bodies + 1;
  for (size_t i = 0; i < exec->count; i++) {
    Body *body = body_of(exec, &exec_nodes[i]);
    body->count++;
    if (!work_is_conditional(&exec_nodes[i].work)) continue;
    exec->nodes[i].bodies = end;
    for (uint32_t b = 0; b < exec_nodes[i].work.bodies; b++)
      *end++ = (Body){.outer = body, .conditional = &exec->nodes[i]};
  }
  uint32_t *order = exec->orders;
  for (Body *body = exec->bodies; body < end; order += body++->count) body->order = order;
  for (size_t i = 0; i < exec->count; i++) {
    Body *body = body_of(exec, &exec_nodes[i]);
    body->order[body->position++] = (uint32_t)i;
  }
}

static Status keep_edges(CpuExec *exec, const ExecNode *exec_nodes) {
  size_t count = 0;
  for (size_t i = 0; i < exec->count; i++) count += exec_nodes[i].after_count;
  int32_t *edge = exec->edges = mem_array(count, sizeof *edge);
  if (!edge) return FAILED;
  for (size_t i = 0; i < exec->count; i++) {
    exec->nodes[i].after = edge;
    exec->nodes[i].after_count = exec_nodes[i].after_count;
    for (uint32_t e = 0; e < exec_nodes[i].after_count; e++) *edge++ = exec_nodes[i].after[e];
  }
  return OK;
}

/* What backend.h promises of exec node `i`. */
static void assert_well_formed(const ExecNode *exec_nodes, size_t i) {
  const ExecNode *node = &exec_nodes[i];
  if (node->parent != NO_EXEC_NODE) {
    ASSERT((size_t)node->parent < i && work_is_conditional(&exec_nodes[node->parent].work));
    ASSERT(node->body < exec_nodes[node->parent].work.bodies);
  }
  for (uint32_t e = 0; e < node->after_count; e++) {
    ASSERT((size_t)node->after[e] < i);
    uint32_t piece = exec_nodes[node->after[e]].piece;
    ASSERT(piece == node->piece ? !work_is_eager(&node->work) : piece + node->beside < node->piece);
    ASSERT(exec_nodes[node->after[e]].parent == node->parent);
    ASSERT(node->parent == NO_EXEC_NODE || exec_nodes[node->after[e]].body == node->body);
    ASSERT(!node->pdl || work_launches(&exec_nodes[node->after[e]].work));
  }
  ASSERT(node->decides == NO_EXEC_NODE || work_is_conditional(&exec_nodes[node->decides].work));
}

static Status fill_exec(CpuExec *exec, const ExecNode *exec_nodes, size_t count) {
  size_t bodies = 1;
  for (size_t i = 0; i < count; i++)
    if (work_is_conditional(&exec_nodes[i].work)) bodies += exec_nodes[i].work.bodies;
  exec->nodes = mem_array(count, sizeof(CpuNode));
  exec->bodies = mem_array(bodies, sizeof(Body));
  exec->orders = mem_array(count, sizeof(uint32_t));
  if (!exec->nodes || !exec->bodies || !exec->orders) return FAILED;
  exec->count = count;
  for (size_t i = 0; i < count; i++) {
    assert_well_formed(exec_nodes, i);
    exec->nodes[i].kind = exec_nodes[i].work.kind;
    TRY(make_action(exec, i, &exec_nodes[i], &exec->nodes[i].action));
  }
  arrange(exec, exec_nodes);
  return exec->shuffle ? keep_edges(exec, exec_nodes) : OK;
}

Status cpu_exec_build(Handle device, const ExecNode *exec_nodes, size_t count, Handle *handle) {
  CpuDevice *cpu = device;
  TRY(cpu_status(cpu));
  if (cpu->shuffle) TRY(cpu_check_conditional_rules(exec_nodes, count));
  CpuExec *exec = mem_alloc(sizeof *exec);
  if (!exec) return FAILED;
  exec->shuffle = cpu->shuffle;
  pthread_mutex_lock(&cpu->lock);
  exec->random = random_below(&cpu->random, UINT32_MAX);
  pthread_mutex_unlock(&cpu->lock);
  if (fill_exec(exec, exec_nodes, count) != OK) {
    cpu_exec_destroy(device, exec);
    return FAILED;
  }
  *handle = exec;
  return OK;
}

void cpu_exec_destroy(Handle device, Handle handle) {
  CpuExec *exec = handle;
  cpu_exec_drop_patches(exec->patches);
  for (size_t i = 0; i < exec->count; i++) mem_free(exec->nodes[i].action);
  mem_free(exec->nodes);
  mem_free(exec->bodies);
  mem_free(exec->orders);
  mem_free(exec->edges);
  mem_free(exec);
}

Status cpu_exec_patch(Handle device, Handle handle, size_t index, const ExecNode *exec_node) {
  CpuExec *exec = handle;
  ASSERT(index < exec->count && exec_node->work.kind == exec->nodes[index].kind);
  Action *patch, *stale = exec->nodes[index].patch;
  TRY(cpu_status(device));
  TRY(make_action(exec, index, exec_node, &patch));
  patch->link = stale ? stale->link : &exec->patches;
  patch->next = stale ? stale->next : exec->patches;
  if (patch->next) patch->next->link = &patch->next;
  *patch->link = exec->nodes[index].patch = patch;
  mem_free(stale);
  return OK;
}

Action *cpu_exec_take_patches(CpuExec *exec) {
  Action *patches = exec->patches;
  for (Action *patch = patches; patch; patch = patch->next) exec->nodes[patch->index].patch = NULL;
  exec->patches = NULL;
  return patches;
}

void cpu_exec_drop_patches(Action *patches) {
  for (Action *next; patches; patches = next) {
    next = patches->next;
    mem_free(patches);
  }
}

/* Draws a random topological order, so that a missing edge shows up as a wrong result. It is Kahn's
   algorithm run backwards, in place: the candidates, which are the nodes with no unplaced
   successor, sit at the start of the array, and the order grows from its end. Of two candidates
   drawn, the one recorded earlier is placed later, which favours orders unlike the recorded one. */
static void shuffle_body(CpuExec *exec, Body *body) {
  uint32_t *order = body->order, candidates = 0;
  for (uint32_t i = 0; i < body->count; i++) {
    const CpuNode *node = &exec->nodes[order[i]];
    for (uint32_t e = 0; e < node->after_count; e++) exec->nodes[node->after[e]].successors++;
  }
  for (uint32_t i = 0; i < body->count; i++)
    if (!exec->nodes[order[i]].successors) order[candidates++] = order[i];
  for (uint32_t left = body->count; left; left--) {
    ASSERT(candidates > 0 && candidates <= left);
    uint32_t a = random_below(&exec->random, candidates);
    uint32_t b = random_below(&exec->random, candidates);
    uint32_t drawn = order[a] < order[b] ? a : b, index = order[drawn];
    order[drawn] = order[--candidates];
    order[left - 1] = index;
    const CpuNode *node = &exec->nodes[index];
    for (uint32_t e = 0; e < node->after_count; e++)
      if (--exec->nodes[node->after[e]].successors == 0)
        order[candidates++] = (uint32_t)node->after[e];
  }
}

static void enter(CpuExec *exec, Body *body) {
  exec->current = body;
  body->position = 0;
  if (exec->shuffle) shuffle_body(exec, body);
}

void cpu_exec_begin(CpuExec *exec, Action *patches) {
  for (Action *patch = patches; patch; patch = patch->next) {
    mem_free(exec->nodes[patch->index].action);
    exec->nodes[patch->index].action = patch;
  }
  enter(exec, exec->bodies);
}

static void decide(CpuExec *exec, const CpuNode *conditional) {
  const Work *work = &conditional->action->work;
  unsigned body = work->kind == WORK_SWITCH ? conditional->value : !conditional->value;
  if (body < work->bodies) enter(exec, &conditional->bodies[body]);
}

/* A merged loop is handed out a pass at a time, so that other streams get their turns. Its table
   asks for the test before it, and then for one pass for as long as `value` says so. */
static const Work *next_pass(Body *body, CpuNode *loop) {
  TableHead *head = (TableHead *)loop->action->arguments;
  head->counter = &loop->value;
  head->passes = loop->looping;
  loop->looping = !loop->looping || loop->value;
  body->position -= loop->looping;
  return loop->looping ? &loop->action->work : &nothing;
}

const Work *cpu_exec_next(CpuExec *exec) {
  Body *body = exec->current;
  if (body->position < body->count) {
    CpuNode *node = &exec->nodes[body->order[body->position++]];
    if (node->kind == WORK_MERGED && ((TableHead *)node->action->arguments)->is_loop)
      return next_pass(body, node);
    if (!node->bodies) return &node->action->work;
    decide(exec, node);
  } else {
    if (!body->outer) return NULL;
    exec->current = body->outer;
    if (body->conditional->action->work.kind == WORK_WHILE) decide(exec, body->conditional);
  }
  return &nothing;
}
