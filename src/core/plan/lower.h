/* Lowering: from a graph's tree of nodes to a plan.

   It is a list of passes, as in a compiler, over a form that is simpler than either end. A block is
   a list of items, and an item is a slot to be. There is a block for each stage, and one for each
   body of each conditional. Edges never leave a block, so most passes take one block at a time.

   To add a pass, give it a file, declare it below, and put it in the table in lower.c. Specs can
   see the blocks after any pass, through graph_list_lowered. */
#ifndef GG_CORE_PLAN_LOWER_H
#define GG_CORE_PLAN_LOWER_H

#include "core/plan/plan.h"

enum { SLOT_LIMIT = 4 * NODE_LIMIT };

/* A plain value, which owns nothing. */
typedef struct Item {
  Slot slot;
  uint32_t first_body, body_count; /* a conditional's, among Lowering.blocks */
  uint32_t decider;                /* a conditional's: the item in its block that decides it */
  int32_t constraints;             /* the first of a list, or NOWHERE */
  int32_t workspace;               /* its number among the tenants of temporaries.c, or NOWHERE */
  uint32_t run;                    /* differs between two runs of a body, and between bodies */
  bool after_all;                  /* it waits for all that is before it in its block */
  bool on_host;                    /* it is a Lua step, or a conditional that the host drives */
  bool has_step;                   /* it is a Lua step, or has one in a body */
  /* Set by `emit`: its slot in the plan, and where its uses end, those of its bodies included. */
  uint32_t index, end_use;
} Item;

typedef VECTOR(Item) Items;

typedef struct Block {
  Items items;
  Node *conditional; /* whose body it is; null for a stage */
  Device *device;    /* null before stages are split, and then for a block that no device runs */
  Node *host_step;   /* that follows a stage, or null */
  Junction junction; /* likewise */
} Block;

/* An order that no buffer explains, written as an access to a made-up storage. So the one
   mechanism that finds hazards also places these edges, and drops those that are implied. */
typedef struct Constraint {
  Range range;
  int32_t next;
} Constraint;

typedef struct Lowering {
  Plan *plan;
  VECTOR(Block *) blocks; /* stages are in order, and a body comes after the bodies around it */
  VECTOR(Constraint) constraints;
  VECTOR(Storage *) scratch; /* that groups have been given; the plan takes its own counts */
  Map restored;              /* the storages that the graph both makes and writes, by id */
  bool calls_library;        /* some item does */
} Lowering;

/* The plan is not yet instantiated. */
Status graph_lower(Graph *graph, Plan **out);

/* Forgets the graph's plan, lowers it up to and including the pass of that name, and appends the
   blocks as text. */
Status graph_list_lowered(Graph *graph, const char *last_pass, Text *text);

/* The passes, in order. */
Status pass_inline(Lowering *lowering);
Status pass_prune(Lowering *lowering);
Status pass_sink(Lowering *lowering);
Status pass_fuse(Lowering *lowering);
Status pass_place_temporaries(Lowering *lowering);
Status pass_split_stages(Lowering *lowering);
Status pass_decide_conditionals(Lowering *lowering);
Status pass_avoid_cuda_races(Lowering *lowering);
Status pass_hasten(Lowering *lowering);
Status pass_emit(Lowering *lowering);
Status pass_find_edges(Lowering *lowering);
Status pass_mark_pdl(Lowering *lowering);
Status pass_merge(Lowering *lowering);

/* What the passes share. */

static inline Item item_of(Node *node, Role role) {
  return (Item){{node, NOWHERE, .loop = NOWHERE, .decides = NO_EXEC_NODE, .role = (uint8_t)role},
                .constraints = NOWHERE,
                .workspace = NOWHERE};
}

static inline bool item_calls_library(const Item *item) {
  return item->slot.role == ROLE_WORK && item->slot.node->op.type->calls_library;
}

static inline bool block_is_loop(const Block *block) {
  return block->conditional && block->conditional->op.type->form == FORM_WHILE;
}

Status lowering_add_block(Lowering *lowering, Node *conditional, Block **out);
Status item_constrain(Lowering *lowering, Item *item, Range range);

/* The storage that a ROLE_RESTORE item resets. */
Storage *item_restored(const Lowering *lowering, const Item *item);

Device *item_device(const Lowering *lowering, const Item *item);

/* Prepares the item's own work in the context's task. */
Status item_prepare(const Lowering *lowering, Item *item, Task **task);

/* Calls `visit` for each run of a node in the item: a group's members, and all in its bodies. */
Status item_for_instances(const Lowering *lowering, const Item *item,
                          Status (*visit)(Instance, void *), void *data);

/* Calls `visit` with the number of each temporary that those mention. */
void item_for_temporaries(const Lowering *lowering, const Item *item,
                          void (*visit)(int32_t, void *), void *data);

/* The number of the temporary that starts with this item's own node, or NOWHERE. */
int32_t item_defines(const Lowering *lowering, const Item *item);

/* Appends what those read and write, for the passes before temporaries have memory. Each temporary
   counts as a storage of its own. Compiles no group. */
typedef VECTOR(Range) Ranges;
Status item_ranges(const Lowering *lowering, const Item *item, Ranges *ranges);

/* These tell `hazards` of the item's constraints, and of all that orders it but its accesses. */
void item_add_constraints(const Lowering *lowering, const Item *item, Hazards *hazards);
void item_add_order(const Lowering *lowering, const Item *item, Hazards *hazards);

void lowering_list(const Lowering *lowering, Text *text);

#endif
