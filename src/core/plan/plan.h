/* What a back end runs for a graph: nested graphs inlined, conditionals given their deciding
   launches, and the whole split into stages at Lua steps and changes of device.

   A plan owns no buffer. Its nodes do, and it is brought up to date with them before each launch.
 */
#ifndef GG_CORE_PLAN_PLAN_H
#define GG_CORE_PLAN_PLAN_H

#include "core/graph/graph.h"
#include "core/graph/hazards.h"

enum { NOWHERE = -1 };

/* What a slot does for its node. */
typedef enum Role {
  ROLE_WORK,
  ROLE_GROUP, /* of maps and reduces, from the node on */
  ROLE_RESTORE,
  ROLE_ENTER_LOOP,
  ROLE_REPEAT_LOOP,
  ROLE_IDLE, /* a launch that a conditional needs in or after it: see ExecNode */
  ROLE_CHOOSE,
  ROLE_CONDITIONAL
} Role;

/* One step of an executable, as far as a patch needs to know it. */
typedef struct Slot {
  Node *node;
  uint32_t stage, first_use, use_count;
  int32_t decides;  /* a step of the stage, or NO_EXEC_NODE */
  int32_t only;     /* see launch_choice */
  uint64_t patched; /* in which round of patches, last */
  Storage *scratch; /* a group's own, or null */
  uint8_t role, kind;
  uint8_t members; /* of a group */
  bool disabled, pdl;
  bool exposed; /* during layout */
} Slot;

/* A node's slots form a list, which starts at Node.link. */
typedef struct Link {
  int32_t slot, next;
} Link;

/* One access of one slot. Those of a storage form a list. */
typedef struct Use {
  Range range;
  int32_t slot, previous, next;
} Use;

/* A storage that a stage uses. */
typedef struct StorageUses {
  Storage *storage; /* counted only if it is code or a global, which a reload lets go */
  bool counted;
  int32_t first_use;
  uint32_t writes;
} StorageUses;

typedef struct Stage {
  Storage *storage; /* owns the stage, and so keeps it while launches are queued */
  Device *device;
  Handle exec; /* null before instantiation, or with no steps */
  uint32_t first_slot, slot_count;
  Map storages; /* by storage id */
  Node *step;   /* the Lua step that comes next, or null */
  char label[LABEL_SIZE];
} Stage;

/* The steps for the back end, kept from layout to instantiation. */
typedef struct Draft {
  VECTOR(ExecNode) steps;
  VECTOR(int32_t) after;
  Text arguments;
} Draft;

typedef struct Plan {
  uint64_t id, epoch;
  VECTOR(Stage *) stages;
  VECTOR(Slot) slots;
  VECTOR(Link) links;
  VECTOR(Use) uses;
  Map births; /* the first of each storage that the graph made, by id */
  Draft draft;
  bool instantiated;
  bool hides_restored_use; /* plan_hides_restored_use has held for some node */
  bool has_after; /* an edge placed by hand may join two stages, where no storage orders them */
  struct Patcher *patcher;
} Plan;

Status graph_lower(Graph *graph, Plan **out);
Status plan_instantiate(Plan *plan);
void plan_free(Plan *plan);

/* Patches the executables to match the dirty nodes. After a failure the plan is only good for
   freeing. */
Status plan_patch(Plan *plan, Graph *graph);
void patcher_free(struct Patcher *patcher);

/* Prepares a slot's work from its node as that is now. Not for restores and conditionals. */
Status slot_prepare(Slot *slot, Context *context, Task **task);

/* Sets how many nodes a group's slot takes, and whether it also tests the loop that `loop` numbers,
   which may be NO_EXEC_NODE. `restored` has the storages whose births stand in its way. */
Status slot_gather_group(Slot *slot, const Map *restored, int32_t loop);
Status slot_prepare_group(const Slot *slot, Task *task);
Node *group_next_node(Node *node);

/* Whether the node uses a buffer that the graph made, yet has no slot to show a patch that it does:
   it is a Lua step, or nested to run no times. */
bool plan_hides_restored_use(const Plan *plan, const Node *node);

bool node_runs(const Node *node); /* it is enabled, and so are the graphs that nest it */

/* Keeps the list of a storage's uses. Unlinking leaves an empty holding for stage_drop_if_unused.
 */
Status plan_link_use(Plan *plan, int32_t use, Storage *storage);
void plan_unlink_use(Plan *plan, int32_t use);
void stage_drop_if_unused(Stage *stage, uint64_t id);

/* Turns a disabled launch, copy or fill into work of its kind that nothing can notice. A kernel
   that starts early must still wait, and back-to-back launches of a graph that had one of CUDA's
   own disabled nodes have lost updates and faulted (H100, driver 580). */
Status exec_node_stand_in(ExecNode *step, Device *device);

Status plan_add_stage(Plan *plan, Device *device);
void stage_add_label(Stage *stage, const char *label);

#endif
