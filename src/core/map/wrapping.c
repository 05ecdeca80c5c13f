#include "core/map/wrapping.h"

#include <string.h>

enum { PREFIX_LIMIT = 16 }; /* operators and casts before one value */

/* What is written in place of a token: the token itself unless `dropped`, between two strings. */
typedef struct Edit {
  const char *before, *after;
  bool dropped;
  size_t closers; /* how many ')' then follow */
} Edit;

static size_t partner(const Syntax *s, size_t i) { return token_at(&s->tokens, i).last; }

static bool is_among(int kind, const char *characters) {
  return kind != TOKEN_END && kind < TOKEN_WORD && strchr(characters, kind);
}

static bool is_prefix(const Syntax *s, size_t i) {
  int kind = syntax_kind(s, i);
  return is_among(kind, "+-!~*&") || (kind == '(' && !syntax_ends_value(s, partner(s, i)));
}

static bool may_open_template(const Syntax *s, size_t i) {
  if (syntax_kind(s, i) != '<') return false;
  size_t close = tokens_close_angle(&s->tokens, i);
  int next = syntax_kind(s, close + 1);
  return syntax_kind(s, close) == '>' && (is_among(next, "({") || next == TOKEN_SCOPE);
}

/* The last token of what a unary operator before `i` applies to, or 0 if that is in doubt. */
static size_t operand_end(const Syntax *s, size_t i) {
  for (int n = 0; is_prefix(s, i); i = partner(s, i) + 1)
    if (++n > PREFIX_LIMIT) return 0;
  Token first = token_at(&s->tokens, i);
  if (token_among(first, "static_cast reinterpret_cast")) i = tokens_close_angle(&s->tokens, i + 1);
  else if (first.kind != '(' && first.kind != TOKEN_WORD) return 0;
  for (i = partner(s, i);;) {
    int next = syntax_kind(s, i + 1);
    if (is_among(next, "([{")) i = partner(s, i + 1);
    else if (syntax_is_member(s, i + 2) || syntax_steps(s, i + 1)) i += 2;
    else break;
  }
  if (syntax_kind(s, i) == TOKEN_WORD && may_open_template(s, i + 1)) return 0;
  return syntax_ends_value(s, i) ? i : 0;
}

static void edit_unary(const Syntax *s, size_t i, Edit *edits) {
  /* After a brace it may be binary, as in int{1} - x. */
  if (syntax_kind(s, i) != '-' || syntax_kind(s, i - 1) == '}') return;
  size_t end = operand_end(s, i + 1);
  if (!end) return;
  edits[i] = (Edit){" gg_negate(", .dropped = true};
  edits[end].closers++;
}

/* Only a plain variable's step is edited. */
static void edit_step(const Syntax *s, size_t i, Edit *edits) {
  bool postfix = syntax_ends_value(s, i - 1);
  size_t name = postfix ? i - 1 : i + 2;
  if (syntax_kind(s, name) != TOKEN_WORD || syntax_is_member(s, name)) return;
  if (!postfix && operand_end(s, name) != name) return;
  edits[name].before = "gg_step(";
  edits[name].after = ")";
}

static void find_edits(const Syntax *s, Edit *edits) {
  static const char symbols[] = "+-*/%";
  static const char *const binary[] = {"+ gg_wrap() ", "- gg_wrap() ", "* gg_wrap() ",
                                       "/ gg_wrap() ", "% gg_wrap() "};
  for (size_t i = 0; i < s->tokens.code.count; i++) {
    int kind = syntax_kind(s, i);
    if (!is_among(kind, symbols)) continue;
    if (syntax_steps(s, i)) edit_step(s, i++, edits);
    else if (!syntax_ends_value(s, i - 1)) edit_unary(s, i, edits);
    else if (syntax_kind(s, i + 1) == '=') edits[++i].after = " gg_wrap() = ";
    else edits[i].before = binary[strchr(symbols, kind) - symbols];
  }
}

void write_operand_name(Text *text, const char *name) {
  bool plain = !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] && *name != '_' &&
               strcmp(name, "linux") != 0 && strcmp(name, "unix") != 0;
  text_put(text, plain ? name : "gg_");
  for (; !plain && *name; name++) text_format(text, "%02x", (unsigned char)*name);
}

static void write_token(Text *text, Token token, const Formula *formula) {
  size_t i = 0;
  while (i < formula->count && !token_is(token, formula->names[i])) i++;
  if (i < formula->count) write_operand_name(text, formula->names[i]);
  else text_add(text, token.at, token.size);
}

Status write_wrapping(const Syntax *s, Formula *formula) {
  const char *source = formula->text;
  Text *text = &formula->wrapping;
  Edit *edits = mem_array(s->tokens.code.count + 1, sizeof(Edit));
  if (!edits) return FAILED;
  find_edits(s, edits);
  for (size_t i = 0; i < s->tokens.code.count; i++) {
    Token token = s->tokens.code.at[i];
    text_add(text, source, (size_t)(token.at - source));
    if (edits[i].before) text_put(text, edits[i].before);
    if (!edits[i].dropped) write_token(text, token, formula);
    if (edits[i].after) text_put(text, edits[i].after);
    while (edits[i].closers--) text_put(text, ")");
    source = token.at + token.size;
  }
  text_put(text, source);
  mem_free(edits);
  return text_status(text);
}
