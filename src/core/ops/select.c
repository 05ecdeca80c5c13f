#include "core/ops/select.h"

#include "core/code/builtin.h"

static Status prepare(const Op *op, Task *task) {
  static const char *const files[] = {"kernels/select.h", NULL};
  enum { THREADS = 256, SHARE = 2048 };
  const Layout *from = op->values[SELECT_FROM].buffer.layout;
  const DTypeInfo *type = &dtypes[from->dtype];
  int parts = type->kind == 'c' ? 2 : 1;
  uint64_t count = from->count;
  void *at[SELECT_VALUES];
  Kernel *kernel;
  TRY(op_use_in_order(op, SELECT_TO, task, at));
  TRY(builtin_variant(op->device, files, "gg_select", &kernel,
                      "#include <stdint.h>\nstruct gg_element { uint%d_t parts[%d]; }; "
                      "typedef %s gg_rank; constexpr int gg_share = %d;",
                      8 * type->size / parts, parts,
                      type_name_in_kernel(op->values[SELECT_RANKS].buffer.layout->dtype), SHARE));
  return builtin_launch(
      task, kernel, op->device, (uint32_t)((count - 1) / SHARE + 1),
      builtin_threads(op->device, THREADS),
      (const void *[]){&at[SELECT_FROM], &at[SELECT_RANKS], &at[SELECT_TO], &count});
}

const OpType select_op = {"select", prepare};
