#include "compile/program/program.h"

#include <string.h>

Status headers_add(Headers *headers, const char *path, size_t first, const char *text,
                   size_t size) {
  TRY(VECTOR_PUSH(*headers, (Header){.first = first}));
  Header *header = &headers->at[headers->count - 1];
  if (!(header->path = mem_string(path))) return FAILED;
  if (size) text_add(&header->text, text, size);
  return text_status(&header->text);
}

Status headers_copy(const Headers *from, Headers *to) {
  for (size_t i = 0; i < from->count; i++) {
    const Header *header = &from->at[i];
    TRY(headers_add(to, header->path, header->first, header->text.data, header->text.size));
  }
  return OK;
}

void headers_free(Headers *headers) {
  for (size_t i = 0; i < headers->count; i++) {
    mem_free(headers->at[i].path);
    text_free(&headers->at[i].text);
  }
  mem_free(headers->at);
  *headers = (Headers){0};
}

static void parameter_free(Parameter *parameter) {
  mem_free(parameter->name);
  mem_free(parameter->type);
  mem_free(parameter->fields.names);
  parameter_free_members(parameter);
}

void parameter_free_members(Parameter *parameter) {
  while (parameter->members.count)
    parameter_free(&parameter->members.at[--parameter->members.count]);
  mem_free(parameter->members.at);
  parameter->members.at = NULL;
  parameter->members.capacity = 0;
}

size_t parameter_part_count(const Parameter *parameter) {
  if (parameter->kind == PARAMETER_VECTOR) return parameter->lanes;
  if (parameter->kind != PARAMETER_ARRAY)
    return parameter->kind == PARAMETER_STRUCT ? parameter->members.count : 0;
  return parameter->members.at->size ? parameter->size / parameter->members.at->size : 0;
}

bool parameter_part(const Parameter *parameter, size_t k, Parameter *out) {
  static char *const lanes[] = {"x", "y", "z", "w"};
  if (!parameter->to_pointers && k >= parameter_part_count(parameter)) return false;
  if (parameter->kind == PARAMETER_VECTOR) {
    const DTypeInfo *lane = &dtypes[parameter->dtype];
    *out = (Parameter){lanes[k], (char *)lane->c_name, PARAMETER_SCALAR, parameter->dtype,
                       1,        .size = lane->size};
  } else {
    *out = parameter->members.at[parameter->kind == PARAMETER_STRUCT ? k : 0];
  }
  if (parameter->kind != PARAMETER_STRUCT) out->offset = (uint32_t)k * out->size;
  return true;
}

bool members_match(const Parameter *a, const Parameter *b) {
  if (a->members.count != b->members.count) return false;
  const Parameter *p = a->members.at, *q = b->members.at;
  for (size_t i = 0; i < a->members.count; i++) {
    if (!members_match(&p[i], &q[i])) return false;
    if (strcmp(p[i].name, q[i].name) == 0) continue;
    for (size_t j = 0; j < a->members.count; j++)
      if (strcmp(p[i].name, q[j].name) == 0 || strcmp(p[j].name, q[i].name) == 0) return false;
  }
  return true;
}

static void signature_free(Signature *kernel) {
  for (size_t i = 0; i < kernel->parameters.count; i++) parameter_free(&kernel->parameters.at[i]);
  mem_free(kernel->parameters.at);
  mem_free(kernel->name);
  mem_free(kernel->symbol);
}

void refusals_free(Refusals *refusals) {
  for (size_t i = 0; i < refusals->count; i++) {
    mem_free(refusals->at[i].name);
    mem_free(refusals->at[i].why);
  }
  mem_free(refusals->at);
  *refusals = (Refusals){0};
}

void failures_free(Failures *failures) {
  strings_free(&failures->rounds);
  refusals_free(&failures->refused);
  text_free(&failures->absent);
}

void program_free(Program *program) {
  text_free(&program->image);
  text_free(&program->ptx);
  text_free(&program->log);
  for (size_t i = 0; i < program->kernels.count; i++) signature_free(&program->kernels.at[i]);
  for (size_t i = 0; i < program->variables.count; i++) {
    mem_free(program->variables.at[i].name);
    mem_free(program->variables.at[i].symbol);
    mem_free(program->variables.at[i].fields.names);
  }
  mem_free(program->kernels.at);
  mem_free(program->variables.at);
  headers_free(&program->headers);
  refusals_free(&program->refused);
  *program = (Program){0};
}

const Signature *program_find_kernel(const Program *program, const char *name) {
  for (size_t i = 0; i < program->kernels.count; i++)
    if (strcmp(program->kernels.at[i].name, name) == 0) return &program->kernels.at[i];
  return NULL;
}

Status program_check_refused(const Program *program, const char *name) {
  if (program_find_kernel(program, name)) return OK;
  for (size_t i = 0; i < program->refused.count; i++)
    if (strcmp(program->refused.at[i].name, name) == 0)
      return fail("%s", program->refused.at[i].why);
  return OK;
}

bool signature_matches(const Signature *a, const Signature *b) {
  if (a->size != b->size || a->parameters.count != b->parameters.count) return false;
  for (size_t i = 0; i < a->parameters.count; i++) {
    const Parameter *p = &a->parameters.at[i], *q = &b->parameters.at[i];
    if (p->kind != q->kind || p->dtype != q->dtype || p->lanes != q->lanes ||
        p->is_char != q->is_char || p->to_pointers != q->to_pointers ||
        p->read_only != q->read_only || p->target_align != q->target_align ||
        p->offset != q->offset || p->size != q->size)
      return false;
  }
  return true;
}

static const char *next_name(const char *names) {
  names += strcspn(names, " ");
  return names + (*names == ' ');
}

static bool same_name(const char *a, const char *b) {
  return strncmp(a, b, (size_t)(next_name(a) - a)) == 0;
}

static bool has_name(const char *names, const char *name) {
  while (*names && !same_name(name, names)) names = next_name(names);
  return *names;
}

bool fields_match(const Fields *a, const Fields *b) {
  if (a->types != b->types) return false;
  if (!a->names || !b->names) return true;
  for (const char *p = a->names, *q = b->names; *p && *q; p = next_name(p), q = next_name(q))
    if (!same_name(p, q) && (has_name(b->names, p) || has_name(a->names, q))) return false;
  return true;
}
