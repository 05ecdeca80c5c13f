/* Loaded programs, with their functions and variables. To load or unload one, the driver waits for
   every kernel that runs on the device. */
#include <string.h>

#include "backend/cuda/cuda_backend.h"
#include "base/map.h"

_Static_assert((int)ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ==
                   (int)CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
               "FunctionAttribute follows CUfunction_attribute");

typedef struct GpuModule {
  CUmodule native;
  Map functions; /* from CUfunction to GpuFunction, which it owns */
} GpuModule;

static Status load_image(const Program *program, CUmodule *module) {
  char log[2048] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, plain_pointer(sizeof log - 1)};
  CUresult result = cu.ModuleLoadDataEx(module, text_string(&program->image), 2, options, values);
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU && program->ptx.size > 0) {
    values[1] = plain_pointer(sizeof log - 1); /* the driver wrote the log's length here */
    result = cu.ModuleLoadDataEx(module, program->ptx.data, 2, options, values);
  }
  Status status = check(result, "load the module");
  return status == FAILED && *log ? fail("%s\n%s", error_message(), log) : status;
}

Status cuda_load(Handle device, const Program *program, Handle *module) {
  Gpu *gpu = device;
  if (memmem(text_string(&program->image), program->image.size, "vprintf", strlen("vprintf")))
    gpu->prints = true;
  GpuModule *loaded = mem_alloc(sizeof *loaded);
  if (!loaded) return FAILED;
  Status status = gpu_enter(device);
  if (status == OK) status = gpu_leave(load_image(program, &loaded->native));
  if (status == OK) *module = loaded;
  else mem_free(loaded);
  return status;
}

void cuda_unload(Handle device, Handle module) {
  GpuModule *loaded = module;
  if (gpu_try_enter(device)) {
    cu.ModuleUnload(loaded->native);
    gpu_leave(OK);
  }
  for (size_t i = 0; i < loaded->functions.capacity; i++)
    if (loaded->functions.slots[i].key) mem_free(loaded->functions.slots[i].value);
  map_free(&loaded->functions);
  mem_free(loaded);
}

/* The driver reads as many argument bytes as the code wants, so the signature must agree. */
static Status check_signature(CUfunction function, const Signature *kernel) {
  size_t count = 0;
  for (;; count++) {
    size_t offset, size;
    CUresult result = cu.FuncGetParamInfo(function, count, &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) break; /* past the last */
    TRY(check(result, "list the kernel's parameters"));
    if (count >= kernel->parameters.count) continue;
    const Parameter *parameter = &kernel->parameters.at[count];
    if (offset != parameter->offset || size != parameter->size)
      return fail("kernel '%s': parameter '%s' (%s) is declared as %u bytes at offset %u, but the "
                  "compiled code takes %zu bytes at offset %zu",
                  kernel->name, parameter->name, parameter->type, parameter->size,
                  parameter->offset, size, offset);
  }
  if (count == kernel->parameters.count) return OK;
  return fail("kernel '%s' is declared with %zu parameter%s, but the compiled code takes %zu",
              kernel->name, kernel->parameters.count, kernel->parameters.count == 1 ? "" : "s",
              count);
}

static void read_cluster(GpuFunction *function) {
  int size[3] = {0};
  for (int i = 0; i < 3; i++)
    cu.FuncGetAttribute(&size[i], CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + i, function->native);
  function->cluster = (Dim3){size[0], size[1], size[2]};
}

static GpuFunction *function_create(CUfunction native, const Signature *kernel) {
  size_t count = kernel->parameters.count;
  GpuFunction *function = mem_alloc(sizeof *function + count * (sizeof(void *) + sizeof(uint32_t)));
  if (!function) return NULL;
  function->native = native;
  function->count = count;
  function->offsets = (uint32_t *)(function->pointers + count);
  for (size_t i = 0; i < count; i++) {
    const Parameter *parameter = &kernel->parameters.at[i];
    function->offsets[i] = parameter->offset;
    function->size = (size_t)parameter->offset + parameter->size;
  }
  read_cluster(function);
  return function;
}

static Status find_function(GpuModule *module, const Signature *kernel, Handle *found) {
  CUfunction native;
  CUresult result = cu.ModuleGetFunction(&native, module->native, kernel->symbol);
  if (result == CUDA_ERROR_NOT_FOUND)
    return fail("the compiled code has no kernel '%s'", kernel->name);
  TRY(check(result, "load the kernel"));
  TRY(check_signature(native, kernel));
  GpuFunction *function = map_get(&module->functions, key_of_pointer(native));
  if (!function) {
    function = function_create(native, kernel);
    if (!function || map_set(&module->functions, key_of_pointer(native), function) != OK) {
      mem_free(function);
      return FAILED;
    }
  }
  *found = function;
  return OK;
}

Status cuda_function(Handle device, Handle module, const Signature *kernel, Handle *function) {
  TRY(gpu_enter(device));
  return gpu_leave(find_function(module, kernel, function));
}

static Status find_variable(const GpuModule *module, const Variable *variable, void **address) {
  CUdeviceptr memory;
  size_t size;
  CUresult result = cu.ModuleGetGlobal(&memory, &size, module->native, variable->symbol);
  *address = NULL;
  if (result == CUDA_ERROR_NOT_FOUND && variable->hidden) return OK;
  if (result == CUDA_ERROR_NOT_FOUND)
    return fail("the compiled code has no variable '%s'", variable->name);
  TRY(check(result, "find the variable"));
  if (size < variable->size)
    return fail("variable '%s' is declared as %zu bytes, but has %zu in the compiled code",
                variable->name, variable->size, size);
  *address = plain_pointer(memory);
  return OK;
}

Status cuda_variable(Handle device, Handle module, const Variable *variable, void **address) {
  TRY(gpu_enter(device));
  return gpu_leave(find_variable(module, variable, address));
}

static CUfunction native_of(const GpuFunction *function) { return function->native; }

Status cuda_get_attribute(Handle device, Handle function, FunctionAttribute which, int *value) {
  TRY(gpu_enter(device));
  CUresult result = cu.FuncGetAttribute(value, (CUfunction_attribute)which, native_of(function));
  return gpu_leave(check(result, "read the attribute"));
}

Status cuda_set_attribute(Handle device, Handle function, FunctionAttribute which, int value) {
  TRY(gpu_enter(device));
  CUresult result = cu.FuncSetAttribute(native_of(function), (CUfunction_attribute)which, value);
  read_cluster(function);
  return gpu_leave(check(result, "set the attribute"));
}

Status cuda_occupancy(Handle device, Handle function, uint32_t shared, int *block, int *blocks) {
  TRY(gpu_enter(device));
  CUfunction native = native_of(function);
  CUresult result = CUDA_SUCCESS;
  int grid;
  if (*block == 0)
    result = cu.OccupancyMaxPotentialBlockSize(&grid, block, native, NULL, shared, 0);
  *blocks = 0;
  if (result == CUDA_SUCCESS && *block > 0) /* no size may fit */
    result = cu.OccupancyMaxActiveBlocksPerMultiprocessor(blocks, native, *block, shared);
  return gpu_leave(check(result, "work out the occupancy"));
}
