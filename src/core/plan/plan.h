/* A plan is what the devices run for a graph: a list of stages, each with one executable.

   lower.h makes it. The plan also keeps what a patch needs in order to update those executables:
   for each exec node a slot, which says what graph node it came from, and for each slot its uses,
   the byte ranges that it touches.

   A plan owns no buffer but the memory of temporaries. The graph's nodes do, and the plan is
   brought up to date with them before each launch. */
#ifndef GG_CORE_PLAN_PLAN_H
#define GG_CORE_PLAN_PLAN_H

#include "core/graph/graph.h"
#include "core/graph/hazards.h"

enum { NOWHERE = -1 };

/* What a slot does for its node. */
typedef enum Role {
  ROLE_WORK,
  ROLE_GROUP, /* one kernel for several maps and reduces, of which the node is the first */
  ROLE_RESTORE,
  ROLE_ENTER_LOOP,  /* the test before a loop */
  ROLE_REPEAT_LOOP, /* the test at the end of its body */
  ROLE_CHOOSE,      /* the launch that decides a branch */
  ROLE_CONDITIONAL,
  ROLE_IDLE,     /* an empty kernel: see cuda_races.c */
  ROLE_HOST_STEP /* only until stages are split */
} Role;

/* One temporary in one run of its body. A nested graph that repeats makes it afresh each time. */
typedef struct Temporary {
  const Storage *stand_in; /* what its nodes have */
  const Node *definer;
  Storage *memory; /* borrowed; null if it stays in registers */
} Temporary;

/* One run of a node. */
typedef struct Instance {
  Node *node;
  /* Where its entries in Plan.bindings start, or NOWHERE if it has no temporary. There is one for
     each value: the number of a Temporary, or NOWHERE. */
  int32_t bindings;
} Instance;

/* The plan's record of one exec node. */
typedef struct Slot {
  Node *node;
  int32_t bindings; /* as in Instance */
  uint32_t others;  /* where a group's members after the first start, in Plan.members */
  int32_t loop;     /* there too: the loop that the group's kernel tests, or NOWHERE */
  uint32_t stage, first_use, use_count;
  int32_t decides;       /* as in ExecNode */
  uint64_t patched;      /* the last round of patches that covered it */
  Storage *scratch;      /* a group's own, a slab for a workspace, or null */
  struct KeptWork *kept; /* or null: see patch.c */
  uint32_t settled;      /* a bit for each of its first uses: see hasten.c, as for `hastens` */
  int16_t only;          /* see launch_choice */
  uint8_t role;
  uint8_t kind;    /* of its work, which no patch can change */
  uint8_t members; /* how many nodes a group has */
  bool disabled, pdl, hastens;
  bool is_loose; /* its group is, as last prepared: see Generality */
} Slot;

/* A node has several slots if it is a conditional, or in a nested graph that repeats. They form a
   list, which starts at Node.link. */
typedef struct Link {
  int32_t slot, next;
} Link;

/* One access of one slot. */
typedef struct Use {
  Range range;
  uint64_t first_id; /* of the storage that it was lowered on */
  int32_t slot;
  int32_t previous, next; /* among the stage's uses of the same storage */
} Use;

/* All of one stage's uses of one storage. */
typedef struct StorageUses {
  Storage *storage;
  bool counted; /* the stage owns code and globals, since no node does and a reload drops them */
  int32_t first_use;
  uint32_t writes;      /* how many of the uses are */
  int32_t first_writer; /* while there are any: no slot before this one has such a use */
} StorageUses;

/* A place between stages where the host decides which comes next: see junction.c. */
typedef struct Junction {
  Instance conditional; /* its node is null where there is no junction */
  uint32_t next;        /* the stage that ends in the conditional's next one; they form a ring */
  bool enters;          /* it is before the first body, and not at the end of one */
} Junction;

/* One executable on one device, and the Lua step or the junction that follows it. It may lack
   either. */
typedef struct Stage {
  Storage *storage; /* owns the stage, and so keeps it while launches are queued */
  Device *device;
  Handle exec;           /* null before instantiation, or with no slots */
  struct Merged *merged; /* or null: see merged.h */
  uint32_t first_slot, slot_count;
  Map storages; /* StorageUses, by storage id */
  Node *host_step;
  size_t steps; /* how many Lua steps the plan has, up to and with that one */
  Junction junction;
  char label[LABEL_SIZE]; /* the names of its kernels, for the message after a fault */
} Stage;

/* The exec nodes, one for each slot, and what they point into. Freed at instantiation. */
typedef struct ExecNodes {
  VECTOR(ExecNode) nodes;
  VECTOR(int32_t) after;
  Text arguments;
} ExecNodes;

/* Why a node is not merged: with the launch before it, or if it is a loop, into one kernel. */
typedef struct Note {
  const Node *node;
  const Node *culprit; /* in the loop's body, or null */
  const char *refusal;
} Note;

typedef struct Plan {
  Graph *graph; /* which owns it */
  uint64_t id;
  uint64_t epoch; /* the context's, when it was last up to date */
  VECTOR(Stage *) stages;
  VECTOR(Slot) slots;
  VECTOR(Link) links;
  VECTOR(Use) uses;
  VECTOR(Instance) members;
  VECTOR(Temporary) temporaries;
  VECTOR(int32_t) bindings;
  VECTOR(Storage *) slabs; /* the memory that temporaries share */
  VECTOR(Value) bound;     /* room for plan_bind */
  ExecNodes pending;
  bool instantiated;
  bool spares_compiler; /* it was lowered so, and is patched so: see the context's */
  /* A patch learns who uses a buffer from the uses of slots. A Lua step has no slot, nor has a
     conditional that the host drives, nor a node in a graph that is nested to run no times. If such
     a node uses a buffer that the graph made, then a patch cannot tell whether that buffer still
     needs restoring, and must rebuild. */
  bool hides_restored_use;
  Map slotless; /* in a graph with restore points: node_storages_key of those nodes, by their ids */
  /* A Lua step may turn out to write a buffer whose restore points were skipped. To rebuild after
     each such step would be quadratic, so the plan serves until a replay comes to one of those. */
  Map unrestored;                /* such buffers, by storage id */
  VECTOR(uint64_t) skipped;      /* the ids at the skipped points that follow a step, in order */
  VECTOR(size_t) skipped_before; /* for each step, how many of those come before it */
  bool has_junctions;            /* so the stages need not run in their order */
  bool has_after; /* an edge placed by hand may join two stages, where no storage orders them */
  bool reordered; /* some nodes are not in recorded order: see sink.c */
  struct Patcher *patcher;
  VECTOR(Note) notes;
  struct Merged *touched;  /* a list of those that a patch has left work for */
  struct Merge *repeater;  /* see repeat.h */
  uint64_t repeater_edits; /* the graph's, when that was last read */
  bool cannot_repeat;
} Plan;

Status plan_instantiate(Plan *plan);
void plan_free(Plan *plan);

Status plan_add_stage(Plan *plan, Device *device);
Status stage_build(Stage *stage, ExecNode *nodes, size_t count, Handle *exec);
void exec_nodes_free(ExecNodes *pending);
void stage_add_label(Stage *stage, const char *label);

/* Prepares a slot's work from its node as that is now. Not for restores and conditionals. */
Status slot_prepare(Plan *plan, Slot *slot, Task **task);

static inline Instance slot_member(const Plan *plan, const Slot *slot, int i) {
  return i == 0 ? (Instance){slot->node, slot->bindings}
                : plan->members.at[slot->others + (uint32_t)i - 1];
}

/* Gives each instance's op as it runs, with its temporaries' memory in their place. One that has
   any is a copy in `room`, and lasts until the next call. */
Status plan_bind(Plan *plan, const Instance *instances, size_t count, Op *room, const Op **ops);

/* Whether this node is a reason for Plan.hides_restored_use. */
bool node_hides_restored_use(const Plan *plan, const Node *node);

/* Never null. It changes when the node comes to use other storages. */
void *node_storages_key(const Node *node);

bool node_runs(const Node *node); /* it is enabled, and so are the graphs that nest it */

/* These keep the lists of StorageUses. Unlinking may leave one empty, for stage_drop_if_unused. */
Status plan_link_use(Plan *plan, int32_t use, Storage *storage);
void plan_unlink_use(Plan *plan, int32_t use);
void stage_drop_if_unused(Stage *stage, uint64_t id);

/* Turns a disabled launch, copy or fill into work of its kind that nothing can notice. CUDA's own
   way to disable a node will not do: a kernel with programmatic edges must still wait, and
   back-to-back launches of a graph with such a node have lost updates and faulted (H100, driver
   580). */
Status exec_node_stand_in(ExecNode *node, Device *device);

#endif
