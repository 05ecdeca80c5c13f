#include "core/merge/step.h"

#include "core/code/builtin.h"
#include "core/map/schedule.h"

enum { BLOCK_LIMIT = 1 << 22, ARGUMENT_BYTES = 2000, SHARED_BYTES = 16 << 10 };

void step_clear(Step *step) {
  mem_free(step->arguments.at);
  mem_free(step->reaches.at);
  *step = (Step){0};
}

/* --- Reaches --- */

/* A pattern with no period also bounds the bytes. Only the part within the buffer can be used. */
static void narrow(Reach *reach, const uint32_t *extents) {
  const AccessPattern *pattern = &reach->pattern;
  if (!pattern->width || pattern->period) return;
  int64_t lo = pattern->start, hi = lo + pattern->width;
  for (int i = 0; i < COORDINATES; i++)
    *(pattern->steps[i] < 0 ? &lo : &hi) += (int64_t)pattern->steps[i] * (extents[i] - 1);
  if (lo > (int64_t)reach->lo) reach->lo = (uintptr_t)lo;
  if (hi < (int64_t)reach->hi) reach->hi = hi < 0 ? 0 : (uintptr_t)hi;
}

static Reach reach_of(const Access *access) {
  uintptr_t address = (uintptr_t)access->storage->address;
  return (Reach){address + access->lo, address + access->hi, .write = access->write};
}

/* A pointer may lead out of its own view into another that the launch has of the same storage, as
   the last of a range does, or a stencil's that is also given its rim. The edges allow for that. */
static bool may_lead_into(const Access *own, const Access *other) {
  return other == own ||
         (other->storage == own->storage && (other->lo < own->lo || other->hi > own->hi));
}

static Status add_use(Step *step, const Task *task, const Access *own, AccessPattern pattern,
                      bool write) {
  uint32_t extents[COORDINATES];
  step_extents(step, extents);
  pattern.start += (int64_t)reach_of(own).lo;
  for (const Access *view = task->accesses.at; view < task->accesses.at + task->accesses.count;
       view++) {
    if (!may_lead_into(own, view)) continue;
    Reach reach = reach_of(view);
    reach.pattern = pattern;
    reach.write = write && (view == own || view->write);
    narrow(&reach, extents);
    if (reach.lo < reach.hi) TRY(VECTOR_PUSH(step->reaches, reach));
  }
  return OK;
}

/* A kernel may reach the buffers of `reads=` and `writes=` by an offset from any parameter, as a
   stencil does the rim around its view. Nor does a footprint follow those in a struct or a list. */
static bool lists_buffers(const Task *task, const Signature *signature) {
  for (size_t i = 0; i < task->accesses.count; i++)
    if (task->accesses.at[i].value >= (int)signature->parameters.count) return true;
  return false;
}

/* The PTX says what is done through a pointer, whatever its type says. */
static Status add_access(Step *step, const Task *task, const Access *access,
                         const Footprint *footprint) {
  if (access->storage->is_code) return OK;
  if (!footprint || footprint->wanders)
    return access->lo < access->hi ? VECTOR_PUSH(step->reaches, reach_of(access)) : OK;
  if (access->value < 0) return OK; /* a variable of the module, which no callable uses */
  const PointerUse *use = &footprint->uses[access->value];
  if (use->writes) TRY(add_use(step, task, access, use->written, true));
  bool is_covered = use->writes && memcmp(&use->read, &use->written, sizeof(AccessPattern)) == 0;
  return use->reads && !is_covered ? add_use(step, task, access, use->read, false) : OK;
}

/* --- Reading --- */

static const char *refuse_launch(const Step *step, const Function *function) {
  const Launch *launch = &step->launch;
  if (launch->cooperative || launch->cluster.x || function->required_cluster.x)
    return "it is cooperative, or works in clusters";
  if (volume_of(launch->grid) > BLOCK_LIMIT) return "its grid is too large";
  if (step->callable->signature->size > ARGUMENT_BYTES) return "its arguments are too large";
  if (function->static_shared + launch->shared > SHARED_BYTES)
    return "it needs too much shared memory";
  bool has_part = (step->callable->has_barriers && step_threads(step) % WARP) ||
                  (step->callable->has_warp_syncs && launch->block.x % WARP);
  return has_part && !step->is_ours ? "it has a barrier or a shuffle, and no whole warps" : NULL;
}

Status step_read(Step *step, const Task *task, Device *device, bool disabled) {
  ASSERT(task->work.kind == WORK_LAUNCH);
  Function *function;
  Callable *callable;
  TRY(kernel_function(task->kernel, device, &function));
  TRY(function_callable(function, task->kernel, &callable));
  step->callable = callable;
  step->launch = task->work.launch;
  step->disabled = disabled;
  step->is_ours = task->kernel->module->is_builtin;
  step->static_shared = function->static_shared;
  step->weight = 1;
  step->can_tell = step->wanders = false;
  step->reaches.count = 0;
  if ((step->refusal = callable->refusal ? callable->refusal : refuse_launch(step, function)))
    return OK;
  size_t size = callable->signature->size;
  TRY(VECTOR_RESERVE(step->arguments, size + 1));
  memcpy(step->arguments.at, task->work.arguments, step->arguments.count = size);
  if (disabled) return OK;
  uint32_t extents[COORDINATES];
  step_extents(step, extents);
  const Footprint *footprint = NULL;
  if (!step->is_ours && !lists_buffers(task, callable->signature))
    TRY(callable_footprint(callable, extents, step->arguments.at, &footprint));
  step->wanders = !footprint || footprint->wanders;
  for (size_t i = 0; i < task->accesses.count; i++)
    TRY(add_access(step, task, &task->accesses.at[i], footprint));
  return OK;
}

/* --- Our own kernels --- */

static AccessPattern runs_of(uintptr_t start, size_t bytes) {
  if (bytes > INT32_MAX / 2) return (AccessPattern){0};
  return (AccessPattern){(int64_t)start, (int32_t)bytes, .steps[BLOCK_INDEX] = (int32_t)bytes};
}

static Status add_run(Step *step, const void *address, size_t bytes, size_t each, bool write) {
  uintptr_t lo = (uintptr_t)address;
  return VECTOR_PUSH(step->reaches, (Reach){lo, lo + bytes, runs_of(lo, each), write});
}

static uint32_t repeated_pattern(const Fill *fill) {
  if (fill->width == 4) return fill->pattern;
  return fill->width == 2 ? (fill->pattern & 0xffff) * 0x10001 : (fill->pattern & 0xff) * 0x1010101;
}

Status step_read_transfer(Step *step, Work work, Device *device, bool disabled) {
  enum { THREADS = 256 };
  bool copies = work.kind == WORK_COPY;
  void *to = copies ? work.copy.to : work.fill.to;
  const void *from = copies ? work.copy.from : NULL;
  uint64_t bytes = copies ? work.copy.bytes : work.fill.count * work.fill.width;
  uintptr_t bits = (uintptr_t)to | (uintptr_t)from | bytes;
  uint32_t width = bits % 16 == 0 ? 16 : bits % 4 == 0 ? 4 : 1;
  uint32_t pattern = copies ? 0 : repeated_pattern(&work.fill);
  uint64_t each = (uint64_t)THREADS * width, blocks = bytes ? (bytes - 1) / each + 1 : 1;
  Kernel *kernel;
  TRY(builtin_kernel(device, "kernels/copy_fill.cu", copies ? "gg_copy_words" : "gg_fill_words",
                     &kernel));
  Task *task = task_begin(device->context);
  TRY(builtin_launch(task, kernel, device, blocks > INT32_MAX ? INT32_MAX : (uint32_t)blocks,
                     THREADS,
                     (const void *[]){&to, copies ? (void *)&from : &pattern, &bytes, &width}));
  TRY(step_read(step, task, device, disabled));
  if (disabled) return OK;
  if (copies) TRY(add_run(step, from, bytes, each, false));
  return add_run(step, to, bytes, each, true);
}

/* A reach is known if every field that overlaps it is of one kind, and is just those bytes. */
static void describe_reach(Reach *reach, const Group *group, size_t elements) {
  const Field *found = NULL;
  for (const Field *f = group->fields; f < group->fields + group->field_count; f++) {
    if (!field_is_stored(f)) continue;
    const Buffer *buffer = &f->value->buffer;
    uintptr_t address = (uintptr_t)buffer->storage->address;
    uintptr_t lo = address + buffer_start(buffer), hi = address + buffer_end(buffer);
    if (hi <= reach->lo || reach->hi <= lo) continue;
    if (found || lo != reach->lo || hi != reach->hi) return;
    found = f;
  }
  if (!found) return;
  reach->is_result = found->kind == FIELD_SCALAR && reach->write;
  if (found->kind == FIELD_ARRAY && found->indexing.columns == MAP_CONTIGUOUS && group->length > 1)
    reach->pattern = runs_of(reach->lo, elements * dtypes[found->dtype].size);
}

void step_describe_group(Step *step, const Group *group) {
  if (step->refusal) return;
  Schedule s;
  schedule_group(group, &s);
  /* A kernel with no main phase has one thread, but a barrier counts whole warps. */
  if (s.threads == 1 && !group->members[0].op->device->backend->host_memory)
    step->launch.block.x = WARP;
  step->weight = s.tiles > UINT16_MAX ? UINT16_MAX : s.tiles ? (uint32_t)s.tiles : 1;
  if (s.variant.order != ORDER_FLAT) return;
  step->can_tell = group_reducer(group) && s.blocks > 1 && !group->loop && !group->has_tables;
  for (size_t i = 0; i < step->reaches.count; i++)
    describe_reach(&step->reaches.at[i], group, s.tiles * s.variant.threads * s.variant.lanes);
}

bool step_is_alike(const Step *step, const Work *work) {
  const Launch *a = &step->launch, *b = &work->launch;
  if (step->refusal || step->wanders || step->disabled || work->kind != WORK_LAUNCH ||
      a->function != b->function || a->cooperative != b->cooperative ||
      memcmp(&a->grid, &b->grid, offsetof(Launch, cooperative) - offsetof(Launch, grid)) != 0)
    return false;
  const Signature *signature = step->callable->signature;
  for (const Parameter *p = signature->parameters.at;
       p < signature->parameters.at + signature->parameters.count; p++)
    if ((p->kind == PARAMETER_POINTER || parameter_is_followed(p)) &&
        memcmp(step->arguments.at + p->offset, (const char *)work->arguments + p->offset, p->size))
      return false;
  return true;
}
