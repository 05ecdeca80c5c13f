#include "core/ops/sort.h"

#include <math.h>

#include "core/code/builtin.h"

enum { MERGE_THREADS = 256, ITEMS = 16 /* of a tile, for each thread */ };

/* As kernels/order.h declares it. */
typedef struct SortArguments {
  void *buffers[SORT_VALUES];
  uint64_t rows, length;
  uint64_t pieces; /* or tiles, of a row */
  uint64_t magnitude, infinity, flip;
  uint32_t shift, keep, group;
} SortArguments;

const char *const sort_call_names[] = {"sort", "argsort", "topk"};

static SortOptions options_of(const Op *op) {
  SortOptions options;
  memcpy(&options, &op->options, sizeof options);
  return options;
}

/* A larger tile of 8-byte words would not fit in shared memory. */
static int tile_threads(DType dtype, int64_t length) {
  return dtypes[dtype].size == 8 || position_dtype(length) == DT_UINT64 ? 256 : 384;
}

int64_t sort_tile(DType dtype, int64_t length) {
  return (int64_t)tile_threads(dtype, length) * ITEMS;
}

static void find_order(DType dtype, bool descending, SortArguments *a) {
  const DTypeInfo *type = &dtypes[dtype];
  uint64_t sign = (uint64_t)1 << (8 * type->size - 1);
  a->magnitude = a->infinity = UINT64_MAX;
  a->flip = type->kind == 'f' || type->kind == 'i' ? sign : 0;
  if (descending) a->flip = ~a->flip;
  if (type->kind != 'f') return;
  a->magnitude = sign - 1;
  a->infinity = 0;
  number_store(number_float(INFINITY), dtype, &a->infinity);
}

/* Short rows share a block, but not so many that processors stand idle. */
static Status launch_merge(const Op *op, int size, SortArguments *a, Task *task) {
  static const char *const files[] = {"kernels/order.h", "kernels/merge_sort.h", NULL};
  const Value *positions = &op->values[SORT_TO_POSITIONS];
  bool wide = positions->kind == VALUE_BUFFER && positions->buffer.layout->dtype == DT_UINT64;
  uint64_t spread = a->rows / (uint64_t)op->device->properties.processors;
  uint64_t group = MERGE_PIECE / a->length < spread ? MERGE_PIECE / a->length : spread;
  a->group = group ? (uint32_t)group : 1;
  a->pieces = (a->length - 1) / MERGE_PIECE + 1;
  Kernel *kernel;
  TRY(builtin_variant(op->device, files, "gg_merge_sort", &kernel,
                      "typedef uint%d_t gg_bits; typedef uint%d_t gg_position; "
                      "constexpr int gg_piece = %d;",
                      8 * size, wide ? 64 : 32, MERGE_PIECE));
  return builtin_launch(task, kernel, op->device,
                        (uint32_t)(((a->rows - 1) / a->group + 1) * a->pieces),
                        builtin_threads(op->device, MERGE_THREADS), (const void *[]){a});
}

static Status launch_radix(const Op *op, DType dtype, SortArguments *a, Task *task) {
  static const char *const files[] = {"kernels/order.h", "kernels/radix_sort.h", NULL};
  int threads = tile_threads(dtype, (int64_t)a->length);
  const char *name = options_of(op).step == SORT_COUNT                    ? "gg_radix_count"
                     : op->values[SORT_TO_POSITIONS].kind == VALUE_BUFFER ? "gg_radix_move_pairs"
                                                                          : "gg_radix_move";
  a->pieces = (a->length - 1) / (uint64_t)sort_tile(dtype, (int64_t)a->length) + 1;
  Kernel *kernel;
  TRY(builtin_variant(op->device, files, name, &kernel,
                      "typedef uint%d_t gg_bits; typedef uint%d_t gg_position; "
                      "constexpr int gg_threads = %d, gg_items = %d;",
                      8 * dtypes[dtype].size, 8 * dtypes[position_dtype((int64_t)a->length)].size,
                      threads, ITEMS));
  return builtin_launch(task, kernel, op->device, (uint32_t)(a->rows * a->pieces),
                        builtin_threads(op->device, (uint32_t)threads), (const void *[]){a});
}

static Status prepare(const Op *op, Task *task) {
  SortOptions options = options_of(op);
  const Layout *from = op->values[SORT_FROM].buffer.layout;
  SortArguments a = {.rows = (uint64_t)from->shape[0],
                     .length = (uint64_t)from->shape[1],
                     .shift = options.shift,
                     .keep = options.keep};
  TRY(op_use_in_order(op, options.step == SORT_COUNT ? SORT_COUNTS : SORT_TO, task, a.buffers));
  find_order(from->dtype, options.descending, &a);
  return options.step == SORT_MERGE ? launch_merge(op, dtypes[from->dtype].size, &a, task)
                                    : launch_radix(op, from->dtype, &a, task);
}

static const char *name(const Op *op) { return sort_call_names[options_of(op).call]; }

const OpType sort_op = {"sort", prepare, .name = name};
