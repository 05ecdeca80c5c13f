#include "compile/serialize.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char MAGIC[8] = {'g', 'p', 'u', 'g', 'r', 'p', 'h', 4};

Digest digest_of(const void *data, size_t size) {
  XXH128_hash_t hash = XXH3_128bits(data, size);
  return (Digest){hash.low64, hash.high64};
}

static void put_number(Text *out, uint64_t n) { text_add(out, &n, sizeof n); }

static void put_bytes(Text *out, const char *data, size_t size) {
  put_number(out, size);
  text_add(out, data, size);
}

static void put_string(Text *out, const char *string) { put_bytes(out, string, strlen(string)); }

static void put_fields(Text *out, const Fields *fields) {
  put_number(out, fields->types);
  put_string(out, fields->names ? fields->names : "");
}

static void put_parameter(Text *out, const Parameter *p) {
  put_string(out, p->name);
  put_string(out, p->type);
  const uint64_t numbers[] = {p->kind,         p->dtype,  p->lanes, p->is_char,    p->read_only,
                              p->target_align, p->offset, p->size,  p->to_pointers};
  text_add(out, numbers, sizeof numbers);
  put_fields(out, &p->fields);
  put_number(out, p->is_opaque);
  put_number(out, p->members.count);
  for (size_t i = 0; i < p->members.count; i++) put_parameter(out, &p->members.at[i]);
}

static void put_kernel(Text *out, const Signature *kernel) {
  put_string(out, kernel->name);
  put_string(out, kernel->symbol);
  put_number(out, kernel->size);
  put_number(out, kernel->pdl_safe);
  put_number(out, kernel->uses);
  put_number(out, kernel->parameters.count);
  for (size_t i = 0; i < kernel->parameters.count; i++)
    put_parameter(out, &kernel->parameters.at[i]);
}

Status serialize_program(Digest key, const Program *program, Text *bytes) {
  text_add(bytes, MAGIC, sizeof MAGIC);
  text_add(bytes, &key, sizeof key);
  put_bytes(bytes, program->image.data, program->image.size);
  put_bytes(bytes, program->ptx.data, program->ptx.size);
  put_bytes(bytes, program->log.data, program->log.size);
  put_number(bytes, program->kernels.count);
  for (size_t i = 0; i < program->kernels.count; i++) put_kernel(bytes, &program->kernels.at[i]);
  put_number(bytes, program->variables.count);
  for (size_t i = 0; i < program->variables.count; i++) {
    const Variable *v = &program->variables.at[i];
    put_string(bytes, v->name);
    put_string(bytes, v->symbol);
    const uint64_t numbers[] = {v->size, v->dtype, v->constant, v->is_const, v->hidden};
    text_add(bytes, numbers, sizeof numbers);
    put_fields(bytes, &v->fields);
  }
  put_number(bytes, program->refused.count);
  for (size_t i = 0; i < program->refused.count; i++) {
    put_string(bytes, program->refused.at[i].name);
    put_string(bytes, program->refused.at[i].why);
  }
  Digest checksum = digest_of(text_string(bytes), bytes->size);
  text_add(bytes, &checksum, sizeof checksum);
  return text_status(bytes);
}

/* After the first error, every read gives zero or nothing, so callers check only at the end. */
typedef struct Reader {
  const char *at;
  size_t left;
  Status status;
} Reader;

static void require(Reader *r, bool condition) {
  if (!condition && r->status == OK) r->status = fail("the cache entry is damaged");
}

static const char *get_bytes(Reader *r, size_t size) {
  require(r, size <= r->left);
  if (r->status != OK) return NULL;
  r->at += size;
  r->left -= size;
  return r->at - size;
}

static uint64_t get_number(Reader *r, uint64_t most) {
  uint64_t n = 0;
  const char *bytes = get_bytes(r, sizeof n);
  if (bytes) memcpy(&n, bytes, sizeof n);
  require(r, n <= most);
  return r->status == OK ? n : 0;
}

static void get_text(Reader *r, Text *text) {
  size_t size = get_number(r, r->left);
  const char *bytes = get_bytes(r, size);
  if (bytes && size) text_add(text, bytes, size);
  if (r->status == OK) r->status = text_status(text);
}

static char *get_string(Reader *r) {
  Text text = {0};
  get_text(r, &text);
  require(r, text.size > 0 && strlen(text.data) == text.size);
  return text.data;
}

static void get_fields(Reader *r, Fields *fields) {
  Text names = {0};
  fields->types = get_number(r, UINT64_MAX);
  get_text(r, &names);
  fields->names = names.data;
}

static void get_parameter(Reader *r, Parameter *p, uint32_t room, int depth) {
  enum { DEEPEST = 1024 }; /* more than a compiler nests templates */
  p->name = get_string(r);
  p->type = get_string(r);
  p->kind = (ParameterKind)get_number(r, depth ? PARAMETER_ARRAY : PARAMETER_POINTER);
  p->dtype = (DType)get_number(r, DT_NONE);
  p->lanes = (uint8_t)get_number(r, 4);
  p->is_char = get_number(r, 1);
  p->read_only = get_number(r, 1);
  p->target_align = (uint32_t)get_number(r, UINT32_MAX);
  p->offset = (uint32_t)get_number(r, room);
  p->size = (uint32_t)get_number(r, room - p->offset);
  p->to_pointers = get_number(r, 1);
  get_fields(r, &p->fields);
  require(r, p->lanes > 0);
  if (p->kind == PARAMETER_POINTER) require(r, p->size == sizeof(void *) && p->target_align > 0);
  else if (p->kind <= PARAMETER_VECTOR)
    require(r, p->dtype != DT_NONE && p->size >= (uint32_t)p->lanes * dtypes[p->dtype].size);
  p->is_opaque = get_number(r, 1);
  size_t count = get_number(r, depth < DEEPEST ? r->left : 0);
  require(r, !p->to_pointers || p->kind == PARAMETER_POINTER);
  require(r,
          p->kind == PARAMETER_STRUCT || count == (p->kind == PARAMETER_ARRAY || p->to_pointers));
  for (size_t i = 0; r->status == OK && i < count; i++)
    if ((r->status = VECTOR_PUSH(p->members, (Parameter){0})) == OK)
      get_parameter(r, &p->members.at[i], p->size, depth + 1);
}

static void get_kernel(Reader *r, Signature *kernel) {
  kernel->name = get_string(r);
  kernel->symbol = get_string(r);
  kernel->size = (uint32_t)get_number(r, ARGUMENTS_LIMIT);
  kernel->pdl_safe = get_number(r, 1);
  kernel->uses = (uint8_t)get_number(r, UINT8_MAX);
  for (size_t i = 0, count = get_number(r, kernel->size); r->status == OK && i < count; i++)
    if ((r->status = VECTOR_PUSH(kernel->parameters, (Parameter){0})) == OK)
      get_parameter(r, &kernel->parameters.at[i], kernel->size, 0);
}

static void get_variable(Reader *r, Variable *variable) {
  variable->name = get_string(r);
  variable->symbol = get_string(r);
  variable->size = get_number(r, PTRDIFF_MAX);
  variable->dtype = (DType)get_number(r, DT_NONE - 1);
  variable->constant = get_number(r, 1);
  variable->is_const = get_number(r, 1);
  variable->hidden = get_number(r, 1);
  get_fields(r, &variable->fields);
}

static void get_refusal(Reader *r, Refusal *refusal) {
  refusal->name = get_string(r);
  refusal->why = get_string(r);
}

Status deserialize_body(const void *bytes, size_t size, Program *program) {
  Reader r = {bytes, size};
  get_text(&r, &program->image);
  get_text(&r, &program->ptx);
  get_text(&r, &program->log);
  for (size_t i = 0, count = get_number(&r, size); r.status == OK && i < count; i++)
    if ((r.status = VECTOR_PUSH(program->kernels, (Signature){0})) == OK)
      get_kernel(&r, &program->kernels.at[i]);
  for (size_t i = 0, count = get_number(&r, size); r.status == OK && i < count; i++)
    if ((r.status = VECTOR_PUSH(program->variables, (Variable){0})) == OK)
      get_variable(&r, &program->variables.at[i]);
  for (size_t i = 0, count = get_number(&r, size); r.status == OK && i < count; i++)
    if ((r.status = VECTOR_PUSH(program->refused, (Refusal){0})) == OK)
      get_refusal(&r, &program->refused.at[i]);
  require(&r, r.left == 0);
  if (r.status != OK) program_free(program);
  return r.status;
}

Status deserialize_program(Digest key, const void *bytes, size_t size, Program *program) {
  const char *at = bytes;
  size_t head = sizeof MAGIC + sizeof key;
  if (size < head + sizeof(Digest)) return fail("the cache entry is cut short");
  size -= sizeof(Digest);
  Digest checksum = digest_of(at, size);
  if (memcmp(at, MAGIC, sizeof MAGIC) != 0 || memcmp(at + sizeof MAGIC, &key, sizeof key) != 0 ||
      memcmp(at + size, &checksum, sizeof checksum) != 0)
    return fail("the cache entry is damaged");
  return deserialize_body(at + head, size - head, program);
}
