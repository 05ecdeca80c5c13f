#include "core/ops/random.h"

#include "core/code/builtin.h"

#define RANDOM "kernels/random.cu"

enum { DRAW_BUFFER, DRAW_GENERATOR };

static const char *const uniform_kernels[DT_NONE] = {
    [DT_BOOL] = "gg_uniform_bool",       [DT_INT8] = "gg_uniform_8",
    [DT_INT16] = "gg_uniform_16",        [DT_INT32] = "gg_uniform_32",
    [DT_INT64] = "gg_uniform_64",        [DT_UINT8] = "gg_uniform_8",
    [DT_UINT16] = "gg_uniform_16",       [DT_UINT32] = "gg_uniform_32",
    [DT_UINT64] = "gg_uniform_64",       [DT_FLOAT16] = "gg_uniform_float16",
    [DT_FLOAT32] = "gg_uniform_float32", [DT_BFLOAT16] = "gg_uniform_bfloat16",
    [DT_FLOAT64] = "gg_uniform_float64"};

static const char *const normal_kernels[DT_NONE] = {[DT_FLOAT16] = "gg_normal_float16",
                                                    [DT_BFLOAT16] = "gg_normal_bfloat16",
                                                    [DT_FLOAT32] = "gg_normal_float32",
                                                    [DT_FLOAT64] = "gg_normal_float64"};

/* Few blocks, since each counts itself on one atomic. On the CPU a block is a single thread, which
   makes its barrier free, and takes enough groups to be worth another core. */
static Status launch_draw(const Op *op, const char *name, uint64_t groups, Task *task) {
  enum { BLOCKS_PER_PROCESSOR = 32, GPU_THREADS = 256, LEAST_CPU_SHARE = 4096 };
  bool cpu = op->device->backend->host_memory;
  uint64_t most = (uint64_t)op->device->properties.processors * BLOCKS_PER_PROCESSOR;
  uint64_t share = round_up((groups + most - 1) / most, cpu ? LEAST_CPU_SHARE : GPU_THREADS);
  const Buffer *buffer = &op->values[DRAW_BUFFER].buffer;
  void *state = buffer_address(&op->values[DRAW_GENERATOR].buffer), *to = buffer_address(buffer);
  uint64_t count = buffer->layout->count;
  Kernel *kernel;
  TRY(builtin_kernel(op->device, RANDOM, name, &kernel));
  return builtin_launch(task, kernel, op->device, (uint32_t)((groups + share - 1) / share),
                        cpu ? 1 : GPU_THREADS, (const void *[]){&state, &to, &count, &share});
}

static Status draw_prepare(const Op *op, bool normal, Task *task) {
  const Value *value = &op->values[DRAW_BUFFER];
  if (value->kind != VALUE_BUFFER)
    return fail("%s: 'buffer' must be a buffer, got %s", op->type->kind, value_text(value).text);
  const Layout *layout = value->buffer.layout;
  const DTypeInfo *type = &dtypes[layout->dtype];
  const char *name = (normal ? normal_kernels : uniform_kernels)[layout->dtype];
  if (!name && type->kind == 'c')
    return fail("%s cannot fill %s: fill a view of its parts, b:view \"float%d\"", op->type->kind,
                type->name, 4 * type->size);
  if (!name) return fail("normal needs a buffer of floats, got %s", type->name);
  TRY(task_use(task, &value->buffer, true, DRAW_BUFFER));
  TRY(task_use(task, &op->values[DRAW_GENERATOR].buffer, true, DRAW_GENERATOR));
  if (layout->count == 0) return OK;
  size_t per_group = 16 / (normal && type->size < 4 ? 4 : type->size);
  return launch_draw(op, name, (layout->count + per_group - 1) / per_group, task);
}

static const char *draw_value_name(const Op *op, size_t i) {
  return i == DRAW_BUFFER ? "buffer" : NULL;
}

static Status draw_place(Op *op) {
  return fail("%s mixes devices: the generator is on %s and the buffer is on %s", op->type->kind,
              buffer_device(&op->values[DRAW_GENERATOR].buffer)->name,
              buffer_device(&op->values[DRAW_BUFFER].buffer)->name);
}

static Status uniform_prepare(const Op *op, Task *task) { return draw_prepare(op, false, task); }
static Status normal_prepare(const Op *op, Task *task) { return draw_prepare(op, true, task); }

const OpType uniform_op = {"uniform", uniform_prepare, draw_value_name, .place = draw_place};
const OpType normal_op = {"normal", normal_prepare, draw_value_name, .place = draw_place};

static const char *seed_value_name(const Op *op, size_t i) {
  static const char *const names[SEED_VALUES] = {"seed", "offset", "sequence"};
  return names[i];
}

Status generator_words(const Value *values, uint64_t words[GENERATOR_WORDS]) {
  for (size_t i = 0; i < SEED_GENERATOR; i++) {
    int64_t whole;
    if (values[i].kind != VALUE_NUMBER || values[i].number.kind == NUMBER_BOOLEAN ||
        !number_whole(values[i].number, &whole))
      return fail("'%s' must be a whole number within 64 bits, got %s", seed_value_name(NULL, i),
                  value_text(&values[i]).text);
    words[i] = (uint64_t)whole;
  }
  words[GENERATOR_FINISHED] = 0;
  return OK;
}

static Status seed_prepare(const Op *op, Task *task) {
  const Buffer *generator = &op->values[SEED_GENERATOR].buffer;
  void *state = buffer_address(generator);
  uint64_t words[GENERATOR_WORDS];
  Kernel *kernel;
  TRY(generator_words(op->values, words));
  TRY(task_use(task, generator, true, SEED_GENERATOR));
  TRY(builtin_kernel(op->device, RANDOM, "gg_seed", &kernel));
  return builtin_launch(task, kernel, op->device, 1, 1,
                        (const void *[]){&state, &words[GENERATOR_SEED], &words[GENERATOR_OFFSET],
                                         &words[GENERATOR_SEQUENCE]});
}

const OpType seed_op = {"seed", seed_prepare, seed_value_name};
