#include "core/ops/collective.h"

#include <limits.h>

static CollectiveKind kind_of(const Op *op) { return (CollectiveKind)(op->type - collective_ops); }

static const char *value_name(const Op *op, size_t i) {
  static const char *const names[][COLLECTIVE_VALUES] = {{"buffer"},
                                                         {"buffer", "root"},
                                                         {"out", "buffer"},
                                                         {"out", "buffer"},
                                                         {"send", "to", "receive", "from"}};
  return names[kind_of(op)][i];
}

static Status check_rank(const Op *op, size_t i, int *rank) {
  const World *world = op->data;
  const Value *value = &op->values[i];
  int64_t number;
  if (value->kind != VALUE_NUMBER || value->number.kind == NUMBER_BOOLEAN ||
      !number_whole(value->number, &number) || number < 0 || number >= world->size)
    return fail("'%s' must be a rank from 0 to %d, got %s", value_name(op, i), world->size - 1,
                value_text(value).text);
  *rank = (int)number;
  return OK;
}

/* Leaves the share's peer alone. */
static Status use_share(const Op *op, size_t i, bool write, Task *task, Share *share) {
  const Value *value = &op->values[i];
  if (value->kind != VALUE_BUFFER)
    return fail("'%s' must be a buffer, got %s", value_name(op, i), value_text(value).text);
  const Layout *layout = value->buffer.layout;
  if (op->device->backend->host_memory && layout->bytes > INT_MAX)
    return fail("'%s' has %zu bytes, and the CPU takes at most %d at a time", value_name(op, i),
                layout->bytes, INT_MAX);
  *share = (Share){buffer_address(&value->buffer), layout->count, layout->dtype, share->peer};
  return task_use(task, &value->buffer, write, (int)i);
}

/* `whole` has one `part` for each rank. An allgather's may be this rank's part of the whole. */
static Status use_parts(const Op *op, Task *task, Collective *c) {
  const World *world = op->data;
  bool gathers = c->kind == COLLECTIVE_ALLGATHER;
  TRY(use_share(op, 1, false, task, &c->send));
  TRY(use_share(op, 0, true, task, &c->receive));
  const Buffer *whole = &op->values[!gathers].buffer, *part = &op->values[gathers].buffer;
  if (whole->layout->dtype != part->layout->dtype ||
      whole->layout->count != part->layout->count * (size_t)world->size)
    return fail("'%s' must have the dtype of '%s' and %d times its elements, got %s and %s",
                value_name(op, !gathers), value_name(op, gathers), world->size,
                layout_text(whole->layout).text, layout_text(part->layout).text);
  bool in_place = gathers && whole->storage == part->storage &&
                  part->offset == whole->offset + part->layout->bytes * (size_t)world->rank;
  if (in_place || !buffers_overlap(whole, part)) return OK;
  return fail("'out' overlaps 'buffer'%s", gathers ? ", which is not this rank's part of it" : "");
}

static Status use_half(const Op *op, size_t i, Task *task, Share *share) {
  if (op->values[i].kind == VALUE_NULL || op->values[i + 1].kind == VALUE_NULL) return OK;
  TRY(check_rank(op, i + 1, &share->peer));
  return use_share(op, i, i == SENDRECV_RECEIVE, task, share);
}

static Status use_halves(const Op *op, Task *task, Collective *c) {
  const World *world = op->data;
  const Buffer *send = &op->values[SENDRECV_SEND].buffer,
               *receive = &op->values[SENDRECV_RECEIVE].buffer;
  TRY(use_half(op, SENDRECV_SEND, task, &c->send));
  TRY(use_half(op, SENDRECV_RECEIVE, task, &c->receive));
  if ((c->send.peer == world->rank) != (c->receive.peer == world->rank))
    return fail("rank %d can send to itself only in a call that receives from itself", world->rank);
  if (c->send.peer == NO_RANK || c->receive.peer == NO_RANK) return OK;
  if (buffers_overlap(send, receive)) return fail("'receive' overlaps 'send'");
  if (c->send.peer != world->rank ||
      (c->send.dtype == c->receive.dtype && c->send.count == c->receive.count))
    return OK;
  return fail("rank %d sends itself %s, and receives %s", world->rank,
              layout_text(send->layout).text, layout_text(receive->layout).text);
}

static Status use_values(const Op *op, Task *task, Collective *c) {
  const World *world = op->data;
  switch (c->kind) {
    case COLLECTIVE_ALLGATHER:
    case COLLECTIVE_REDUCE_SCATTER: return use_parts(op, task, c);
    case COLLECTIVE_SENDRECV: return use_halves(op, task, c);
    case COLLECTIVE_BROADCAST: TRY(check_rank(op, 1, &c->send.peer)); /* fall through */
    case COLLECTIVE_ALLREDUCE:
      TRY(use_share(op, 0, c->send.peer != world->rank, task, &c->send));
      break;
    default:
      c->send.count = 1;
      if (world->communicator) TRY(device_spare_bytes(op->device, &c->send.address));
  }
  c->receive = c->send;
  return OK;
}

/* What NCCL lacks is refused everywhere, so that a script runs on any number of any device. */
static Status check_combiner(const Collective *c) {
  const DTypeInfo *type = &dtypes[c->send.dtype];
  if (type->size == 2 && type->kind != 'f')
    return fail("%s cannot be combined: convert it with b:astype \"int32\"", type->name);
  if (type->kind == 'c' && c->combiner != COMBINE_SUM)
    return fail("complex numbers have only a sum, and no %s", combiner_name(c->combiner));
  return OK;
}

/* With no other rank in it, a collective is a copy or nothing. */
static void do_alone(const Collective *c, Work *work) {
  size_t bytes = c->send.count * dtypes[c->send.dtype].size;
  bool has_two = c->kind != COLLECTIVE_ALLREDUCE && c->kind != COLLECTIVE_BROADCAST &&
                 c->kind != COLLECTIVE_BARRIER;
  if (!has_two || bytes == 0 || (c->send.address && c->send.address == c->receive.address)) return;
  work->kind = WORK_COPY;
  work->copy = (Copy){c->receive.address, c->send.address, bytes};
}

static Status prepare_collective(const Op *op, Task *task) {
  World *world = op->data;
  if (op->device != world->device)
    return fail("this rank's collectives run on %s, and cannot use %s", world->device->name,
                op->device->name);
  Share none = {.dtype = DT_UINT8, .peer = NO_RANK};
  Collective c = {kind_of(op), (Combiner)op->options, none, none,
                  op->origin ? op->origin->source : NULL};
  TRY(use_values(op, task, &c));
  if (collective_combines(c.kind)) TRY(check_combiner(&c));
  TRY(task_use_storage(task, world->storage, true));
  bool is_idle = c.send.peer == NO_RANK && c.receive.peer == NO_RANK;
  if (world->size == 1 ||
      (c.kind == COLLECTIVE_SENDRECV && (is_idle || c.send.peer == world->rank))) {
    do_alone(&c, &task->work);
    return OK;
  }
  task->work.kind = WORK_CALL;
  task->work.call = world_call(world);
  task->work.arguments_size = sizeof c;
  memcpy(task->arguments, &c, sizeof c);
  task->label = op->type->kind;
  return OK;
}

static Status prepare(const Op *op, Task *task) {
  return error_within(prepare_collective(op, task), "%s", op->type->kind);
}

#define COLLECTIVE_OP(kind)                                                                        \
  { kind, prepare, value_name, .is_collective = true }

const OpType collective_ops[] = {COLLECTIVE_OP("allreduce"), COLLECTIVE_OP("broadcast"),
                                 COLLECTIVE_OP("allgather"), COLLECTIVE_OP("reduce_scatter"),
                                 COLLECTIVE_OP("sendrecv"),  COLLECTIVE_OP("barrier")};
