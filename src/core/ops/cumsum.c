#include "core/ops/cumsum.h"

#include "core/code/builtin.h"

enum { OUTER, LENGTH, INNER };
enum { THREADS = 256, PACK = 4, PACKS_AHEAD = 4 }; /* see kernels/cumsum.h */

/* As kernels/cumsum.h declares it. */
typedef struct CumsumArguments {
  void *buffers[CUMSUM_VALUES];
  uint64_t teams, length, inner, chunk, chunks, share;
  uint32_t lanes, step;
} CumsumArguments;

/* Neighbouring threads should read neighbouring elements. So those take a line each if many lines
   lie side by side, and otherwise share one, with enough of it each to keep loads in flight. */
static uint32_t team_lanes(const Layout *from) {
  enum { MANY_LINES = 8 };
  if (from->shape[INNER] >= MANY_LINES || from->shape[LENGTH] <= PACK) return 1;
  uint32_t lanes = 2;
  while (lanes < WARP && (int64_t)lanes * PACK * PACKS_AHEAD < from->shape[LENGTH]) lanes *= 2;
  return lanes;
}

/* Cutting a line costs a second reading of it, and so is left out if there are threads enough. */
static int64_t chunk_length(const Layout *from) {
  enum { LANE_SHARE = 64, ENOUGH_THREADS = 1 << 16 };
  int64_t lanes = team_lanes(from), length = from->shape[LENGTH];
  bool whole = length <= 2 * lanes * LANE_SHARE ||
               from->shape[OUTER] * from->shape[INNER] >= ENOUGH_THREADS / lanes;
  return whole ? length : lanes * LANE_SHARE;
}

int64_t cumsum_chunks(const Layout *from) {
  return (from->shape[LENGTH] - 1) / chunk_length(from) + 1;
}

DType cumsum_partial_dtype(DType result) {
  if (dtypes[result].kind == 'f') return result == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32;
  return dtypes[result].size == 8 || result == DT_BOOL ? DT_UINT64 : DT_UINT32;
}

static Status prepare(const Op *op, Task *task) {
  static const char *const files[] = {"kernels/convert.h", "kernels/elements.h", "kernels/cumsum.h",
                                      NULL};
  enum { CPU_ELEMENTS = 1 << 14 }; /* of a block, to be worth another core */
  const Layout *from = op->values[CUMSUM_FROM].buffer.layout;
  DType result = op->values[CUMSUM_TO].buffer.layout->dtype, partial = cumsum_partial_dtype(result);
  if (dtypes[result].size == dtypes[partial].size) result = partial; /* so both steps share code */
  uint32_t threads = builtin_threads(op->device, THREADS);
  CumsumArguments a = {.length = (uint64_t)from->shape[LENGTH],
                       .inner = (uint64_t)from->shape[INNER],
                       .chunk = (uint64_t)chunk_length(from),
                       .chunks = (uint64_t)cumsum_chunks(from),
                       .lanes = threads == 1 ? 1 : team_lanes(from),
                       .step = op->options};
  a.teams = from->count / a.length * a.chunks;
  a.share = threads == 1 ? CPU_ELEMENTS / a.chunk + 1 : threads / a.lanes;
  TRY(op_use_in_order(op, CUMSUM_TO, task, a.buffers));
  bool flags = from->dtype == DT_BOOL;
  Kernel *kernel;
  TRY(builtin_variant(op->device, files, "gg_cumsum", &kernel,
                      "typedef %s gg_from; typedef %s gg_partial; typedef %s gg_to; "
                      "constexpr bool gg_flags = %d;",
                      type_name_in_kernel(flags ? DT_UINT8 : from->dtype),
                      type_name_in_kernel(partial), type_name_in_kernel(result), flags));
  return builtin_launch(task, kernel, op->device, (uint32_t)((a.teams - 1) / a.share + 1), threads,
                        (const void *[]){&a});
}

const OpType cumsum_op = {"cumsum", prepare};
