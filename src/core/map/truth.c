/* The operator that binds least decides: a comparison gives a truth, and ?: & | ^ keep one. */
#include "core/map/truth.h"

#include <string.h>

enum { DEPTH_LIMIT = 32 };

/* From the tightest to the loosest. */
typedef enum Precedence {
  TERM,
  NEGATION,
  ARITHMETIC,
  COMPARISON,
  BITWISE,
  LOGIC,
  CHOICE,
  COMMA
} Precedence;

typedef struct Operator {
  const char *symbol;
  Precedence precedence;
} Operator;

static Operator operator_at(const Syntax *s, size_t i) {
  static const Operator operators[] = {
      {"<<", ARITHMETIC}, {">>", ARITHMETIC}, {"<", COMPARISON}, {">", COMPARISON},
      {"==", COMPARISON}, {"!=", COMPARISON}, {"&&", LOGIC},     {"||", LOGIC},
      {"&", BITWISE},     {"|", BITWISE},     {"^", BITWISE},    {"?", CHOICE},
      {",", COMMA},       {"!", NEGATION},    {"(", TERM},       {"[", TERM}};
  for (size_t k = 0; k < COUNT_OF(operators); k++)
    if (syntax_spells(s, i, operators[k].symbol)) return operators[k];
  return (Operator){" ", syntax_kind(s, i) >= TOKEN_WORD ? TERM : ARITHMETIC};
}

/* Brackets are passed over whole, and so is what may be the arguments of a template. */
static size_t next_outside(const Syntax *s, size_t i) {
  if (syntax_kind(s, i) == TOKEN_WORD && syntax_kind(s, i + 1) == '<') {
    size_t close = tokens_close_angle(&s->tokens, i + 1);
    int next = syntax_kind(s, close + 1);
    if (syntax_kind(s, close) == '>' && (next == '(' || next == '{' || next == TOKEN_SCOPE))
      return close + 1;
  }
  return token_at(&s->tokens, i).last + strlen(operator_at(s, i).symbol);
}

static size_t find_colon(const Syntax *s, size_t question, size_t end) {
  size_t i = question;
  for (int open = 0; i < end; i = next_outside(s, i))
    if ((open += (syntax_kind(s, i) == '?') - (syntax_kind(s, i) == ':')) == 0) break;
  return i;
}

static bool is_zero_or_one(Token token) {
  if (token.kind != TOKEN_LITERAL) return token_among(token, "true false");
  const char *rest = token.at + 1;
  if (*rest == '.') rest += 1 + strspn(rest + 1, "0");
  return strchr("01", *token.at) && rest + strspn(rest, "fFlLuU") == token.at + token.size;
}

static bool is_truth(const Syntax *s, size_t first, size_t end, int depth) {
  if (first >= end || ++depth > DEPTH_LIMIT) return false;
  Token token = token_at(&s->tokens, first);
  if (token.last == end - 1)
    return token.kind == '(' ? is_truth(s, first + 1, end - 1, depth) : is_zero_or_one(token);
  size_t at = first;
  for (size_t i = first; i < end; i = next_outside(s, i))
    if (operator_at(s, i).precedence > operator_at(s, at).precedence) at = i;
  switch (operator_at(s, at).precedence) {
    case NEGATION:
    case COMPARISON:
    case LOGIC: return true;
    case BITWISE: return is_truth(s, first, at, depth) && is_truth(s, at + 1, end, depth);
    case CHOICE: {
      size_t colon = find_colon(s, at, end);
      return is_truth(s, at + 1, colon, depth) && is_truth(s, colon + 1, end, depth);
    }
    default: return false;
  }
}

bool syntax_is_truth(const Syntax *s) { return is_truth(s, 0, s->tokens.code.count, 0); }
