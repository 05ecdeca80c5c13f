/* The libraries move runs of bytes, so a view with gaps, such as a grid's column, is packed before
   and unpacked after. */
#include "core/array/collective.h"

#include "core/array/assign.h"

enum { NONE = -1 };

/* Which of its values each kind reads, and which it writes. */
static const struct {
  int read, written;
} places[] = {{0, 0}, {0, 0}, {1, 0}, {1, 0}, {SENDRECV_SEND, SENDRECV_RECEIVE}, {NONE, NONE}};

static bool has_gaps(const Op *op, int i) {
  if (i == NONE || op->values[i].kind != VALUE_BUFFER) return false;
  bool is_left_out = op->count == COLLECTIVE_VALUES && op->values[i + 1].kind == VALUE_NULL;
  return !is_left_out && !layout_of(&op->values[i])->contiguous;
}

static Status submit_packed(ArrayCall *call, Op *op, int read, int written) {
  bool unpacks = has_gaps(op, written);
  Value target = unpacks ? op->values[written] : (Value){VALUE_NULL};
  if (unpacks) TRY(buffer_check_writable(&target.buffer));
  if (has_gaps(op, read)) {
    Value view = op->values[read];
    TRY(array_contiguous(call, &view, &op->values[read]));
  }
  if (unpacks && written != read) {
    Shape shape = layout_shape(layout_of(&target));
    TRY(array_new(call, array_device(&target), layout_of(&target)->dtype, &shape, false,
                  &op->values[written]));
  }
  Value arrived = unpacks ? op->values[written] : target;
  TRY(array_submit(call, op));
  Status status = unpacks ? array_copy(call, &target, &arrived) : OK;
  /* A call that ran out of memory is made again, and the other ranks would not expect that. */
  return status == EXHAUSTED && !call->scope->recording ? FAILED : status;
}

Status array_collective(ArrayCall *call, Op *op) {
  World *world = op->data;
  ptrdiff_t kind = op->type - collective_ops;
  bool waits = kind == COLLECTIVE_BARRIER && !call->scope->recording;
  op->device = world->device;
  TRY(waits ? context_sync(call->scope->context) : OK);
  TRY(world_check(world));
  TRY(submit_packed(call, op, places[kind].read, places[kind].written));
  if (call->scope->recording) return OK;
  Status status = waits ? storage_wait(world->storage, false) : world_settle(world);
  return status == EXHAUSTED ? FAILED : status;
}
