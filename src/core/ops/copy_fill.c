#include "core/ops/copy_fill.h"

#include <string.h>

#include "core/code/builtin.h"

static Status expect(const Op *op, size_t i, ValueKind kind) {
  if (op->values[i].kind == kind) return OK;
  return fail("%s: '%s' must be %s, got %s", op->type->kind, op_value_name(op, i),
              kind == VALUE_BUFFER ? "a buffer" : "a number", value_text(&op->values[i]).text);
}

static bool pageable(const Op *op, const Buffer *buffer) {
  return buffer_device(buffer)->backend != op->device->backend;
}

Status copy_check(const Buffer *to, const Buffer *from) {
  if (to->layout->dtype != from->layout->dtype || to->layout->count != from->layout->count)
    return fail("cannot copy %s into %s: the %s differs", layout_text(from->layout).text,
                layout_text(to->layout).text,
                to->layout->dtype != from->layout->dtype ? "dtype" : "number of elements");
  if (buffers_overlap(to, from) && !buffers_coincide(to, from))
    return fail("cannot copy between views that overlap: clone the source first");
  return OK;
}

static void link_devices(const Device *a, const Device *b) {
  if (a != b && a->backend == b->backend && a->backend->link)
    a->backend->link(a->handle, b->handle);
}

static Status copy_prepare(const Op *op, Task *task) {
  TRY(expect(op, 0, VALUE_BUFFER));
  TRY(expect(op, 1, VALUE_BUFFER));
  const Buffer *to = &op->values[0].buffer, *from = &op->values[1].buffer;
  TRY(copy_check(to, from));
  bool same = to->storage == from->storage && to->offset == from->offset;
  TRY(task_use(task, from, false, 1));
  TRY(task_use(task, to, true, 0));
  if (same || to->layout->bytes == 0) return OK;
  link_devices(buffer_device(to), buffer_device(from));
  task->work.kind = WORK_COPY;
  task->work.copy = (Copy){buffer_address(to), buffer_address(from), to->layout->bytes,
                           pageable(op, to), pageable(op, from)};
  return OK;
}

static const char *copy_value_name(const Op *op, size_t i) { return i == 0 ? "to" : "from"; }

/* A GPU reaches host memory, but not the reverse. Otherwise the destination does the work. */
static Status copy_place(Op *op) {
  Device *to = buffer_device(&op->values[0].buffer), *from = buffer_device(&op->values[1].buffer);
  op->device = to->backend->host_memory && !from->backend->host_memory ? from : to;
  return OK;
}

const OpType copy_op = {"copy", copy_prepare, copy_value_name, .place = copy_place};

bool fill_pattern(const void *element, size_t size, size_t bytes, Fill *fill) {
  size_t width = size < 4 ? size : 4;
  if (memcmp(element, (const char *)element + width, size - width) != 0) return false;
  *fill = (Fill){.count = bytes / width, .width = (uint8_t)width};
  memcpy(&fill->pattern, element, width);
  return true;
}

static Status fill_wide(const Op *op, const uint64_t element[2], Task *task) {
  enum { THREADS = 256, WORDS_PER_BLOCK = 8 * THREADS };
  const Buffer *buffer = &op->values[0].buffer;
  char *to = buffer_address(buffer);
  uint64_t words = buffer->layout->bytes / 8;
  const uint64_t *odd = &element[buffer->layout->dtype == DT_COMPLEX128];
  uint32_t blocks = (uint32_t)((words + WORDS_PER_BLOCK - 1) / WORDS_PER_BLOCK);
  Kernel *kernel;
  TRY(builtin_kernel(op->device, "kernels/fill.cu", "gg_fill", &kernel));
  return builtin_launch(task, kernel, op->device, blocks, THREADS,
                        (const void *[]){&to, &words, element, odd});
}

static Status fill_prepare(const Op *op, Task *task) {
  TRY(expect(op, 0, VALUE_BUFFER));
  TRY(expect(op, 1, VALUE_NUMBER));
  const Buffer *buffer = &op->values[0].buffer;
  const Layout *layout = buffer->layout;
  uint64_t element[LARGEST_ELEMENT / 8];
  TRY(error_within(element_store(op->values[1].number, layout->dtype, element), "fill"));
  TRY(task_use(task, buffer, true, 0));
  if (layout->bytes == 0) return OK;
  /* A node keeps one kind of work whatever its value, so that it can be patched. */
  size_t size = dtypes[layout->dtype].size;
  if ((size > 4 && op->recorded) || !fill_pattern(element, size, layout->bytes, &task->work.fill))
    return fill_wide(op, element, task);
  task->work.kind = WORK_FILL;
  task->work.fill.to = buffer_address(buffer);
  return OK;
}

static const char *fill_value_name(const Op *op, size_t i) { return i == 0 ? "buffer" : "value"; }

const OpType fill_op = {"fill", fill_prepare, fill_value_name};
