/* The description is loaded on a pretend device, in a context of its own, and lowered. Each program
   that this asks for is kept. So a save needs no list of the kinds of code, and a file that was
   saved is known to load.

   A param can call for another kernel than its present value does:

   - A buffer may be less aligned, or no longer one row from another. The group's loose kernel
     serves then.
   - Two operands may come to be the same memory, or cease to be, which changes what fuses. The
     graph is then lowered with a general kernel for each node.
   - A product's alpha or beta may become 0, or cease to be. General kernels are kept for each case.
   - A launch may have no threads, and so needs the idle kernel.
   - Other steps may merge. Where that kernel is missing, they are launched one by one.

   Shapes, strides and dtypes are fixed, and so is the type of a number in a formula. */
#include "core/saved/rehearse.h"

#include "core/code/loaded_module.h"
#include "core/lifecycle.h"
#include "core/map/fusion.h"
#include "core/map/map.h"
#include "core/ops/conditional.h"
#include "core/ops/matmul.h"
#include "core/plan/lower.h"
#include "core/plan/repeat.h"
#include "core/plan/replay.h"
#include "core/saved/description.h"
#include "core/saved/pretend.h"

typedef struct Rehearsal {
  Context *context;
  const Inventory *inventory;
  Target target;
  Targets *targets;
  bool precompiled;
} Rehearsal;

static Status add_device(Rehearsal *rehearsal, const Device *real, Target target, Device **out) {
  bool is_like = strcmp(device_target(real).name, target.name) == 0;
  if (!targets_have(rehearsal->targets, target)) TRY(VECTOR_PUSH(*rehearsal->targets, target));
  return pretend_device(rehearsal->context, target, is_like ? real : NULL, out);
}

/* A machine's GPUs are taken to be alike. */
static Status find_device(Device *own, size_t number, const char *name, void *data, Device **out) {
  Rehearsal *rehearsal = data;
  const Device *real = rehearsal->inventory->devices.at[number];
  Target target = real->backend->host_memory  ? (Target){"cpu"}
                  : own->backend->host_memory ? device_target(real)
                                              : rehearsal->target;
  return add_device(rehearsal, real, target, out);
}

static Status lower_with(Graph *graph, Generality generality) {
  graph_forget_plan(graph, "it was rehearsed");
  graph->generality = (uint8_t)generality;
  Plan *plan;
  TRY(graph_lower(graph, &plan));
  plan_free(plan);
  return OK;
}

/* Gives these numbers to each product whose own follow params. */
static void set_factors(Graph *graph, double alpha, double beta) {
  FOR_NODES(node, graph) {
    if (!op_multiplies(&node->op)) continue;
    Value *values = node->op.values;
    if (values[MATMUL_ALPHA].expr) values[MATMUL_ALPHA].number = number_float(alpha);
    if (values[MATMUL_BETA].expr) values[MATMUL_BETA].number = number_float(beta);
  }
}

static bool may_change_kernels(const Node *node) {
  for (size_t i = 0; i < node->op.count; i++) {
    const Value *value = &node->op.values[i];
    if (value->expr && (value->kind == VALUE_BUFFER || op_multiplies(&node->op))) return true;
  }
  return node->disabled;
}

static Status lower_in_all_ways(Graph *graph) {
  static const double factors[][2] = {{1, 0}, {1, 1}, {0, 1}};
  Merge *repeater;
  TRY(replay_prepare(graph));
  bool makes_do = graph->context->spares_compiler = graph->plan->spares_compiler;
  Status status = plan_repeater(graph->plan, &repeater);
  graph->context->spares_compiler = false;
  TRY(status);
  bool may_change = false, has_products = false;
  FOR_NODES(node, graph) {
    may_change |= may_change_kernels(node);
    has_products |= op_multiplies(&node->op) && may_change_kernels(node);
  }
  if (!may_change) return OK;
  if (!makes_do) TRY(lower_with(graph, KERNELS_LOOSE));
  for (size_t i = 0; i < (has_products ? COUNT_OF(factors) : 1); i++) {
    set_factors(graph, factors[i][0], factors[i][1]);
    TRY(lower_with(graph, KERNELS_GENERAL));
  }
  return OK;
}

static Status run(Rehearsal *rehearsal, Records *records, Graph **graph) {
  Context *context = rehearsal->context;
  Destination destination = {NULL, find_device, rehearsal};
  TRY(add_device(rehearsal, rehearsal->inventory->devices.at[0], rehearsal->target,
                 &destination.device));
  context->default_device = destination.device;
  TRY(records_next(records));
  TRY(description_read(records, &destination, graph));
  (*graph)->precompiled = rehearsal->precompiled;
  TRY(lower_in_all_ways(*graph));
  for (size_t i = 0; i < context->devices.count; i++)
    TRY(launch_idle(context->devices.at[i], task_begin(context)));
  return OK;
}

Status rehearse(Pen description, const Inventory *inventory, Target target, bool precompiled,
                Store *store, Targets *targets) {
  Rehearsal rehearsal = {context_new(), inventory, target, targets, precompiled};
  if (!rehearsal.context) return FAILED;
  rehearsal.context->collected = store;
  Records records = {description.lines, description.bytes};
  Graph *graph = NULL;
  Status status = run(&rehearsal, &records, &graph);
  records_close(&records);
  graph_free(graph);
  context_release(rehearsal.context);
  return error_within(status, "for %s", target.name);
}
