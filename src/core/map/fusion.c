#include "core/map/fusion.h"

#include <stddef.h>
#include <string.h>

#include "core/map/schedule.h"
#include "core/ops/conditional.h"

enum {
  ARRAY_LIMIT = 12,    /* in memory; loading more would spill out of registers */
  JOIN_LIMIT = 1 << 21 /* elements; past it, making blocks report costs more than a launch */
};

/* An op that asks to join, with the fields that it would need. */
typedef struct Candidate {
  const Op *op;
  Shape shape;
  size_t length;
  Phase phase;
  bool joins;
  Field fields[OPERAND_LIMIT + 1];
} Candidate;

void group_begin(Group *group) {
  memset(group, 0, offsetof(Group, members));
  index_maps_begin(&group->maps);
}

const Member *group_reducer(const Group *group) {
  for (size_t i = group->member_count; group->reduce_count && !group->by_rows && i-- > 0;)
    if (op_reduces(group->members[i].op)) return &group->members[i];
  return NULL;
}

/* --- Fields --- */

static bool same_memory(const Field *a, const Field *b) {
  const Buffer *x = &a->value->buffer, *y = &b->value->buffer;
  return a->kind == b->kind && a->kind != FIELD_NUMBER && a->kind != FIELD_TABLE &&
         a->leads == b->leads && x->storage == y->storage && x->offset == y->offset &&
         a->dtype == b->dtype && a->indexing.rows == b->indexing.rows &&
         a->indexing.columns == b->indexing.columns;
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

static size_t find_field(const Group *group, const Field *field) {
  size_t i = 0;
  while (i < group->field_count && !same_memory(field, &group->fields[i])) i++;
  return i;
}

static bool index_by_fold(Group *group, const Axes *axes, Indexing *indexing) {
  Axes rows, columns;
  return fold_axes(&group->fold, axes, &rows, &columns) &&
         index_map_of(&group->maps, &rows, &indexing->rows) &&
         index_map_of(&group->maps, &columns, &indexing->columns);
}

/* The axes by which the candidate's elements find theirs in its `i`th operand. */
static void axes_of(const Candidate *c, size_t i, Axes *axes) {
  const Layout *layout = c->op->values[i].buffer.layout;
  if (elementwise_subscripts(c->op, i)) table_axes(c->op, i, c->length, axes);
  else if (elementwise_is_result(c->op, i)) layout_axes(layout, axes);
  else operand_axes(layout, &c->shape, c->length, axes);
}

static bool index_flat(Group *group, const Candidate *c, size_t i, Field *field) {
  const Layout *layout = field->value->buffer.layout;
  if (field->kind == FIELD_ARRAY) {
    if (!field->shared || c->phase != MAIN || (layout->count == 1 && c->length != 1)) {
      field->kind = FIELD_SCALAR;
      return true;
    }
    field->indexing.columns = MAP_CONTIGUOUS;
    if (layout->contiguous && layout->count == c->length) return true;
  }
  if (c->length == 0) return true;
  Axes axes;
  axes_of(c, i, &axes);
  return index_map_of(&group->maps, &axes, &field->indexing.columns);
}

/* A lead has one row for all those of the product that share a vector. */
static bool index_factor(Group *group, const Op *product, size_t i, Field *field) {
  Axes rows, columns = {1};
  matmul_axes(product, (int)i, &rows, columns.at);
  field->is_matrix = i == group->product.matrix;
  field->leads = group->lead_count && !field->is_matrix;
  if (field->leads && group->product.spread > 1)
    memmove(rows.at, rows.at + 1, (size_t)--rows.rank * sizeof(Axis));
  return index_map_of(&group->maps, &rows, &field->indexing.rows) &&
         index_map_of(&group->maps, &columns, &field->indexing.columns) &&
         (!field->leads || find_field(group, field) < group->field_count);
}

static bool index_by_rows(Group *group, const Candidate *c, size_t i, Field *field) {
  bool per_row = c->phase == PER_ROW || elementwise_is_result(c->op, i);
  if (op_multiplies(c->op) && !per_row) return index_factor(group, c->op, i, field);
  if (per_row && field->kind == FIELD_ARRAY) field->kind = FIELD_ROW;
  if ((per_row ? group->fold.rows : group->length) == 0) return true; /* no thread touches it */
  Axes axes;
  axes_of(c, i, &axes);
  if (axes.rank > 0 && !(per_row ? index_map_of(&group->maps, &axes, &field->indexing.rows)
                                 : index_by_fold(group, &axes, &field->indexing)))
    return false;
  if (field->kind == FIELD_ARRAY && field->indexing.columns == MAP_CONSTANT)
    field->kind = FIELD_ROW;
  return true;
}

static bool find_fields(Group *group, Candidate *c) {
  const Op *op = c->op;
  for (size_t i = 0; i < op->count; i++) {
    const Value *value = &op->values[i];
    FieldKind kind = value->kind != VALUE_BUFFER     ? FIELD_NUMBER
                     : elementwise_subscripts(op, i) ? FIELD_TABLE
                                                     : FIELD_ARRAY;
    c->fields[i] =
        (Field){value,
                kind,
                elementwise_dtype(op, i),
                .first_user = (uint8_t)group->member_count,
                .read = !elementwise_overwrites(op, i) || (op_multiplies(op) && matmul_adds(op)),
                .written = elementwise_writes(op, i),
                .shared = c->phase != EPILOGUE && !elementwise_is_result(op, i)};
    if (kind != FIELD_NUMBER &&
        !(group->by_rows ? index_by_rows : index_flat)(group, c, i, &c->fields[i]))
      return false;
  }
  return true;
}

/* --- Members --- */

static bool join_pays(const Group *group, size_t length) {
  return group->joins || length <= JOIN_LIMIT;
}

static bool find_flat_phase(const Group *group, Candidate *c) {
  c->phase = op_reduces(c->op) || c->length != 1 ? MAIN : group->has_main ? EPILOGUE : PROLOGUE;
  if (group->member_count == 0 || c->phase != MAIN) return true;
  Phase last = group->members[group->member_count - 1].phase;
  /* The prologue's results are stored only once every block has read what they replace. */
  c->joins = last == PROLOGUE;
  return !group->reduce_count && last != EPILOGUE &&
         (!group->has_main || c->length == group->length);
}

static bool find_phase_by_rows(const Group *group, Candidate *c) {
  if (group->member_count > 0 && group->length == 0) return false;
  Fold fold;
  if (op_reduces(c->op) &&
      !(reduce_folds(c->op, &c->shape, &fold) && fold_equal(&fold, &group->fold)))
    return false;
  c->phase = !op_reduces(c->op) && c->length == group->fold.rows ? PER_ROW : MAIN;
  if (c->phase == PER_ROW) return true;
  bool first_sweep = !group->has_main || (!group->reduce_count &&
                                          group->members[group->member_count - 1].phase == MAIN);
  return c->length == group->length && (first_sweep || fold_is_resident(&group->fold));
}

static bool find_phase(const Group *group, Candidate *c) {
  if (!group->multiplies) return (group->by_rows ? find_phase_by_rows : find_flat_phase)(group, c);
  c->phase = op_multiplies(c->op) ? MAIN : PER_ROW;
  return c->phase == MAIN || (!op_reduces(c->op) && c->length == group->fold.rows);
}

static bool fits(const Group *group, Candidate *c) {
  if (group->member_count == 0) return true;
  const Op *op = c->op;
  if (group->member_count == MEMBER_LIMIT || group->field_count + op->count > FIELD_LIMIT ||
      op->device != group->members[0].op->device)
    return false;
  size_t arrays = group->array_count;
  for (const Field *field = c->fields; field < c->fields + op->count; field++) {
    if (!can_follow(group, field, &c->joins)) return false;
    arrays += field->kind == FIELD_ARRAY && field_is_stored(field) &&
              find_field(group, field) == group->field_count;
  }
  if (arrays > ARRAY_LIMIT && arrays > group->array_count) return false;
  return !c->joins || op_reduces(op) ||
         join_pays(group, c->phase == MAIN ? c->length : group->length);
}

static void admit(Group *group, const Candidate *c, bool runs) {
  Member *member = &group->members[group->member_count];
  member->op = c->op;
  member->phase = c->phase;
  member->runs = runs;
  for (size_t i = 0; i < c->op->count; i++) {
    const Field *field = &c->fields[i];
    size_t found = find_field(group, field);
    Field *kept = &group->fields[found];
    if (found == group->field_count) {
      *kept = *field;
      group->field_count++;
      group->array_count += field->kind == FIELD_ARRAY && field_is_stored(field);
      group->has_tables |= field->kind == FIELD_TABLE;
    }
    kept->read |= field->read && kept->first_user == field->first_user;
    kept->written |= field->written;
    kept->shared |= field->shared;
    member->fields[i] = (uint8_t)found;
  }
  ASSERT(group->field_count <= FIELD_LIMIT);
  group->member_count++;
  group->reduce_count += op_reduces(c->op);
  if (c->phase == MAIN) group->length = c->length;
  group->has_main |= c->phase == MAIN;
  group->joins |= !group->by_rows && (c->joins || group->reduce_count);
}

static bool add(Group *group, Candidate *c, bool runs) {
  size_t maps = group->maps.count;
  c->joins = false;
  if (find_phase(group, c) && find_fields(group, c) && fits(group, c)) {
    admit(group, c, runs);
    return true;
  }
  group->maps.count = maps;
  return false;
}

static void begin_by_rows(Group *group, const Fold *fold) {
  group_begin(group);
  group->by_rows = true;
  group->fold = *fold;
  group->length = fold->rows * fold->columns;
  group->numbers = (Indexing){0};
  if (group->length > 1)
    index_by_fold(group, &(Axes){1, {{(int64_t)group->length, 1}}}, &group->numbers);
}

/* Going by rows changes what every field is, so the group is put together again. */
static bool regroup_by_rows(const Group *group, const Fold *fold, Group *again) {
  begin_by_rows(again, fold);
  for (const Member *m = group->members; m < group->members + group->member_count; m++)
    if (again->length == 0 || !group_add(again, m->op, m->runs)) return false;
  return true;
}

static bool add_first_fold(Group *group, Candidate *c, const Fold *fold, bool runs) {
  if (group->member_count == 0) {
    begin_by_rows(group, fold);
    return add(group, c, runs);
  }
  Group again;
  if (!regroup_by_rows(group, fold, &again) || !add(&again, c, runs)) return false;
  *group = again;
  return true;
}

/* Every block runs a lead. So it must store nothing, nor have a formula that is not simple, which
   may take any time or have effects. */
static bool make_lead(Group *group) {
  for (const Member *m = group->members; m < group->members + group->member_count; m++)
    if (!op_formula(m->op)->simple) return false;
  for (Field *field = group->fields; field < group->fields + group->field_count; field++) {
    if (field->written && field_is_stored(field)) return false;
    field->leads = true;
  }
  group->lead_count = group->member_count;
  return true;
}

static bool add_multiplying(Group *group, const Op *op, const Product *product, bool runs) {
  group->by_rows = group->multiplies = true;
  group->product = *product;
  group->fold = product->fold;
  return add(group, &(Candidate){op, .length = product->vectors * product->fold.columns}, runs);
}

static bool add_product(Group *group, const Op *op, bool runs) {
  Product product;
  if (group->multiplies || !product_folds(op, &product)) return false;
  if (group->member_count == 0) {
    group->numbers = (Indexing){0};
    return add_multiplying(group, op, &product, runs);
  }
  Fold fold;
  Group again;
  fold_shape(&(Shape){2, {(int64_t)product.vectors, (int64_t)product.fold.columns}}, 2, &fold);
  if (!product_takes_lead(&product) || !regroup_by_rows(group, &fold, &again) ||
      !make_lead(&again) || !add_multiplying(&again, op, &product, runs))
    return false;
  *group = again;
  return true;
}

size_t member_length(const Op *op) {
  Product product;
  Shape shape;
  if (!op_multiplies(op)) return elementwise_shape(op, &shape);
  return product_folds(op, &product) ? product.vectors * product.fold.columns : SIZE_MAX;
}

bool group_add(Group *group, const Op *op, bool runs) {
  ASSERT(!group->loop);
  if (op_multiplies(op)) return add_product(group, op, runs);
  Candidate c;
  c.op = op;
  c.length = elementwise_shape(op, &c.shape);
  Fold fold;
  if (!group->by_rows && op_reduces(op) && reduce_folds(op, &c.shape, &fold))
    return add_first_fold(group, &c, &fold, runs);
  return add(group, &c, runs);
}

Status group_begin_with(Group *group, const Op *op, bool runs) {
  group_begin(group);
  if (group_add(group, op, runs)) return OK;
  return formula_error(
      fail("its operands' strides are too tangled for one kernel: use b:contiguous()"), op->data);
}

bool group_add_loop_test(Group *group, const Op *loop, bool runs) {
  bool joins = false;
  if (group->by_rows) return false;
  for (size_t i = 0; i < loop->count; i++) {
    const Value *value = &loop->values[i];
    if (value->kind != VALUE_BUFFER) continue;
    Field field = {value, FIELD_SCALAR, value->buffer.layout->dtype, .written = i != WHILE_FLAG};
    if (!can_follow(group, &field, &joins)) return false;
  }
  if (joins && !join_pays(group, group->length)) return false;
  group->joins |= joins;
  group->loop = loop;
  group->loop_runs = runs;
  return true;
}

void group_generalize(Group *group, Generality generality) {
  group->generality = generality;
  if (generality != KERNELS_GENERAL) return;
  ASSERT(group->member_count == 1 && !group->loop);
  Member *member = group->members;
  const Op *op = member->op;
  group->field_count = op->count;
  group->array_count = 0;
  /* No operand's field comes after its own place, so going backwards overwrites none too soon. */
  for (size_t i = op->count; i-- > 0;) {
    Field *field = &group->fields[i];
    *field = group->fields[member->fields[i]];
    field->value = &op->values[i];
    field->written = elementwise_writes(op, i);
    field->read = !elementwise_is_result(op, i) || (op_multiplies(op) && matmul_adds(op));
    group->array_count += field->kind == FIELD_ARRAY && field_is_stored(field);
    member->fields[i] = (uint8_t)i;
  }
}
