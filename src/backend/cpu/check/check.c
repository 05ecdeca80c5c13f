/* In check mode a module is compiled with ThreadSanitizer's instrumentation, and
   kernels/cpu/hooks.cc passes each access to check_observe. An access must lie in one of the
   launch's allowed ranges, or in memory that any kernel has: its stack, its arguments, its module's
   variables, or blocks from malloc. Accesses to shared memory also go to the race detector in
   races.c. The first violation is recorded as a Finding, and a long jump ends the launch, but
   leaves the device usable. */
#include "backend/cpu/check/check.h"

#include <stdarg.h>
#include <stdio.h>

#include "backend/cpu/compile/lines.h"
#include "backend/cpu/worker.h"

/* An access further than this from every known range is not described as an overrun of one. */
enum { NEARBY = 1 << 20 };

/* An access, as a module's hook reports it. */
typedef struct Event {
  GgEvent kind;
  uintptr_t address;
  size_t size;
  const uintptr_t *frame; /* the caller's frame, then the return address */
} Event;

static const char *const verbs[] = {[GG_READ] = "read",
                                    [GG_WRITE] = "write",
                                    [GG_ATOMIC] = "atomic access",
                                    [GG_EXCHANGE] = "atomic access"};

static bool on_stack(const CpuWorker *worker, uintptr_t address, size_t size) {
  return lies_within(address, size, worker->checker.stack_top - THREAD_STACK, THREAD_STACK) ||
         lies_within(address, size, (uintptr_t)worker->block.stacks, FIBER_STACKS);
}

/* --- Findings --- */

static void trace(const CpuWorker *worker, const Event *event, Finding *finding) {
  const SymbolMap *symbols = worker->checker.symbols;
  finding->thread = worker->block.abi.rank;
  finding->call_count = 0;
  const uintptr_t *frame = event->frame;
  while (finding->call_count < TRACE_DEPTH &&
         on_stack(worker, (uintptr_t)frame, 2 * sizeof *frame) &&
         frame[1] - symbols->base < symbols->size) {
    finding->calls[finding->call_count++] = (uint32_t)(frame[1] - symbols->base);
    frame = *(const uintptr_t *const *)frame;
  }
}

static void stop(CpuWorker *worker) { worker->block.abi.fault(&worker->block.abi, ""); }

PRINTF_LIKE(3) static void refuse(CpuWorker *worker, const Event *event, const char *format, ...) {
  Finding *finding = &worker->checker.finding;
  va_list values;
  va_start(values, format);
  vsnprintf(finding->what, sizeof finding->what, format, values);
  va_end(values);
  trace(worker, event, finding);
  stop(worker);
}

typedef struct Nearest {
  uintptr_t address;
  size_t distance;
  AllowedRange range;
} Nearest;

static void offer(Nearest *nearest, const AllowedRange *range) {
  size_t offset = nearest->address - range->start;
  size_t distance = nearest->address < range->start ? -offset
                    : offset < range->bytes         ? 0
                                                    : offset - range->bytes + 1;
  if (distance < nearest->distance) nearest->distance = distance, nearest->range = *range;
}

static void offer_variables(Nearest *nearest, const SymbolRanges *ranges, uintptr_t base,
                            const char *kind) {
  for (size_t i = 0; i < ranges->count; i++) {
    AllowedRange range = {base + ranges->at[i].offset, ranges->at[i].size};
    symbol_range_name(&ranges->at[i], kind, range.name, sizeof range.name);
    if (!ranges->at[i].ours) offer(nearest, &range);
  }
}

static Nearest nearest_to(const Checker *checker, uintptr_t address) {
  const SymbolMap *symbols = checker->symbols;
  uintptr_t shared = (uintptr_t)checker->shared;
  Nearest nearest = {address, SIZE_MAX};
  for (size_t i = 0; i < checker->allowed_count; i++) offer(&nearest, &checker->allowed[i]);
  offer_variables(&nearest, &symbols->variables, symbols->base, "");
  offer_variables(&nearest, &symbols->shared, shared, "shared ");
  offer(&nearest, &(AllowedRange){shared + symbols->dynamic_offset, checker->launch->launch.shared,
                                  .name = "dynamic shared memory"});
  return nearest;
}

typedef struct Where {
  char text[192];
} Where;

static Where where(const Checker *checker, uintptr_t address) {
  Nearest nearest = nearest_to(checker, address);
  Where where;
  if (nearest.distance > NEARBY) snprintf(where.text, sizeof where.text, "address %#zx", address);
  else
    snprintf(where.text, sizeof where.text, "offset %td of %s (%zu bytes)",
             (ptrdiff_t)(address - nearest.range.start), nearest.range.name, nearest.range.bytes);
  return where;
}

static const char *null_parameter(const Work *launch) {
  const Signature *signature = ((const CpuFunction *)launch->launch.function)->signature;
  for (size_t i = 0; i < signature->parameters.count; i++) {
    const Parameter *parameter = &signature->parameters.at[i];
    const char *value = (const char *)launch->arguments + parameter->offset;
    if (parameter->kind == PARAMETER_POINTER && !*(void *const *)value) return parameter->name;
  }
  return NULL;
}

static void refuse_out_of_bounds(CpuWorker *worker, const Event *event) {
  const Checker *checker = &worker->checker;
  const char *verb = verbs[event->kind], *null = null_parameter(checker->launch);
  Where at = where(checker, event->address);
  if (event->address < NEARBY && null)
    refuse(worker, event, "%s of %zu bytes at offset %zu of parameter '%s', which is null or empty",
           verb, event->size, event->address, null);
  else if (event->address < NEARBY)
    refuse(worker, event, "%s of %zu bytes through a null pointer", verb, event->size);
  else if (nearest_to(checker, event->address).distance <= NEARBY)
    refuse(worker, event, "out-of-bounds %s of %zu bytes at %s", verb, event->size, at.text);
  else
    refuse(worker, event,
           "%s of %zu bytes at %s, which is far out of bounds or undeclared; list a buffer that is "
           "not an argument in %s=",
           verb, event->size, at.text, event->kind == GG_READ ? "reads" : "writes");
}

/* --- Shared memory --- */

/* Two races are benign: threads that store the same value, and a plain read that only gives an
   atomic its first guess. Hooks run before their access, so neither can be told until later: at
   `next`, the following access to shared memory, or with a null `next` at the end of the block. */
static void resolve_pending_race(CpuWorker *worker, const Event *next) {
  Checker *checker = &worker->checker;
  PendingRace *pending = &checker->pending;
  if (!*pending->finding.what) return;
  const char *bytes = checker->shared + pending->offset;
  bool harmless = pending->event == GG_WRITE
                      ? memcmp(bytes, pending->before, pending->size) == 0
                      : next && next->kind == GG_ATOMIC && next->address == (uintptr_t)bytes &&
                            worker->block.abi.rank == pending->finding.thread;
  if (!harmless) checker->finding = pending->finding;
  *pending->finding.what = '\0';
  if (!harmless) stop(worker);
}

static void found_race(CpuWorker *worker, const Event *event, size_t offset,
                       SharedAccess conflict) {
  Checker *checker = &worker->checker;
  bool maybe_benign = event->kind == GG_WRITE
                          ? conflict.event == GG_WRITE && event->size <= WIDEST_STORE
                          : event->kind == GG_READ && conflict.event == GG_ATOMIC;
  Finding *finding = maybe_benign ? &checker->pending.finding : &checker->finding;
  snprintf(finding->what, sizeof finding->what, "race on a%s %s of %zu bytes at %s",
           event->kind > GG_WRITE ? "n" : "", verbs[event->kind], event->size,
           where(checker, event->address).text);
  trace(worker, event, finding);
  finding->conflict = conflict;
  if (!maybe_benign) stop(worker);
  checker->pending.event = event->kind;
  checker->pending.offset = offset;
  checker->pending.size = event->size;
  if (event->kind == GG_WRITE)
    memcpy(checker->pending.before, checker->shared + offset, event->size);
}

static void check_shared(CpuWorker *worker, const Event *event, size_t offset) {
  Checker *checker = &worker->checker;
  const SymbolMap *symbols = checker->symbols;
  if (!lies_within(offset, event->size, symbols->dynamic_offset, checker->launch->launch.shared)) {
    const SymbolRange *variable = symbol_ranges_find(&symbols->shared, offset, event->size);
    if (!variable) refuse_out_of_bounds(worker, event);
    else if (variable->ours) return;
  }
  resolve_pending_race(worker, event);
  bool reads = event->kind == GG_READ || event->kind == GG_ATOMIC;
  if (reads && races_unset(&checker->races, offset, event->size))
    refuse(worker, event,
           "%s of %zu bytes of unset memory at %s; nothing wrote it, or a __syncthreads is missing",
           verbs[event->kind], event->size, where(checker, event->address).text);
  SharedAccess access = {0, (uint32_t)(event->frame[1] - symbols->base),
                         (uint16_t)worker->block.abi.rank, (uint8_t)event->kind};
  SharedAccess conflict = races_access(&checker->races, offset, event->size, access);
  if (conflict.time) found_race(worker, event, offset, conflict);
}

/* --- Other memory --- */

static bool covers(const AllowedRange *range, const Event *event) {
  return lies_within(event->address, event->size, range->start, range->bytes);
}

static bool allows(const AllowedRange *range, const Event *event) {
  return covers(range, event) && (range->write || event->kind == GG_READ);
}

/* False if the memory was not declared at all. */
static bool check_declared(CpuWorker *worker, const Event *event) {
  Checker *checker = &worker->checker;
  const AllowedRange *read_only = NULL;
  for (const AllowedRange *at = checker->allowed; at < checker->allowed + checker->allowed_count;
       at++) {
    if (allows(at, event)) return checker->last_used = at, true;
    if (!read_only && covers(at, event)) read_only = at;
  }
  if (read_only)
    refuse(worker, event, "%s of %zu bytes at offset %zu of %s, which is declared as only read",
           verbs[event->kind], event->size, event->address - read_only->start, read_only->name);
  return false;
}

/* Literals, tables and static variables. */
static bool in_module(const SymbolMap *symbols, const Event *event) {
  size_t offset = event->address - symbols->base;
  return lies_within(offset, event->size, 0, symbols->size) &&
         (offset < symbols->zeroed.offset ||
          symbol_ranges_find(&symbols->variables, offset, event->size));
}

/* What kernels get from malloc outlasts their launch, so the device keeps the list. */
static bool use_heap(CpuDevice *device, const Event *event) {
  pthread_mutex_lock(&device->lock);
  bool found = event->kind == GG_MALLOC &&
               VECTOR_PUSH(device->heap, (HeapBlock){event->address, event->size}) == OK;
  for (size_t i = device->heap.count; event->kind != GG_MALLOC && !found && i--;) {
    HeapBlock *block = &device->heap.at[i];
    found = event->kind == GG_FREE
                ? event->address == block->start
                : lies_within(event->address, event->size, block->start, block->bytes);
    if (found && event->kind == GG_FREE) *block = device->heap.at[--device->heap.count];
  }
  pthread_mutex_unlock(&device->lock);
  return found;
}

static void refuse_misaligned(CpuWorker *worker, const Event *event) {
  refuse(worker, event, "misaligned access at %s; its type needs a multiple of %zu bytes",
         where(&worker->checker, event->address).text, event->size);
}

static void check_access(CpuWorker *worker, const Event *event) {
  Checker *checker = &worker->checker;
  const Work *launch = checker->launch;
  uintptr_t address = event->address;
  size_t size = event->size, offset = address - (uintptr_t)checker->shared;
  if (event->kind > GG_WRITE) {
    if (address % size) refuse_misaligned(worker, event);
    races_acquire(&checker->races, worker->block.abi.rank);
  }
  if (!size || (checker->last_used && allows(checker->last_used, event))) return;
  if (offset < checker->symbols->shared_size) return check_shared(worker, event, offset);
  if (lies_within(address, size, (uintptr_t)&worker->block, sizeof worker->block) ||
      on_stack(worker, address, size) || check_declared(worker, event) ||
      lies_within(address, size, (uintptr_t)launch->arguments, launch->arguments_size) ||
      in_module(checker->symbols, event) || use_heap(worker->device, event))
    return;
  refuse_out_of_bounds(worker, event);
}

void check_observe(GgEvent kind, size_t address, size_t size, const void *frame) {
  CpuWorker *worker = worker_current();
  if (!worker) return; /* a module's destructors */
  Event event = {kind, address, size, frame};
  if (kind == GG_ATOMIC_LOAD) { /* it writes nothing, but races with no other atomic */
    bool shared =
        address - (uintptr_t)worker->checker.shared < worker->checker.symbols->shared_size;
    event.kind = shared ? GG_ATOMIC : GG_READ;
  }
  switch (kind) {
    case GG_FENCE: races_fence(&worker->checker.races, worker->block.abi.rank); break;
    case GG_MISALIGNED: refuse_misaligned(worker, &event); break;
    case GG_BAD_INDEX:
      refuse(worker, &event, "out-of-bounds index %td into an array of type %s", (ptrdiff_t)size,
             (const char *)address); /* NOLINT(performance-no-int-to-ptr) */
      break;
    case GG_MALLOC:
      if (!use_heap(worker->device, &event)) refuse(worker, &event, "no memory to check malloc");
      break;
    case GG_FREE:
      if (!use_heap(worker->device, &event))
        refuse(worker, &event, "free of %s, which is not from malloc or is already free",
               where(&worker->checker, address).text);
      break;
    default: check_access(worker, &event);
  }
}

/* --- Launches --- */

void check_begin_launch(CpuWorker *worker, const Work *launch) {
  Checker *checker = &worker->checker;
  const CpuFunction *function = launch->launch.function;
  size_t packed = round_up(function->signature->size, ACCESS_LIST_ALIGNMENT);
  checker->launch = launch;
  checker->symbols = function->symbols;
  checker->allowed = (const AllowedRange *)((const char *)launch->arguments + packed);
  checker->allowed_count = (launch->arguments_size - packed) / sizeof(AllowedRange);
  checker->last_used = NULL;
  checker->shared = function->symbols->find_dynamic() - function->symbols->dynamic_offset;
  *checker->pending.finding.what = '\0';
  races_begin_block(&checker->races);
  if (!races_reserve(&checker->races, function->symbols->shared_size))
    worker->block.abi.fault(&worker->block.abi, "no memory to check its shared memory");
}

void check_end_block(CpuWorker *worker) {
  resolve_pending_race(worker, NULL);
  races_begin_block(&worker->checker.races);
}

static void describe(const CpuWorker *worker, const Finding *finding, Text *text) {
  const CpuFunction *function = worker->checker.launch->launch.function;
  const GgBlock *abi = &worker->block.abi;
  GgIndex block = abi->index, thread = block_thread(abi, finding->thread);
  text_format(text, "check failed in kernel '%s', block (%u, %u, %u), thread (%u, %u, %u): %s\n  ",
              function->name, block.x, block.y, block.z, thread.x, thread.y, thread.z,
              finding->what);
  lines_describe(function->symbols->image, finding->calls, finding->call_count, text);
  if (!finding->conflict.time) return;
  thread = block_thread(abi, finding->conflict.thread);
  text_format(text, "\nno barrier separates it from the %s by thread (%u, %u, %u)\n  ",
              verbs[finding->conflict.event], thread.x, thread.y, thread.z);
  lines_describe(function->symbols->image, &finding->conflict.code, 1, text);
}

bool check_report(CpuWorker *worker) {
  CpuDevice *device = worker->device;
  Finding *finding = &worker->checker.finding;
  if (!*finding->what) return false;
  Text text = {0};
  if (!device->has_report) describe(worker, finding, &text);
  pthread_mutex_lock(&device->lock);
  if (!device->has_report)
    snprintf(device->report, sizeof device->report, "%s", text.size ? text.data : finding->what);
  device->has_report = true;
  pthread_mutex_unlock(&device->lock);
  text_free(&text);
  *finding = (Finding){0};
  return true;
}

Status cpu_findings(Handle handle) {
  CpuDevice *device = handle;
  if (!device->has_report) return OK;
  pthread_mutex_lock(&device->lock);
  error_set("%s", device->report);
  device->has_report = false;
  pthread_mutex_unlock(&device->lock);
  return FAILED;
}
