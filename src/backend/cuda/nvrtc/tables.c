/* The math library's tables, such as the digits of 2/pi in sinf, have no name that a user's code or
   Lua could reach, so nothing writes them and any way of loading them is safe.

   A register points into a table if every statement that sets it copies such a pointer or adds to
   one. To allow for loops, we first take each register that any statement sets so, and then drop
   those that some statement does not, until none is left to drop. */
#include "backend/cuda/nvrtc/tables.h"

static bool is_pointer(Span word, const Map *pointers) {
  return starts_with(word.at, "__cudart_") || map_get(pointers, word_key(word));
}

static bool has_pointer(Span operands, const Map *pointers) {
  for (Span word; span_take_word(&operands, &word);)
    if (is_pointer(word, pointers)) return true;
  return false;
}

static Span operands_of(const Statement *statement) {
  return (Span){statement->results.end, statement->text.end};
}

static bool gives_pointer(const Statement *statement, const Map *pointers) {
  return word_among(statement->opcode, "mov cvta add mad ") && span_find(statement->opcode, "64") &&
         !span_find(statement->text, "{") && has_pointer(operands_of(statement), pointers);
}

Status tables_find(const Statements *statements, Map *pointers) {
  for (size_t i = 0; i < statements->count; i++) {
    Statement *statement = &statements->at[i];
    Span results = statement->results, word;
    if (gives_pointer(statement, pointers) && span_take_word(&results, &word))
      TRY(map_set(pointers, word_key(word), statement));
  }
  for (size_t before = 0; before != pointers->count;) {
    before = pointers->count;
    for (size_t i = 0; i < statements->count; i++) {
      if (gives_pointer(&statements->at[i], pointers)) continue;
      for (Span results = statements->at[i].results, word; span_take_word(&results, &word);)
        map_remove(pointers, word_key(word));
    }
  }
  return OK;
}

bool loads_data_incoherently(const Statement *statement, const Map *pointers) {
  if (!span_find(statement->text, ".nc")) return false;
  Span operands = operands_of(statement), address;
  return !word_among(statement->opcode, "ld ") || !span_take_word(&operands, &address) ||
         !is_pointer(address, pointers);
}
