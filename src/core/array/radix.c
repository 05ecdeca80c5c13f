/* Each pass sorts by one digit, the lowest first, in three launches. The words are cut into tiles.
   The first launch counts each digit in each tile, the second turns those counts into places, and
   the third moves each tile's words to their places in order. */
#include "core/array/radix.h"

#include "core/code/builtin.h"

enum { DIGIT_BITS = 9, THREADS = 256, WARP = 32 }; /* as kernels/radix.cu allows */
enum { LEAST_TILE = 1024, MOST_TILES = 4096 };

/* An op's values. Its options are its step, and above that the digit's shift. */
enum { FROM, COUNTS, TO };
typedef enum Step { STEP_COUNT, STEP_SCAN, STEP_MOVE, STEPS } Step;

/* As kernels/radix.cu declares it. */
typedef struct Pass {
  void *from, *counts, *to;
  uint64_t length, tiles, tile_length;
  uint32_t shift, digits;
} Pass;

/* The CPU is quickest with blocks of one thread. When it checks, it runs what a GPU would. */
static uint32_t block_threads(const Device *device, Step step) {
  if (device->backend->host_memory && !device->properties.checks) return 1;
  return step == STEP_MOVE ? WARP : THREADS;
}

static Status prepare(const Op *op, Task *task) {
  static const char *const kernels[] = {"gg_radix_count", "gg_radix_scan", "gg_radix_move"};
  Step step = op->options % STEPS;
  const Buffer *from = &op->values[FROM].buffer, *counts = &op->values[COUNTS].buffer;
  uint64_t length = from->layout->count, tiles = (uint64_t)counts->layout->shape[1] - 1;
  Pass pass = {buffer_address(from),
               buffer_address(counts),
               step == STEP_MOVE ? buffer_address(&op->values[TO].buffer) : NULL,
               length,
               tiles,
               round_up((length + tiles - 1) / tiles, WARP),
               op->options / STEPS,
               (uint32_t)counts->layout->shape[0]};
  for (size_t i = 0; i < op->count; i++)
    TRY(task_use(task, &op->values[i].buffer, i == op->count - 1, (int)i));
  Kernel *kernel;
  TRY(builtin_kernel(op->device, "kernels/radix.cu", kernels[step], &kernel));
  return builtin_launch(task, kernel, op->device, step == STEP_SCAN ? pass.digits : (uint32_t)tiles,
                        block_threads(op->device, step), (const void *[]){&pass});
}

const OpType radix_op = {"sort", prepare};

Status array_radix_sort(ArrayCall *call, Value *words, int first, int bits) {
  if (bits == 0) return OK;
  int passes = (bits + DIGIT_BITS - 1) / DIGIT_BITS, width = (bits + passes - 1) / passes;
  size_t tiles = (layout_of(words)->count + LEAST_TILE - 1) / LEAST_TILE;
  Shape shape = layout_shape(layout_of(words));
  Shape table = {2, {1 << width, (int64_t)(tiles < MOST_TILES ? tiles : MOST_TILES) + 1}};
  Value counts, spare;
  TRY(array_new(call, array_device(words), DT_UINT64, &table, false, &counts));
  TRY(array_new(call, array_device(words), DT_UINT64, &shape, false, &spare));
  for (int shift = first; shift < first + bits; shift += width) {
    for (Step step = 0; step < STEPS; step++)
      TRY(array_submit(call, &(Op){&radix_op, (Value[]){*words, counts, spare},
                                   step == STEP_MOVE ? TO + 1 : COUNTS + 1,
                                   .options = (uint32_t)shift * STEPS + step}));
    Value sorted = spare;
    spare = *words;
    *words = sorted;
  }
  return OK;
}
