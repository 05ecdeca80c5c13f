/* A callable as inline assembly. It is the kernel's own PTX, and so gives the same bits, with these
   changes:

   - Block and thread numbers and sizes come from `p`, a gg_place, and the parameters from the
     address `p.arguments`.
   - To return is to jump to the end.
   - A barrier counts only the threads that the kernel was launched with.
   - No load assumes constant memory, since another callable may have written it.
   - A loop's decision goes to the shared word at `p.decision`, and not to CUDA. */
#include "compile/callable/callable.h"

/* In the order of the operands of the asm statement. */
static const char *const fields[] = {
    "thread.x", "thread.y", "thread.z", "block.x", "block.y", "block.z",  "size.x",  "size.y",
    "size.z",   "grid.x",   "grid.y",   "grid.z",  "threads", "decision", "dynamic", "arguments"};
enum { THREADS = SPECIALS, DECISION, DYNAMIC, ARGUMENTS };

/* In a string of C++, and in an asm statement, these three need escaping. */
static void write_word(Text *text, Word word) {
  for (const char *c = word.at; c < word.at + word.size; c++) {
    if (*c == '%' || *c == '"' || *c == '\\') text_put(text, *c == '%' ? "%" : "\\");
    text_add(text, c, 1);
  }
}

static void write_opcode(Text *text, Word opcode) {
  const char *end = opcode.at + opcode.size;
  for (const char *at = opcode.at, *next; at < end; at = next) {
    if (!(next = memchr(at + 1, '.', (size_t)(end - at - 1)))) next = end;
    Word part = {at, (size_t)(next - at)};
    if (word_is(part, ".param")) text_put(text, "\" GG_TABLE_SPACE \"");
    else if (!word_is(part, ".nc")) write_word(text, part);
  }
}

static void write_operand(Text *text, const Instruction *i, const Operand *operand) {
  if (operand->kind == OPERAND_SPECIAL) text_format(text, "gg_in%d", (int)operand->number);
  else if (operand->kind == OPERAND_PARAMETER) text_format(text, "gg_at%d", (int)operand->number);
  else if (operand->kind == OPERAND_DYNAMIC)
    text_format(text, word_has_suffix(i->opcode, "u64 b64 s64 ") ? "gg_wide" : "gg_in%d", DYNAMIC);
  else if (is_barrier(i->opcode) && operand->kind == OPERAND_INTEGER)
    text_format(text, "1, gg_in%d", THREADS);
  else write_word(text, operand->word);
}

/* Writes the words from `word` up to the semicolon, and returns that. */
static Word write_statement(const Callable *callable, const Instruction *i, Word word, Text *text) {
  const Operand *operand = i ? operands_of(callable, i) : NULL;
  for (int left = i ? i->operands : 0; *word.at != ';'; word = word_after(word)) {
    if (i && word.at == i->opcode.at) write_opcode(text, word);
    else if (left && word.at == operand->word.at) write_operand(text, i, operand++), left--;
    else write_word(text, word);
    if (word.at[word.size] <= ' ') text_put(text, " ");
  }
  text_put(text, ";");
  return word;
}

static Word skip_statement(Word word) {
  while (*word.at != ';') word = word_after(word);
  return word;
}

static Word write_instruction(const Callable *callable, const Instruction *i, Word word,
                              Text *text) {
  const Operand *operands = operands_of(callable, i);
  bool is_argument = i->operands == 2 && operands->kind == OPERAND_ARGUMENT;
  if (word_has_stem(i->opcode, "ret exit ")) {
    write_word(text, (Word){i->start, (size_t)(i->opcode.at - i->start)});
    text_put(text, "bra gg_end;");
  } else if (is_argument && operands->number == 1) {
    text_format(text, "st.shared.b32 [gg_in%d], ", DECISION);
    write_word(text, operands[1].word);
    text_put(text, ";");
  } else if (!is_argument && !word_has_stem(i->opcode, "call griddepcontrol ")) {
    return write_statement(callable, i, word, text);
  }
  return skip_statement(word);
}

static void write_body(const Callable *callable, Text *text) {
  const Instruction *next = callable->instructions.at, *end = next + callable->instructions.count;
  for (Word word = word_after((Word){callable->start}); word.at < callable->end;
       word = word_after(word)) {
    text_put(text, "\"");
    if (next < end && word.at == next->start)
      word = write_instruction(callable, next++, word, text);
    else if (word_is(word, ".param")) word = skip_statement(word);
    else if (*word.at == '.') word = write_statement(callable, NULL, word, text);
    else write_word(text, word);
    text_put(text, word_is_name(word) ? "\"" : "\\n\"\n");
  }
}

/* The operands of the statement are copied first, since the callable's registers hide the names
   that the compiler gives them. */
void callable_write_asm(const Callable *callable, Text *text) {
  const Signature *signature = callable->signature;
  text_format(text, "asm volatile(\"{ .reg .b32 gg_in<%d>; .reg .b64 gg_wide, gg_at<%zu>;\\n\"\n",
              ARGUMENTS, signature->parameters.count + 1);
  for (int i = 0; i < ARGUMENTS; i++) text_format(text, "\"mov.b32 gg_in%d, %%%d;\"", i, i);
  text_format(text, "\n\"cvt.u64.u32 gg_wide, gg_in%d;\"", DYNAMIC);
  for (size_t i = 0; i < signature->parameters.count; i++)
    text_format(text, "\"add.u64 gg_at%zu, %%%d, %u;\"", i, ARGUMENTS,
                signature->parameters.at[i].offset);
  text_put(text, "\n\"{\\n");
  for (size_t i = 0; i < callable->tables.count; i++) write_word(text, callable->tables.at[i]);
  text_put(text, "\"\n");
  write_body(callable, text);
  text_put(text, "\"}\\ngg_end: }\" :: ");
  for (int i = 0; i < ARGUMENTS; i++) text_format(text, "\"r\"(p.%s), ", fields[i]);
  text_format(text, "\"l\"(p.%s) : \"memory\");\n", fields[ARGUMENTS]);
}
