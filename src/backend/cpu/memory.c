/* Device memory. An allocation ends against guard pages, so that an overrun faults. Each costs the
   process two of its few thousand mappings, and address space that a limit may count. So as
   small ones multiply, their guards first narrow, and then they move to the heap. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backend/cpu/device.h"

enum { ALIGNMENT = 256, LARGE = 4 << 20 };
enum { WIDE_GUARD = 1 << 20, NARROW_GUARD = 16 << 10 };
enum { WIDE_LIMIT = 128, GUARDED_LIMIT = 4096 }; /* guarded allocations */
enum { JUNK = 0x7B, POISON = 0xFB };             /* huge as integers and as floats */

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

/* Tells the two kinds of allocation apart: a guarded one always ends at a page boundary, and
   alloc_on_heap sees to it that the others never do. */
static bool ends_a_page(const char *address, size_t size) {
  return (uintptr_t)(address + size) % page_size() == 0;
}

/* Likewise, an allocation with wide guards starts on an even page, and any other on an odd one. */
static bool is_even_page(const char *page) { return (uintptr_t)page / page_size() % 2 == 0; }

static size_t guard_size(bool wide) {
  return round_up(wide ? WIDE_GUARD : NARROW_GUARD, page_size());
}

/* Maps a spare page, and sheds it from whichever end makes the allocation start as it must. */
static char *reserve(size_t size, bool wide) {
  size_t page = page_size();
  char *mapping = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return NULL;
  bool fits = is_even_page(mapping + guard_size(wide)) == wide;
  munmap(fits ? mapping + size : mapping, page);
  return fits ? mapping : mapping + page;
}

static char *alloc_guarded(CpuDevice *device, size_t size) {
  bool wide = size >= LARGE || device->guarded < WIDE_LIMIT;
  size_t guard = guard_size(wide), span = round_up(size, page_size()), whole = guard + span + guard;
  char *mapping = reserve(whole, wide);
  if (!mapping) return NULL;
  if (mprotect(mapping + guard, span, PROT_READ | PROT_WRITE)) {
    munmap(mapping, whole);
    return NULL;
  }
  if (size >= LARGE) madvise(mapping + guard, span, MADV_HUGEPAGE);
  device->guarded++;
  return mapping + guard + span - size;
}

static void free_guarded(CpuDevice *device, char *memory, size_t size) {
  size_t span = round_up(size, page_size());
  char *first = memory + size - span;
  size_t guard = guard_size(is_even_page(first));
  munmap(first - guard, guard + span + guard);
  device->guarded--;
}

static char *alloc_on_heap(size_t size) {
  void *block;
  if (posix_memalign(&block, (size_t)2 * ALIGNMENT, size + ALIGNMENT)) return NULL;
  return (char *)block + (ends_a_page(block, size) ? ALIGNMENT : 0);
}

Status cpu_alloc(Handle handle, size_t bytes, bool pinned, void **address) {
  CpuDevice *device = handle;
  TRY(cpu_status(device));
  size_t size = round_up(bytes ? bytes : 1, ALIGNMENT);
  char *memory = NULL;
  if (bytes <= device->memory - device->allocated)
    memory = size >= LARGE || device->guarded < GUARDED_LIMIT ? alloc_guarded(device, size)
                                                              : alloc_on_heap(size);
  if (!memory)
    return fail_as(EXHAUSTED, "cpu:%d has no room for %zu bytes", device->ordinal, bytes);
  device->allocated += bytes;
  if (device->shuffle) memset(memory, JUNK, size);
  *address = memory;
  return OK;
}

void cpu_free(Handle handle, void *address, size_t bytes, bool pinned) {
  CpuDevice *device = handle;
  char *memory = address;
  size_t size = round_up(bytes ? bytes : 1, ALIGNMENT);
  device->allocated -= bytes;
  if (ends_a_page(memory, size)) {
    free_guarded(device, memory, size);
    return;
  }
  if (device->shuffle) {
    memset(memory, POISON, size);
    __asm__ volatile("" : : "r"(memory) : "memory"); /* or the stores would be dropped as dead */
  }
  free(memory - (uintptr_t)memory % ((size_t)2 * ALIGNMENT));
}

/* Has the operating system read the byte, which gives EFAULT where a load would crash. If a sandbox
   refuses the call, the address passes. It is a raw system call because sanitizers would take the C
   library's wrapper for a racing read. */
static bool is_unreadable(const char *address) {
  char byte;
  struct iovec to = {&byte, 1}, from = {(void *)address, 1};
  return syscall(SYS_process_vm_readv, getpid(), &to, 1L, &from, 1L, 0L) < 0 && errno == EFAULT;
}

Status cpu_locate(Handle handle, const void *address, size_t bytes, bool *pinned) {
  *pinned = false;
  if (!is_unreadable(address) && !is_unreadable((const char *)address + bytes - 1)) return OK;
  return fail("the %zu bytes at %p are not host memory, which a CPU device needs", bytes, address);
}

Status cpu_transfer(Handle handle, const Copy *copy) {
  TRY(cpu_status(handle));
  memcpy(copy->to, copy->from, copy->bytes);
  return OK;
}

void cpu_fill(const Fill *fill) {
  ASSERT(fill->width == 1 || fill->width == 2 || fill->width == 4);
  enum { RUN = 16 << 10 }; /* stays in the cache while it is copied along */
  char *to = fill->to;
  size_t bytes = fill->count * fill->width;
  if (fill->width == 1 || fill->pattern == 0) {
    memset(to, (int)fill->pattern, bytes);
    return;
  }
  uint16_t narrow = (uint16_t)fill->pattern;
  memcpy(to, fill->width == 2 ? (const void *)&narrow : &fill->pattern, fill->width);
  for (size_t done = fill->width, run; done < bytes; done += run) {
    run = done < RUN ? done : RUN;
    if (run > bytes - done) run = bytes - done;
    memcpy(to + done, to, run);
  }
}
