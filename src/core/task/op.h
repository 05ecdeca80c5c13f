/* One operation. Every kind takes the same path: it is issued at once, or recorded as a node.

   The rest of the core learns what an operation is from its OpType's fields and hooks, and never by
   comparing types. So a new operation is one new file, and no change elsewhere in the core. */
#ifndef GG_CORE_TASK_OP_H
#define GG_CORE_TASK_OP_H

#include "core/device/world.h"
#include "core/task/task.h"
#include "core/task/value.h"

typedef struct Op Op;

/* What a node becomes when its graph is lowered. A new operation is almost always FORM_WORK. */
typedef enum OpForm {
  FORM_WORK,    /* the one launch, copy, fill or library call that `prepare` gives */
  FORM_MAP,     /* part of a generated kernel, perhaps with its neighbours */
  FORM_PRODUCT, /* one of those two, by its shape */
  FORM_WHILE,   /* these three are conditionals, which have bodies */
  FORM_IF,
  FORM_SWITCH,
  FORM_SUBGRAPH,  /* the nodes of another graph */
  FORM_HOST_STEP, /* a break between executables, in which the host runs Lua */
  FORM_RESTORE    /* a copy or fill that resets a buffer, or nothing */
} OpForm;

/* Where a number lies among the arguments of an op's work, and as what. */
typedef struct Spot {
  uint32_t offset;
  DType dtype; /* DT_NONE if it has no such place */
} Spot;

/* Only the first two fields are required. */
typedef struct OpType {
  const char *kind; /* as users see it in node.kind */
  /* Checks the values as they are now, and fills an empty task with the work and its accesses. */
  Status (*prepare)(const Op *op, Task *task);

  /* What the user calls a value; null for one that has no name, and so cannot be edited. */
  const char *(*value_name)(const Op *op, size_t i);
  const char *(*name)(const Op *op); /* what a node is called by default, if not `kind` */
  const char *(*text)(const Op *op); /* the code that the user wrote for it */
  void (*retain)(void *data);        /* these two count owners of Op.data */
  void (*release)(void *data);

  /* The spot of a value, provided that `prepare` does nothing with a number there but number_store
     it, and refuses only what that does. A new number then needs no `prepare`. */
  Spot (*spot)(const Op *op, size_t i);

  /* Refuses an edit whose values would pass `prepare`, but not mean what the user recorded. */
  Status (*check_edit)(const Op *op, const Op *edited);

  /* Sets op->device when the buffers are on several devices, or refuses that in its own words. */
  Status (*place)(Op *op);

  OpForm form;
  bool spans_devices; /* it has no one device, and its buffers may be anywhere */
  bool hidden;        /* gpugraph adds its nodes, and users never see them */
  bool barrier;       /* it may touch anything, and so is ordered against every other node */
  bool calls_library; /* its task may ask for a workspace: see core/ops/library_call.h */
  bool has_state;     /* it moves a generator on, and so runs even if nothing reads its result */
  bool is_collective; /* its data is the World */
  bool lists_buffers; /* the values with no name come from the user's reads= and writes= */
} OpType;

/* Where an op came from, for messages. */
typedef struct Origin {
  char *name;         /* if the user gave its node one */
  const char *source; /* see context_place */
} Origin;

/* Borrows its values and data, unless it came from op_copy. */
struct Op {
  const OpType *type;
  Value *values;
  size_t count;
  void *data;
  uint32_t options; /* on/off settings, as bits that the type defines */
  uint32_t reads;   /* of buffers that the user declares: how many come first, and are only read */
  bool recorded, owns_room;
  bool compiles;        /* its formula is known to, since it was saved with these types */
  uint8_t defines;      /* 1 + which value is a temporary that starts with this op, or 0 */
  const Origin *origin; /* its node's, or null */
  Device *device;       /* where it runs: see op_place */
};

static inline bool op_is_conditional(const Op *op) {
  return op->type->form >= FORM_WHILE && op->type->form <= FORM_SWITCH;
}

static inline bool op_is_host_step(const Op *op) { return op->type->form == FORM_HOST_STEP; }

static inline bool op_meets_ranks(const Op *op) {
  return op->type->is_collective && ((const World *)op->data)->size > 1;
}

static inline const char *op_name(const Op *op) {
  return op->type->name ? op->type->name(op) : op->type->kind;
}

static inline const char *op_value_name(const Op *op, size_t i) {
  return op->type->value_name ? op->type->value_name(op, i) : NULL;
}

static inline Spot op_spot(const Op *op, size_t i) {
  bool may_have = op->type->spot && op->values[i].kind == VALUE_NUMBER;
  return may_have ? op->type->spot(op, i) : (Spot){.dtype = DT_NONE};
}

static inline bool value_is_temporary(const Value *value) {
  return value->kind == VALUE_BUFFER && storage_is_temporary(value->buffer.storage);
}

bool op_mentions_temporary(const Op *op);

/* Whether CUDA could not hold it in the body of a conditional on that device, so that the host must
   drive the loops and branches around it. The nodes in its own bodies do not count. */
bool op_needs_host(const Op *op, const Device *device);

/* Gives the start of the message for a fault that the op's kernel finds: where the op is from, and
   then two more parts. The second is for an index that is out of range in `what`. */
Status op_fault_origin(const Op *op, const char *doing, const char *what, const char **out);
static inline Status op_index_origin(const Op *op, const char *what, const char **out) {
  return op_fault_origin(op, ", indexing ", what, out);
}

/* Sets op->device from the buffers, and refuses a mix. With no buffers it is left as it was. */
Status op_place(Op *op);

/* Prepares it in the context's task. */
static inline Status op_prepare(const Op *op, Context *context, Task **task) {
  *task = task_begin(context);
  return op->type->prepare(op, *task);
}

/* Runs it now, on the current stream or its device's default one. */
Status op_issue(const Op *op, Stream *current);

/* `room` is zeroed memory for the values that outlasts the copy, or null. */
Status op_copy(const Op *op, Value *room, Op *out);
void op_clear(Op *op);

/* Adds the accesses of the buffers from value `first` on: `reads` are read, and the rest
   written. */
Status op_use_declared(const Op *op, size_t first, size_t reads, Task *task);

/* For a kernel that takes a bare pointer for each value, of which it only reads the first `reads`.
   Adds the accesses, and gives the addresses, with null for what is no buffer. */
Status op_use_in_order(const Op *op, size_t reads, Task *task, void **addresses);

#endif
