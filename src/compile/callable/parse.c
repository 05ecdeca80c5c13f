/* Reads one .entry into instructions. Whatever is not on the lists here is refused, so the analyses
   never meet an instruction or a name whose effects they do not know. */
#include <ctype.h>
#include <stdlib.h>

#include "base/map.h"
#include "compile/callable/callable.h"
#include "compile/serialize.h"

#define WITH_RESULTS                                                                               \
  "mov ld cvta cvt add sub mul mad fma setp selp and or xor not shl shr div rem neg abs min max "  \
  "atom shfl vote match redux set slct mul24 mad24 addc subc madc sad popc clz bfind brev bfe "    \
  "bfi prmt lop3 shf cnot dp4a dp2a rcp sqrt rsqrt sin cos lg2 ex2 tanh copysign testp "
#define WITHOUT_RESULTS                                                                            \
  "st bra ret exit trap red bar barrier membar fence prefetch griddepcontrol call "

#define UNUSUAL "it has an instruction that merging does not know"
#define CALLS "it calls a function, as printf and assert do"

typedef struct Name {
  OperandKind kind;
  int64_t number;
} Name;

typedef struct Parser {
  Callable *callable;
  const char *ptx;
  bool trusted;
  Word word;
  Map known; /* 1 + the index in `names`, by a digest of the word */
  VECTOR(Name) names;
  int64_t arguments; /* of the call that is being set up */
} Parser;

static void advance(Parser *p) { p->word = word_after(p->word); }
static bool in_statement(const Parser *p) { return *p->word.at && *p->word.at != ';'; }

static Status refuse(Parser *p, const char *why) {
  if (!p->callable->refusal) p->callable->refusal = why;
  return OK;
}

/* --- Names --- */

static uint64_t key_of(Word word) { return digest_of(word.at, word.size).low | 1; }

static const Name *find(const Parser *p, Word word) {
  uintptr_t place = (uintptr_t)map_get(&p->known, key_of(word));
  return place ? &p->names.at[place - 1] : NULL;
}

/* Inline assembly has scopes, which are ignored: two registers of one name count as one, which can
   only make the analyses know less. */
static Status declare(Parser *p, Word word, OperandKind kind, int64_t number) {
  const Name *old = find(p, word);
  if (old && (old->kind != kind || kind == OPERAND_LABEL)) return refuse(p, UNUSUAL);
  if (old && kind == OPERAND_REGISTER) return OK;
  if (kind == OPERAND_REGISTER) number = p->callable->registers++;
  TRY(VECTOR_PUSH(p->names, (Name){kind, number}));
  return map_set(&p->known, key_of(word), (void *)p->names.count); /* NOLINT(*-int-to-ptr) */
}

/* Whether it is one of those that `.reg %r<9>` declares. */
static bool is_numbered_register(const Parser *p, Word word) {
  while (word.size && isdigit((unsigned char)word.at[word.size - 1])) word.size--;
  const Name *family = find(p, word);
  return family && family->kind == OPERAND_REGISTER;
}

/* The line before the kernel that starts with `start` and declares the array `word`. */
static Word find_declaration(const Parser *p, const char *start, Word word) {
  for (const char *line = p->ptx; line < p->callable->start; line += strcspn(line, "\n") + 1) {
    size_t size = strcspn(line, "\n");
    const char *end = starts_with(line, start) ? memchr(line, '[', size) : NULL;
    const char *name = end ? (const char *)memrchr(line, ' ', (size_t)(end - line)) + 1 : NULL;
    if (name && name + word.size == end && memcmp(name, word.at, word.size) == 0)
      return (Word){line, size};
  }
  return (Word){0};
}

/* A merged kernel aligns its own to 16 bytes. With more, a kernel may work on the low bits of an
   address, as a swizzle does. */
static Status declare_dynamic(Parser *p, Word word, Word declaration) {
  static const char start[] = ".extern .shared .align ";
  if (starts_with(declaration.at, start) && strtol(declaration.at + strlen(start), NULL, 10) > 16)
    return refuse(p, "its dynamic shared memory is aligned to more than 16 bytes");
  p->callable->has_shared = true;
  return declare(p, word, OPERAND_DYNAMIC, 0);
}

static Status declare_outsider(Parser *p, Word word) {
  static const char *const specials[SPECIALS] = {"%tid.x",   "%tid.y",    "%tid.z",    "%ctaid.x",
                                                 "%ctaid.y", "%ctaid.z",  "%ntid.x",   "%ntid.y",
                                                 "%ntid.z",  "%nctaid.x", "%nctaid.y", "%nctaid.z"};
  for (int i = 0; i < SPECIALS; i++)
    if (word_is(word, specials[i])) return declare(p, word, OPERAND_SPECIAL, i);
  if (word_is(word, "WARP_SZ")) return declare(p, word, OPERAND_INTEGER, 32);
  if (word_has_stem(word, "_ %laneid ") || starts_with(word.at, "%lanemask_") ||
      (p->trusted && word_has_stem(word, "%globaltimer cudaGraphSetConditional ")))
    return declare(p, word, OPERAND_OTHER, 0);
  if (*word.at == '%') return refuse(p, "it reads a clock, or asks where on the GPU it runs");
  Word dynamic = find_declaration(p, ".extern .shared ", word);
  if (dynamic.at) return declare_dynamic(p, word, dynamic);
  if (starts_with(word.at, "$str")) return refuse(p, CALLS); /* the text for one comes first */
  Word table = find_declaration(p, ".global ", word);
  if (!table.at || !starts_with(word.at, "__cudart_"))
    return refuse(p, "it uses a variable of its module");
  TRY(VECTOR_PUSH(p->callable->tables, table));
  return declare(p, word, OPERAND_PRIVATE, 0);
}

static Status read_name(Parser *p, Operand *operand) {
  Word word = operand->word;
  if (!find(p, word))
    TRY(is_numbered_register(p, word) ? declare(p, word, OPERAND_REGISTER, 0)
                                      : declare_outsider(p, word));
  const Name *name = find(p, word);
  if (name) operand->kind = name->kind, operand->number = name->number;
  return OK;
}

/* --- Statements --- */

static Status read_declaration(Parser *p) {
  Word space = p->word;
  OperandKind kind = starts_with(space.at, ".reg") ? OPERAND_REGISTER
                     : word_is(space, ".param")    ? OPERAND_ARGUMENT
                                                   : OPERAND_PRIVATE;
  if (kind == OPERAND_PRIVATE && !word_has_suffix(space, "shared local pragma "))
    return refuse(p, UNUSUAL);
  if (kind == OPERAND_ARGUMENT && !p->trusted) return refuse(p, CALLS);
  p->callable->has_shared |= word_is(space, ".shared");
  for (advance(p); in_statement(p); advance(p))
    if (word_is_name(p->word) && !word_is(space, ".pragma"))
      TRY(declare(p, p->word, kind, kind == OPERAND_ARGUMENT ? p->arguments++ : 0));
  return OK;
}

/* Floats are written as 0f or 0d and their bits, or with a point. */
static void read_number(Operand *operand, bool negative) {
  char *end;
  uint64_t value = strtoull(operand->word.at, &end, 0);
  if (end + (*end == 'U') != operand->word.at + operand->word.size) return;
  operand->kind = OPERAND_INTEGER;
  operand->number = (int64_t)(negative ? -value : value);
}

static Status read_operands(Parser *p, Instruction *instruction) {
  Callable *callable = p->callable;
  Word opcode = instruction->opcode;
  bool is_result = word_has_stem(opcode, WITH_RESULTS) ||
                   (is_barrier(opcode) && word_has_suffix(opcode, "red "));
  bool in_vector = false, in_address = false, negative = false, is_offset = false;
  for (advance(p); in_statement(p); advance(p)) {
    char c = *p->word.at;
    Operand operand = {p->word, .is_address = in_address};
    if (word_is_name(p->word) && word_has_stem(opcode, "bra ")) {
      operand.kind = OPERAND_LABEL;
    } else if (word_is_name(p->word)) {
      TRY(read_name(p, &operand));
      if (negative) refuse(p, UNUSUAL);
    } else if (isdigit((unsigned char)c)) {
      read_number(&operand, negative);
    } else {
      if (c == '{' || c == '}') in_vector = c == '{';
      else if (c == '[' || c == ']') in_address = c == '[', is_offset = false;
      else if (c == ',') is_result &= in_vector;
      else if (!strchr(in_address ? "+-" : word_has_stem(opcode, "call ") ? "()" : "-|!", c))
        refuse(p, UNUSUAL);
      negative = c == '-';
      continue;
    }
    negative = false;
    if (is_offset) {
      if (operand.kind != OPERAND_INTEGER) refuse(p, UNUSUAL);
      callable->operands.at[callable->operands.count - 1].offset = operand.number;
      continue;
    }
    if (instruction->operands == UINT8_MAX) return refuse(p, UNUSUAL);
    TRY(VECTOR_PUSH(callable->operands, operand));
    instruction->operands++;
    instruction->results += is_result;
    is_offset = in_address;
  }
  return OK;
}

/* Only __syncthreads and its kin: barrier 0, with no count of threads. */
static bool is_whole_barrier(const Callable *callable, const Instruction *i) {
  const Operand *id = operands_of(callable, i) + i->results;
  return word_has_suffix(i->opcode, "sync red ") && i->operands == 1 + 2 * i->results &&
         id->kind == OPERAND_INTEGER && id->number == 0;
}

static void check_instruction(Parser *p, const Instruction *i) {
  Callable *callable = p->callable;
  Word opcode = i->opcode;
  const Operand *operands = operands_of(callable, i);
  if (word_has_suffix(opcode, "cluster shared::cluster ")) refuse(p, "it works in clusters");
  if (!word_has_stem(opcode, WITH_RESULTS WITHOUT_RESULTS) ||
      (is_barrier(opcode) && !is_whole_barrier(callable, i)) ||
      (word_has_stem(opcode, "bra ") && (i->operands != 1 || operands->kind != OPERAND_LABEL)) ||
      (word_has_stem(opcode, "cvta ") && word_has_suffix(opcode, "param ")))
    refuse(p, UNUSUAL);
  callable->has_barriers |= is_barrier(opcode);
  callable->has_warp_syncs |= is_warp_sync(opcode);
  if (word_has_stem(opcode, "call ")) p->arguments = 0;
}

static Status read_instruction(Parser *p) {
  Callable *callable = p->callable;
  Instruction instruction = {.start = p->word.at,
                             .guard = NO_REGISTER,
                             .first_operand = (uint32_t)callable->operands.count};
  if (word_is(p->word, "@")) {
    do advance(p);
    while (word_is(p->word, "!"));
    Operand guard = {p->word};
    TRY(read_name(p, &guard));
    if (guard.kind != OPERAND_REGISTER) return refuse(p, UNUSUAL);
    instruction.guard = (int32_t)guard.number;
    advance(p);
  }
  instruction.opcode = p->word;
  if (word_has_stem(p->word, "call ") &&
      !(p->trusted && word_is(word_after(p->word), "cudaGraphSetConditional")))
    return refuse(p, CALLS);
  if (word_has_stem(p->word, "tex tld4 ")) return refuse(p, "it reads a texture");
  if (callable->instructions.count == INSTRUCTION_LIMIT) return refuse(p, "its code is too long");
  TRY(read_operands(p, &instruction));
  check_instruction(p, &instruction);
  return VECTOR_PUSH(callable->instructions, instruction);
}

static Status read_body(Parser *p) {
  Callable *callable = p->callable;
  callable->start = p->word.at + 1;
  for (int depth = 0; !callable->refusal; advance(p)) {
    char c = *p->word.at;
    if (!c) return refuse(p, UNUSUAL);
    if (c == '{' || c == '}') {
      if ((depth += c == '{' ? 1 : -1) == 0) break;
    } else if (c == '.') {
      TRY(read_declaration(p));
    } else if (word_is(word_after(p->word), ":")) {
      TRY(declare(p, p->word, OPERAND_LABEL, (int64_t)callable->instructions.count));
      advance(p);
    } else if (c != ';') {
      TRY(read_instruction(p));
    }
  }
  callable->end = p->word.at;
  return OK;
}

/* Any cycle has a backward branch that spans each of its instructions. */
static Status link_branches(Parser *p) {
  Callable *callable = p->callable;
  for (size_t n = 0; n < callable->instructions.count; n++) {
    Instruction *branch = &callable->instructions.at[n];
    if (!word_has_stem(branch->opcode, "bra ")) continue;
    const Name *label = find(p, operands_of(callable, branch)->word);
    if (!label || label->kind != OPERAND_LABEL) return refuse(p, UNUSUAL);
    branch->target = (int32_t)label->number;
    for (size_t i = (size_t)branch->target; i <= n; i++)
      callable->instructions.at[i].in_loop = true;
  }
  return OK;
}

/* Leaves the parser at the opening brace. */
static Status read_header(Parser *p) {
  const Signature *signature = p->callable->signature;
  const char *at = p->ptx;
  do at = strstr(at, ".entry ");
  while (at && !word_is(word_after((Word){at += strlen(".entry")}), signature->symbol));
  if (!at) return refuse(p, "it was not compiled from its source");
  p->word = word_after((Word){at});
  int64_t count = 0;
  for (advance(p); in_statement(p) && !word_is(p->word, "{"); advance(p))
    if (word_is_name(p->word)) TRY(declare(p, p->word, OPERAND_PARAMETER, count++));
  bool agrees = word_is(p->word, "{") && (size_t)count == signature->parameters.count;
  return agrees ? OK : refuse(p, UNUSUAL);
}

Status callable_parse(Callable *callable, const char *ptx, bool trusted) {
  /* Even an empty list is walked with pointers. */
  TRY(VECTOR_RESERVE(callable->instructions, 1));
  TRY(VECTOR_RESERVE(callable->operands, 1));
  Parser p = {callable, ptx, trusted};
  Status status = read_header(&p);
  if (status == OK && !callable->refusal) status = read_body(&p);
  if (status == OK && !callable->refusal) status = link_branches(&p);
  map_free(&p.known);
  mem_free(p.names.at);
  return status;
}
