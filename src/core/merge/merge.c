/* A merge's kernel and its table. */
#include "core/merge/merge.h"

#include <limits.h>

#include "core/code/builtin.h"
#include "core/code/loaded_module.h"
#include "core/map/group_launch.h"

/* A kernel's argument has a fixed size, and a launch pays for all of it. */
enum { LEAST_CAPACITY = 512 };

/* A loop's scratch memory has its counter, and then a share for each step. */
enum { COUNTER_BYTES = 256 };

/* Bytes of registers that a thread may spill. */
enum { SPILL_LIMIT = 128 };

#define TOO_MANY_REGISTERS "together they need too many registers"

atomic_bool merging_is_off;

bool device_merges(const Device *device) {
  if (merging_is_off) return false;
  return !device->backend->host_memory || (cross_target() && !device->properties.checks);
}

Status merge_new(Device *device, Merge **out) {
  if (!(*out = mem_alloc(sizeof **out))) return FAILED;
  (*out)->device = device;
  return OK;
}

void merge_free(Merge *merge) {
  if (!merge) return;
  FOR_STEPS(step, merge) step_clear(step);
  mem_free(merge->steps.at);
  mem_free(merge->claims.at);
  mem_free(merge->table);
  storage_release(merge->code);
  storage_release(merge->scratch);
  mem_free(merge);
}

static Status refuse(Merge *merge, const char *why) {
  merge->refusal = why;
  return OK;
}

static bool is_emulated(const Merge *merge) { return merge->device->backend->host_memory; }

/* --- The table --- */

static size_t step_alignment(const Merge *merge) {
  FOR_STEPS(step, merge) {
    const Signature *signature = step->callable->signature;
    for (size_t i = 0; i < signature->parameters.count; i++)
      if (signature->parameters.at[i].size >= TABLE_ALIGNMENT) return TABLE_ALIGNMENT;
  }
  return TABLE_WORD;
}

/* Gives each step its place, strand by strand, and returns the size of the table. */
static size_t lay_out(Merge *merge) {
  Step *steps = merge->steps.at, *end = steps + merge->steps.count;
  merge->strands = 0;
  FOR_STEPS(step, merge) merge->strands += step->strand == step - steps;
  size_t size = sizeof(TableHead) + merge->strands * sizeof(TableStrand);
  size_t alignment = step_alignment(merge);
  FOR_STEPS(first, merge) {
    if (first->strand != first - steps) continue;
    size = round_up(size, TABLE_ALIGNMENT);
    for (Step *step = first; step < end; step++) {
      if (step->strand != first->strand) continue;
      step->at = (uint32_t)size;
      size += step->size =
          (uint32_t)(sizeof(TableStep) + round_up(step->arguments.count, alignment));
    }
  }
  return size;
}

/* Returns callable_count if the kernel lacks it. */
static size_t callable_number(const Merge *merge, const Step *step) {
  size_t i = merge->is_loop ? (size_t)(step - merge->steps.at) : 0;
  while (i < merge->callable_count && merge->callables[i] != step->callable->key)
    i = merge->is_loop ? merge->callable_count : i + 1;
  return i;
}

/* See gg_run_step. */
static uint32_t filling_steps(const Merge *merge) {
  uint32_t fills = 0;
  for (size_t i = 0; merge->is_loop && i < merge->steps.count; i++) {
    const Launch *l = &merge->steps.at[i].launch;
    fills |= (uint32_t)(l->block.x == merge->threads && volume_of(l->block) == l->block.x &&
                        volume_of(l->grid) == l->grid.x)
             << i;
  }
  return fills;
}

static size_t telling_bytes(const Merge *merge) { return group_telling_bytes(merge->blocks); }

static void write_step(const Merge *merge, const Step *step, size_t callable) {
  const Launch *l = &step->launch;
  TableStep *entry = table_step(merge->table, step->at);
  *entry = (TableStep){step->disabled ? 0 : l->grid.x,
                       (uint16_t)l->grid.y,
                       (uint16_t)l->grid.z,
                       (uint16_t)l->block.x,
                       (uint16_t)l->block.y,
                       (uint8_t)l->block.z,
                       (uint8_t)(step->size / TABLE_WORD),
                       (uint8_t)callable,
                       step->wait,
                       step->tells,
                       step->bundle};
  memcpy(entry + 1, step->arguments.at, step->arguments.count);
  if (is_emulated(merge))
    *table_host_step(merge->table, entry) =
        (HostStep){l->function, l->shared, step->decides,
                   step->is_ours || step->callable->has_barriers || step->callable->has_warp_syncs};
  else if (step->tells)
    group_tell_all(entry + 1, merge->blocks,
                   merge->scratch->address + COUNTER_BYTES + callable * telling_bytes(merge));
}

/* A strand has the blocks of its largest step, and at least one. Returns their sum. */
static uint64_t write_strands(const Merge *merge, uint32_t *longest) {
  TableStrand *strand = (TableStrand *)table_strands(merge->table);
  const Step *steps = merge->steps.at;
  uint64_t blocks = 0;
  FOR_STEPS(first, merge) {
    if (first->strand != first - steps) continue;
    uint32_t most = 1, end = 0;
    for (const Step *step = first; step < steps + merge->steps.count; step++) {
      if (step->strand != first->strand) continue;
      if (most < step_blocks(step)) most = step_blocks(step);
      end = step->at + step->size;
    }
    if (*longest < end - first->at) *longest = end - first->at;
    blocks += merge->is_loop ? merge->blocks : most;
    *strand++ = (TableStrand){(uint32_t)blocks, (uint16_t)first->at, (uint16_t)end};
  }
  return blocks;
}

static void write_table(Merge *merge) {
  Launch *launch = &merge->work.launch;
  uint32_t threads = merge->is_loop ? merge->threads : 1, shared = 0;
  if (lay_out(merge) > merge->capacity) merge->refusal = "its table has no room";
  if (merge->fills & ~filling_steps(merge)) merge->refusal = "a block or a grid has another shape";
  FOR_STEPS(step, merge) {
    size_t callable = callable_number(merge, step);
    if (callable == merge->callable_count) merge->refusal = "it has been given another kernel";
    if (merge->refusal) return;
    write_step(merge, step, callable);
    if (threads < step_threads(step)) threads = step_threads(step);
    if (shared < step->launch.shared) shared = step->launch.shared;
  }
  shared = (uint32_t)round_up(shared, TABLE_ALIGNMENT);
  *(TableHead *)merge->table = (TableHead){merge->is_loop ? INT64_MAX : 1,
                                           merge->scratch ? merge->scratch->address : NULL,
                                           merge->strands,
                                           (uint32_t)merge->capacity,
                                           shared,
                                           merge->is_loop,
                                           merge->has_entry};
  uint32_t longest = 0;
  uint64_t blocks = write_strands(merge, &longest);
  if (!merge->is_loop) shared += (uint32_t)round_up(longest, TABLE_ALIGNMENT);
  if (threads > merge->max_threads) merge->refusal = TOO_MANY_REGISTERS;
  if (shared > merge->max_shared) merge->refusal = "together they need too much shared memory";
  if (blocks > merge->device->properties.max_grid.x) merge->refusal = "its grid is too large";
  if (merge->refusal) return;
  launch->grid = (Dim3){(uint32_t)blocks, 1, 1};
  launch->block = (Dim3){threads, 1, 1};
  launch->shared = shared;
}

void merge_set_arguments(Merge *merge, Step *step, const void *arguments) {
  memcpy(step->arguments.at, arguments, step->arguments.count);
  if (!merge->refusal)
    memcpy(table_step(merge->table, step->at) + 1, arguments, step->arguments.count);
}

static bool takes_refusal(Merge *merge) {
  merge->refusal = NULL;
  FOR_STEPS(step, merge) if (!merge->refusal) merge->refusal = step->refusal;
  return merge->refusal != NULL;
}

Status merge_update(Merge *merge) {
  if (takes_refusal(merge)) return OK;
  TRY(merge->is_loop ? resident_arrange(merge) : strands_arrange(merge));
  if (!merge->refusal) write_table(merge);
  return OK;
}

/* --- The kernel --- */

/* `owners` gets a step with each. Strands list them in order of their keys, so that one kernel
   serves the same callables in any order. */
static void list_callables(Merge *merge, const Step **owners) {
  merge->callable_count = 0;
  for (size_t i = 0; i < CALLABLE_LIMIT; i++) owners[i] = merge->steps.at;
  FOR_STEPS(step, merge) {
    if (!merge->is_loop && callable_number(merge, step) < merge->callable_count) continue;
    size_t i = merge->callable_count++;
    ASSERT(i < CALLABLE_LIMIT);
    for (; !merge->is_loop && i > 0 && merge->callables[i - 1] > step->callable->key; i--)
      merge->callables[i] = merge->callables[i - 1], owners[i] = owners[i - 1];
    merge->callables[i] = step->callable->key;
    owners[i] = step;
  }
}

static uint64_t kernel_key(const Merge *merge) {
  uint64_t key =
      key_mix(key_of_string("gg_merged"), (uint64_t)merge->fills << 32 | merge->capacity);
  if (merge->is_loop)
    key = key_mix(key_mix(key, merge->threads),
                  8 * resident_crowding(merge) + 2 * merge->span + merge->has_entry);
  for (size_t i = 0; i < merge->callable_count; i++) key = key_mix(key, merge->callables[i]);
  return key;
}

/* The CPU has no use for the kernel, but shows that it would compile. */
static Status compile(Merge *merge, const Step *const *owners, Kernel **out) {
  uint64_t key = kernel_key(merge);
  if (!is_emulated(merge) && (*out = builtin_find(merge->device->context, key))) return OK;
  Text text = {0};
  merge_write_source(merge, owners, &text);
  Source source = {text.data, text.size, "merged"};
  Program program = {0};
  Status status = text_status(&text);
  if (status == OK)
    status = is_emulated(merge) ? program_for_target(cross_target(), &source, &program)
                                : builtin_compile(merge->device, key, &source, "gg_merged", out);
  program_free(&program);
  text_free(&text);
  return status;
}

static Status blocks_that_fit(Device *device, const Launch *launch, int *blocks) {
  int threads = (int)volume_of(launch->block);
  return DEVICE_CALL(device, occupancy, launch->function, launch->shared, &threads, blocks);
}

static Status local_bytes(Device *device, const Launch *launch, int *bytes) {
  return DEVICE_CALL(device, get_attribute, launch->function, ATTRIBUTE_LOCAL_SIZE_BYTES, bytes);
}

/* The kernel has the registers of its hungriest callable, and some more. Its blocks must all fit at
   once, or for strands at least be about as many as each step's own would. */
static Status check_registers(Merge *merge, const Step *const *owners) {
  Device *device = merge->device;
  const Launch *launch = &merge->work.launch;
  int fit, spilled, own;
  TRY(blocks_that_fit(device, launch, &fit));
  TRY(local_bytes(device, launch, &spilled));
  bool all_fit = (uint64_t)fit * device->properties.processors >= launch->grid.x;
  if (merge->is_loop && !all_fit) return refuse(merge, "there is no room for all of its blocks");
  for (size_t i = 0; i < merge->callable_count; i++) {
    TRY(local_bytes(device, &owners[i]->launch, &own));
    spilled -= own;
    TRY(blocks_that_fit(device, &owners[i]->launch, &own));
    if (!all_fit && 2 * fit < own) spilled = INT_MAX / 2;
  }
  return spilled > SPILL_LIMIT ? refuse(merge, TOO_MANY_REGISTERS) : OK;
}

static Status find_function(Merge *merge, const Step *const *owners) {
  Kernel *kernel = NULL;
  Function *function;
  TRY(compile(merge, owners, &kernel));
  Launch *launch = &merge->work.launch;
  if (is_emulated(merge)) {
    merge->work.kind = WORK_MERGED;
    merge->max_threads = merge->device->properties.max_threads_per_block;
    merge->max_shared = merge->device->properties.max_shared;
    launch->pdl_safe = !merge->is_loop;
    return OK;
  }
  TRY(kernel_function(kernel, merge->device, &function));
  storage_retain(merge->code = function->loaded.code);
  merge->work.kind = WORK_LAUNCH;
  merge->max_threads = function->max_threads;
  merge->max_shared = function->max_dynamic_shared;
  launch->function = function->handle;
  launch->pdl_safe = function->pdl_safe && !merge->is_loop;
  launch->cooperative = merge->span == SPAN_GRID;
  if (merge->span == SPAN_CLUSTER) launch->cluster = (Dim3){merge->blocks, 1, 1};
  if (merge->span == SPAN_BLOCK) return OK;
  return scratch_new(merge->device, COUNTER_BYTES + merge->steps.count * telling_bytes(merge),
                     &merge->scratch);
}

Status merge_build(Merge *merge) {
  if (takes_refusal(merge)) return OK;
  if (merge->is_loop) TRY(resident_choose(merge));
  if (merge->refusal) return OK;
  const Step *owners[CALLABLE_LIMIT];
  list_callables(merge, owners);
  merge->fills = filling_steps(merge);
  size_t size = lay_out(merge);
  if (size > TABLE_LIMIT) return refuse(merge, "its arguments are too large");
  for (merge->capacity = LEAST_CAPACITY; merge->capacity < size;) merge->capacity *= 2;
  if (merge->capacity > TABLE_LIMIT) merge->capacity = TABLE_LIMIT;
  size = merge->capacity;
  if (is_emulated(merge)) size += size / sizeof(TableStep) * sizeof(HostStep);
  if (!(merge->work.arguments = merge->table = mem_alloc(size))) return FAILED;
  merge->work.arguments_size = (uint32_t)size;
  ((TableHead *)merge->table)->size = (uint32_t)merge->capacity;
  Status status = find_function(merge, owners);
  /* The plain launches will do, as when there is no compiler but the cache has those. */
  if (status == UNPATCHABLE) return refuse(merge, "the merged kernel was not saved with the graph");
  if (status == FAILED) return refuse(merge, "the merged kernel could not be compiled");
  TRY(status);
  write_table(merge);
  /* A loop's blocks will have been seen to fit with no more than this. */
  if (merge->is_loop) merge->max_shared = merge->work.launch.shared;
  return merge->refusal || is_emulated(merge) ? OK : check_registers(merge, owners);
}
