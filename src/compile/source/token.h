/* The tokens of C++, closely enough to find declarations. Linear, and safe on any bytes. */
#ifndef GG_COMPILE_SOURCE_TOKEN_H
#define GG_COMPILE_SOURCE_TOKEN_H

#include <stdint.h>

#include "base/text.h"

/* Any other kind is a punctuation character that stands for itself. */
enum {
  TOKEN_END,
  TOKEN_WORD = 256,
  TOKEN_LITERAL,
  TOKEN_DIRECTIVE, /* the whole logical line, after its # */
  TOKEN_SCOPE,     /* :: */
  TOKEN_ARROW,     /* -> */
  TOKEN_LAUNCH,    /* <<< */
  TOKEN_PASTE,     /* ## */
  TOKEN_INERT      /* a brace that an earlier branch of its #if has already supplied */
};

typedef struct Token {
  const char *at;
  uint32_t size;
  int kind;
  size_t last; /* in Tokens, the index of a bracket's partner; of any other token, its own */
} Token;

typedef struct Lexer {
  const char *at, *end;
  bool in_line; /* so # starts no directive */
} Lexer;

Token lexer_next(Lexer *lexer);
static inline Lexer lexer_inside(Token t) { return (Lexer){t.at, t.at + t.size, true}; }

/* These see through line splices. */
bool token_is(Token token, const char *word);
bool token_among(Token token, const char *words); /* separated by single spaces */
uint64_t token_key(Token token);                  /* for a Map */
void token_put(Text *text, Token token);

/* Whether the word and the parentheses after it only decorate a declaration. */
bool token_is_attribute(Token token);
bool token_is_keyword(Token token);
bool token_is_vector_type(Token token); /* such as float3 */

/* A text's code and its directives, apart, and without what `#if 0` hides. */
typedef struct Tokens {
  VECTOR(Token) code, directives;
} Tokens;

/* Fills zeroed `tokens`, which need tokens_free even after a failure. */
Status tokens_read(Lexer lexer, Tokens *tokens);
void tokens_free(Tokens *tokens);

/* TOKEN_END at any index outside the code, -1 included. */
static inline Token token_at(const Tokens *tokens, size_t i) {
  return i < tokens->code.count ? tokens->code.at[i] : (Token){"", 0, TOKEN_END, i};
}

/* From a '<' to its '>'; without one, to the last token that could have been inside. */
size_t tokens_close_angle(const Tokens *tokens, size_t i);

/* For a #define, gives its name and leaves `body` at its replacement. */
bool directive_defines(Token directive, Token *name, Lexer *body);

#endif
