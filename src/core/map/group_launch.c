#include "core/map/group_launch.h"

#include <string.h>

#include "core/code/builtin.h"
#include "core/device/pool.h"
#include "core/ops/conditional.h"

/* These agree with kernels/elementwise.h. */
enum { THREADS = 256, TOTAL_BYTES = 16 };
enum { BLOCK_LIMIT = 4096, SCRATCH_LIMIT = (1 + BLOCK_LIMIT) * TOTAL_BYTES };

/* A tile is `lanes` elements for each thread, and a block takes `tiles` of them in a row. */
typedef struct Tiling {
  size_t lanes, tiles, blocks;
} Tiling;

/* struct gg_job, which the loop's test and then the fields follow. */
typedef struct Job {
  uint64_t conditional;
  int64_t length, tiles;
  uint32_t aligned, skipped;
  void *scratch;
} Job;

static size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

/* Enough for 16-byte accesses of the narrowest array. A reduce goes by its own arrays alone, and
   its blocks by its length alone, so that no neighbour can change the order in which it adds. */
static Tiling tiling_of(const Group *group) {
  const Member *reducer = group->reducer;
  size_t narrowest = 8, count = reducer ? reducer->op->count : group->field_count;
  for (size_t i = 0; i < count; i++) {
    const Field *field = &group->fields[reducer ? reducer->fields[i] : i];
    if (field->kind == FIELD_ARRAY && dtypes[field->dtype].size < narrowest)
      narrowest = dtypes[field->dtype].size;
  }
  Tiling tiling = {16 / narrowest};
  size_t tiles = divide_up(group->length, THREADS * tiling.lanes);
  /* While the data may fit the cache, maps cut it as reduces do, and so find it nearby. */
  tiling.tiles = tiles <= 512 ? 1 : reducer || tiles <= 4096 ? 4 : 2;
  if (reducer && tiles > tiling.tiles * BLOCK_LIMIT) tiling.tiles = divide_up(tiles, BLOCK_LIMIT);
  tiling.blocks = tiles ? divide_up(tiles, tiling.tiles) : 1;
  /* An epilogue that need not wait gets a block to itself, and runs beside the others. */
  bool epilogue = group->loop || group->members[group->member_count - 1].phase == EPILOGUE;
  tiling.blocks += epilogue && group->length > 0 && !group->joins;
  return tiling;
}

size_t group_scratch_bytes(const Group *group) {
  size_t blocks = tiling_of(group).blocks;
  if (!group->joins) return 0;
  return (1 + (group->reducer ? blocks : 0)) * TOTAL_BYTES;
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

Status shared_scratch(Device *device, Storage **out) {
  if (!device->scratch) {
    TRY(pool_alloc_uncounted(device, SCRATCH_LIMIT, false, &device->scratch));
    TRY(clear_scratch(&device->scratch));
  }
  *out = device->scratch;
  return OK;
}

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

static uint64_t group_key(const Group *group) {
  uint64_t key = group->loop != NULL;
  for (const Member *m = group->members; m < group->members + group->member_count; m++) {
    key = key_mix(key_mix(key, ((const Formula *)m->op->data)->key), m->phase);
    for (size_t i = 0; i < m->op->count; i++) {
      const Field *field = &group->fields[m->fields[i]];
      key = key_mix(key, (uint64_t)m->fields[i] << 16 | field->kind << 8 | field->dtype);
    }
  }
  return key;
}

Status group_kernel(const Group *group, Kernel **out) {
  const Op *first = group->members[0].op;
  uint64_t key = group_key(group);
  if ((*out = builtin_find(first->device->context, key))) return OK;
  Text text = {0};
  group_write_source(group, tiling_of(group).lanes, &text);
  return explain(compile(first->device, key, &text, "gg_elementwise", out), first, key);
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

/* Returns whether every array allows the widest accesses. Each field has 8 bytes. */
static bool pack_fields(const Group *group, size_t lanes, char *to) {
  bool aligned = true;
  for (const Field *f = group->fields; f < group->fields + group->field_count; f++, to += 8) {
    if (f->kind == FIELD_NUMBER) {
      number_store(f->value->number, f->dtype, to);
      continue;
    }
    char *address = buffer_address(&f->value->buffer);
    size_t width = lanes * dtypes[f->dtype].size;
    if (f->kind == FIELD_ARRAY) aligned &= (uintptr_t)address % (width < 16 ? width : 16) == 0;
    memcpy(to, &address, sizeof address);
  }
  return aligned;
}

static uint32_t skipped_members(const Group *group) {
  _Static_assert(MEMBER_LIMIT <= 32, "each member has a bit");
  uint32_t skipped = 0;
  for (size_t i = 0; i < group->member_count; i++)
    skipped |= (uint32_t)!group->members[i].runs << i;
  return skipped;
}

Status group_launch(const Group *group, Storage *scratch, Task *task) {
  Device *device = group->members[0].op->device;
  Tiling tiling = tiling_of(group);
  if (tiling.blocks > device->properties.max_grid.x)
    return fail("the buffers are too long for a grid");
  char arguments[sizeof(Job) + sizeof(LoopTest) + 8 * (size_t)FIELD_LIMIT] = {0};
  char *fields = arguments + sizeof(Job);
  if (group->loop) {
    LoopTest test;
    TRY(loop_test_arguments(group->loop, !group->loop_runs, task, &test));
    fields = (char *)memcpy(fields, &test, sizeof test) + sizeof test;
  }
  Job job = {0,
             (int64_t)group->length,
             (int64_t)tiling.tiles,
             pack_fields(group, tiling.lanes, fields),
             skipped_members(group),
             group->joins ? scratch->address : NULL};
  memcpy(arguments, &job, sizeof job);
  if (scratch) TRY(task_use_storage(task, scratch, true));
  Kernel *kernel;
  TRY(group_kernel(group, &kernel));
  /* On the CPU one thread plays all those of a block, in the same order. */
  uint32_t threads = device->backend->host_memory || !group->has_main ? 1 : THREADS;
  TRY(builtin_launch(task, kernel, device, (uint32_t)tiling.blocks, threads,
                     (const void *[]){arguments}));
  task->label = group->reducer ? "reduce" : "map";
  return OK;
}
