/* Compiled kernels, loaded as shared objects. */
#ifndef GG_BACKEND_CPU_MODULE_H
#define GG_BACKEND_CPU_MODULE_H

#include "backend/cpu/check/symbol_map.h"
#include "backend/cpu/device.h"

/* The multiprocessor that attributes and occupancy describe. */
enum {
  CAPABILITY = 90,
  PROCESSOR_THREADS = 2048,
  PROCESSOR_BLOCKS = 32,
  RESERVED_SHARED = 1024,
  PROCESSOR_SHARED = GG_MAX_SHARED + RESERVED_SHARED,
  THREAD_REGISTERS = 32,
  LOOP_PROCESSORS = 132 /* so that loops are planned as for an H100 */
};

typedef struct CpuFunction {
  struct CpuFunction *next;
  const GgKernel *kernel;
  const Signature *signature;
  const SymbolMap *symbols; /* empty unless the device checks */
  int attributes[ATTRIBUTE_COUNT];
  char name[];
} CpuFunction;

/* Refuses what CUDA would. */
Status cpu_check_work(const Work *work);

Status cpu_load(Handle device, const Program *program, Handle *handle);
void cpu_unload(Handle device, Handle handle);
Status cpu_function(Handle device, Handle handle, const Signature *signature, Handle *out);
Status cpu_variable(Handle device, Handle handle, const Variable *variable, void **address);
Status cpu_get_attribute(Handle device, Handle handle, FunctionAttribute which, int *value);
Status cpu_set_attribute(Handle device, Handle handle, FunctionAttribute which, int value);
Status cpu_occupancy(Handle device, Handle handle, uint32_t shared, int *block, int *blocks);

#endif
