/* The callable is run on what is known of its values, and not on the values themselves: see
   affine.h. Sizes and integer arguments are constants, and a thread's coordinates are unknowns.

   Branches are ignored. A register that is written in several places gets a value that covers them
   all, and the instructions are gone through again until no value changes. So a footprint may take
   in bytes that a guard such as `if (i < n)` keeps the kernel from, but it never misses any. Each
   load, store and atomic then adds its address to the pattern of the parameter that it is based on.

   An offset from a parameter is taken to stay in its storage: see core/merge/step.c. */
#include "compile/callable/footprint.h"

#include <stdlib.h>

#include "base/map.h"
#include "compile/callable/affine.h"

enum { ROUND_LIMIT = 12 };

typedef struct Tracer {
  const Callable *callable;
  const uint32_t *extents;
  const char *arguments;
  Affine *registers;
  bool changed;
} Tracer;

/* --- Types --- */

/* The last suffix of an opcode, and the opcode without it. */
static Word take_suffix(Word *opcode) {
  const char *dot = memrchr(opcode->at, '.', opcode->size);
  Word suffix = dot ? (Word){dot + 1, (size_t)(opcode->at + opcode->size - dot - 1)} : (Word){""};
  opcode->size -= dot ? suffix.size + 1 : 0;
  return suffix;
}

static IntegerType integer_type(Word suffix) {
  if (!word_has_stem(suffix, "s8 u8 b8 s16 u16 b16 s32 u32 b32 s64 u64 b64 "))
    return (IntegerType){0};
  return (IntegerType){(int)strtol(suffix.at + 1, NULL, 10), *suffix.at == 's'};
}

/* Of a load, a store or an atomic; 0 if it is not understood. */
static int64_t access_size(Word opcode) {
  int64_t lanes = word_has_suffix(opcode, "v2 ")   ? 2
                  : word_has_suffix(opcode, "v4 ") ? 4
                  : word_has_suffix(opcode, "v8 ") ? 8
                                                   : 1;
  Word type = take_suffix(&opcode);
  if (word_has_stem(type, "f16x2 bf16x2 ")) return 4 * lanes;
  if (word_has_stem(type, "f16 bf16 ")) return 2 * lanes;
  bool sized = integer_type(type).bits || word_has_stem(type, "f32 f64 b128 ");
  return sized ? strtol(type.at + 1, NULL, 10) / 8 * lanes : 0;
}

/* --- Values --- */

static Affine value_of(const Tracer *t, const Operand *operand) {
  Affine value = affine_constant(0);
  switch (operand->kind) {
    case OPERAND_INTEGER: return affine_constant(operand->number);
    case OPERAND_REGISTER: return t->registers[operand->number];
    case OPERAND_SPECIAL:
      if (operand->number >= BLOCK_SIZE) value.constant = t->extents[operand->number - BLOCK_SIZE];
      else value.steps[operand->number] = t->extents[operand->number] > 1;
      return value;
    case OPERAND_OTHER: return affine_unknown(BASE_NONE);
    default: return affine_unknown(BASE_PRIVATE);
  }
}

static Affine load_parameter(const Tracer *t, const Operand *from, int lane, IntegerType type) {
  if (from->kind != OPERAND_PARAMETER) return affine_unknown(BASE_NONE);
  const Parameter *parameter = &t->callable->signature->parameters.at[from->number];
  int64_t size = type.bits / 8, offset = from->offset + lane * size, value = 0;
  if (parameter->kind == PARAMETER_POINTER)
    return size == 8 && offset == 0 ? (Affine){from->number} : affine_unknown(BASE_LOST);
  if (!size || !parameter_is_followed(parameter) || offset < 0 || offset > parameter->size - size)
    return affine_unknown(BASE_NONE);
  memcpy(&value, t->arguments + parameter->offset + offset, (size_t)size);
  return affine_extend(affine_constant(value), type, t->extents);
}

/* Of an instruction that takes a value and a constant. */
static Affine with_constant(const Tracer *t, Word opcode, IntegerType type, Affine a, Affine b) {
  Affine unknown =
      affine_unknown(a.base == BASE_NONE && b.base == BASE_NONE ? BASE_NONE : BASE_LOST);
  b = affine_extend(b, type, t->extents);
  if (!affine_is_constant(&b)) return unknown;
  int64_t n = b.constant;
  if (word_has_stem(opcode, "shl shr ") && (n < 0 || n >= type.bits || n > 57)) return unknown;
  if (word_has_stem(opcode, "shl ")) return affine_multiply(a, affine_constant(INT64_C(1) << n));
  a = affine_extend(a, type, t->extents);
  if (word_has_stem(opcode, "and ")) return affine_and(a, n, t->extents);
  if (word_has_stem(opcode, "shr ")) return affine_divide(a, INT64_C(1) << n, false, t->extents);
  return affine_divide(a, n, word_has_stem(opcode, "rem "), t->extents);
}

/* `opcode` lacks its type. False if the result is not known. */
static bool calculate(const Tracer *t, Word opcode, IntegerType type, Affine *in, int count,
                      Affine *out) {
  const Affine minus_one = affine_constant(-1);
  if (word_is(opcode, "mul.wide") || word_is(opcode, "mad.wide"))
    for (int i = 0; i < 2 && i < count; i++) in[i] = affine_extend(in[i], type, t->extents);
  else if (word_has_stem(opcode, "mul mad ") && !word_has_suffix(opcode, "lo ")) return false;
  if (count == 1 && (word_is(opcode, "mov") || word_has_stem(opcode, "cvta "))) *out = in[0];
  else if (count == 1 && word_is(opcode, "neg")) *out = affine_multiply(in[0], minus_one);
  else if (count == 1 && word_is(opcode, "not"))
    *out = affine_add(affine_multiply(in[0], minus_one), minus_one);
  else if (count == 2 && word_is(opcode, "add")) *out = affine_add(in[0], in[1]);
  else if (count == 2 && word_is(opcode, "sub"))
    *out = affine_add(in[0], affine_multiply(in[1], minus_one));
  else if (count == 2 && word_has_stem(opcode, "mul ")) *out = affine_multiply(in[0], in[1]);
  else if (count == 3 && word_has_stem(opcode, "mad "))
    *out = affine_add(affine_multiply(in[0], in[1]), in[2]);
  else if (count == 3 && word_is(opcode, "selp")) *out = affine_join(in[0], in[1], true);
  else if (count == 2 && word_is(opcode, "or")) *out = affine_or(in[0], in[1], t->extents);
  else if (count == 2 && word_has_stem(opcode, "shl shr and div rem "))
    *out = with_constant(t, opcode, type, in[0], in[1]);
  else if (count == 1 && word_has_stem(opcode, "cvt ")) {
    IntegerType to = integer_type(take_suffix(&opcode));
    if (!word_is(opcode, "cvt")) return false;
    *out = affine_extend(affine_extend(in[0], type, t->extents), to, t->extents);
  } else return false;
  return true;
}

/* BASE_UNSET while an operand has no value yet. */
static Affine evaluate(const Tracer *t, const Instruction *i, int result) {
  const Operand *operands = operands_of(t->callable, i) + i->results;
  int count = i->operands - i->results;
  Word opcode = i->opcode;
  IntegerType type = integer_type(take_suffix(&opcode));
  if (count > 0 && word_has_stem(opcode, "ld ") && word_has_suffix(opcode, "param "))
    return load_parameter(t, operands, result, type);
  if (word_has_stem(opcode, "ld atom setp ")) return affine_unknown(BASE_NONE);
  Affine in[3], out = affine_unknown(BASE_NONE), known;
  for (int n = 0; n < count; n++) {
    Affine value = value_of(t, &operands[n]);
    if (value.base == BASE_UNSET) return value;
    if (value.base != BASE_NONE) out.base = BASE_LOST;
    if (n < 3) in[n] = value;
  }
  bool is_plain = type.bits && i->results == 1 && count <= 3;
  return is_plain && calculate(t, opcode, type, in, count, &known) ? known : out;
}

static void trace(Tracer *t) {
  FOR_INSTRUCTIONS(i, t->callable) {
    for (int n = 0; n < i->results; n++) {
      const Operand *result = &operands_of(t->callable, i)[n];
      if (result->kind != OPERAND_REGISTER) continue;
      Affine value = evaluate(t, i, n), *old = &t->registers[result->number];
      if (value.base == BASE_UNSET) continue;
      value = affine_join(*old, value, false);
      t->changed |= memcmp(old, &value, sizeof value) != 0;
      *old = value;
    }
  }
}

/* A register that was never written, or only from such, could hold anything. */
static bool settle_unset(Tracer *t) {
  bool any = false;
  for (uint32_t r = 0; r < t->callable->registers; r++)
    if (t->registers[r].base == BASE_UNSET) t->registers[r] = affine_unknown(BASE_NONE), any = true;
  return any;
}

/* --- Patterns --- */

static bool fits_pattern(int64_t n) { return n < INT32_MAX / 2 && n > -INT32_MAX / 2; }

static AccessPattern pattern_of(const Affine *address, int64_t size) {
  bool known = size && address->period != 1 && fits_pattern(address->slack + size);
  AccessPattern pattern = {address->constant, (int32_t)(address->slack + size),
                           (int32_t)address->period};
  for (int i = 0; i < COORDINATES; i++) {
    known &= fits_pattern(address->steps[i]);
    pattern.steps[i] = (int32_t)address->steps[i];
  }
  return known ? pattern : (AccessPattern){0};
}

AccessPattern access_union(AccessPattern a, AccessPattern b) {
  if (!a.width || !b.width || memcmp(a.steps, b.steps, sizeof a.steps) != 0)
    return (AccessPattern){0};
  for (int32_t rest = b.period, next; rest; rest = next) next = a.period % rest, a.period = rest;
  int64_t apart = b.start - a.start;
  if (a.period) {
    apart %= a.period;
    if (2 * llabs(apart) > a.period) apart -= apart < 0 ? -a.period : a.period;
  }
  int64_t lo = apart < 0 ? apart : 0, hi = apart + b.width > a.width ? apart + b.width : a.width;
  if (!fits_pattern(hi - lo)) return (AccessPattern){0};
  a.start += lo;
  a.width = (int32_t)(hi - lo);
  return a;
}

static void add_pattern(bool *any, AccessPattern *all, AccessPattern one) {
  *all = *any ? access_union(*all, one) : one;
  *any = true;
}

static void add_access(const Tracer *t, const Instruction *i, Footprint *footprint) {
  if (!word_has_stem(i->opcode, "ld st atom red ") ||
      word_has_suffix(i->opcode, "param shared shared::cta local "))
    return;
  const Operand *operand = operands_of(t->callable, i) + i->results;
  Affine address = i->operands > i->results && operand->is_address
                       ? affine_add(value_of(t, operand), affine_constant(operand->offset))
                       : affine_unknown(BASE_LOST);
  footprint->wanders |= address.base < 0 && address.base != BASE_PRIVATE;
  if (address.base < 0) return;
  PointerUse *use = &footprint->uses[address.base];
  AccessPattern pattern = pattern_of(&address, access_size(i->opcode));
  if (word_has_stem(i->opcode, "ld ")) add_pattern(&use->reads, &use->read, pattern);
  else add_pattern(&use->writes, &use->written, pattern);
}

static Status find_footprint(Tracer *t, Footprint *footprint) {
  const Callable *callable = t->callable;
  if (!(t->registers = mem_array(callable->registers + 1, sizeof(Affine)))) return FAILED;
  for (uint32_t r = 0; r < callable->registers; r++) t->registers[r].base = BASE_UNSET;
  int rounds = 0;
  do {
    t->changed = false;
    trace(t);
  } while ((t->changed || settle_unset(t)) && ++rounds < ROUND_LIMIT);
  footprint->wanders = rounds == ROUND_LIMIT;
  FOR_INSTRUCTIONS(i, callable) add_access(t, i, footprint);
  mem_free(t->registers);
  return OK;
}

static uint64_t footprint_key(const Signature *signature, const uint32_t extents[COORDINATES],
                              const void *arguments) {
  uint64_t key = 1;
  for (int i = 0; i < COORDINATES; i += 2)
    key = key_mix(key, (uint64_t)extents[i] << 32 | extents[i + 1]);
  for (size_t i = 0; i < signature->parameters.count; i++) {
    const Parameter *parameter = &signature->parameters.at[i];
    for (uint32_t at = 0; at < parameter->size && parameter_is_followed(parameter); at += 8) {
      uint64_t part = 0;
      memcpy(&part, (const char *)arguments + parameter->offset + at,
             parameter->size - at < 8 ? parameter->size - at : 8);
      key = key_mix(key, part);
    }
  }
  return key;
}

Status callable_footprint(Callable *callable, const uint32_t extents[COORDINATES],
                          const void *arguments, const Footprint **out) {
  uint64_t key = footprint_key(callable->signature, extents, arguments);
  size_t size = sizeof(Footprint) + callable->signature->parameters.count * sizeof(PointerUse);
  if (!callable->footprint && !(callable->footprint = mem_alloc(size))) return FAILED;
  *out = callable->footprint;
  if (callable->footprint->key == key) return OK;
  memset(callable->footprint, 0, size);
  TRY(find_footprint(&(Tracer){callable, extents, arguments}, callable->footprint));
  callable->footprint->key = key;
  return OK;
}
