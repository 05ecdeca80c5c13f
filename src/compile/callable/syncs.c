/* Whether every thread that a barrier or a shuffle waits for is sure to get there.

   CUDA does not wait for threads that have exited. But in a merged kernel a thread that returns
   goes on to the next callable, and its block would hang. So a barrier must not depend on a branch
   that the threads of a block can take differently, nor a shuffle on one that those of a warp can.

   Each register gets a spread: the least group within which its value can differ. That starts at
   the thread's number and at loads, and passes to whatever is computed from them. A branch on such
   a value spreads the instructions from there to where its two ways are sure to meet, which is its
   immediate post-dominator, and with them their results. All this repeats until nothing changes. */
#include "compile/callable/callable.h"

typedef enum Spread { NO_SPREAD, BETWEEN_WARPS, WITHIN_WARPS } Spread;

/* Of an instruction. One more stands for the end. */
typedef struct Point {
  int32_t meets;  /* its immediate post-dominator, or -1 if it never ends */
  int32_t number; /* in a depth-first walk back from the end, on leaving it */
  int32_t visit;
  uint8_t spread, spreads; /* of getting here, and what its branch has passed on */
} Point;

typedef struct Register {
  uint8_t spread, writers;
  bool is_thread_x;
} Register;

typedef struct Checker {
  const Callable *callable;
  int32_t end, visits;
  Point *points;
  Register *registers;
  int32_t *stack;
  bool changed;
} Checker;

/* Returns how many there are. */
static int successors(const Checker *c, int32_t at, int32_t next[2]) {
  const Instruction *i = &c->callable->instructions.at[at];
  bool branches = word_has_stem(i->opcode, "bra ");
  bool jumps = branches || word_has_stem(i->opcode, "ret exit trap ");
  next[0] = branches ? i->target : jumps ? c->end : at + 1;
  next[1] = at + 1;
  return jumps && i->guard != NO_REGISTER ? 2 : 1;
}

/* --- Post-dominators, after Cooper, Harvey and Kennedy (2001) --- */

/* A point is numbered after one of its successors, so the end has the lowest number, and each
   point's post-dominators have lower ones than it does. */
static void number_points(Checker *c) {
  int32_t count = c->points[c->end].number = 1, next[2];
  for (int32_t before = 0; before < count;) {
    before = count;
    for (int32_t at = c->end - 1; at >= 0; at--)
      for (int n = c->points[at].number ? 0 : successors(c, at, next); n-- > 0;)
        if (c->points[next[n]].number && !c->points[at].number) c->points[at].number = ++count;
  }
}

static int32_t common_point(const Checker *c, int32_t a, int32_t b) {
  while (a != b) {
    if (c->points[a].number > c->points[b].number) a = c->points[a].meets;
    else b = c->points[b].meets;
  }
  return a;
}

/* False if some instruction can never reach the end. */
static bool find_meetings(Checker *c) {
  number_points(c);
  for (int32_t at = 0; at < c->end; at++) {
    if (!c->points[at].number) return false;
    c->points[at].meets = -1;
    c->stack[c->points[at].number - 2] = at;
  }
  c->points[c->end].meets = c->end;
  for (bool changed = true; changed;) {
    changed = false;
    for (int32_t k = 0; k < c->end; k++) {
      int32_t at = c->stack[k], meets = -1, next[2];
      for (int n = successors(c, at, next); n-- > 0;)
        if (c->points[next[n]].meets >= 0)
          meets = meets < 0 ? next[n] : common_point(c, meets, next[n]);
      changed |= meets != c->points[at].meets;
      c->points[at].meets = meets;
    }
  }
  return true;
}

/* --- Spreads --- */

static void widen(Checker *c, uint8_t *spread, Spread to) {
  if (*spread < to) *spread = (uint8_t)to, c->changed = true;
}

static Spread spread_of(const Checker *c, const Operand *operand) {
  if (operand->kind == OPERAND_REGISTER) return c->registers[operand->number].spread;
  if (operand->kind == OPERAND_SPECIAL && operand->number < BLOCK_INDEX) return WITHIN_WARPS;
  return operand->kind == OPERAND_OTHER && *operand->word.at == '%' ? WITHIN_WARPS : NO_SPREAD;
}

/* As in threadIdx.x / 32 or threadIdx.x < 32. A kernel that syncs its warps is merged only if the
   rows of its blocks are whole warps. */
static bool tells_warps_apart(const Checker *c, const Instruction *i) {
  const Operand *o = operands_of(c->callable, i);
  if (i->operands != 3 || o[1].kind != OPERAND_REGISTER || o[2].kind != OPERAND_INTEGER ||
      !c->registers[o[1].number].is_thread_x)
    return false;
  if (word_has_stem(i->opcode, "shr ")) return o[2].number >= 5;
  if (!word_has_stem(i->opcode, "setp ")) return false;
  return word_has_suffix(i->opcode, "lt ge ")
             ? o[2].number % 32 == 0
             : word_has_suffix(i->opcode, "le gt ") && o[2].number % 32 == 31;
}

static Spread spread_of_results(const Checker *c, const Instruction *i) {
  if (is_barrier(i->opcode)) return NO_SPREAD;
  if (tells_warps_apart(c, i)) return BETWEEN_WARPS;
  if (is_warp_sync(i->opcode) || word_has_stem(i->opcode, "atom addc subc madc ") ||
      (word_has_stem(i->opcode, "ld ") && !word_has_suffix(i->opcode, "param ")) ||
      (word_has_stem(i->opcode, "cvta ") && word_has_suffix(i->opcode, "local ")))
    return WITHIN_WARPS;
  Spread spread = NO_SPREAD;
  for (int n = i->results; n < i->operands; n++) {
    Spread own = spread_of(c, &operands_of(c->callable, i)[n]);
    if (spread < own) spread = own;
  }
  return spread;
}

static void spread_branch(Checker *c, int32_t branch, Spread spread) {
  int32_t count = 1, next[2];
  c->points[branch].spreads = (uint8_t)spread;
  c->points[c->points[branch].meets].visit = ++c->visits;
  c->stack[0] = branch;
  while (count > 0)
    for (int n = successors(c, c->stack[--count], next); n-- > 0;) {
      Point *point = &c->points[next[n]];
      if (point->visit == c->visits) continue;
      point->visit = c->visits;
      widen(c, &point->spread, spread);
      c->stack[count++] = next[n];
    }
}

/* Returns the spread of whether the instruction runs. */
static Spread follow(Checker *c, int32_t at) {
  const Instruction *i = &c->callable->instructions.at[at];
  Spread guard = i->guard == NO_REGISTER ? NO_SPREAD : c->registers[i->guard].spread;
  Spread runs = guard > c->points[at].spread ? guard : c->points[at].spread;
  if (guard > c->points[at].spreads && successors(c, at, (int32_t[2]){0}) == 2)
    spread_branch(c, at, guard);
  for (const Operand *o = operands_of(c->callable, i); o < operands_of(c->callable, i) + i->results;
       o++) {
    if (o->kind != OPERAND_REGISTER) continue;
    widen(c, &c->registers[o->number].spread, runs);
    widen(c, &c->registers[o->number].spread, spread_of_results(c, i));
  }
  return runs;
}

static void find_thread_numbers(Checker *c) {
  FOR_INSTRUCTIONS(i, c->callable) {
    const Operand *o = operands_of(c->callable, i);
    for (int n = 0; n < i->results; n++) {
      if (o[n].kind != OPERAND_REGISTER) continue;
      Register *result = &c->registers[o[n].number];
      result->is_thread_x = !result->writers && word_has_stem(i->opcode, "mov ") &&
                            i->operands == 2 && o[1].kind == OPERAND_SPECIAL &&
                            o[1].number == THREAD_INDEX;
      result->writers = 1;
    }
  }
}

static bool all_arrive(Checker *c) {
  if (!find_meetings(c)) return false;
  find_thread_numbers(c);
  do {
    c->changed = false;
    for (int32_t at = 0; at < c->end; at++) {
      Word opcode = c->callable->instructions.at[at].opcode;
      Spread runs = follow(c, at);
      if ((runs > NO_SPREAD && is_barrier(opcode)) ||
          (runs > BETWEEN_WARPS && is_warp_sync(opcode)))
        return false;
    }
  } while (c->changed);
  return true;
}

Status callable_check_syncs(Callable *callable) {
  if (!callable->has_barriers && !callable->has_warp_syncs) return OK;
  size_t count = callable->instructions.count;
  Checker c = {callable, (int32_t)count};
  bool has_room = (c.points = mem_array(count + 1, sizeof(Point))) &&
                  (c.registers = mem_array(callable->registers + 1, sizeof(Register))) &&
                  (c.stack = mem_array(count + 1, sizeof(int32_t)));
  if (has_room && !all_arrive(&c))
    callable->refusal = "some of its threads may return before a barrier or a shuffle";
  mem_free(c.points);
  mem_free(c.registers);
  mem_free(c.stack);
  return has_room ? OK : FAILED;
}
