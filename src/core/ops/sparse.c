/* A sparse product is either our kernel or the library's call, and each gives the same bits on
   every run. The kernel gives each row a few threads of a warp, which is the faster way while no
   row is long for those. cuSPARSE shares a long row between blocks, but we have seen its bits
   repeat only for a vector. So a GPU leaves it long rows times a vector. The CPU's plain loop takes
   all but small products. */
#include "core/ops/sparse.h"

#include "core/code/builtin.h"
#include "core/ops/library_call.h"

enum {
  WARP_BITS = 5,
  THREADS = 256,
  USUAL_SHARE = 4,    /* entries for a thread, in a row of the mean length */
  MOST_SHARE = 64,    /* in the longest row */
  CPU_LIMIT = 1 << 12 /* terms and results in all; past it, a loop beats playing a GPU's threads */
};

/* The power of two that reaches `count`, but no more than `most`. */
static int bits_for(int64_t count, int most) {
  int bits = 0;
  while (bits < most && (int64_t)1 << bits < count) bits++;
  return bits;
}

static int bits_along_row(int64_t entries, int64_t height, int most) {
  return bits_for(height ? entries / height / USUAL_SHARE : 0, most);
}

uint32_t sparse_options(const Pattern *pattern) {
  int along =
      bits_along_row((int64_t)pattern->columns.layout->count, pattern_height(pattern), WARP_BITS);
  return pattern->longest > MOST_SHARE << along ? SPARSE_LONG_ROWS : 0;
}

static bool goes_to_library(const Op *op, const SparseProduct *p) {
  if (op->device->backend->host_memory)
    return (double)(p->entries + p->m) * (double)p->n > CPU_LIMIT;
  return p->n == 1 && op->options & SPARSE_LONG_ROWS;
}

static Status launch_kernel(const Op *op, const SparseProduct *p, Task *task) {
  static const char *const files[] = {"kernels/sparse.h", NULL};
  int across = bits_for(p->n, WARP_BITS),
      along = bits_along_row(p->entries, p->m, WARP_BITS - across);
  int64_t tiles = ((p->n - 1) >> across) + 1;
  size_t blocks = divide_up((size_t)(p->m * tiles), THREADS >> (along + across));
  if (blocks > INT32_MAX) return fail("matmul: the sparse product has too many elements");
  int parts = dtypes[p->dtype].kind == 'c' ? 2 : 1;
  Kernel *kernel;
  TRY(builtin_variant(op->device, files, "gg_sparse", &kernel,
                      "typedef %s gg_real; typedef %s gg_index; constexpr int gg_parts = %d;",
                      dtypes[p->dtype].size / parts == 4 ? "float" : "double",
                      p->index_dtype == DT_INT32 ? "int" : "long long", parts));
  return builtin_launch(task, kernel, op->device, (uint32_t)blocks, THREADS,
                        (const void *[]){&p->offsets, &p->columns, &p->values, &p->x, &p->out,
                                         &p->m, &p->n, &tiles, &along, &across});
}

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
  if (!goes_to_library(op, &p)) return launch_kernel(op, &p, task);
  return library_call(op, &(Problem){.library = LIBRARY_SPARSE, .sparse = p}, library_variant(op),
                      task);
}

const OpType sparse_op = {"sparse", sparse_prepare, sparse_value_name, .calls_library = true};
