/* The math library's tables, such as the digits of 2/pi in sinf, have no name that a user's code or
   Lua could reach, so nothing writes them and any way of loading them is safe.

   A register points into a table if every statement that sets it copies such a pointer or adds to
   one. To allow for loops, we first take each register that any statement sets so, and then drop
   those that some statement does not, until none is left to drop. */
#include "backend/cuda/nvrtc/tables.h"

static bool is_pointer(Word word, const Map *pointers) {
  return starts_with(word.at, "__cudart_") || map_get(pointers, word_key(word));
}

static bool has_pointer(PtxText operands, const Map *pointers) {
  for (Word word; ptx_take_name(&operands, &word);)
    if (is_pointer(word, pointers)) return true;
  return false;
}

static PtxText operands_of(const Statement *statement) {
  return (PtxText){statement->results.end, statement->text.end};
}

static bool gives_pointer(const Statement *statement, const Map *pointers) {
  return word_has_stem(statement->opcode, "mov cvta add mad ") &&
         word_contains(statement->opcode, "64") && !ptx_find(statement->text, "{") &&
         has_pointer(operands_of(statement), pointers);
}

Status tables_find(const Statements *statements, Map *pointers) {
  for (size_t i = 0; i < statements->count; i++) {
    Statement *statement = &statements->at[i];
    PtxText results = statement->results;
    Word word;
    if (gives_pointer(statement, pointers) && ptx_take_name(&results, &word))
      TRY(map_set(pointers, word_key(word), statement));
  }
  for (size_t before = 0; before != pointers->count;) {
    before = pointers->count;
    for (size_t i = 0; i < statements->count; i++) {
      if (gives_pointer(&statements->at[i], pointers)) continue;
      PtxText results = statements->at[i].results;
      for (Word word; ptx_take_name(&results, &word);) map_remove(pointers, word_key(word));
    }
  }
  return OK;
}

bool loads_data_incoherently(const Statement *statement, const Map *pointers) {
  if (!ptx_find(statement->text, ".nc")) return false;
  PtxText operands = operands_of(statement);
  Word address;
  return !word_has_stem(statement->opcode, "ld ") || !ptx_take_name(&operands, &address) ||
         !is_pointer(address, pointers);
}
