/* Attaches to NVTX as a profiler would, and prints each range in brackets. It declares the little
   that it needs of nvtxTypes.h, and so builds without the toolkit. */
#include <stddef.h>
#include <stdio.h>

enum { CALLBACKS_TABLE = 1, CORE_MODULE = 1, RANGE_PUSH_A = 9, RANGE_POP = 11 };

typedef void (*Function)(void);

typedef struct Callbacks {
  size_t size;
  int (*get_functions)(int module, Function ***slots, unsigned *count);
} Callbacks;

static int push(const char *name) { return printf("[%s", name); }
static int pop(void) { return printf("]"); }

int InitializeInjectionNvtx2(const void *(*get_table)(unsigned)) {
  const Callbacks *callbacks = get_table(CALLBACKS_TABLE);
  Function **slots;
  unsigned count;
  if (!callbacks || !callbacks->get_functions(CORE_MODULE, &slots, &count)) return 0;
  *slots[RANGE_PUSH_A] = (Function)push;
  *slots[RANGE_POP] = (Function)pop;
  return 1;
}
