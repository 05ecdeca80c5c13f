#include "backend/cuda/nvrtc/constants.h"

#include "compile/source/outline.h"

/* The `const` of a declaration that starts as `const T x = 1` or `static T const x = 1`, or a token
   of no kind. Integers are constant expressions as they are. */
static Token qualifier_of(const Tokens *tokens, size_t i) {
  i += token_among(token_at(tokens, i), "static inline");
  bool leads = token_is(token_at(tokens, i), "const");
  Token qualifier = token_at(tokens, i + !leads), type = token_at(tokens, i + leads);
  bool plain = token_is(qualifier, "const") && type.kind == TOKEN_WORD &&
               token_at(tokens, i + 2).kind == TOKEN_WORD && token_at(tokens, i + 3).kind == '=' &&
               token_at(tokens, i + 4).kind != '{';
  return plain && !token_among(type, "bool char short int long unsigned size_t") ? qualifier
                                                                                 : (Token){0};
}

static Status copy_promoted(const Text *text, const Tokens *tokens, Positions *names, Text *out) {
  const char *copied = text->data;
  Declaration d = {0};
  for (size_t i; (i = outline_skip(tokens, d.end)) < tokens->code.count;) {
    TRY(outline_read(tokens, i, tokens->code.count, &d, names));
    Token qualifier = qualifier_of(tokens, i);
    if (!qualifier.kind) continue;
    text_add(out, copied, (size_t)(qualifier.at + qualifier.size - copied));
    text_put(out, "expr");
    copied = qualifier.at + qualifier.size;
  }
  text_add(out, copied, (size_t)(text->data + text->size - copied));
  return text_status(out);
}

static Status promote(Text *text) {
  Tokens tokens = {0};
  Positions names = {0};
  Text out = {0};
  Status status = tokens_read((Lexer){text->data, text->data + text->size}, &tokens);
  if (status == OK) status = copy_promoted(text, &tokens, &names, &out);
  tokens_free(&tokens);
  mem_free(names.at);
  text_free(text);
  *text = out;
  return status;
}

Status constants_promote(Unit *unit) {
  for (size_t i = 0; i < unit->files.count; i++)
    if (!unit->files.at[i].whole) TRY(promote(&unit->files.at[i].text));
  return OK;
}
