#include "core/map/fusion.h"

#include <stddef.h>
#include <string.h>

#include "core/ops/conditional.h"

enum {
  ARRAY_LIMIT = 12,    /* more would spill out of registers */
  JOIN_LIMIT = 1 << 21 /* elements; past it, making blocks report costs more than a launch */
};

void group_begin(Group *group) { memset(group, 0, offsetof(Group, members)); }

static bool same_memory(const Field *a, const Field *b) {
  const Buffer *x = &a->value->buffer, *y = &b->value->buffer;
  return a->kind == b->kind && a->kind != FIELD_NUMBER && a->dtype == b->dtype &&
         x->storage == y->storage && x->offset == y->offset;
}

static bool conflict(const Field *a, const Field *b) {
  return a->kind != FIELD_NUMBER && b->kind != FIELD_NUMBER && (a->written || b->written) &&
         buffers_overlap(&a->value->buffer, &b->value->buffer);
}

/* Whether `field` can come after those that the group has, and if that takes a join. A loop's test
   goes to memory, after the scalars are stored. */
static bool can_follow(const Group *group, const Field *field, bool *joins) {
  for (const Field *other = group->fields; other < group->fields + group->field_count; other++) {
    if (!conflict(field, other)) continue;
    if (!same_memory(field, other)) return false;
    *joins |= field->kind == FIELD_SCALAR && field->written && other->shared;
  }
  return true;
}

static Field field_of(const Op *op, size_t i, Phase phase, size_t length) {
  const Value *value = &op->values[i];
  bool shared = phase != EPILOGUE && i < ((const Formula *)op->data)->count;
  FieldKind kind = FIELD_NUMBER;
  if (value->kind == VALUE_BUFFER)
    kind = shared && phase == MAIN && value->buffer.layout->count == length ? FIELD_ARRAY
                                                                            : FIELD_SCALAR;
  return (Field){value, kind, elementwise_dtype(op, i), elementwise_writes(op, i), shared};
}

static size_t find_field(const Group *group, const Field *field) {
  size_t i = 0;
  while (i < group->field_count && !same_memory(field, &group->fields[i])) i++;
  return i;
}

static bool join_pays(const Group *group, size_t length) {
  return group->joins || length <= JOIN_LIMIT;
}

static bool fits(const Group *group, const Op *op, Phase phase, size_t length, bool *joins) {
  if (group->member_count == MEMBER_LIMIT || group->field_count + op->count > FIELD_LIMIT)
    return false;
  const Member *last = &group->members[group->member_count - 1];
  if (op->device != last->op->device) return false;
  if (phase == MAIN && (group->reducer || last->phase == EPILOGUE)) return false;
  if (phase == MAIN && group->has_main && length != group->length) return false;
  /* The prologue's results are stored only once every block has read what they replace. */
  *joins = last->phase == PROLOGUE && phase == MAIN;
  size_t arrays = group->array_count;
  for (size_t i = 0; i < op->count; i++) {
    Field field = field_of(op, i, phase, length);
    if (!can_follow(group, &field, joins)) return false;
    arrays += field.kind == FIELD_ARRAY && find_field(group, &field) == group->field_count;
  }
  if (arrays > ARRAY_LIMIT && arrays > group->array_count) return false;
  return !*joins || op_reduces(op) || join_pays(group, phase == MAIN ? length : group->length);
}

bool group_add(Group *group, const Op *op, bool runs) {
  size_t length = elementwise_length(op);
  Phase phase = op_reduces(op) || length != 1 ? MAIN : group->has_main ? EPILOGUE : PROLOGUE;
  bool joins = false;
  ASSERT(!group->loop);
  if (group->member_count > 0 && !fits(group, op, phase, length, &joins)) return false;
  Member *member = &group->members[group->member_count++];
  *member = (Member){op, phase, runs};
  for (size_t i = 0; i < op->count; i++) {
    Field field = field_of(op, i, phase, length);
    size_t found = find_field(group, &field);
    if (found == group->field_count) {
      group->fields[group->field_count++] = field;
      group->array_count += field.kind == FIELD_ARRAY;
    }
    group->fields[found].written |= field.written;
    group->fields[found].shared |= field.shared;
    member->fields[i] = (uint8_t)found;
  }
  ASSERT(group->field_count <= FIELD_LIMIT);
  if (phase == MAIN) group->length = length;
  if (op_reduces(op)) group->reducer = member;
  group->has_main |= phase == MAIN;
  group->joins |= joins || group->reducer;
  return true;
}

bool group_add_loop_test(Group *group, const Op *loop, bool runs) {
  bool joins = false;
  for (size_t i = 0; i < loop->count; i++) {
    const Value *value = &loop->values[i];
    if (value->kind != VALUE_BUFFER) continue;
    Field field = {value, FIELD_SCALAR, value->buffer.layout->dtype, i != WHILE_FLAG};
    if (!can_follow(group, &field, &joins)) return false;
  }
  if (joins && !join_pays(group, group->length)) return false;
  group->joins |= joins;
  group->loop = loop;
  group->loop_runs = runs;
  return true;
}
