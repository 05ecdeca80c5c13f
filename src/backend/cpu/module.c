#include "backend/cpu/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/cpu/check/check.h"
#include "backend/cpu/compile/compiler.h"
#include "backend/cpu/compile/object.h"
#include "backend/cpu/trap.h"

typedef struct CpuModule {
  void *library;
  const Text *image;
  CpuFunction *functions;
  int constant_bytes;
  SymbolMap symbols;
} CpuModule;

/* Given a path that it has already loaded, dlopen returns the old library, and descriptor numbers
   are reused. So the path is made unique by spelling the inode in components that change nothing:
   "./" for a 1 bit and "/" for a 0 bit. */
static void *open_descriptor(int file, ino_t inode) {
  char path[192], *end = stpcpy(path, "/proc/self/fd/");
  for (; inode; inode >>= 1) end = stpcpy(end, inode & 1 ? "./" : "/");
  snprintf(end, (size_t)(path + sizeof path - end), "%d", file);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static Status open_image(const Text *image, void **library) {
  int file = memfd_create("gpugraph-kernels", MFD_CLOEXEC);
  struct stat about;
  Status status = OK;
  if (file < 0 || fstat(file, &about) ||
      write(file, image->data, image->size) != (ssize_t)image->size)
    status = fail("cannot load compiled kernels: %s", strerror(errno));
  else if (*library = open_descriptor(file, about.st_ino), !*library)
    status = fail("cannot load compiled kernels: %s", dlerror());
  if (file >= 0) close(file);
  return status;
}

static Status find_symbol(const CpuModule *module, const char *symbol, void **address) {
  *address = dlsym(module->library, symbol);
  return *address ? OK : fail("the compiled kernels lack the symbol '%s'", symbol);
}

static Status attach_checker(CpuModule *module, const Program *program) {
  void *observer;
  TRY(find_symbol(module, "__gg_observer", &observer));
  *(GgObserver **)observer = check_observe;
  return symbol_map_read(&module->symbols, &program->image, module->library);
}

Status cpu_load(Handle device, const Program *program, Handle *handle) {
  TRY(cpu_status(device));
  CpuModule *module = mem_alloc(sizeof *module);
  if (!module) return FAILED;
  void *key;
  if (open_image(&program->image, &module->library) != OK ||
      find_symbol(module, "__gg_key", &key) != OK ||
      (((CpuDevice *)device)->checks && attach_checker(module, program) != OK)) {
    cpu_unload(device, module);
    return FAILED;
  }
  *(unsigned *)key = trap_key();
  module->image = &program->image;
  module->constant_bytes = (int)cpu_constant_bytes(program);
  *handle = module;
  return OK;
}

void cpu_unload(Handle device, Handle handle) {
  CpuModule *module = handle;
  for (CpuFunction *function = module->functions, *next; function; function = next) {
    next = function->next;
    mem_free(function);
  }
  if (module->library) dlclose(module->library);
  symbol_map_free(&module->symbols);
  mem_free(module);
}

Status cpu_function(Handle device, Handle handle, const Signature *signature, Handle *out) {
  CpuModule *module = handle;
  void *address;
  TRY(cpu_status(device));
  TRY(find_symbol(module, signature->symbol, &address));
  const GgKernel *kernel = address;
  for (CpuFunction *known = module->functions; known; known = known->next) {
    if (known->kernel != kernel) continue;
    *out = known;
    return OK;
  }
  size_t name_size = strlen(signature->name) + 1;
  CpuFunction *function = mem_alloc(sizeof *function + name_size);
  if (!function) return FAILED;
  memcpy(function->name, signature->name, name_size);
  function->kernel = kernel;
  function->signature = signature;
  function->symbols = &module->symbols;
  int *attributes = function->attributes;
  attributes[ATTRIBUTE_MAX_THREADS_PER_BLOCK] = (int)kernel->usage.max_threads;
  attributes[ATTRIBUTE_SHARED_SIZE_BYTES] = (int)kernel->usage.shared;
  attributes[ATTRIBUTE_CONST_SIZE_BYTES] = module->constant_bytes;
  attributes[ATTRIBUTE_NUM_REGS] = THREAD_REGISTERS;
  attributes[ATTRIBUTE_PTX_VERSION] = attributes[ATTRIBUTE_BINARY_VERSION] = CAPABILITY;
  attributes[ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] =
      GG_DEFAULT_SHARED - (int)kernel->usage.shared;
  attributes[ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1;
  function->next = module->functions;
  *out = module->functions = function;
  return OK;
}

/* The loader knows no local symbols, so this looks in the image's own table. */
static Status find_hidden(const CpuModule *module, const char *symbol, void **address) {
  struct link_map *loaded;
  if (dlinfo(module->library, RTLD_DI_LINKMAP, &loaded) != 0) return fail("%s", dlerror());
  Object object;
  TRY(object_open(&object, module->image));
  uintptr_t found = 0;
  for (size_t i = 1; !found && i < object.symbol_count; i++)
    if (strcmp(object_symbol(&object, i), symbol) == 0)
      found = loaded->l_addr + object.symbols[i].st_value;
  object_close(&object);
  *address = (void *)found; /* NOLINT(performance-no-int-to-ptr) */
  return OK;
}

Status cpu_variable(Handle device, Handle handle, const Variable *variable, void **address) {
  void *pointer; /* variables may be static, so the module exports their addresses */
  TRY(cpu_status(device));
  if (variable->hidden) return find_hidden(handle, variable->symbol, address);
  TRY(find_symbol(handle, variable->symbol, &pointer));
  *address = *(void **)pointer;
  return OK;
}

Status cpu_get_attribute(Handle device, Handle handle, FunctionAttribute which, int *value) {
  TRY(cpu_status(device));
  *value = ((CpuFunction *)handle)->attributes[which];
  return OK;
}

Status cpu_set_attribute(Handle device, Handle handle, FunctionAttribute which, int value) {
  TRY(cpu_status(device));
  int *attributes = ((CpuFunction *)handle)->attributes;
  int least = 0, most = 0;
  switch (which) {
    case ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      most = GG_MAX_SHARED - attributes[ATTRIBUTE_SHARED_SIZE_BYTES];
      break;
    case ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: least = -1, most = 100; break;
    case ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: most = 1; break;
    case ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: most = 2; break;
    case ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      if (value) return fail("clusters need a GPU");
      break;
    default: return fail("the attribute is read-only");
  }
  if (value < least || value > most)
    return fail("%d is outside the range %d to %d", value, least, most);
  attributes[which] = value;
  return OK;
}

static int resident_blocks(const int *attributes, int block, uint32_t shared) {
  if (block > attributes[ATTRIBUTE_MAX_THREADS_PER_BLOCK] ||
      shared > (uint32_t)attributes[ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES])
    return 0;
  int by_threads = PROCESSOR_THREADS / GG_WARP / ((block - 1) / GG_WARP + 1);
  int by_shared =
      PROCESSOR_SHARED / ((int)shared + attributes[ATTRIBUTE_SHARED_SIZE_BYTES] + RESERVED_SHARED);
  int blocks = by_threads < by_shared ? by_threads : by_shared;
  return blocks < PROCESSOR_BLOCKS ? blocks : PROCESSOR_BLOCKS;
}

Status cpu_occupancy(Handle device, Handle handle, uint32_t shared, int *block, int *blocks) {
  TRY(cpu_status(device));
  const int *attributes = ((CpuFunction *)handle)->attributes;
  if (*block == 0) {
    int best = -1, limit = attributes[ATTRIBUTE_MAX_THREADS_PER_BLOCK];
    for (int size = limit; size > 0; size = (size - 1) / GG_WARP * GG_WARP) {
      int threads = size * resident_blocks(attributes, size, shared);
      if (threads > best) best = threads, *block = size;
    }
  }
  *blocks = resident_blocks(attributes, *block, shared);
  return OK;
}

Status cpu_check_work(const Work *work) {
  ASSERT(work->kind != WORK_COPY || work->copy.bytes > 0);
  ASSERT(work->kind != WORK_FILL || work->fill.count > 0);
  if (work->kind != WORK_LAUNCH) return OK;
  const Launch *launch = &work->launch;
  const CpuFunction *function = launch->function;
  uint64_t threads = (uint64_t)launch->block.x * launch->block.y * launch->block.z;
  ASSERT(threads > 0 && launch->grid.x > 0 && launch->grid.y > 0 && launch->grid.z > 0);
  ASSERT(work->arguments_size >= function->signature->size);
  int max_threads = function->attributes[ATTRIBUTE_MAX_THREADS_PER_BLOCK];
  int max_shared = function->attributes[ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
  if (threads > (uint64_t)max_threads)
    return fail("kernel '%s' allows %d threads in a block, not %llu", function->name, max_threads,
                (unsigned long long)threads);
  if (launch->shared > (uint32_t)max_shared)
    return fail("kernel '%s' allows %d bytes of dynamic shared memory, not %u", function->name,
                max_shared, launch->shared);
  if (launch->cluster.x) return fail("kernel '%s': a cluster launch needs a GPU", function->name);
  return OK;
}
