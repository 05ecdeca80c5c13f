#include "core/ops/random.h"

#include "core/code/builtin.h"

#define RANDOM "kernels/random.cu"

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

/* As kernels/random.cu declares it. A `count` of 0 stands for 2^64. */
typedef struct IntegerRange {
  uint64_t low, count, uneven, size;
} IntegerRange;

/* Few blocks, since each counts itself on one atomic. On the CPU a block is a single thread, which
   makes its barrier free, and takes enough groups to be worth another core. `range` is for
   the kernel that has such a parameter. */
static Status launch_draw(const Op *op, const char *name, size_t per_group,
                          const IntegerRange *range, Task *task) {
  enum { BLOCKS_PER_PROCESSOR = 32, GPU_THREADS = 256, LEAST_CPU_SHARE = 4096 };
  const Buffer *buffer = &op->values[DRAW_BUFFER].buffer;
  TRY(task_use(task, buffer, true, DRAW_BUFFER));
  TRY(task_use(task, &op->values[DRAW_GENERATOR].buffer, true, DRAW_GENERATOR));
  uint64_t count = buffer->layout->count, groups = (count + per_group - 1) / per_group;
  if (count == 0) return OK;
  bool cpu = op->device->backend->host_memory;
  uint64_t most = (uint64_t)op->device->properties.processors * BLOCKS_PER_PROCESSOR;
  uint64_t share = round_up((groups + most - 1) / most, cpu ? LEAST_CPU_SHARE : GPU_THREADS);
  void *state = buffer_address(&op->values[DRAW_GENERATOR].buffer), *to = buffer_address(buffer);
  Kernel *kernel;
  TRY(builtin_kernel(op->device, RANDOM, name, &kernel));
  return builtin_launch(task, kernel, op->device, (uint32_t)((groups + share - 1) / share),
                        cpu ? 1 : GPU_THREADS,
                        (const void *[]){&state, &to, &count, &share, range});
}

static Status check_buffer(const Op *op) {
  const Value *value = &op->values[DRAW_BUFFER];
  if (value->kind == VALUE_BUFFER) return OK;
  return fail("%s: 'buffer' must be a buffer, got %s", op->type->kind, value_text(value).text);
}

static Status draw_prepare(const Op *op, bool normal, Task *task) {
  TRY(check_buffer(op));
  const Layout *layout = op->values[DRAW_BUFFER].buffer.layout;
  const DTypeInfo *type = &dtypes[layout->dtype];
  const char *name = (normal ? normal_kernels : uniform_kernels)[layout->dtype];
  if (!name && type->kind == 'c')
    return fail("%s cannot fill %s: fill a view of its parts, b:view \"float%d\"", op->type->kind,
                type->name, 4 * type->size);
  if (!name) return fail("normal needs a buffer of floats, got %s", type->name);
  return launch_draw(op, name, 16 / (normal && type->size < 4 ? 4 : type->size), NULL, task);
}

static const char *draw_value_name(const Op *op, size_t i) {
  static const char *const names[] = {"buffer", NULL, "low", "high"};
  return names[i];
}

static Status draw_place(Op *op) {
  return fail("%s mixes devices: the generator is on %s and the buffer is on %s", op->type->kind,
              buffer_device(&op->values[DRAW_GENERATOR].buffer)->name,
              buffer_device(&op->values[DRAW_BUFFER].buffer)->name);
}

static Status uniform_prepare(const Op *op, Task *task) { return draw_prepare(op, false, task); }
static Status normal_prepare(const Op *op, Task *task) { return draw_prepare(op, true, task); }

/* Gives an end of the range as the bits of an int64, or of a uint64 if that is the dtype. */
static Status find_end(const Op *op, size_t i, DType dtype, uint64_t *out) {
  const Value *end = &op->values[i];
  char element[LARGEST_ELEMENT];
  if (end->kind != VALUE_NUMBER)
    return fail("integers: '%s' must be a number, got %s", draw_value_name(op, i),
                value_text(end).text);
  TRY(error_within(element_store(end->number, dtype, element), "integers: '%s'",
                   draw_value_name(op, i)));
  *out = (uint64_t)number_load(dtype, element).integer;
  return OK;
}

static Status integers_prepare(const Op *op, Task *task) {
  TRY(check_buffer(op));
  DType dtype = op->values[DRAW_BUFFER].buffer.layout->dtype;
  const DTypeInfo *type = &dtypes[dtype];
  if (type->kind != 'i' && type->kind != 'u')
    return fail("integers needs a buffer of integers, got %s", type->name);
  uint64_t low = 0, high = 0;
  TRY(find_end(op, DRAW_LOW, dtype, &low));
  TRY(find_end(op, DRAW_HIGH, dtype, &high));
  if (type->kind == 'i' ? (int64_t)low > (int64_t)high : low > high)
    return fail("integers: 'low', %s, is above 'high', %s",
                number_text(op->values[DRAW_LOW].number).text,
                number_text(op->values[DRAW_HIGH].number).text);
  uint64_t count = high - low + 1;
  return launch_draw(op, "gg_between", 2,
                     &(IntegerRange){low, count, count ? -count % count : 0, type->size}, task);
}

const OpType uniform_op = {"uniform", uniform_prepare, draw_value_name, .place = draw_place,
                           .has_state = true};
const OpType integers_op = {"integers", integers_prepare, draw_value_name, .place = draw_place,
                            .has_state = true};
const OpType normal_op = {"normal", normal_prepare, draw_value_name, .place = draw_place,
                          .has_state = true};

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
