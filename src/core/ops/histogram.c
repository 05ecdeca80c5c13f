#include "core/ops/histogram.h"

#include <math.h>

#include "core/code/builtin.h"
#include "core/device/index_fault.h"

static bool is_real(const Value *value) {
  return value->kind == VALUE_NUMBER && value->number.kind != NUMBER_COMPLEX &&
         value->number.kind != NUMBER_BOOLEAN;
}

Status histogram_check_range(const Value *low, const Value *high) {
  if (!is_real(low) || !is_real(high))
    return fail("histogram: 'range' must be two real numbers, got %s",
                value_text(is_real(low) ? high : low).text);
  double width = number_real(high->number) - number_real(low->number);
  if (isfinite(width) && width >= 0) return OK;
  return fail("histogram: 'range' must be finite and cannot fall, got {%s, %s}",
              number_text(low->number).text, number_text(high->number).text);
}

/* Few blocks, since each ends by adding to all the counts. But a block counts in 32 bits. */
static uint64_t block_share(const Device *device, uint64_t count) {
  enum { BLOCKS_PER_PROCESSOR = 4, LEAST = 4096, MOST = 1 << 30 };
  uint64_t blocks = (uint64_t)device->properties.processors * BLOCKS_PER_PROCESSOR;
  return count / blocks < MOST ? round_up(count / blocks + 1, LEAST) : MOST;
}

static Status prepare(const Op *op, Task *task) {
  static const char *const files[] = {"kernels/convert.h", "kernels/elements.h", "kernels/bounds.h",
                                      "kernels/histogram.h", NULL};
  enum { THREADS = 512 };
  const Value *values = op->values;
  int has_range = values[HISTOGRAM_LOW].kind != VALUE_NULL;
  if (has_range) TRY(histogram_check_range(&values[HISTOGRAM_LOW], &values[HISTOGRAM_HIGH]));
  const Layout *from = values[HISTOGRAM_FROM].buffer.layout;
  uint64_t count = from->count, share = block_share(op->device, count);
  int bins = (int)values[HISTOGRAM_COUNTS].buffer.layout->count;
  void *at[HISTOGRAM_VALUES];
  IndexReport report;
  const char *origin;
  Kernel *kernel;
  TRY(device_index_report(op->device, &report));
  TRY(op_fault_origin(op, ": the edges must not fall or be NaN, as they do at bin", "", &origin));
  TRY(op_use_in_order(op, HISTOGRAM_COUNTS, task, at));
  TRY(builtin_variant(op->device, files, "gg_histogram", &kernel,
                      "typedef %s gg_element; typedef %s gg_edge;",
                      type_name_in_kernel(from->dtype),
                      type_name_in_kernel(values[HISTOGRAM_EDGES].buffer.layout->dtype)));
  return builtin_launch(
      task, kernel, op->device, (uint32_t)(count / share + 1), builtin_threads(op->device, THREADS),
      (const void *[]){&at[HISTOGRAM_FROM], &count, &share, &at[HISTOGRAM_EDGES], &bins, &has_range,
                       &at[HISTOGRAM_COUNTS], &report, &origin});
}

const OpType histogram_op = {"histogram", prepare};
