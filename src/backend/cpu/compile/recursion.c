/* This goes by names. One that is defined more than once is left out, since a call of it is most
   often of another overload, in code that must stay fast. A function that is wrongly taken to
   recurse loses only time: see limits_allow_call. */
#include "backend/cpu/compile/recursion.h"

/* The brace that opens the body, if the word at `i` names a function that is defined there. */
static bool find_body(const Tokens *tokens, size_t i, size_t *brace) {
  Token word = token_at(tokens, i);
  if (word.kind != TOKEN_WORD || token_at(tokens, i + 1).kind != '(' || token_is_attribute(word) ||
      token_among(word, "if for while switch decltype"))
    return false;
  *brace = token_at(tokens, i + 1).last + 1;
  while (token_among(token_at(tokens, *brace), "const noexcept override final")) ++*brace;
  return token_at(tokens, *brace).kind == '{';
}

/* A name after a dot or a scope is taken for that of another type's. */
static bool calls(const Tokens *tokens, size_t brace, uint64_t name) {
  for (size_t i = brace + 1; i < token_at(tokens, brace).last; i++) {
    int before = token_at(tokens, i - 1).kind;
    if (token_at(tokens, i + 1).kind == '(' && before != '.' && before != TOKEN_SCOPE &&
        token_key(token_at(tokens, i)) == name)
      return true;
  }
  return false;
}

static Status search(const Tokens *tokens, Map *latest, Map *bodies) {
  for (size_t i = 0, brace; i < tokens->code.count; i++) {
    if (!find_body(tokens, i, &brace)) continue;
    uint64_t name = token_key(token_at(tokens, i));
    const char *body = token_at(tokens, brace).at, *other = map_get(latest, name);
    TRY(map_set(latest, name, (void *)body));
    if (other) map_remove(bodies, key_of_pointer(other));
    else if (calls(tokens, brace, name)) TRY(map_set(bodies, key_of_pointer(body), bodies));
    i = token_at(tokens, brace).last;
  }
  return OK;
}

Status recursion_find(Lexer lexer, Map *bodies) {
  Tokens tokens = {0};
  Map latest = {0}; /* the body that was last defined with each name */
  Status status = tokens_read(lexer, &tokens);
  if (status == OK) status = search(&tokens, &latest, bodies);
  map_free(&latest);
  tokens_free(&tokens);
  return status;
}
