#include "core/map/syntax.h"

#include <string.h>

static const char type_keywords[] =
    "auto bool char char16_t char32_t const double float int long short signed unsigned void "
    "volatile wchar_t";

static const char other_keywords[] =
    "alignas alignof and and_eq asm bitand bitor break case catch class compl const_cast constexpr "
    "continue decltype default delete do dynamic_cast else enum explicit export extern for friend "
    "goto if inline mutable namespace new noexcept not not_eq operator or or_eq private protected "
    "public register reinterpret_cast return sizeof static static_assert static_cast struct switch "
    "template this thread_local throw try typedef typeid typename typeof union using virtual while "
    "xor xor_eq";

static const char library_types[] =
    "size_t ptrdiff_t intptr_t uintptr_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t "
    "uint64_t";

bool is_reserved_word(Token word) {
  return token_among(word, type_keywords) || token_among(word, other_keywords) ||
         token_among(word, "true false nullptr defined _Pragma gg_wrap gg_step gg_negate");
}

bool syntax_spells(const Syntax *s, size_t i, const char *symbol) {
  Token token = token_at(&s->tokens, i);
  return token.kind == symbol[0] && strncmp(token.at, symbol, strlen(symbol)) == 0;
}

bool syntax_steps(const Syntax *s, size_t i) {
  return syntax_spells(s, i, "++") || syntax_spells(s, i, "--");
}

bool syntax_is_member(const Syntax *s, size_t i) {
  int before = syntax_kind(s, i - 1);
  return before == '.' || before == TOKEN_ARROW || before == TOKEN_SCOPE;
}

static bool is_vector_type(Token word) {
  char lanes = word.at[--word.size];
  return lanes >= '1' && lanes <= '4' &&
         token_among(word, "char uchar short ushort int uint long ulong longlong ulonglong float "
                           "double");
}

/* `declared` has the types that the text itself has named so far. */
static bool is_type(Token token, const Map *declared) {
  return token.kind == TOKEN_WORD &&
         (token_among(token, type_keywords) || token_among(token, library_types) ||
          is_vector_type(token) || map_get(declared, token_key(token)));
}

/* Notes the type that the keyword at `i` declares, if it does. */
static Status note_type(Syntax *s, size_t i, Map *declared) {
  Token keyword = token_at(&s->tokens, i);
  if (token_among(keyword, "struct class union enum using")) i++;
  else if (!token_is(keyword, "typedef")) return OK;
  else
    while (syntax_kind(s, i + 1) != ';' && syntax_kind(s, i + 1) != TOKEN_END)
      i = token_at(&s->tokens, i + 1).last;
  Token name = token_at(&s->tokens, i);
  return name.kind == TOKEN_WORD ? map_set(declared, token_key(name), s) : OK;
}

/* Those of a cast or a condition do not. */
static bool parentheses_end_value(const Syntax *s, size_t open, size_t close) {
  Token before = token_at(&s->tokens, open - 1);
  if (token_among(before, "if constexpr for while switch decltype")) return false;
  return token_among(before, "sizeof alignof") || close == open + 1 || s->ends_value[close - 1];
}

static Status find_values(Syntax *s, Map *declared) {
  for (size_t i = 0; i < s->tokens.code.count; i++) {
    Token token = s->tokens.code.at[i];
    TRY(note_type(s, i, declared));
    if (token.kind == TOKEN_WORD)
      s->ends_value[i] = !is_type(token, declared) && !token_among(token, other_keywords);
    else if (token.kind == TOKEN_LITERAL || token.kind == ']') s->ends_value[i] = true;
    else if (syntax_steps(s, i)) s->ends_value[++i] = true;
  }
  /* From the right, so that inner parentheses come before those around them. */
  for (size_t i = s->tokens.code.count; i-- > 0;) {
    size_t close = s->tokens.code.at[i].last;
    if (syntax_kind(s, i) == '(' && syntax_kind(s, close) == ')')
      s->ends_value[close] = parentheses_end_value(s, i, close);
  }
  /* A step ends a value only if it follows one. */
  for (size_t i = 0; i < s->tokens.code.count; i++)
    if (syntax_steps(s, i)) s->ends_value[i + 1] = syntax_ends_value(s, i - 1), i++;
  return OK;
}

Status syntax_read(const char *text, Syntax *s) {
  TRY(tokens_read((Lexer){text, strchr(text, '\0'), true}, &s->tokens));
  if (!(s->ends_value = mem_array(s->tokens.code.count + 1, sizeof(bool)))) return FAILED;
  Map declared = {0};
  Status status = find_values(s, &declared);
  map_free(&declared);
  return status;
}

void syntax_free(Syntax *s) {
  tokens_free(&s->tokens);
  mem_free(s->ends_value);
}
