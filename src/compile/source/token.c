#include "compile/source/token.h"

#include <string.h>

static bool is_digit(int c) { return c >= '0' && c <= '9'; }

static bool is_letter(int c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || c >= 128;
}

/* The next character, or -1, after stepping over any line splices. */
static int peek(Lexer *l) {
  for (; l->at < l->end; l->at += l->at[1] == '\r' ? 3 : 2) {
    if (*l->at != '\\') return (unsigned char)*l->at;
    size_t left = (size_t)(l->end - l->at);
    if (!(left > 1 && l->at[1] == '\n') && !(left > 2 && l->at[1] == '\r' && l->at[2] == '\n'))
      return '\\';
  }
  return -1;
}

static int take(Lexer *l) {
  int c = peek(l);
  l->at += c >= 0;
  return c;
}

static bool accept(Lexer *l, const char *text) {
  Lexer ahead = *l;
  for (; *text; text++)
    if (take(&ahead) != *text) return false;
  *l = ahead;
  return true;
}

/* Stops at a line's end, unless that is inside a comment. */
static void skip_blanks(Lexer *l) {
  for (int c; (c = peek(l)) >= 0 && c != '\n';) {
    if (c <= ' ') l->at++;
    else if (c == '/' && accept(l, "//"))
      while ((c = peek(l)) >= 0 && c != '\n') l->at++;
    else if (c == '/' && accept(l, "/*"))
      while (!accept(l, "*/") && take(l) >= 0) continue;
    else return;
  }
}

static void skip_quoted(Lexer *l, int quote) {
  for (int c; (c = peek(l)) >= 0 && c != '\n';) {
    l->at++;
    if (c == quote) return;
    if (c == '\\') take(l);
  }
}

/* From the quote of R"tag( to just after )tag". */
static void skip_raw_string(Lexer *l) {
  char closer[18] = ")";
  size_t size = 1;
  for (l->at++; l->at < l->end && *l->at != '(' && size < sizeof closer - 1; l->at++)
    closer[size++] = *l->at;
  closer[size++] = '"';
  const char *found = memmem(l->at, (size_t)(l->end - l->at), closer, size);
  l->at = found ? found + size : l->end;
}

static void skip_number(Lexer *l) {
  for (int c, before = 0;; before = c | 32, l->at++) {
    c = peek(l);
    bool separator = c == '\'' && l->end - l->at > 1 && (is_digit(l->at[1]) || is_letter(l->at[1]));
    bool sign = (c == '+' || c == '-') && (before == 'e' || before == 'p');
    if (!is_digit(c) && !is_letter(c) && c != '.' && !separator && !sign) return;
  }
}

static int read_kind(Lexer *l) {
  const char *start = l->at;
  int c = take(l);
  if (is_letter(c)) {
    while (is_letter(c = peek(l)) || is_digit(c)) l->at++;
    Token prefix = {start, (uint32_t)(l->at - start), TOKEN_WORD};
    if (c != '"' || !token_among(prefix, "R LR uR UR u8R")) return TOKEN_WORD;
    skip_raw_string(l);
  } else if (is_digit(c)) skip_number(l);
  else if (c == '"' || c == '\'') skip_quoted(l, c);
  else if (c == ':' && accept(l, ":")) return TOKEN_SCOPE;
  else if (c == '-' && accept(l, ">")) return TOKEN_ARROW;
  else if (c == '<' && accept(l, "<<")) return TOKEN_LAUNCH;
  else if (c == '#' && accept(l, "#")) return TOKEN_PASTE;
  else return c < 0 ? TOKEN_END : c;
  return TOKEN_LITERAL;
}

Token lexer_next(Lexer *lexer) {
  bool starts_line = !lexer->in_line;
  for (skip_blanks(lexer); peek(lexer) == '\n'; skip_blanks(lexer)) {
    lexer->at++;
    starts_line = true;
  }
  lexer->in_line = true;
  Token token = {.at = lexer->at};
  token.kind = read_kind(lexer);
  if (token.kind == '#' && starts_line) {
    token = (Token){.at = lexer->at, .kind = TOKEN_DIRECTIVE};
    for (skip_blanks(lexer); peek(lexer) >= 0 && peek(lexer) != '\n'; skip_blanks(lexer))
      read_kind(lexer);
  }
  token.size = (uint32_t)(lexer->at - token.at);
  return token;
}

/* Whether the token is the first `size` bytes of `word`. */
static bool spells(Token token, const char *word, size_t size) {
  Lexer l = lexer_inside(token);
  for (size_t i = 0; i < size; i++)
    if (take(&l) != (unsigned char)word[i]) return false;
  return peek(&l) < 0;
}

bool token_among(Token token, const char *words) {
  if (token.kind != TOKEN_WORD) return false;
  for (size_t size; *words; words += size + (words[size] == ' ')) {
    size = strcspn(words, " ");
    if (*words == *token.at && spells(token, words, size)) return true;
  }
  return false;
}

bool token_is(Token token, const char *word) {
  return token.kind == TOKEN_WORD && *token.at == *word && spells(token, word, strlen(word));
}

uint64_t token_key(Token token) {
  uint64_t hash = 0xCBF29CE484222325u;
  Lexer l = lexer_inside(token);
  for (int c; (c = take(&l)) >= 0;) hash = (hash ^ (uint64_t)c) * 0x100000001B3u;
  return hash ? hash : 1;
}

void token_put(Text *text, Token token) {
  Lexer l = lexer_inside(token);
  for (int c; (c = take(&l)) >= 0;) text_add(text, &(char){(char)c}, 1);
}

bool token_is_keyword(Token token) {
  static const char keywords[] =
      "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t "
      "char16_t char32_t class co_await co_return co_yield compl concept const const_cast "
      "consteval constexpr constinit continue decltype default defined delete do double "
      "dynamic_cast else enum explicit export extern false float for friend goto if inline int "
      "long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
      "protected public register reinterpret_cast requires return short signed sizeof static "
      "static_assert static_cast struct switch template this thread_local throw true try "
      "typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while "
      "xor xor_eq";
  return token_among(token, keywords);
}

bool token_is_vector_type(Token token) {
  if (token.kind != TOKEN_WORD || !strchr("1234", token.at[--token.size])) return false;
  return token_among(token, "char uchar short ushort int uint long ulong longlong ulonglong float "
                            "double half __half __nv_bfloat16");
}

bool token_is_attribute(Token token) {
  return token_among(token, "__launch_bounds__ __cluster_dims__ __maxnreg__ __block_size__ "
                            "__attribute__ __declspec __align__ __builtin_align__ alignas "
                            "decltype __typeof__ noexcept _Pragma");
}

bool directive_defines(Token directive, Token *name, Lexer *body) {
  *body = lexer_inside(directive);
  if (!token_is(lexer_next(body), "define")) return false;
  *name = lexer_next(body);
  if (peek(body) == '(')
    for (int kind = '('; kind != ')' && kind != TOKEN_END;) kind = lexer_next(body).kind;
  return name->kind == TOKEN_WORD;
}

typedef struct Conditional {
  long depth;  /* of braces, where it began */
  bool hidden; /* this branch is under `#if 0` */
  bool inert;  /* its braces are ignored, as an earlier branch was unbalanced */
} Conditional;

typedef struct Reader {
  Tokens *tokens;
  VECTOR(Conditional) conditionals;
  VECTOR(size_t) open; /* brackets */
  long depth;
  bool repairs; /* a conditional closes the braces that it has left open */
} Reader;

static Conditional enclosing(const Reader *r, size_t levels_out) {
  size_t count = r->conditionals.count;
  return count > levels_out ? r->conditionals.at[count - 1 - levels_out] : (Conditional){0};
}

/* A '}' also closes the brackets left open since its '{'. An unmatched ')' or ']' is ignored. */
static void close_bracket(Reader *r, int kind, size_t index) {
  int wanted = kind == ')' ? '(' : kind == ']' ? '[' : '{';
  while (r->open.count) {
    Token *opener = &r->tokens->code.at[r->open.at[r->open.count - 1]];
    bool matches = opener->kind == wanted;
    if (!matches && kind != '}') return;
    r->open.count--;
    opener->last = matches ? index : index - 1;
    if (matches) return;
  }
}

static void end_conditional(Reader *r) {
  long depth = r->conditionals.at[--r->conditionals.count].depth;
  for (; r->repairs && r->depth > depth; r->depth--)
    close_bracket(r, '}', r->tokens->code.count - 1);
}

static Status read_directive(Reader *r, Token directive) {
  Lexer l = lexer_inside(directive);
  Token verb = lexer_next(&l), first = lexer_next(&l);
  bool never = first.size == 1 && *first.at == '0' && lexer_next(&l).kind == TOKEN_END;
  Conditional now = enclosing(r, 0);
  if (token_among(verb, "if ifdef ifndef"))
    TRY(VECTOR_PUSH(r->conditionals, (Conditional){r->depth, now.hidden || never, now.inert}));
  else if (r->conditionals.count && token_is(verb, "endif")) end_conditional(r);
  else if (r->conditionals.count && token_among(verb, "else elif elifdef elifndef"))
    r->conditionals.at[r->conditionals.count - 1] = (Conditional){
        now.depth, enclosing(r, 1).hidden || never, now.inert || r->depth != now.depth};
  return now.hidden && enclosing(r, 0).hidden ? OK : VECTOR_PUSH(r->tokens->directives, directive);
}

static Status read_code(Reader *r, Token token) {
  Conditional now = enclosing(r, 0);
  if (now.hidden) return OK;
  if (now.inert && (token.kind == '{' || token.kind == '}')) token.kind = TOKEN_INERT;
  token.last = r->tokens->code.count;
  TRY(VECTOR_PUSH(r->tokens->code, token));
  r->depth += (token.kind == '{') - (token.kind == '}');
  if (token.kind == '(' || token.kind == '[' || token.kind == '{')
    return VECTOR_PUSH(r->open, token.last);
  if (token.kind == ')' || token.kind == ']' || token.kind == '}')
    close_bracket(r, token.kind, token.last);
  return OK;
}

static Status read_all(Lexer lexer, Tokens *tokens, bool repairs, long *depth) {
  Reader r = {tokens, .repairs = repairs};
  Status status = OK;
  for (Token t; status == OK && (t = lexer_next(&lexer)).kind != TOKEN_END;)
    status = t.kind == TOKEN_DIRECTIVE ? read_directive(&r, t) : read_code(&r, t);
  for (size_t i = 0; i < r.open.count; i++)
    tokens->code.at[r.open.at[i]].last = tokens->code.count - 1;
  mem_free(r.conditionals.at);
  mem_free(r.open.at);
  *depth = r.depth;
  return status;
}

/* A brace that is never closed is most likely in a branch that no compiler has ever taken. */
Status tokens_read(Lexer lexer, Tokens *tokens) {
  long depth;
  TRY(read_all(lexer, tokens, false, &depth));
  if (depth <= 0 || !tokens->directives.count) return OK;
  tokens_free(tokens);
  return read_all(lexer, tokens, true, &depth);
}

void tokens_free(Tokens *tokens) {
  mem_free(tokens->code.at);
  mem_free(tokens->directives.at);
  *tokens = (Tokens){0};
}

size_t tokens_close_angle(const Tokens *tokens, size_t i) {
  for (size_t depth = 0;; i = token_at(tokens, i).last + 1) {
    int kind = token_at(tokens, i).kind;
    if (kind == TOKEN_END || kind == ';' || kind == '{' || kind == '}' || kind == ')') return i - 1;
    depth += kind == '<';
    if (kind == '>' && --depth == 0) return i;
  }
}
