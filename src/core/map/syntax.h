/* What the tokens of a formula mean, as far as their neighbours can tell. */
#ifndef GG_CORE_MAP_SYNTAX_H
#define GG_CORE_MAP_SYNTAX_H

#include "base/map.h"
#include "compile/source/token.h"

typedef struct Syntax {
  Tokens tokens;
  bool *ends_value; /* for each token: an operator after it is binary or postfix */
} Syntax;

/* Fills a zeroed `syntax`, which borrows `text`, and needs syntax_free even after a failure. */
Status syntax_read(const char *text, Syntax *syntax);
void syntax_free(Syntax *syntax);

static inline int syntax_kind(const Syntax *s, size_t i) { return token_at(&s->tokens, i).kind; }

static inline bool syntax_ends_value(const Syntax *s, size_t i) {
  return i < s->tokens.code.count && s->ends_value[i];
}

/* The lexer gives an operator's characters one by one. */
bool syntax_spells(const Syntax *s, size_t i, const char *symbol);

/* Whether ++ or -- starts at `i`. */
bool syntax_steps(const Syntax *s, size_t i);

/* Whether the word at `i` follows `.`, `->` or `::`. */
bool syntax_is_member(const Syntax *s, size_t i);

bool is_reserved_word(Token word);

#endif
