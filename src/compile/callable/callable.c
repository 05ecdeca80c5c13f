/* Reading a callable, and the doubts about it that its parse alone does not settle. */
#include "compile/callable/callable.h"

#include <stdlib.h>

#include "base/map.h"
#include "compile/serialize.h"

static void mark_results(const Callable *callable, const Instruction *i, bool *marks,
                         bool *changed) {
  for (const Operand *o = operands_of(callable, i); o < operands_of(callable, i) + i->results; o++)
    if (o->kind == OPERAND_REGISTER && !marks[o->number]) *changed = marks[o->number] = true;
}

static bool reads_marked(const Callable *callable, const Instruction *i, const bool *marks) {
  const Operand *operands = operands_of(callable, i);
  for (const Operand *o = operands + i->results; o < operands + i->operands; o++)
    if (o->kind == OPERAND_REGISTER && marks[o->number]) return true;
  return false;
}

/* --- Rounding --- */

/* Float arithmetic that names no rounding is the assembler's to contract. */
static bool rounds_freely(Word opcode) {
  return word_has_suffix(opcode, "f32 f64 f16 f16x2 bf16 bf16x2 f32x2 ") &&
         !word_has_suffix(opcode, "rn rz rm rp ");
}

/* A product with 1, 2, 4 and so on is not rounded, short of overflow. */
static bool is_power_of_two(Word number) {
  if (!starts_with(number.at, "0f") && !starts_with(number.at, "0d")) return false;
  int fraction = number.at[1] == 'f' ? 23 : 52, bias = number.at[1] == 'f' ? 127 : 1023;
  uint64_t bits = strtoull(number.at + 2, NULL, 16);
  return bits << (64 - fraction) == 0 && (int)(bits >> fraction & (2 * (unsigned)bias + 1)) >= bias;
}

/* The assembler ends an approximate quotient with a product. So it does a reciprocal, if that must
   be scaled to keep subnormal numbers. */
static bool is_free_product(const Callable *callable, const Instruction *i) {
  if (!rounds_freely(i->opcode)) return false;
  if (word_has_stem(i->opcode, "mul "))
    return !(i->operands == 3 && is_power_of_two(operands_of(callable, i)[2].word));
  return word_has_stem(i->opcode, word_has_suffix(i->opcode, "ftz ") ? "div " : "div rcp ");
}

/* The compiler makes most FMAs itself, and leaves the assembler the products that are far from
   their sums. In another kernel that might choose otherwise, and the last bit would differ. */
static bool may_contract(const Callable *callable, bool *products) {
  for (bool changed = true; changed;) {
    changed = false;
    FOR_INSTRUCTIONS(i, callable) {
      bool has_product = reads_marked(callable, i, products);
      if (has_product && word_has_stem(i->opcode, "add sub ") && rounds_freely(i->opcode))
        return true;
      if (is_free_product(callable, i) || (has_product && word_has_stem(i->opcode, "mov neg abs ")))
        mark_results(callable, i, products, &changed);
    }
  }
  return false;
}

/* --- Spinning --- */

/* A merged kernel may run one block after another, so a block must not wait for a later one. To
   wait, a loop needs a load that is not cached, a fence, or the answer of an atomic. */
static bool may_spin(const Callable *callable, bool *answers) {
  FOR_INSTRUCTIONS(i, callable) {
    if (!i->in_loop || word_has_suffix(i->opcode, "shared local ")) continue;
    if (word_has_stem(i->opcode, "atom ")) mark_results(callable, i, answers, &(bool){0});
    if (word_has_stem(i->opcode, "membar fence ") ||
        (word_has_stem(i->opcode, "ld ") &&
         word_has_suffix(i->opcode, "volatile relaxed acquire cg cv ")))
      return true;
  }
  FOR_INSTRUCTIONS(i, callable) if (reads_marked(callable, i, answers)) return true;
  return false;
}

static Status doubt(Callable *callable, bool (*test)(const Callable *, bool *), const char *why) {
  bool *marks = mem_alloc(callable->registers + 1);
  if (!marks) return FAILED;
  if (!callable->refusal && test(callable, marks)) callable->refusal = why;
  mem_free(marks);
  return OK;
}

/* --- Compiling --- */

/* These are fitted to NVRTC 13.0 on a server's core. The assembler expands an exact division or
   root into a routine with branches, and unrolls a loop unless, like ours, it says not to. */
static uint32_t compile_time(const Callable *callable, const Instruction *i, bool trusted) {
  uint32_t time = i->in_loop ? 100 : 30;
  if (word_has_stem(i->opcode, "ld st atom red ") && !word_has_suffix(i->opcode, "param "))
    return time + 90;
  if (word_has_stem(i->opcode, "div rem rcp sqrt ") && !word_has_suffix(i->opcode, "approx "))
    return word_has_suffix(i->opcode, "f32 ") ? 1300 : 2200;
  if (!word_has_stem(i->opcode, "bra ")) return time;
  return time + (!trusted && i->target <= i - callable->instructions.at ? 1800 : 120);
}

static Status examine(Callable *callable, const char *ptx, bool trusted) {
  TRY(callable_parse(callable, ptx, trusted));
  if (callable->refusal) return OK;
  FOR_INSTRUCTIONS(i, callable) {
    callable->loops |= i->in_loop;
    callable->compile_time += compile_time(callable, i, trusted);
  }
  if (callable->compile_time > COMPILE_BUDGET)
    return callable->refusal = "it would take too long to compile again", OK;
  callable->key =
      key_mix(digest_of(callable->start, (size_t)(callable->end - callable->start)).low, trusted);
  /* A loop is compiled for its steps' places in the table, which follow from these. */
  for (size_t i = 0; i < callable->signature->parameters.count; i++) {
    const Parameter *parameter = &callable->signature->parameters.at[i];
    callable->key = key_mix(callable->key, (uint64_t)parameter->offset << 32 | parameter->size);
  }
  if (!trusted) {
    TRY(callable_check_syncs(callable));
    TRY(doubt(callable, may_spin, "it may wait for other blocks"));
  }
  return doubt(callable, may_contract, "a product and a sum in it might be rounded otherwise");
}

Status callable_new(const char *ptx, const Signature *signature, bool trusted, Callable **out) {
  Callable *callable = mem_alloc(sizeof *callable);
  if (!callable) return FAILED;
  callable->signature = signature;
  Status status = examine(callable, ptx, trusted);
  if (status == OK) *out = callable;
  else callable_free(callable);
  return status;
}

void callable_free(Callable *callable) {
  if (!callable) return;
  mem_free(callable->instructions.at);
  mem_free(callable->operands.at);
  mem_free(callable->tables.at);
  mem_free(callable->footprint);
  mem_free(callable);
}
