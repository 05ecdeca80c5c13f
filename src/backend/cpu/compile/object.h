/* Reads and edits a module's ELF object, which has a section for each function and variable. */
#ifndef GG_BACKEND_CPU_COMPILE_OBJECT_H
#define GG_BACKEND_CPU_COMPILE_OBJECT_H

#include <elf.h>

#include "base/text.h"

typedef struct Object {
  char *bytes; /* borrowed */
  Elf64_Shdr *sections;
  const Elf64_Sym *symbols;
  size_t section_count, symbol_count;
  const char *section_names, *symbol_names;
  struct Visit *visits;
  size_t walks;
} Object;

Status object_open(Object *object, const Text *file);
void object_close(Object *object);

static inline const char *object_symbol(const Object *object, size_t index) {
  return object->symbol_names + object->symbols[index].st_name;
}

/* Whether a symbol is an `extern __shared__` array. */
bool object_is_dynamic_shared(const Object *object, size_t index);

/* Whether a symbol or its section is the prelude's own state, or a constructor's guard. */
bool object_is_ours(const char *name);

/* Whether the code that runs as the module loads could use what only a kernel's thread has. */
bool object_initializers_need_thread(Object *object);

/* Leaves a red zone after each variable that starts as zeros. */
void object_space_variables(Object *object);

/* Fills in the usage of the GgKernel at a symbol, adds its bits to `uses`, and returns its bytes of
   static shared memory. */
size_t object_measure_kernel(Object *object, size_t index, uint8_t *uses);

/* Whether a symbol is writable memory of the source's that is not exported, and that an export
   reaches. Every kernel must have been measured, and every variable unlocked. */
bool object_is_hidden_state(const Object *object, size_t index);

/* Lets the host write the variable that a symbol points to, even a const one. Returns whether the
   compiler had left it writable, as it does a const struct that has mutable members. */
bool object_unlock_variable(Object *object, size_t index);

#endif
