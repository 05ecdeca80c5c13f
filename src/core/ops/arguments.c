#include "core/ops/arguments.h"

#include <stdio.h>
#include <string.h>

#include "core/device/descriptor.h"

/* --- Names --- */

Status part_error(Status status, const char *name, const Parameter *type) {
  return error_within(status, "'%s' (%s)", name, type->type);
}

void argument_name_part(const Parameter *outer, size_t k, char name[ARGUMENT_NAME_SIZE]) {
  size_t size = strlen(name), room = ARGUMENT_NAME_SIZE;
  if (outer->kind != PARAMETER_STRUCT) snprintf(name + size, room - size, "[%zu]", k + 1);
  else snprintf(name + size, room - size, ".%s", outer->members.at[k].name);
}

bool argument_outer(const Op *op, size_t i, size_t *outer) {
  for (*outer = 0; *outer < i; ++*outer) {
    const Value *value = &op->values[*outer];
    if (value_has_parts(value) && i - value->parts.first < value->parts.count) return true;
  }
  return false;
}

/* The op may not have been prepared yet, so nothing is taken on trust. */
bool argument_place(const Op *op, const Signature *signature, size_t i, ArgumentPlace *out) {
  if (i < signature->parameters.count) {
    out->type = signature->parameters.at[i];
    out->is_indirect = false;
    snprintf(out->name, sizeof out->name, "%s", out->type.name);
    return true;
  }
  size_t holder;
  if (!argument_outer(op, i, &holder) || !argument_place(op, signature, holder, out)) return false;
  const Value *outer = &op->values[holder];
  size_t k = i - outer->parts.first;
  const Parameter type = out->type;
  out->is_indirect |= type.to_pointers || outer->kind == VALUE_TEXTURE;
  if (outer->kind == VALUE_TEXTURE) return k == TEXTURE_BUFFER;
  if (!parameter_part(&type, k, &out->type)) return false;
  out->type.offset += type.offset;
  argument_name_part(&type, k, out->name);
  return true;
}

Status parameter_error(Status status, const Signature *signature, size_t i) {
  const Parameter *parameter = &signature->parameters.at[i];
  return error_within(status, "kernel '%s', parameter %zu '%s' (%s)", signature->name, i + 1,
                      parameter->name, parameter->type);
}

/* --- Values with no parts --- */

Status argument_refuse(const Parameter *type, const char *given) {
  if (type->kind == PARAMETER_SCALAR) return fail("expected a number, got %s", given);
  if (type->to_pointers)
    return fail("expected a list of buffers, or a buffer of addresses (int64 or uint64), got %s",
                given);
  if (type->kind == PARAMETER_POINTER)
    return fail("expected a buffer%s%s, got %s", type->dtype == DT_NONE ? "" : " of ",
                type->dtype == DT_NONE ? "" : dtypes[type->dtype].name, given);
  if (type->kind == PARAMETER_STRUCT)
    return fail("expected %sa string.pack string of %u bytes, got %s",
                type->is_opaque ? "" : "a table of its fields or ", type->size, given);
  return fail("expected a table of %zu %s, got %s", parameter_part_count(type),
              type->kind == PARAMETER_VECTOR ? "numbers" : "elements", given);
}

static bool points_to(const Parameter *parameter, DType dtype) {
  if (parameter->to_pointers) return dtype == DT_INT64 || dtype == DT_UINT64;
  if (parameter->dtype == DT_NONE || parameter->dtype == dtype) return true;
  if (parameter->is_char) return dtype == DT_INT8 || dtype == DT_UINT8;
  return parameter->lanes == 2 && ((parameter->dtype == DT_FLOAT32 && dtype == DT_COMPLEX64) ||
                                   (parameter->dtype == DT_FLOAT64 && dtype == DT_COMPLEX128));
}

static Status pack_pointer(const Parameter *parameter, const Value *value, void *to) {
  char *address = NULL;
  if (value->kind == VALUE_BUFFER && points_to(parameter, value->buffer.layout->dtype))
    address = buffer_address(&value->buffer);
  else if (value->kind != VALUE_NULL) return argument_refuse(parameter, value_text(value).text);
  if (parameter->target_align > 1 && (uintptr_t)address & (parameter->target_align - 1))
    return fail("the buffer is not aligned to %u bytes", parameter->target_align);
  memcpy(to, &address, sizeof address);
  return OK;
}

static Status pack_scalar(DType dtype, const Value *value, void *to) {
  if (dtype == DT_UINT64 && value->kind == VALUE_BYTES && value->bytes.size == 8) {
    memcpy(to, value->bytes.data, 8);
    return OK;
  }
  if (value->kind != VALUE_NUMBER)
    return fail("expected a number, got %s%s", value_text(value).text,
                dtype == DT_UINT64 && value->kind == VALUE_BUFFER
                    ? "; a cudaTextureObject_t takes gpu.texture(b)"
                    : "");
  Number n = value->number;
  if (n.kind != NUMBER_INTEGER || n.integer >= 0 || dtypes[dtype].kind != 'u')
    return number_store(n, dtype, to);
  if (dtype == DT_UINT64)
    return fail("%s is out of range for uint64; to pass its bits, use string.pack(\"I8\", n)",
                number_text(n).text);
  return fail("%s is out of range for %s; to pass its bits, use n & 0x%llx", number_text(n).text,
              dtypes[dtype].name, (unsigned long long)dtype_counts_to(dtype));
}

/* An array of char also takes a shorter string. The rest of it is zeros already. */
static Status pack_bytes(const Parameter *type, const Value *value, void *to) {
  bool is_text = type->kind == PARAMETER_ARRAY && type->members.at->dtype == DT_INT8;
  size_t size = value->bytes.size;
  if (is_text && size > type->size)
    return fail("expected a string of at most %u bytes, got one of %zu", type->size, size);
  if (!is_text && size != type->size) return argument_refuse(type, value_text(value).text);
  memcpy(to, value->bytes.data, size);
  return OK;
}

Status argument_pack(const Parameter *parameter, const Value *value, void *to) {
  if (parameter->kind == PARAMETER_POINTER) return pack_pointer(parameter, value, to);
  if (parameter->kind == PARAMETER_SCALAR) return pack_scalar(parameter->dtype, value, to);
  if (value->kind == VALUE_BYTES) return pack_bytes(parameter, value, to);
  return argument_refuse(parameter, value_text(value).text);
}

/* --- Tables and textures --- */

Status argument_check_table(const Parameter *type, size_t count) {
  if (type->to_pointers)
    return count <= LIST_LIMIT ? OK
                               : fail("a list has at most %d buffers, got %zu", LIST_LIMIT, count);
  if (type->kind == PARAMETER_SCALAR || type->kind == PARAMETER_POINTER)
    return argument_refuse(type, "a table");
  if (type->is_opaque)
    return argument_refuse(type, "a table, which cannot give fields that are private, are "
                                 "bit-fields, or are declared outside your own files");
  if (count == parameter_part_count(type)) return OK;
  char given[32];
  snprintf(given, sizeof given, "one of %zu", count);
  return argument_refuse(type, given);
}

typedef struct Packer {
  const Op *op;
  const Function *function;
  Task *task;
  Staging *staging;
  size_t end, textures;
  char override;
  size_t current; /* the value to blame for a failure */
} Packer;

static Status pack_value(Packer *p, const Parameter *type, size_t i, char *to);

static bool overlap(const Parameter *a, const Parameter *b) {
  return a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

static Status refuse_missing(const Parameter *type, size_t k) {
  Parameter field;
  parameter_part(type, k, &field);
  return fail("field '%s' (%s) is missing", field.name, field.type);
}

/* Each field is given, or else shares bytes with one that is, but never both. */
static Status check_fields(const Parameter *type, const Value *parts) {
  const Parameter *fields = type->members.at;
  for (size_t k = 0, last = SIZE_MAX; k < type->members.count; k++) {
    if (value_is_left_out(&parts[k])) continue;
    if (last < k && overlap(&fields[last], &fields[k]))
      return fail("fields '%s' and '%s' are of one union: give only one of them", fields[last].name,
                  fields[k].name);
    last = k;
  }
  for (size_t k = 0; k < type->members.count; k++) {
    bool is_given = !value_is_left_out(&parts[k]);
    for (size_t j = 0; !is_given && j < type->members.count; j++)
      is_given = !value_is_left_out(&parts[j]) && overlap(&fields[j], &fields[k]);
    if (!is_given) return refuse_missing(type, k);
  }
  return OK;
}

static Status pack_parts(Packer *p, const Parameter *type, const Value *table, char *to) {
  for (size_t k = 0, i = table->parts.first; k < table->parts.count; k++, i++) {
    Parameter part;
    parameter_part(type, k, &part);
    if (type->kind != PARAMETER_STRUCT || !value_is_left_out(&p->op->values[i]))
      TRY(pack_value(p, &part, i, to + part.offset));
  }
  return OK;
}

/* A table of addresses is of no use while some are of temporaries: the plan will ask again. */
static Status pack_list(Packer *p, const Parameter *type, const Value *list, char *to) {
  size_t count = list->parts.count, own = p->current;
  if (count == 0) return OK;
  void **addresses = mem_array(count, sizeof *addresses);
  if (!addresses) return FAILED;
  Status status = pack_parts(p, type, list, (char *)addresses);
  const Descriptor *table = NULL;
  if (status == OK) p->current = own;
  if (status == OK && !(p->op->recorded && op_mentions_temporary(p->op)))
    status = descriptor_of_addresses(p->op->device, addresses, count * sizeof *addresses, &table);
  mem_free(addresses);
  if (status != OK || !table) return status;
  memcpy(to, &table->argument, sizeof table->argument);
  return task_use_storage(p->task, table->storage, false);
}

static Status pack_table(Packer *p, const Parameter *type, const Value *table, char *to) {
  TRY(argument_check_table(type, table->parts.count));
  if (type->to_pointers) return pack_list(p, type, table, to);
  const Value *parts = p->op->values + table->parts.first;
  if (type->kind == PARAMETER_STRUCT) TRY(check_fields(type, parts));
  for (size_t k = 0; type->kind == PARAMETER_VECTOR && k < table->parts.count; k++)
    if (value_is_left_out(&parts[k])) return refuse_missing(type, k);
  return pack_parts(p, type, table, to);
}

/* cudaTextureObject_t is only a typedef, so any uint64 takes one. */
static Status pack_texture(Packer *p, const Parameter *type, const Value *texture, char *to) {
  if (type->kind != PARAMETER_SCALAR || type->dtype != DT_UINT64)
    return argument_pack(type, texture, to);
  const Value *parts = p->op->values + texture->parts.first;
  if (texture->parts.count != TEXTURE_PARTS || parts[TEXTURE_BUFFER].kind != VALUE_BUFFER ||
      parts[TEXTURE_OPTIONS].kind != VALUE_NUMBER)
    return fail("the texture is damaged");
  int64_t bits = parts[TEXTURE_OPTIONS].number.integer;
  TextureOptions options = texture_options_unpack(bits);
  if (texture_options_pack(options) != bits)
    return fail("the texture has an option which this version of gpugraph does not know");
  uint64_t object;
  TRY(texture_prepare(p->task, p->function, &parts[TEXTURE_BUFFER].buffer,
                      (int)texture->parts.first + TEXTURE_BUFFER, options, p->textures == 1,
                      p->staging, &object));
  memcpy(to, &object, sizeof object);
  return OK;
}

static Status pack_value(Packer *p, const Parameter *type, size_t i, char *to) {
  const Value *value = &p->op->values[p->current = i];
  if (value_is_left_out(value)) return argument_refuse(type, "nothing");
  if (value_has_parts(value)) {
    if (value->parts.first <= i || (size_t)value->parts.first + value->parts.count > p->end)
      return fail("its parts are not among the launch's values");
    return (value->kind == VALUE_TABLE ? pack_table : pack_texture)(p, type, value, to);
  }
  TRY(argument_pack(type, value, to));
  if (value->kind != VALUE_BUFFER) return OK;
  return task_use(p->task, &value->buffer, p->override ? p->override == 'w' : !type->read_only,
                  (int)i);
}

Status arguments_pack(const Op *op, const Signature *signature, const char *overrides, size_t end,
                      const Function *function, Task *task, Staging *staging) {
  Packer p = {op, function, task, staging, end};
  for (size_t i = 0; i < end; i++) p.textures += op->values[i].kind == VALUE_TEXTURE;
  descriptors_begin(op->device);
  memset(task->arguments, 0, signature->size);
  for (size_t i = 0; i < signature->parameters.count; i++) {
    const Parameter *parameter = &signature->parameters.at[i];
    p.override = overrides[i];
    Status status = pack_value(&p, parameter, i, task->arguments + parameter->offset);
    if (status == OK) continue;
    ArgumentPlace place;
    if (p.current != i && argument_place(op, signature, p.current, &place))
      status = part_error(status, place.name, &place.type);
    return parameter_error(status, signature, i);
  }
  return OK;
}
