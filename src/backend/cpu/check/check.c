#include "backend/cpu/check/check.h"

#include <stdarg.h>
#include <stdio.h>

#include "backend/cpu/compile/lines.h"
#include "backend/cpu/worker.h"

/* Further than this from all that was declared, an access is no overrun of anything. */
enum { NEARBY = 1 << 20 };

/* An access, as a module's hook tells it. */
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
  const Atlas *atlas = worker->checker.atlas;
  finding->thread = worker->block.abi.rank;
  finding->call_count = 0;
  const uintptr_t *frame = event->frame;
  while (finding->call_count < TRACE_DEPTH &&
         on_stack(worker, (uintptr_t)frame, 2 * sizeof *frame) &&
         frame[1] - atlas->base < atlas->size) {
    finding->calls[finding->call_count++] = (uint32_t)(frame[1] - atlas->base);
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
  AllowedRange grant;
} Nearest;

static void offer(Nearest *nearest, const AllowedRange *grant) {
  size_t offset = nearest->address - grant->start;
  size_t distance = nearest->address < grant->start ? -offset
                    : offset < grant->bytes         ? 0
                                                    : offset - grant->bytes + 1;
  if (distance < nearest->distance) nearest->distance = distance, nearest->grant = *grant;
}

static void offer_places(Nearest *nearest, const Places *places, uintptr_t base, const char *kind) {
  for (size_t i = 0; i < places->count; i++) {
    AllowedRange grant = {base + places->at[i].offset, places->at[i].size};
    place_name(&places->at[i], kind, grant.name, sizeof grant.name);
    if (!places->at[i].ours) offer(nearest, &grant);
  }
}

static Nearest nearest_to(const Checker *checker, uintptr_t address) {
  const Atlas *atlas = checker->atlas;
  uintptr_t shared = (uintptr_t)checker->shared;
  Nearest nearest = {address, SIZE_MAX};
  for (size_t i = 0; i < checker->grant_count; i++) offer(&nearest, &checker->grants[i]);
  offer_places(&nearest, &atlas->variables, atlas->base, "");
  offer_places(&nearest, &atlas->shared, shared, "shared ");
  offer(&nearest, &(AllowedRange){shared + atlas->dynamic_offset, checker->launch->launch.shared,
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
             (ptrdiff_t)(address - nearest.grant.start), nearest.grant.name, nearest.grant.bytes);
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

static void refuse_stray(CpuWorker *worker, const Event *event) {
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

/* Two races do no harm: threads that store the same value, and a read that only gives an atomic
   its first guess. `next` is the access to shared memory that follows, if there is one. */
static void settle_doubt(CpuWorker *worker, const Event *next) {
  Checker *checker = &worker->checker;
  Doubt *doubt = &checker->doubt;
  if (!*doubt->finding.what) return;
  const char *bytes = checker->shared + doubt->offset;
  bool harmless = doubt->event == GG_WRITE
                      ? memcmp(bytes, doubt->before, doubt->size) == 0
                      : next && next->kind == GG_ATOMIC && next->address == (uintptr_t)bytes &&
                            worker->block.abi.rank == doubt->finding.thread;
  if (!harmless) checker->finding = doubt->finding;
  *doubt->finding.what = '\0';
  if (!harmless) stop(worker);
}

static void found_race(CpuWorker *worker, const Event *event, size_t offset, Touch rival) {
  Checker *checker = &worker->checker;
  bool doubtful = event->kind == GG_WRITE ? rival.event == GG_WRITE && event->size <= WIDEST_STORE
                                          : event->kind == GG_READ && rival.event == GG_ATOMIC;
  Finding *finding = doubtful ? &checker->doubt.finding : &checker->finding;
  snprintf(finding->what, sizeof finding->what, "race on a%s %s of %zu bytes at %s",
           event->kind > GG_WRITE ? "n" : "", verbs[event->kind], event->size,
           where(checker, event->address).text);
  trace(worker, event, finding);
  finding->rival = rival;
  if (!doubtful) stop(worker);
  checker->doubt.event = event->kind;
  checker->doubt.offset = offset;
  checker->doubt.size = event->size;
  if (event->kind == GG_WRITE) memcpy(checker->doubt.before, checker->shared + offset, event->size);
}

static void check_shared(CpuWorker *worker, const Event *event, size_t offset) {
  Checker *checker = &worker->checker;
  const Atlas *atlas = checker->atlas;
  if (!lies_within(offset, event->size, atlas->dynamic_offset, checker->launch->launch.shared)) {
    const Place *place = places_find(&atlas->shared, offset, event->size);
    if (!place) refuse_stray(worker, event);
    else if (place->ours) return;
  }
  settle_doubt(worker, event);
  bool reads = event->kind == GG_READ || event->kind == GG_ATOMIC;
  if (reads && races_unset(&checker->races, offset, event->size))
    refuse(worker, event,
           "%s of %zu bytes of unset memory at %s; nothing wrote it, or a __syncthreads is missing",
           verbs[event->kind], event->size, where(checker, event->address).text);
  Touch touch = {0, (uint32_t)(event->frame[1] - atlas->base), (uint16_t)worker->block.abi.rank,
                 (uint8_t)event->kind};
  Touch rival = races_touch(&checker->races, offset, event->size, touch);
  if (rival.time) found_race(worker, event, offset, rival);
}

/* --- Other memory --- */

static bool covers(const AllowedRange *grant, const Event *event) {
  return lies_within(event->address, event->size, grant->start, grant->bytes);
}

static bool allows(const AllowedRange *grant, const Event *event) {
  return covers(grant, event) && (grant->write || event->kind == GG_READ);
}

/* False if the memory was not declared at all. */
static bool check_declared(CpuWorker *worker, const Event *event) {
  Checker *checker = &worker->checker;
  const AllowedRange *read_only = NULL;
  for (const AllowedRange *at = checker->grants; at < checker->grants + checker->grant_count;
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
static bool in_module(const Atlas *atlas, const Event *event) {
  size_t offset = event->address - atlas->base;
  return lies_within(offset, event->size, 0, atlas->size) &&
         (offset < atlas->zeroed.offset || places_find(&atlas->variables, offset, event->size));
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
  if (offset < checker->atlas->shared_size) return check_shared(worker, event, offset);
  if (lies_within(address, size, (uintptr_t)&worker->block, sizeof worker->block) ||
      on_stack(worker, address, size) || check_declared(worker, event) ||
      lies_within(address, size, (uintptr_t)launch->arguments, launch->arguments_size) ||
      in_module(checker->atlas, event) || use_heap(worker->device, event))
    return;
  refuse_stray(worker, event);
}

void check_observe(GgEvent kind, size_t address, size_t size, const void *frame) {
  CpuWorker *worker = worker_current();
  if (!worker) return; /* a module's destructors */
  Event event = {kind, address, size, frame};
  if (kind == GG_ATOMIC_LOAD) { /* it writes nothing, but races with no other atomic */
    bool shared = address - (uintptr_t)worker->checker.shared < worker->checker.atlas->shared_size;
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
  checker->atlas = function->atlas;
  checker->grants = (const AllowedRange *)((const char *)launch->arguments + packed);
  checker->grant_count = (launch->arguments_size - packed) / sizeof(AllowedRange);
  checker->last_used = NULL;
  checker->shared = function->atlas->find_dynamic() - function->atlas->dynamic_offset;
  *checker->doubt.finding.what = '\0';
  races_begin_block(&checker->races);
  if (!races_reserve(&checker->races, function->atlas->shared_size))
    worker->block.abi.fault(&worker->block.abi, "no memory to check its shared memory");
}

void check_end_block(CpuWorker *worker) {
  settle_doubt(worker, NULL);
  races_begin_block(&worker->checker.races);
}

static void describe(const CpuWorker *worker, const Finding *finding, Text *text) {
  const CpuFunction *function = worker->checker.launch->launch.function;
  const GgBlock *abi = &worker->block.abi;
  GgIndex block = abi->index, thread = block_thread(abi, finding->thread);
  text_format(text, "check failed in kernel '%s', block (%u, %u, %u), thread (%u, %u, %u): %s\n  ",
              function->name, block.x, block.y, block.z, thread.x, thread.y, thread.z,
              finding->what);
  lines_describe(function->atlas->image, finding->calls, finding->call_count, text);
  if (!finding->rival.time) return;
  thread = block_thread(abi, finding->rival.thread);
  text_format(text, "\nno barrier separates it from the %s by thread (%u, %u, %u)\n  ",
              verbs[finding->rival.event], thread.x, thread.y, thread.z);
  lines_describe(function->atlas->image, &finding->rival.code, 1, text);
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
