#include "core/ops/sparse.h"

#include "core/ops/library_call.h"

static const char *sparse_value_name(const Op *op, size_t i) {
  static const char *const names[SPARSE_VALUES] = {"values", "x", "out"};
  return names[i];
}

static const Buffer *buffer_at(const Op *op, int i) { return &op->values[i].buffer; }

Status sparse_result(int64_t height, int64_t width, const Layout *x, Shape *shape) {
  const char *why = x->rank < 1 || x->rank > 2 ? "that is no vector or matrix"
                    : x->shape[0] != width     ? "the inner sizes differ"
                                               : NULL;
  if (why)
    return fail("matmul: cannot multiply a sparse %s by %s: %s",
                shape_text("matrix", 2, (int64_t[]){height, width}).text, layout_text(x).text, why);
  *shape = layout_shape(x);
  shape->sizes[0] = height;
  return OK;
}

bool sparse_is_sound(const Op *op) {
  const Buffer *offsets = buffer_at(op, SPARSE_OFFSETS), *columns = buffer_at(op, SPARSE_COLUMNS);
  const Value *width = &op->values[SPARSE_WIDTH];
  DType dtype = offsets->layout->dtype;
  return (dtype == DT_INT32 || dtype == DT_INT64) && columns->layout->dtype == dtype &&
         offsets->layout->count > 0 && offsets->storage->read_only && columns->storage->read_only &&
         width->kind == VALUE_NUMBER && width->number.kind == NUMBER_INTEGER && !width->expr;
}

static Status sparse_prepare(const Op *op, Task *task) {
  for (int i = SPARSE_ENTRIES; i <= SPARSE_OUT; i++) TRY(library_use(op, i, i == SPARSE_OUT, task));
  for (int i = SPARSE_OFFSETS; i <= SPARSE_COLUMNS; i++)
    TRY(task_use(task, buffer_at(op, i), false, i));
  const Layout *x = buffer_at(op, SPARSE_X)->layout, *out = buffer_at(op, SPARSE_OUT)->layout,
               *columns = buffer_at(op, SPARSE_COLUMNS)->layout;
  SparseProduct p = {buffer_address(buffer_at(op, SPARSE_OFFSETS)),
                     buffer_address(buffer_at(op, SPARSE_COLUMNS)),
                     buffer_address(buffer_at(op, SPARSE_ENTRIES)),
                     buffer_address(buffer_at(op, SPARSE_X)),
                     buffer_address(buffer_at(op, SPARSE_OUT)),
                     .m = (int64_t)buffer_at(op, SPARSE_OFFSETS)->layout->count - 1,
                     .n = x->rank == 2 ? x->shape[1] : 1,
                     .k = op->values[SPARSE_WIDTH].number.integer,
                     .entries = (int64_t)columns->count,
                     .dtype = x->dtype,
                     .index_dtype = columns->dtype};
  Shape shape;
  TRY(sparse_result(p.m, p.k, x, &shape));
  TRY(library_expect(op, SPARSE_ENTRIES, p.dtype, &(Shape){1, {p.entries}}));
  TRY(library_expect(op, SPARSE_OUT, p.dtype, &shape));
  if (out->count == 0) return OK;
  if (p.entries > 0)
    return library_call(op, &(Problem){.library = LIBRARY_SPARSE, .sparse = p}, library_variant(op),
                        task);
  task->work.kind = WORK_FILL;
  task->work.fill = (Fill){p.out, out->bytes / 4, .width = 4};
  return OK;
}

const OpType sparse_op = {"sparse", sparse_prepare, sparse_value_name, .calls_library = true};
