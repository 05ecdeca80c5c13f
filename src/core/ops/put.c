#include "core/ops/put.h"

#include "core/code/builtin.h"
#include "core/device/index_fault.h"

/* As kernels/put.h declares it. The walks follow, each with the same number of axes. */
typedef struct PutArguments {
  void *buffer, *indices, *values, *made;
  int64_t items, share;
  int64_t count, entries; /* of the indices, and of the items of one line */
  int64_t inner;          /* how many elements the axes after the indexed one have */
  int64_t bound, stride;  /* of the indexed axis */
  int32_t stage, adds, index_size, index_signed;
  int32_t position_bits, releases;
  uint64_t number[LARGEST_ELEMENT / 8];
  IndexReport report;
  const char *origin;
} PutArguments;

enum { INDEX_WALK, BUFFER_OUTER, BUFFER_INNER, VALUE_OUTER, VALUE_WALK, VALUE_INNER, WALKS };

_Static_assert(sizeof(PutArguments) + sizeof(Axis) * WALKS * RANK_LIMIT <= ARGUMENTS_LIMIT,
               "any views fit a launch");

static PutOptions options_of(const Op *op) {
  PutOptions options;
  memcpy(&options, &op->options, sizeof options);
  return options;
}

static const Layout *layout_at(const Op *op, size_t i) { return op->values[i].buffer.layout; }

/* A value that several nodes share cannot be edited in one. */
static const char *value_name(const Op *op, size_t i) {
  PutStage stage = options_of(op).stage;
  if (i == PUT_BUFFER && stage == PUT_FEW) return "buffer";
  if (i == PUT_INDICES && stage <= PUT_KEYS) return "indices";
  return i == PUT_VALUES && stage != PUT_KEYS && stage != PUT_CARRIES ? "values" : NULL;
}

/* --- Checks --- */

Status indexed_shape(const Layout *buffer, int axis, const Layout *indices, Shape *shape) {
  if (dtypes[indices->dtype].kind != 'i' && dtypes[indices->dtype].kind != 'u')
    return fail("the indices must be integers, got %s", layout_text(indices).text);
  if (buffer->rank - 1 + indices->rank > RANK_LIMIT)
    return fail("indexing %s by %s would need more than %d axes", layout_text(buffer).text,
                layout_text(indices).text, RANK_LIMIT);
  shape->rank = 0;
  for (int i = 0; i < axis; i++) shape->sizes[shape->rank++] = buffer->shape[i];
  for (int i = 0; i < indices->rank; i++) shape->sizes[shape->rank++] = indices->shape[i];
  for (int i = axis + 1; i < buffer->rank; i++) shape->sizes[shape->rank++] = buffer->shape[i];
  if (shape_count(shape) <= (size_t)1 << 60) return OK;
  return fail("indexing %s by %s reaches more than 2^60 elements", layout_text(buffer).text,
              layout_text(indices).text);
}

Status put_check_values(const Value *values, DType dtype, const Shape *shape) {
  char element[LARGEST_ELEMENT];
  if (values->kind == VALUE_NUMBER) return element_store(values->number, dtype, element);
  if (values->kind != VALUE_BUFFER)
    return fail("'values' must be a number or a buffer, got %s", value_text(values).text);
  if (layout_broadcasts_to(values->buffer.layout, shape)) return OK;
  return fail("cannot broadcast the values, %s, to %s, which is what the indices select",
              layout_text(values->buffer.layout).text,
              shape_text("", shape->rank, shape->sizes).text);
}

static Status check_count(const Op *op, PutStage stage) {
  const Layout *indices = layout_at(op, PUT_INDICES);
  if (stage == PUT_FEW && indices->count > PUT_FEW_LIMIT)
    return fail("it was recorded for at most %d indices, got %s", PUT_FEW_LIMIT,
                layout_text(indices).text);
  if (stage != PUT_KEYS) return OK;
  const Layout *words = layout_at(op, PUT_MADE);
  if (layout_has_shape(indices, words->rank, words->shape)) return OK;
  return fail("it was recorded for indices of the shape %s, got %s",
              shape_text("", words->rank, words->shape).text, layout_text(indices).text);
}

/* Most of this can fail only after an edit, or for a param's later value. */
static Status check(const Op *op, PutOptions options, Shape *shape) {
  const Value *values = &op->values[PUT_VALUES];
  for (size_t i = PUT_BUFFER; i <= PUT_INDICES; i++)
    if (op->values[i].kind != VALUE_BUFFER)
      return fail("'%s' must be a buffer, got %s", value_name(op, i),
                  value_text(&op->values[i]).text);
  const Layout *layout = layout_at(op, PUT_BUFFER);
  int axis;
  TRY(axis_resolve(layout, options.axis + 1, &axis));
  TRY(indexed_shape(layout, axis, layout_at(op, PUT_INDICES), shape));
  TRY(check_count(op, options.stage));
  if (options.stage == PUT_KEYS || options.stage == PUT_CARRIES) return OK;
  TRY(put_check_values(values, layout->dtype, shape));
  if (values->kind == VALUE_BUFFER && values->buffer.layout->dtype != layout->dtype)
    return fail("it was recorded for values of %s, got %s", dtypes[layout->dtype].name,
                value_text(values).text);
  for (size_t i = PUT_INDICES; i <= PUT_VALUES; i++)
    if (op->values[i].kind == VALUE_BUFFER &&
        buffers_overlap(&op->values[PUT_BUFFER].buffer, &op->values[i].buffer))
      return fail("'%s' overlaps the buffer, and did not when it was recorded", value_name(op, i));
  return OK;
}

/* --- The kernel --- */

/* Of one part of an element. Integers are unsigned, so that they wrap. */
static const char *part_type(DType dtype) {
  static const char *const wholes[] = {
      [1] = "uint8_t", [2] = "uint16_t", [4] = "uint32_t", [8] = "uint64_t"};
  switch (dtype) {
    case DT_BOOL: return "bool";
    case DT_FLOAT16: return "gg_float16";
    case DT_BFLOAT16: return "gg_bfloat16";
    case DT_FLOAT32:
    case DT_COMPLEX64: return "float";
    case DT_FLOAT64:
    case DT_COMPLEX128: return "double";
    default: return wholes[dtypes[dtype].size];
  }
}

static Status find_kernel(Device *device, DType dtype, int rank, bool few, Kernel **out) {
  static const char *const files[] = {"kernels/convert.h", "kernels/elements.h", "kernels/bounds.h",
                                      "kernels/early.h",   "kernels/put.h",      NULL};
  return builtin_variant(device, files, "gg_put", out,
                         "typedef %s gg_element; typedef %s gg_partial; constexpr int gg_parts = "
                         "%d, gg_rank = %d, gg_chunk = %d; constexpr bool gg_are_few = %d;",
                         part_type(dtype), part_type(put_partial_dtype(dtype)),
                         dtypes[dtype].kind == 'c' ? 2 : 1, rank, PUT_CHUNK, few);
}

/* --- Arguments --- */

/* How a layout that broadcasts to a shape goes through its axes [first, end). */
static void find_walk(const Layout *layout, const Shape *shape, int first, int end, Axes *walk) {
  walk->rank = 0;
  for (int i = end; layout && i-- > first;)
    axes_add(walk, shape->sizes[i], broadcast_stride(layout, shape->rank, i));
}

static void find_walks(const Op *op, int axis, const Shape *shape, Axes walks[WALKS]) {
  const Layout *buffer = layout_at(op, PUT_BUFFER), *indices = layout_at(op, PUT_INDICES);
  const Layout *values =
      op->values[PUT_VALUES].kind == VALUE_BUFFER ? layout_at(op, PUT_VALUES) : NULL;
  Shape whole = layout_shape(buffer);
  int after = shape->rank - (whole.rank - 1 - axis); /* the first axis beyond the indices' */
  layout_axes(indices, &walks[INDEX_WALK]);
  find_walk(buffer, &whole, 0, axis, &walks[BUFFER_OUTER]);
  find_walk(buffer, &whole, axis + 1, whole.rank, &walks[BUFFER_INNER]);
  find_walk(values, shape, 0, axis, &walks[VALUE_OUTER]);
  find_walk(values, shape, axis, after, &walks[VALUE_WALK]);
  find_walk(values, shape, after, shape->rank, &walks[VALUE_INNER]);
}

/* Returns how many axes each got. Nearly all views get two, and so share a kernel. */
static int pack_walks(const Axes walks[WALKS], char *to) {
  int rank = 2;
  for (int w = 0; w < WALKS; w++) rank = walks[w].rank > rank ? walks[w].rank : rank;
  for (int w = 0; w < WALKS; w++)
    for (int i = 0; i < rank; i++, to += sizeof(Axis))
      memcpy(to, i < walks[w].rank ? &walks[w].at[i] : &(Axis){1, 0}, sizeof(Axis));
  return rank;
}

static void *address_at(const Op *op, size_t i) {
  bool is_buffer = i < op->count && op->values[i].kind == VALUE_BUFFER;
  return is_buffer ? buffer_address(&op->values[i].buffer) : NULL;
}

static Status find_arguments(const Op *op, PutOptions options, const Shape *shape,
                             PutArguments *a) {
  const Layout *layout = layout_at(op, PUT_BUFFER), *indices = layout_at(op, PUT_INDICES);
  int64_t count = (int64_t)indices->count, elements = (int64_t)shape_count(shape);
  *a = (PutArguments){address_at(op, PUT_BUFFER),
                      address_at(op, PUT_INDICES),
                      address_at(op, PUT_VALUES),
                      address_at(op, PUT_MADE),
                      .count = count,
                      .entries = options.stage >= PUT_SUMS ? (count - 1) / PUT_CHUNK + 1 : count,
                      .inner = 1,
                      .bound = layout->shape[options.axis],
                      .stride = layout->strides[options.axis],
                      .stage = options.stage,
                      .adds = options.adds,
                      .index_size = dtypes[indices->dtype].size,
                      .index_signed = dtypes[indices->dtype].kind == 'i',
                      .position_bits = options.position_bits};
  if (elements) a->items = options.stage == PUT_KEYS ? count : elements / count * a->entries;
  for (int i = options.axis + 1; elements && i < layout->rank; i++) a->inner *= layout->shape[i];
  if (op->values[PUT_VALUES].kind == VALUE_NUMBER)
    TRY(element_store(op->values[PUT_VALUES].number, layout->dtype, a->number));
  if (options.stage > PUT_KEYS) return OK;
  TRY(device_index_report(op->device, &a->report));
  return op_index_origin(op, layout_text(layout).text, &a->origin);
}

/* On the CPU a block is a single thread, with enough items to be worth another core. */
static Status launch(const Op *op, PutOptions options, const Shape *shape, Task *task) {
  enum { THREADS = 256, CPU_SHARE = 4096, MOST_BLOCKS = 1 << 20 };
  bool cpu = op->device->backend->host_memory;
  PutArguments a;
  Axes walks[WALKS];
  Kernel *kernel;
  TRY(find_arguments(op, options, shape, &a));
  find_walks(op, options.axis, shape, walks);
  int rank = pack_walks(walks, task->arguments + sizeof a);
  TRY(find_kernel(op->device, layout_at(op, PUT_BUFFER)->dtype, rank, options.stage == PUT_FEW,
                  &kernel));
  a.share = (int64_t)round_up((size_t)a.items / MOST_BLOCKS + 1, cpu ? CPU_SHARE : THREADS);
  a.releases = task->hastens && a.items <= SMALL_GRID;
  memcpy(task->arguments, &a, sizeof a);
  TRY(builtin_launch(task, kernel, op->device, (uint32_t)((a.items - 1) / a.share + 1),
                     cpu ? 1 : THREADS, NULL));
  task->idle = a.items == 0;
  task->label = "put";
  return OK;
}

static Status prepare(const Op *op, Task *task) {
  PutOptions options = options_of(op);
  Shape shape = {0};
  TRY(error_within(check(op, options, &shape), "put"));
  for (size_t i = options.stage == PUT_KEYS ? PUT_INDICES : PUT_BUFFER; i < op->count; i++)
    if (op->values[i].kind == VALUE_BUFFER)
      TRY(task_use_view(task, &op->values[i].buffer, i == PUT_BUFFER || i == PUT_MADE, (int)i));
  return launch(op, options, &shape, task);
}

const OpType put_op = {"put", prepare, value_name};
