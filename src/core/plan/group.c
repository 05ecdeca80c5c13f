/* The pass that fuses: each run of neighbouring maps and reduces becomes as few groups as it can,
   and each group one item. */
#include "core/plan/group.h"

#include <string.h>

#include "core/map/group_launch.h"
#include "core/plan/hasten.h"

typedef struct Fuser {
  Lowering *lowering;
  const Item **last_mention; /* of each temporary, in the block being fused */
  Storage *pretend_memory;   /* for each temporary: see fits_as_stored */
  const Item *item;
} Fuser;

/* A slot's group, put together again from its nodes as they are now. */
typedef struct Regroup {
  Group group;
  Op room[MEMBER_LIMIT + 1];
  const Op *ops[MEMBER_LIMIT + 1];
  bool fits, runs;
} Regroup;

/* `loop` may be null. */
static Status regroup(Plan *plan, const Slot *slot, const Instance *loop, Regroup *r) {
  Instance instances[MEMBER_LIMIT + 1];
  size_t count = slot->members;
  for (size_t i = 0; i < count; i++) instances[i] = slot_member(plan, slot, (int)i);
  if (loop) instances[count] = *loop;
  TRY(plan_bind(plan, instances, count + (loop != NULL), r->room, r->ops));
  group_begin(&r->group);
  r->fits = true;
  r->runs = loop != NULL;
  for (size_t i = 0; r->fits && i < count; i++) {
    bool runs = node_runs(instances[i].node);
    r->fits = group_add(&r->group, r->ops[i], runs);
    r->runs |= runs;
  }
  if (r->fits && loop)
    r->fits = group_add_loop_test(&r->group, r->ops[count], node_runs(loop->node));
  Generality generality = plan->graph->generality;
  if (r->fits && (generality == KERNELS_GENERAL || slot->is_loose))
    group_generalize(&r->group, generality == KERNELS_GENERAL ? generality : KERNELS_LOOSE);
  return OK;
}

/* An edge placed by hand keeps a node's slot to itself, and so does optimize = false around it. */
static bool may_fuse(const Node *node) {
  return !graph_is_unoptimized(node->graph) && node->after.count == 0 && node->followers.count == 0;
}

bool item_may_move(const Item *item) {
  return may_fuse(item->slot.node) && item->constraints == NOWHERE;
}

/* An edit may move a product's `out`, or the maps after it, onto elements that no longer match,
   and must still be a patch. A temporary cannot move. */
static bool ends_group(const Item *item) {
  const Op *op = &item->slot.node->op;
  return op_multiplies(op) && !op->defines;
}

/* A group has the constraints of its first member, which are the same within one run of a body.
   Only a temporary is worth a kernel that spans two. */
bool group_may_follow(const Item *item, const Item *next) {
  if (item->slot.role != ROLE_GROUP || next->slot.role != ROLE_GROUP || ends_group(item))
    return false;
  if (item->run == next->run) return may_fuse(item->slot.node) && may_fuse(next->slot.node);
  return item->slot.node->op.defines && item_may_move(item) && item_may_move(next);
}

static Status fit_scratch(Lowering *lowering, Slot *slot, const Group *group) {
  size_t bytes = group_scratch_bytes(group);
  if (bytes <= (slot->scratch ? slot->scratch->bytes : 0)) return OK;
  TRY(VECTOR_RESERVE(lowering->scratch, lowering->scratch.count + 1));
  TRY(scratch_new(slot->node->op.device, bytes, &slot->scratch));
  return VECTOR_PUSH(lowering->scratch, slot->scratch);
}

/* Makes a group of as many items from `first` to before `end` as it can take, and gives its end. */
static const Item *grow(Group *group, const Item *first, const Item *end) {
  group_begin(group);
  const Item *next = first;
  while (next < end && (next == first || group_may_follow(next - 1, next)) &&
         group_add(group, &next->slot.node->op, true))
    next++;
  return next;
}

/* The temporaries that would have to be stored, if the group that starts at `first` ended at
   `cut`. */
static size_t bytes_across(const Fuser *f, const Item *first, const Item *cut) {
  size_t bytes = 0;
  for (const Item *item = first; item < cut; item++) {
    int32_t made = item_defines(f->lowering, item);
    if (made != NOWHERE && f->last_mention[made] >= cut)
      bytes += f->lowering->plan->temporaries.at[made].stand_in->bytes;
  }
  return bytes;
}

/* The item at `stop` did not fit the group. It may fit with the group's last few members, which
   make what it reads. So the group ends wherever that leaves the least to be stored. */
static const Item *choose_cut(const Fuser *f, const Item *first, const Item *stop) {
  const Item *best = stop;
  size_t least = bytes_across(f, first, stop);
  for (const Item *cut = stop - 1; cut > first && least > 0; cut--) {
    size_t bytes = bytes_across(f, first, cut);
    Group rest;
    if (bytes < least && grow(&rest, cut, stop + 1) > stop) best = cut, least = bytes;
  }
  return best;
}

static void pretend_stored(int32_t number, void *fuser) {
  Fuser *f = fuser;
  Temporary *temporary = &f->lowering->plan->temporaries.at[number];
  temporary->memory = memcpy(&f->pretend_memory[number], temporary->stand_in, sizeof(Storage));
  temporary->memory->made_in = 0;
}

static void stop_pretending(int32_t number, void *fuser) {
  ((Fuser *)fuser)->lowering->plan->temporaries.at[number].memory = NULL;
}

/* A group grows as if all its temporaries stayed in registers. But those that other items mention
   will be stored, and a kernel has room for only so many arrays. So this tries the group as it will
   be in the end. */
static Status fits_as_stored(Fuser *f, Item *first, bool *fits) {
  const Item *end = first + first->slot.members;
  item_for_temporaries(f->lowering, first, pretend_stored, f);
  for (const Item *item = first; item < end; item++) {
    int32_t made = item_defines(f->lowering, item);
    if (made != NOWHERE && f->last_mention[made] < end) stop_pretending(made, f);
  }
  Regroup r;
  Status status = regroup(f->lowering->plan, &first->slot, NULL, &r);
  item_for_temporaries(f->lowering, first, stop_pretending, f);
  TRY(status);
  *fits = r.fits;
  return r.fits ? fit_scratch(f->lowering, &first->slot, &r.group) : OK;
}

static Status make_group(Fuser *f, Item *first, const Item *end) {
  Plan *plan = f->lowering->plan;
  Group group;
  const Item *stop = grow(&group, first, end);
  if (stop == first)
    return node_error(group_begin_with(&group, &first->slot.node->op, true), first->slot.node);
  /* A product would work out for each row what this kernel can do once. */
  bool may_cut = f->last_mention && stop < end && !op_multiplies(&stop->slot.node->op);
  const Item *cut = may_cut ? choose_cut(f, first, stop) : stop;
  if (cut < stop) grow(&group, first, cut);
  first->slot.members = (uint8_t)group.member_count;
  first->slot.others = (uint32_t)plan->members.count;
  for (const Item *item = first + 1; item < cut; item++)
    TRY(VECTOR_PUSH(plan->members, (Instance){item->slot.node, item->slot.bindings}));
  for (bool fits; f->last_mention && first->slot.members > 1; first->slot.members--) {
    TRY(fits_as_stored(f, first, &fits));
    if (fits) break;
  }
  if (first->slot.members < group.member_count) grow(&group, first, first + first->slot.members);
  return fit_scratch(f->lowering, &first->slot, &group);
}

static void note_mention(int32_t temporary, void *fuser) {
  Fuser *f = fuser;
  f->last_mention[temporary] = f->item;
}

static Status fuse_block(Fuser *f, Items *items) {
  for (size_t i = 0; f->last_mention && i < items->count; i++)
    item_for_temporaries(f->lowering, f->item = &items->at[i], note_mention, f);
  size_t kept = 0;
  for (size_t i = 0; i < items->count; kept++) {
    Item *item = &items->at[i];
    bool is_group = item->slot.role == ROLE_GROUP;
    if (is_group) TRY(make_group(f, item, items->at + items->count));
    if (kept < i) items->at[kept] = *item;
    i += is_group ? item->slot.members : 1;
  }
  items->count = kept;
  return OK;
}

Status pass_fuse(Lowering *lowering) {
  Fuser f = {lowering};
  size_t temporaries = lowering->plan->temporaries.count;
  Status status = OK;
  if (temporaries && (!(f.last_mention = mem_array(temporaries, sizeof(Item *))) ||
                      !(f.pretend_memory = mem_array(temporaries, sizeof(Storage)))))
    status = FAILED;
  for (size_t i = 0; i < lowering->blocks.count && status == OK; i++)
    status = fuse_block(&f, &lowering->blocks.at[i]->items);
  mem_free(f.last_mention);
  mem_free(f.pretend_memory);
  return status;
}

Status group_take_loop_test(Lowering *lowering, Slot *slot, const Slot *test) {
  ASSERT(slot->role == ROLE_GROUP);
  if (slot->node->parent != test->node || !may_fuse(slot->node)) return OK;
  Plan *plan = lowering->plan;
  Instance loop = {test->node, test->bindings};
  Regroup r;
  TRY(regroup(plan, slot, &loop, &r));
  if (!r.fits) return OK;
  slot->loop = (int32_t)plan->members.count;
  TRY(VECTOR_PUSH(plan->members, loop));
  return fit_scratch(lowering, slot, &r.group);
}

static Status use_members(Plan *plan, const Slot *slot, const Op *const *ops, Task *task) {
  for (int i = 0; i < slot->members; i++)
    TRY(node_error((op_multiplies(ops[i]) ? matmul_use : elementwise_use)(ops[i], task),
                   slot_member(plan, slot, i).node));
  return OK;
}

Status slot_use_group(Plan *plan, const Slot *slot, Task *task) {
  Regroup r;
  TRY(regroup(plan, slot, NULL, &r));
  return use_members(plan, slot, r.ops, task);
}

/* After an edit this may fail where lowering did not, which leads to a new plan. */
static Status prepare_group(Plan *plan, Slot *slot, Task *task) {
  Regroup r;
  TRY(regroup(plan, slot, slot->loop == NOWHERE ? NULL : &plan->members.at[slot->loop], &r));
  if (!r.fits || group_scratch_bytes(&r.group) > (slot->scratch ? slot->scratch->bytes : 0))
    return fail_as(UNPATCHABLE, "the nodes no longer fit one kernel");
  TRY(use_members(plan, slot, r.ops, task));
  if (slot->hastens) slot_hasten(plan, slot, task, &r.group);
  task->idle = !r.runs;
  return node_error(group_launch(&r.group, slot->scratch, task), slot->node);
}

/* Whether a param can move one of its operands, or a member could be enabled again. */
static bool may_need_loose(const Plan *plan, const Slot *slot) {
  for (int m = 0; m < slot->members; m++) {
    const Node *node = slot_member(plan, slot, m).node;
    if (!node_runs(node)) return true;
    for (size_t i = 0; i < node->op.count; i++)
      if (node->op.values[i].kind == VALUE_BUFFER && node->op.values[i].expr) return true;
  }
  return false;
}

Status slot_prepare_group(Plan *plan, Slot *slot, Task *task) {
  Context *context = plan->graph->context;
  slot->is_loose = plan->graph->generality == KERNELS_LOOSE && may_need_loose(plan, slot);
  Status status = prepare_group(plan, slot, task);
  if (status != UNPATCHABLE || !context->spares_compiler) return status;
  slot->is_loose = true;
  return prepare_group(plan, slot, task_begin(context));
}

Status slot_describe_group(Plan *plan, const Slot *slot, Step *step) {
  Regroup r;
  TRY(regroup(plan, slot, slot->loop == NOWHERE ? NULL : &plan->members.at[slot->loop], &r));
  step_describe_group(step, &r.group);
  return OK;
}
