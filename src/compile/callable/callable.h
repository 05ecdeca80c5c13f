/* A callable is a kernel's PTX, read so that another kernel can run it in its place, with block and
   thread numbers of that kernel's choosing. core/merge builds on these. */
#ifndef GG_COMPILE_CALLABLE_CALLABLE_H
#define GG_COMPILE_CALLABLE_CALLABLE_H

#include "compile/program/program.h"
#include "compile/ptx_words.h"

/* Past this many instructions a kernel is not small. */
enum { INSTRUCTION_LIMIT = 2500 };

/* In microseconds: what the contents of one merged kernel may add to the 65 ms that any takes to
   compile. With the error of our estimates, that keeps it within 0.3 s. */
enum { COMPILE_BUDGET = 210000 };

/* The special registers that a merged kernel supplies: x, y and z of each. */
enum { THREAD_INDEX = 0, BLOCK_INDEX = 3, BLOCK_SIZE = 6, GRID_SIZE = 9, SPECIALS = 12 };

typedef enum OperandKind {
  OPERAND_OTHER, /* a float, a lane's number, a clock: nothing that the analyses can follow */
  OPERAND_INTEGER,
  OPERAND_REGISTER,
  OPERAND_SPECIAL,
  OPERAND_PARAMETER,
  OPERAND_PRIVATE,  /* a variable that no other block can reach, or that none can write */
  OPERAND_DYNAMIC,  /* the dynamic shared memory */
  OPERAND_ARGUMENT, /* of a call */
  OPERAND_LABEL
} OperandKind;

typedef struct Operand {
  Word word;
  OperandKind kind;
  bool is_address; /* it is in brackets, with `offset` added */
  int64_t number;  /* an integer's value, or which one of its kind it is */
  int64_t offset;
} Operand;

enum { NO_REGISTER = -1 };

/* The operands of a vector are listed one by one. */
typedef struct Instruction {
  Word opcode;
  const char *start; /* of its text, with the guard */
  int32_t guard;     /* the predicate that it is under, or NO_REGISTER */
  int32_t target;    /* of a branch: an instruction, or their count for the end */
  uint32_t first_operand;
  uint16_t operands, results; /* the results come first */
  bool in_loop;
} Instruction;

/* It borrows the PTX and the signature. */
typedef struct Callable {
  const char *refusal; /* why it must be launched by itself, or null */
  const Signature *signature;
  uint64_t key;            /* a digest of its text */
  const char *start, *end; /* of what lies between its braces */
  VECTOR(Instruction) instructions;
  VECTOR(Operand) operands;
  VECTOR(Word) tables; /* the declarations of the math library's tables that it reads */
  uint32_t registers;
  uint32_t compile_time; /* an estimate, in microseconds */
  bool loops, has_shared, has_barriers, has_warp_syncs;
  struct Footprint *footprint; /* the latest: see footprint.h */
} Callable;

/* A kernel that cannot be a callable is no failure: it gets a refusal. A `trusted` one is of our
   own making. It may read the clock, wait for blocks with lower numbers and decide a loop, and its
   barriers are known to be reached by whole blocks. */
Status callable_new(const char *ptx, const Signature *signature, bool trusted, Callable **out);
void callable_free(Callable *callable);

/* Appends the statement that runs it, for a function of kernels/merged.h. */
void callable_write_asm(const Callable *callable, Text *text);

/* What the files of this folder share. */

#define FOR_INSTRUCTIONS(i, callable)                                                              \
  for (const Instruction *i = (callable)->instructions.at;                                         \
       i < (callable)->instructions.at + (callable)->instructions.count; i++)

static inline const Operand *operands_of(const Callable *callable, const Instruction *instruction) {
  return callable->operands.at + instruction->first_operand;
}

static inline bool is_warp_sync(Word opcode) {
  return word_has_stem(opcode, "shfl vote match redux ") ||
         (word_has_stem(opcode, "bar ") && word_has_suffix(opcode, "warp "));
}

static inline bool is_barrier(Word opcode) {
  return word_has_stem(opcode, "bar barrier ") && !is_warp_sync(opcode);
}

/* Each of these may set the refusal. */
Status callable_parse(Callable *callable, const char *ptx, bool trusted);
Status callable_check_syncs(Callable *callable);

#endif
