#include "core/ops/launch.h"

#include <inttypes.h>
#include <string.h>

Status launcher_new(Kernel *kernel, Launcher **out) {
  Launcher *launcher = mem_alloc(sizeof *launcher + kernel->signature->parameters.count);
  if (!launcher) return FAILED;
  atomic_init(&launcher->refs, 1);
  launcher->kernel = kernel;
  kernel_retain(kernel);
  *out = launcher;
  return OK;
}

void launcher_release(Launcher *launcher) {
  if (!launcher || !refs_drop(&launcher->refs)) return;
  kernel_release(launcher->kernel);
  mem_free(launcher->name);
  mem_free(launcher);
}

static const char *size_name(const Config *config, int i) {
  if (i >= SIZE_BLOCK) return i == SIZE_SHARED ? "shared" : "block";
  return config->in_threads ? "threads" : "grid";
}

static Status gather_sizes(const Config *config, const Value *followed, int64_t *sizes) {
  for (int i = 0; i < SIZE_COUNT; i++) {
    sizes[i] = config->sizes[i];
    if (config->follows >> i & 1) {
      Number size = followed++->number;
      if (size.kind == NUMBER_BOOLEAN || !number_whole(size, &sizes[i]))
        return fail("'%s' must be a whole number, got %s", size_name(config, i),
                    number_text(size).text);
    }
    if (sizes[i] < 0)
      return fail("'%s' cannot be negative, got %" PRId64, size_name(config, i), sizes[i]);
  }
  return OK;
}

static void default_block(int rank, uint32_t max_threads, int64_t *block) {
  static const int64_t defaults[3][3] = {{256, 1, 1}, {16, 16, 1}, {8, 8, 4}};
  memcpy(block, defaults[rank - 1], sizeof defaults[0]);
  if (rank == 1 && block[0] > max_threads) block[0] = max_threads;
  for (int axis = 2; block[0] * block[1] * block[2] > max_threads;) {
    if (block[axis] > 1) block[axis] /= 2;
    else axis--;
  }
}

static Status check_dim(const char *what, const int64_t *sizes, Dim3 limit, Dim3 *out) {
  const uint32_t limits[] = {limit.x, limit.y, limit.z};
  for (int axis = 0; axis < 3; axis++)
    if (sizes[axis] < 1 || sizes[axis] > limits[axis])
      return fail("%s %c is %" PRId64 ", out of range 1..%u", what, "xyz"[axis], sizes[axis],
                  limits[axis]);
  *out = (Dim3){(uint32_t)sizes[0], (uint32_t)sizes[1], (uint32_t)sizes[2]};
  return OK;
}

static Status check_cooperative(const Function *function, const Launch *launch) {
  Device *device = function->device;
  if (!device->properties.cooperative)
    return fail("a cooperative launch needs a GPU that supports it, and %s does not", device->name);
  /* The CPU takes as many blocks as an H100, and any number that never wait for each other. */
  bool emulated = device->backend->host_memory;
  if (emulated && !(function->uses & USES_GRID_SYNC)) return OK;
  int block = (int)volume_of(launch->block), blocks;
  TRY(DEVICE_CALL(device, occupancy, function->handle, launch->shared, &block, &blocks));
  uint64_t resident = (uint64_t)blocks * (emulated ? device->properties.loop_processors
                                                   : device->properties.processors);
  if (volume_of(launch->grid) <= resident) return OK;
  return fail("a cooperative grid of %" PRIu64 " blocks exceeds the %" PRIu64 " that fit at once",
              volume_of(launch->grid), resident);
}

static Status work_out(const Config *config, Function *function, const Value *followed,
                       Launch *launch, bool *idle) {
  const Device *device = function->device;
  int64_t sizes[SIZE_COUNT], *grid = sizes + SIZE_EXTENT, *block = sizes + SIZE_BLOCK;
  TRY(gather_sizes(config, followed, sizes));
  if (!config->has_block) default_block(config->rank, function->max_threads, block);
  *launch =
      (Launch){function->handle, .cluster = config->cluster, .cooperative = config->cooperative};
  TRY(check_dim("block", block, device->properties.max_block, &launch->block));
  if (volume_of(launch->block) > function->max_threads)
    return fail("a block of %" PRIu64 " threads exceeds the kernel's limit of %u",
                volume_of(launch->block), function->max_threads);
  TRY(function_allow_shared(function, sizes[SIZE_SHARED]));
  launch->shared = (uint32_t)sizes[SIZE_SHARED];

  if (config->cluster.x && !device->properties.clusters)
    return fail("a cluster needs a GPU of sm_90 or later, and %s is not one", device->name);
  Dim3 cluster = config->cluster.x ? config->cluster : function->required_cluster;
  const int64_t unit[] = {cluster.x, cluster.y, cluster.z};
  *idle = !grid[0] || !grid[1] || !grid[2];
  for (int axis = 0; axis < 3; axis++) {
    int64_t multiple = unit[axis] ? unit[axis] : 1;
    if (*idle) grid[axis] = multiple;
    else if (config->in_threads)
      grid[axis] = ((grid[axis] - 1) / (block[axis] * multiple) + 1) * multiple;
    else if (grid[axis] % multiple)
      return fail("grid %c is %" PRId64 ", not a multiple of the cluster's %" PRId64, "xyz"[axis],
                  grid[axis], multiple);
  }
  TRY(check_dim("grid", grid, device->properties.max_grid, &launch->grid));
  return config->cooperative ? check_cooperative(function, launch) : OK;
}

static Status refresh_launch(Launcher *launcher, Function *function, const Value *followed) {
  launcher->checked_for = 0;
  TRY(error_within(
      work_out(&launcher->config, function, followed, &launcher->launch, &launcher->idle),
      "kernel '%s'", launcher->kernel->signature->name));
  if (!launcher->config.follows) launcher->checked_for = function->id;
  return OK;
}

Status launcher_check(Launcher *launcher, Device *device, const Value *followed) {
  Function *function;
  TRY(kernel_function(launcher->kernel, device, &function));
  return refresh_launch(launcher, function, followed);
}

/* The usual arguments, with none of the stack that the messages of argument_pack take. False leaves
   the matter to that. */
static inline bool pack_plainly(const Parameter *parameter, const Value *value, void *to) {
  if (value->kind == VALUE_NUMBER)
    return parameter->kind == PARAMETER_SCALAR &&
           number_store(value->number, parameter->dtype, to) == OK;
  if (value->kind != VALUE_BUFFER || parameter->kind != PARAMETER_POINTER ||
      parameter->dtype != value->buffer.layout->dtype || parameter->to_pointers)
    return false;
  char *address = buffer_address(&value->buffer);
  memcpy(to, &address, sizeof address);
  return parameter->target_align <= 1 || !((uintptr_t)address & (parameter->target_align - 1));
}

/* All but the arguments. `extras` are the values after those and their parts. */
__attribute__((always_inline)) static inline Status prepare_launch(const Op *op, Function *function,
                                                                   size_t extras, Task *task) {
  Launcher *launcher = op->data;
  if (launcher->checked_for != function->id)
    TRY(refresh_launch(launcher, function, op->values + extras));
  task->work.launch = launcher->launch;
  task->idle = launcher->idle;
  const Config *config = &launcher->config;
  if (op->count > extras)
    TRY(op_use_declared(op, op->count - config->reads - config->writes, config->reads, task));
  return task_launch(task, launcher->kernel, function);
}

/* Starts again, so that a plain launch pays nothing for tables and textures. */
__attribute__((noinline)) static Status prepare_with_parts(const Op *op, Function *function,
                                                           Task *task) {
  const Launcher *launcher = op->data;
  size_t extras = op->count - config_extras(&launcher->config);
  Staging staging;
  staging.count = task->accesses.count = 0;
  TRY(arguments_pack(op, launcher->kernel->signature, launcher->overrides, extras, function, task,
                     &staging));
  TRY(prepare_launch(op, function, extras, task));
  return staging_apply(&staging, op->device, task);
}

static Status kernel_prepare(const Op *op, Task *task) {
  Launcher *launcher = op->data;
  Function *function;
  TRY(kernel_function(launcher->kernel, op->device, &function));
  const Signature *signature = launcher->kernel->signature;
  size_t count = signature->parameters.count;
  const Parameter *parameter = signature->parameters.at;
  const Value *value = op->values;
  for (size_t i = 0; i < count; i++, parameter++, value++) {
    char *to = task->arguments + parameter->offset;
    Status status = OK;
    if (!pack_plainly(parameter, value, to)) {
      if (value_has_parts(value)) return prepare_with_parts(op, function, task);
      status = argument_pack(parameter, value, to);
    }
    if (status == OK && value->kind == VALUE_BUFFER) {
      bool write = launcher->overrides[i] ? launcher->overrides[i] == 'w' : !parameter->read_only;
      status = task_use(task, &value->buffer, write, (int)i);
    }
    if (status != OK) return parameter_error(status, signature, i);
  }
  return prepare_launch(op, function, count, task);
}

static const Signature *signature_of(const Op *op) {
  return ((const Launcher *)op->data)->kernel->signature;
}

/* The name of a part lasts until the next call. */
static const char *kernel_value_name(const Op *op, size_t i) {
  static _Thread_local ArgumentPlace place;
  const Signature *signature = signature_of(op);
  if (i < signature->parameters.count) return signature->parameters.at[i].name;
  return argument_place(op, signature, i, &place) ? place.name : NULL;
}

static Spot kernel_spot(const Op *op, size_t i) {
  const Signature *signature = signature_of(op);
  ArgumentPlace place;
  const Parameter *type = i < signature->parameters.count ? &signature->parameters.at[i] : NULL;
  if (!type && argument_place(op, signature, i, &place) && !place.is_indirect) type = &place.type;
  if (!type || type->kind != PARAMETER_SCALAR) return (Spot){.dtype = DT_NONE};
  return (Spot){type->offset, type->dtype};
}

static const char *kernel_name(const Op *op) {
  const Launcher *launcher = op->data;
  return launcher->name ? launcher->name : launcher->kernel->signature->name;
}

static void retain(void *data) { refs_add(&((Launcher *)data)->refs); }
static void release(void *data) { launcher_release(data); }

const OpType kernel_op = {
    "kernel",         kernel_prepare,     kernel_value_name,   kernel_name,
    .retain = retain, .release = release, .spot = kernel_spot, .lists_buffers = true};

Launcher *op_launcher(const Op *op) { return op->type == &kernel_op ? op->data : NULL; }
