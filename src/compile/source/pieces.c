#include "compile/source/pieces.h"

Name *name_find(const Pruner *p, Token word) {
  return word.kind == TOKEN_WORD ? map_get(&p->names, token_key(word)) : NULL;
}

Status name_intern(Pruner *p, Token word, Name **name) {
  if ((*name = map_get(&p->names, token_key(word)))) return OK;
  if ((*name = mem_alloc(sizeof **name)) && map_set(&p->names, token_key(word), *name) == OK)
    return OK;
  mem_free(*name);
  return FAILED;
}

bool declares_local(const Tokens *tokens, size_t i) {
  Token before = token_at(tokens, i - 1);
  int after = token_at(tokens, i + 1).kind;
  return (before.kind == '*' || (before.kind == TOKEN_WORD && !token_is(before, "return"))) &&
         (after == ',' || after == ')' || after == '=' || after == ';' || after == '[');
}

char *piece_blank(const Pruner *p, const Piece *piece, size_t first) {
  char *text = p->unit->files.at[piece->file].text.data;
  for (size_t i = first; i < piece->d.end; i++) {
    Token t = token_at(piece->tokens, i);
    for (char *c = text + (t.at - text); c < t.at + t.size; c++)
      if (*c != '\n') *c = ' ';
  }
  return text + (token_at(piece->tokens, first).at - text);
}
