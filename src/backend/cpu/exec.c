#include "backend/cpu/exec.h"

#include <string.h>

#include "backend/cpu/check/conditional_rules.h"
#include "backend/cpu/module.h"

struct Action {
  Action *next, **link; /* among the patches */
  size_t step;
  Work work;
  _Alignas(max_align_t) char arguments[];
};

typedef struct Body {
  struct Body *outer;
  struct Task *conditional;
  uint32_t *order; /* its steps, as they are to run */
  uint32_t count, position;
} Body;

typedef struct Task {
  Action *action; /* the workers' */
  Action *patch;  /* the host's, until the next launch */
  Body *bodies;
  const int32_t *after; /* kept for the test mode only */
  uint32_t after_count, followers;
  unsigned value; /* of a conditional, whose handle is this field's address */
} Task;

struct CpuExec {
  Task *tasks;
  size_t count;
  Body *bodies, *current; /* the first is the graph's own */
  uint32_t *orders;
  int32_t *edges;
  Action *patches;
  bool shuffle;
  uint64_t random;
};

static Status make_action(CpuExec *exec, size_t index, const ExecNode *step, Action **out) {
  Work work = step->disabled ? (Work){WORK_NONE} : step->work;
  TRY(cpu_check_work(&work));
  if (work.kind != WORK_LAUNCH && work.kind != WORK_CALL) work.arguments_size = 0;
  Action *action = mem_alloc(sizeof *action + work.arguments_size);
  if (!action) return FAILED;
  if (work.arguments_size) memcpy(action->arguments, work.arguments, work.arguments_size);
  if (work.kind == WORK_LAUNCH && step->decides != NO_EXEC_NODE) {
    uint64_t conditional = (uintptr_t)&exec->tasks[step->decides].value;
    memcpy(action->arguments, &conditional, sizeof conditional);
  }
  action->step = index;
  action->work = work;
  action->work.arguments = action->arguments;
  *out = action;
  return OK;
}

static Body *body_of(const CpuExec *exec, const ExecNode *step) {
  return step->parent == NO_EXEC_NODE ? exec->bodies
                                      : &exec->tasks[step->parent].bodies[step->body];
}

/* Gives each conditional its bodies, and each body its stretch of `orders`. */
static void arrange(CpuExec *exec, const ExecNode *steps) {
  Body *end = exec->bodies + 1;
  for (size_t i = 0; i < exec->count; i++) {
    Body *body = body_of(exec, &steps[i]);
    body->count++;
    if (!work_is_conditional(&steps[i].work)) continue;
    exec->tasks[i].bodies = end;
    for (uint32_t b = 0; b < steps[i].work.bodies; b++)
      *end++ = (Body){.outer = body, .conditional = &exec->tasks[i]};
  }
  uint32_t *order = exec->orders;
  for (Body *body = exec->bodies; body < end; order += body++->count) body->order = order;
  for (size_t i = 0; i < exec->count; i++) {
    Body *body = body_of(exec, &steps[i]);
    body->order[body->position++] = (uint32_t)i;
  }
}

static Status keep_edges(CpuExec *exec, const ExecNode *steps) {
  size_t count = 0;
  for (size_t i = 0; i < exec->count; i++) count += steps[i].after_count;
  int32_t *edge = exec->edges = mem_array(count, sizeof *edge);
  if (!edge) return FAILED;
  for (size_t i = 0; i < exec->count; i++) {
    exec->tasks[i].after = edge;
    exec->tasks[i].after_count = steps[i].after_count;
    for (uint32_t e = 0; e < steps[i].after_count; e++) *edge++ = steps[i].after[e];
  }
  return OK;
}

static Status fill_exec(CpuExec *exec, const ExecNode *steps, size_t count) {
  size_t bodies = 1;
  for (size_t i = 0; i < count; i++)
    if (work_is_conditional(&steps[i].work)) bodies += steps[i].work.bodies;
  exec->tasks = mem_array(count, sizeof(Task));
  exec->bodies = mem_array(bodies, sizeof(Body));
  exec->orders = mem_array(count, sizeof(uint32_t));
  if (!exec->tasks || !exec->bodies || !exec->orders) return FAILED;
  exec->count = count;
  for (size_t i = 0; i < count; i++) TRY(make_action(exec, i, &steps[i], &exec->tasks[i].action));
  arrange(exec, steps);
  return exec->shuffle ? keep_edges(exec, steps) : OK;
}

Status cpu_exec_build(Handle device, const ExecNode *steps, size_t count, Handle *handle) {
  CpuDevice *cpu = device;
  TRY(cpu_status(cpu));
  if (cpu->shuffle) TRY(cpu_check_shapes(steps, count));
  CpuExec *exec = mem_alloc(sizeof *exec);
  if (!exec) return FAILED;
  exec->shuffle = cpu->shuffle;
  pthread_mutex_lock(&cpu->lock);
  exec->random = random_below(&cpu->random, UINT32_MAX);
  pthread_mutex_unlock(&cpu->lock);
  if (fill_exec(exec, steps, count) != OK) {
    cpu_exec_destroy(device, exec);
    return FAILED;
  }
  *handle = exec;
  return OK;
}

void cpu_exec_destroy(Handle device, Handle handle) {
  CpuExec *exec = handle;
  cpu_exec_drop_patches(exec->patches);
  for (size_t i = 0; i < exec->count; i++) mem_free(exec->tasks[i].action);
  mem_free(exec->tasks);
  mem_free(exec->bodies);
  mem_free(exec->orders);
  mem_free(exec->edges);
  mem_free(exec);
}

Status cpu_exec_patch(Handle device, Handle handle, size_t index, const ExecNode *step) {
  CpuExec *exec = handle;
  Action *patch, *stale = exec->tasks[index].patch;
  TRY(cpu_status(device));
  TRY(make_action(exec, index, step, &patch));
  patch->link = stale ? stale->link : &exec->patches;
  patch->next = stale ? stale->next : exec->patches;
  if (patch->next) patch->next->link = &patch->next;
  *patch->link = exec->tasks[index].patch = patch;
  mem_free(stale);
  return OK;
}

Action *cpu_exec_take_patches(CpuExec *exec) {
  Action *patches = exec->patches;
  for (Action *patch = patches; patch; patch = patch->next) exec->tasks[patch->step].patch = NULL;
  exec->patches = NULL;
  return patches;
}

void cpu_exec_drop_patches(Action *patches) {
  for (Action *next; patches; patches = next) {
    next = patches->next;
    mem_free(patches);
  }
}

/* Fills the order from its end with steps that nothing left must follow, which gather at its start.
   Of two drawn, the one recorded earlier goes later. */
static void shuffle_body(CpuExec *exec, Body *body) {
  uint32_t *order = body->order, candidates = 0;
  for (uint32_t i = 0; i < body->count; i++) {
    const Task *task = &exec->tasks[order[i]];
    for (uint32_t e = 0; e < task->after_count; e++) exec->tasks[task->after[e]].followers++;
  }
  for (uint32_t i = 0; i < body->count; i++)
    if (!exec->tasks[order[i]].followers) order[candidates++] = order[i];
  for (uint32_t left = body->count; left; left--) {
    uint32_t a = random_below(&exec->random, candidates);
    uint32_t b = random_below(&exec->random, candidates);
    uint32_t drawn = order[a] < order[b] ? a : b, step = order[drawn];
    order[drawn] = order[--candidates];
    order[left - 1] = step;
    const Task *task = &exec->tasks[step];
    for (uint32_t e = 0; e < task->after_count; e++)
      if (--exec->tasks[task->after[e]].followers == 0)
        order[candidates++] = (uint32_t)task->after[e];
  }
}

static void enter(CpuExec *exec, Body *body) {
  exec->current = body;
  body->position = 0;
  if (exec->shuffle) shuffle_body(exec, body);
}

void cpu_exec_begin(CpuExec *exec, Action *patches) {
  for (Action *patch = patches; patch; patch = patch->next) {
    mem_free(exec->tasks[patch->step].action);
    exec->tasks[patch->step].action = patch;
  }
  enter(exec, exec->bodies);
}

static void decide(CpuExec *exec, const Task *conditional) {
  const Work *work = &conditional->action->work;
  unsigned body = work->kind == WORK_SWITCH ? conditional->value : !conditional->value;
  if (body < work->bodies) enter(exec, &conditional->bodies[body]);
}

const Work *cpu_exec_next(CpuExec *exec) {
  static const Work nothing = {WORK_NONE};
  Body *body = exec->current;
  if (body->position < body->count) {
    const Task *task = &exec->tasks[body->order[body->position++]];
    if (!task->bodies) return &task->action->work;
    decide(exec, task);
  } else {
    if (!body->outer) return NULL;
    exec->current = body->outer;
    if (body->conditional->action->work.kind == WORK_WHILE) decide(exec, body->conditional);
  }
  return &nothing;
}
