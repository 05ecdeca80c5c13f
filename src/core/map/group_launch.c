#include "core/map/group_launch.h"

#include <string.h>

#include "core/code/builtin.h"
#include "core/device/index_fault.h"
#include "core/device/pool.h"
#include "core/map/codegen.h"
#include "core/ops/conditional.h"

/* These three are as kernels/indexing.h declares them. */
typedef struct Job {
  uint64_t conditional;
  int64_t length, tiles;
  uint32_t aligned, skipped;
  void *scratch;
  int64_t residents;
  int64_t rows, columns, step, splits;
  IndexReport report;
} Job;

typedef struct AxisArgument {
  Axis axis;
  uint64_t magic;
  int64_t shift;
} AxisArgument;

typedef struct TableArgument {
  const void *base;
  int64_t stride, bound;
  const char *origin;
} TableArgument;

/* --- Scratch memory --- */

size_t group_scratch_bytes(const Group *group) {
  if (!group->joins && !group->by_rows) return 0;
  Schedule schedule;
  schedule_group(group, &schedule);
  return schedule.scratch_bytes;
}

static Status clear_scratch(Storage **scratch) {
  Storage *storage = *scratch;
  Work work = {WORK_FILL, .fill = {storage->address, storage->bytes / 4, 0, 4}};
  Status status =
      work_issue(storage->device->stream, &work, &(Access){storage, .write = true}, 1, NULL);
  if (status == OK) return OK;
  storage_release(storage);
  *scratch = NULL;
  return status;
}

Status scratch_new(Device *device, size_t bytes, Storage **out) {
  TRY(pool_alloc(device, bytes, false, device->stream, out));
  return clear_scratch(out);
}

/* It only grows, and in large steps, since it does not come from the pool's cache. */
static Status shared_scratch(Device *device, size_t bytes, Storage **out) {
  if (!device->scratch || device->scratch->bytes < bytes) {
    storage_release(device->scratch);
    device->scratch = NULL;
    TRY(pool_alloc_uncounted(device, bytes <= PARTIALS_AT ? PARTIALS_AT : round_up(bytes, 1 << 20),
                             false, &device->scratch));
    TRY(clear_scratch(&device->scratch));
  }
  *out = device->scratch;
  return OK;
}

size_t group_telling_bytes(uint32_t blocks) {
  enum { PARTIAL_BYTES = 16 };
  return round_up((1 + (size_t)blocks) * PARTIAL_BYTES, 256);
}

void group_tell_all(void *arguments, uint32_t blocks, char *scratch) {
  Job *job = arguments;
  job->scratch = scratch;
  job->residents = blocks;
}

/* --- Kernels --- */

/* Contraction to FMA would depend on which formulas meet in a kernel. */
static Status compile(Device *device, uint64_t key, Text *text, const char *name, Kernel **out) {
  char *options[] = {"--fmad=false"};
  Source source = {text->data, text->size, "generated", .options = {options, COUNT_OF(options)}};
  Status status = text_status(text);
  if (status == OK) status = builtin_compile(device, key, &source, name, out);
  text_free(text);
  return status;
}

static bool is_ascii(const char *text) {
  while (*text && (unsigned char)*text < 128) text++;
  return !*text;
}

/* A compiler quotes the line of a mistake, so a formula that has failed is shown to it again as the
   user wrote it, if it can read that. If it finds no mistake, the first message stands. */
static Status explain(Status status, const Op *op, uint64_t key) {
  const Formula *formula = op->data;
  bool readable = true;
  for (size_t i = 0; i < formula->count; i++) readable &= is_ascii(formula->names[i]);
  if (status == FAILED && readable && !formula->simple &&
      !builtin_find(op->device->context, ~key)) {
    Text text = {0};
    Kernel *unused;
    verbatim_write_source(op, &text);
    compile(op->device, ~key, &text, "gg_probe", &unused);
  }
  return formula_error(status, formula);
}

static uint64_t field_key(const Group *group, const Schedule *schedule, size_t i) {
  const Field *field = &group->fields[i];
  uint8_t parts[8] = {(uint8_t)field->kind,    (uint8_t)field->dtype, field->indexing.rows,
                      field->indexing.columns, schedule->spacings[i], field_is_stored(field),
                      schedule->fetches[i]};
  uint64_t key;
  memcpy(&key, parts, sizeof key);
  return key;
}

static uint64_t variant_key(uint64_t key, const Variant *variant) {
  uint64_t parts[2] = {0};
  memcpy(parts, variant, sizeof *variant);
  return key_mix(key_mix(key, parts[0]), parts[1]);
}

/* A digest of all that the source depends on. Sizes and strides are arguments, and are not in
   it. */
static uint64_t group_key(const Group *group, const Schedule *schedule) {
  uint64_t key = variant_key(group->loop != NULL, &schedule->variant);
  if (group->generality == KERNELS_GENERAL) key = key_mix(key, KERNELS_GENERAL);
  if (group->lead_count) key = variant_key(key, &schedule->lead);
  if (group->by_rows)
    key = key_mix(key, (uint64_t)group->numbers.rows << 8 | group->numbers.columns);
  for (const Member *m = group->members; m < group->members + group->member_count; m++) {
    key = key_mix(key_mix(key, ((const Formula *)m->op->data)->key), m->phase);
    if (op_multiplies(m->op)) key = key_mix(key, matmul_adds(m->op));
    for (size_t i = 0; i < m->op->count; i++) key = key_mix(key, m->fields[i]);
  }
  for (size_t i = 0; i < group->field_count; i++) key = key_mix(key, field_key(group, schedule, i));
  for (size_t i = FIRST_MAP; i < group->maps.count; i++) key = key_mix(key, group->maps.ends[i]);
  return key;
}

static Status find_kernel(const Group *group, const Schedule *schedule, Kernel **out) {
  const Op *first = group->members[0].op;
  uint64_t key = group_key(group, schedule);
  if ((*out = builtin_find(first->device->context, key))) return OK;
  Text text = {0};
  group_write_source(group, schedule, &text);
  return explain(compile(first->device, key, &text, "gg_elementwise", out), first, key);
}

Status group_kernel(const Group *group, Kernel **out) {
  Schedule schedule;
  schedule_group(group, &schedule);
  return find_kernel(group, &schedule, out);
}

Status formula_dtype(const Op *op, DType *dtype) {
  const Formula *formula = op->data;
  uint64_t key = formula->key;
  for (size_t i = 0; i < formula->count; i++) key = key_mix(key, elementwise_dtype(op, i));
  Kernel *probe = builtin_find(op->device->context, key);
  if (!probe) {
    Text text = {0};
    probe_write_source(op, &text);
    Status status = compile(op->device, key, &text, "gg_probe", &probe);
    if (status != OK) return explain(status, op, key);
  }
  const Parameter *result = probe->signature->parameters.at;
  *dtype = result->dtype;
  return result->kind == PARAMETER_SCALAR ? OK : formula_error(fail("it is not a number"), formula);
}

/* --- Arguments --- */

/* With shift = ceil(log2(size)), n / size is (the high half of n * magic, + n) >> shift, for any n
   with a clear top bit (Granlund and Montgomery, 1994). */
static AxisArgument axis_argument(Axis axis, bool wide) {
  int shift = axis.size == 1 ? 0 : 64 - __builtin_clzll((uint64_t)axis.size - 1);
  __uint128_t excess = ((uint64_t)1 << shift) - (uint64_t)axis.size;
  return (AxisArgument){axis, (uint64_t)((excess << (wide ? 64 : 32)) / (uint64_t)axis.size) + 1,
                        shift};
}

static char *put(char *to, const void *data, size_t size) {
  return (char *)memcpy(to, data, size) + size;
}

static char *put_axes(char *to, const Axis *axes, int count, bool wide) {
  for (int i = 0; i < count; i++) {
    AxisArgument axis = axis_argument(axes[i], wide);
    to = put(to, &axis, sizeof axis);
  }
  return to;
}

static Status pack_table(const Group *group, const Field *field, char **to) {
  const Op *op = group->members[field->first_user].op;
  size_t i = (size_t)(field->value - op->values);
  Axis subscript = table_subscript(op, i);
  TableArgument table = {buffer_address(&field->value->buffer), subscript.stride, subscript.size};
  TRY(op_index_origin(op, layout_text(field->value->buffer.layout).text, &table.origin));
  *to = put(*to, &table, sizeof table);
  return OK;
}

/* Clears job->aligned unless every contiguous array allows the widest accesses. */
static Status pack_fields(const Group *group, size_t lanes, Job *job, char *to) {
  for (const Field *f = group->fields; f < group->fields + group->field_count; f++) {
    size_t size = dtypes[f->dtype].size;
    if (f->kind == FIELD_NUMBER) {
      memset(to, 0, 8);
      element_store(f->value->number, f->dtype, to);
      to += round_up(size, 8);
    } else if (f->kind == FIELD_TABLE) {
      TRY(pack_table(group, f, &to));
    } else if (field_is_stored(f)) {
      char *address = buffer_address(&f->value->buffer);
      if (f->indexing.columns == MAP_CONTIGUOUS)
        job->aligned &= (uintptr_t)address % (lanes * size < 16 ? lanes * size : 16) == 0;
      to = put(to, &address, sizeof address);
    }
  }
  return OK;
}

static uint32_t skipped_members(const Group *group) {
  _Static_assert(MEMBER_LIMIT <= 32, "each member has a bit");
  uint32_t skipped = 0;
  for (size_t i = 0; i < group->member_count; i++)
    skipped |= (uint32_t)!group->members[i].runs << i;
  return skipped;
}

static Status pack_arguments(const Group *group, const Schedule *s, const Storage *scratch,
                             Task *task) {
  Job job = {0,
             (int64_t)group->length,
             (int64_t)s->tiles,
             true,
             skipped_members(group),
             s->scratch_bytes ? scratch->address : NULL,
             0,
             (int64_t)s->rows,
             (int64_t)s->columns,
             (int64_t)s->step,
             (int64_t)s->splits};
  if (group->has_tables) TRY(device_index_report(group->members[0].op->device, &job.report));
  char *to = task->arguments + sizeof job;
  if (group->loop) {
    LoopTest test;
    TRY(loop_test_arguments(group->loop, !group->loop_runs, task, &test));
    to = put(to, &test, sizeof test);
  }
  if (s->variant.order == ORDER_TILED) to = put_axes(to, s->tiling, COUNT_OF(s->tiling), false);
  to = put_axes(to, group->maps.axes, index_map_start(&group->maps, (IndexMap)group->maps.count),
                s->variant.wide);
  TRY(pack_fields(group, s->variant.lanes, &job, to));
  put(task->arguments, &job, sizeof job);
  return OK;
}

/* What stays in registers is no access. */
static void drop_temporaries(Task *task) {
  size_t kept = 0;
  for (size_t i = 0; i < task->accesses.count; i++)
    if (!storage_is_temporary(task->accesses.at[i].storage))
      task->accesses.at[kept++] = task->accesses.at[i];
  task->accesses.count = kept;
}

Status group_launch(const Group *group, Storage *scratch, Task *task) {
  Device *device = group->members[0].op->device;
  Schedule schedule;
  schedule_group(group, &schedule);
  if (schedule.blocks > device->properties.max_grid.x)
    return fail("the buffers are too long for a grid");
  if (schedule.scratch_bytes && !scratch)
    TRY(shared_scratch(device, schedule.scratch_bytes, &scratch));
  Kernel *kernel;
  TRY(find_kernel(group, &schedule, &kernel));
  TRY(pack_arguments(group, &schedule, scratch, task));
  if (scratch) TRY(task_use_storage(task, scratch, true));
  TRY(builtin_launch(task, kernel, device, (uint32_t)schedule.blocks, (uint32_t)schedule.threads,
                     NULL));
  drop_temporaries(task);
  task->label = group->multiplies ? "matmul" : group->reduce_count ? "reduce" : "map";
  return OK;
}
