/* A launch's values, checked against its kernel's parameters and packed.

   A struct, an array, a vector or a list of buffers is a VALUE_TABLE. Its *parts* are later values
   of the same op, side by side: fields in the order of their offsets, or elements. A part may be a
   table in turn. A VALUE_TEXTURE has two parts, its buffer and its packed options. So each number
   and buffer inside an argument is an ordinary value, which follows params, makes edges and is
   saved as any other is. All parts come after the arguments and before the launch's extras. */
#ifndef GG_CORE_OPS_ARGUMENTS_H
#define GG_CORE_OPS_ARGUMENTS_H

#include "core/ops/texture.h"
#include "core/task/op.h"

enum { TEXTURE_BUFFER, TEXTURE_OPTIONS, TEXTURE_PARTS };
enum { LIST_LIMIT = 1 << 16, PARTS_LIMIT = 1 << 20, ARGUMENT_NAME_SIZE = 128 };

/* What stands for a field that was not given, as all but one of a union's are not. */
static inline Value value_left_out(void) { return (Value){VALUE_TABLE}; }
static inline bool value_is_left_out(const Value *value) {
  return value->kind == VALUE_TABLE && value->parts.first == 0;
}

static inline bool value_has_parts(const Value *value) { return value->kind >= VALUE_TABLE; }

/* One that has no parts. */
Status argument_pack(const Parameter *parameter, const Value *value, void *to);

/* Says what a parameter or a part of that type takes, and that it got `given`. */
Status argument_refuse(const Parameter *type, const char *given);

/* Refuses a table of so many parts, unless the type takes one. */
Status argument_check_table(const Parameter *type, size_t count);

/* Packs all of a launch's arguments into the task, and adds their accesses. `overrides` are those
   of a Launcher, and the parts lie before the value at `end`. */
Status arguments_pack(const Op *op, const Signature *signature, const char *overrides, size_t end,
                      const Function *function, Task *task, Staging *staging);

/* Where a value is within a launch's arguments. */
typedef struct ArgumentPlace {
  Parameter type;                /* borrowed; its offset is from the start of the arguments */
  bool is_indirect;              /* it is not among those bytes, being in a list or a texture */
  char name[ARGUMENT_NAME_SIZE]; /* "p.range.lo", "inputs[2]" */
} ArgumentPlace;

/* Finds the table or the texture of which value `i` is a part. False if there is none. */
bool argument_outer(const Op *op, size_t i, size_t *outer);

/* False for a value that is neither an argument nor a part with a name. */
bool argument_place(const Op *op, const Signature *signature, size_t i, ArgumentPlace *out);

/* Appends what leads from `outer` to its part number `k`, as far as there is room. */
void argument_name_part(const Parameter *outer, size_t k, char name[ARGUMENT_NAME_SIZE]);

/* These put "kernel 'f', parameter 2 'x' (float *): " before the message of a failure, and before
   that what names a part. */
Status parameter_error(Status status, const Signature *signature, size_t i);
Status part_error(Status status, const char *name, const Parameter *type);

#endif
