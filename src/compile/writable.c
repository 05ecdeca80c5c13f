#include "compile/writable.h"

#include <string.h>

#include "compile/demangle.h"

static bool has_variable(const Program *program, const char *name) {
  for (size_t i = 0; i < program->variables.count; i++)
    if (strcmp(program->variables.at[i].name, name) == 0) return true;
  return false;
}

Status writable_add(Program *program, const char *symbol, size_t size) {
  Text name = {0};
  demangle_variable(symbol, &name);
  Status status = text_status(&name);
  bool taken = status == OK && has_variable(program, name.data);
  if (status == OK)
    status = VECTOR_PUSH(program->variables,
                         (Variable){.size = size ? size : 1, .dtype = DT_UINT8, .hidden = true});
  if (status == OK) {
    Variable *variable = &program->variables.at[program->variables.count - 1];
    variable->name = mem_string(taken ? symbol : name.data);
    variable->symbol = mem_string(symbol);
    if (!variable->name || !variable->symbol) status = FAILED;
  }
  text_free(&name);
  return status;
}

/* Global memory has no read-only part, so the toolkit puts its strings, tables and empty tag
   objects among the variables. */
static bool is_toolkit_constant(const char *symbol, size_t size) {
  static const char *const prefixes[] = {"$str",           "__unnamed_", "__const_", "__cudart_",
                                         "precalc_xorwow", "mrg32k3aM",  "_ZTV",     "_ZTT"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (starts_with(symbol, prefixes[i])) return true;
  return size == 1 && (strstr(symbol, "4cuda3std") || strstr(symbol, "6thrust"));
}

Status writable_note(Program *program, const char *symbol, size_t size) {
  for (size_t i = 0; i < program->variables.count; i++) {
    Variable *variable = &program->variables.at[i];
    if (strcmp(variable->symbol, symbol) != 0) continue;
    /* It is not __constant__, whatever the text says. `const` still vouches for numbers, whose
       address may only have been passed on, but a struct can have mutable members. */
    variable->constant = variable->is_const && variable->dtype != DT_UINT8;
    return OK;
  }
  return is_toolkit_constant(symbol, size) ? OK : writable_add(program, symbol, size);
}

Status writable_note_all(Program *program, const PtxGlobals *globals) {
  for (size_t i = 0; i < globals->count; i++)
    if (globals->at[i].written)
      TRY(writable_note(program, globals->at[i].symbol, globals->at[i].size));
  return OK;
}
