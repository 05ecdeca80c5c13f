/* Three forms are rewritten, in code and in the text of macros:

     struct S { ... } __attribute__((packed));    struct __attribute__((packed)) S { ... };
     (float2){1, 2}                               float2{1, 2}
     ({ int t = f(); t * t; })                    a lambda, called at once

   NVRTC takes the first as it is written, but ignores the attribute, and so lays the struct out
   unlike nvcc and the CPU. Where it cannot be moved for certain, it is made an error. The other two
   are only guessed at from their tokens, so they are left alone unless the source is read by nvcc's
   rules. */
#include "backend/cuda/nvrtc/gnu.h"

#include <stdlib.h>

#include "base/map.h"
#include "compile/source/token.h"

/* The lambda's result has a type of its own, so that a `return` inside, which would have left the
   function around it, does not compile. The comma lets the last expression be void. */
static const char STATEMENTS[] =
    "struct __gg_end { void __value() {} }; "
    "template <class _T> struct __gg_last { _T __v; _T __value() { return __v; } }; "
    "template <class _T> __gg_last<_T> operator,(_T __v, __gg_end) { return {__v}; }\n";

/* Replaces `dropped` bytes by a text. */
typedef struct Edit {
  const char *at, *text;
  size_t dropped, size;
  size_t order; /* among those at one place */
} Edit;

typedef struct Rewriter {
  Failures *failures;
  VECTOR(Edit) edits;
  Map attributes; /* the macros that stand for one that bears on a layout */
  Map wrappers;   /* those that put one after their argument, as PACK(struct S { ... }) does */
  bool has_statements;
} Rewriter;

static Status replace(Rewriter *r, const char *at, size_t dropped, const char *text) {
  return VECTOR_PUSH(r->edits, (Edit){at, text, dropped, strlen(text)});
}

static bool may_guess(Rewriter *r) {
  r->failures->untried |= 1 << AS_NVCC;
  return r->failures->rules >= AS_NVCC;
}

static bool is_attribute(const Rewriter *r, Token t) {
  return token_among(t, "__attribute__ __attribute __align__ __builtin_align__") ||
         (t.kind == TOKEN_WORD && map_get(&r->attributes, token_key(t)));
}

static bool bears_on_layout(const Rewriter *r, Lexer text) {
  for (Token t; (t = lexer_next(&text)).kind != TOKEN_END;)
    if (token_among(t, "packed __packed__ aligned __aligned__ __align__ __builtin_align__") ||
        (t.kind == TOKEN_WORD && map_get(&r->attributes, token_key(t))))
      return true;
  return false;
}

static Status refuse_attribute(Rewriter *r, const char *at) {
  return replace(r, at, 0, "\"NVRTC would ignore this attribute; put it before the name\" ");
}

static bool ends_wrapped(const Rewriter *r, const Tokens *tokens, size_t keyword, size_t end) {
  size_t open = keyword - 1 - token_is(token_at(tokens, keyword - 1), "typedef");
  Token macro = token_at(tokens, open - 1);
  return token_at(tokens, open).kind == '(' && token_at(tokens, open).last == end &&
         macro.kind == TOKEN_WORD && map_get(&r->wrappers, token_key(macro));
}

static Status move_attributes(Rewriter *r, const Tokens *tokens, size_t keyword) {
  size_t i = keyword + 1;
  for (Token t; (t = token_at(tokens, i)).kind != '{'; i = t.last + 1)
    if (t.kind == TOKEN_END || strchr(";=)}*&", *t.at) || token_among(t, "struct class union") ||
        (t.kind == '(' && !is_attribute(r, token_at(tokens, i - 1))))
      return OK;
  size_t open = i, first = i = token_at(tokens, i).last + 1;
  if (ends_wrapped(r, tokens, keyword, i)) return refuse_attribute(r, token_at(tokens, i).at);
  while (is_attribute(r, token_at(tokens, i)))
    i = 1 + (token_at(tokens, i + 1).kind == '(' ? token_at(tokens, i + 1).last : i);
  Token word = token_at(tokens, keyword), last = token_at(tokens, i - 1);
  const char *start = token_at(tokens, first).at;
  size_t size = i > first ? (size_t)(last.at + last.size - start) : 0;
  if (!bears_on_layout(r, (Lexer){start, start + size, true})) return OK;
  /* Another branch of an #if may have the struct's head, or lack the attribute. */
  const char *brace = token_at(tokens, first - 1).at;
  bool is_certain = !memchr(brace, '#', (size_t)(start - brace)) && !memchr(start, '\n', size) &&
                    !token_is(word, "enum");
  for (size_t k = open + 1; is_certain && k + 1 < first; k = token_at(tokens, k).last + 1)
    is_certain = token_at(tokens, k).kind != TOKEN_INERT;
  r->failures->needs_gnuc |= memmem(brace, (size_t)(start - brace), "__GGU", 5) != NULL;
  if (!is_certain) return refuse_attribute(r, start);
  TRY(replace(r, word.at + word.size, 0, " "));
  TRY(VECTOR_PUSH(r->edits, (Edit){word.at + word.size, start, 0, size}));
  TRY(replace(r, word.at + word.size, 0, " "));
  return replace(r, start, size, "");
}

static Status open_literal(Rewriter *r, const Tokens *tokens, size_t open) {
  Token before = token_at(tokens, open - 1);
  size_t close = token_at(tokens, open).last;
  size_t first = open + 1 + token_among(token_at(tokens, open + 1), "struct union");
  Token type = token_at(tokens, first);
  bool in_expression = before.kind == TOKEN_END || token_is(before, "return") ||
                       (before.kind < TOKEN_WORD && strchr("=(,?:{", before.kind));
  for (size_t back = 2; back <= 4; back++) /* as in operator<<=(int) { */
    in_expression &= !token_is(token_at(tokens, open - back), "operator");
  if (!in_expression || token_at(tokens, close + 1).kind != '{' || first + 1 != close ||
      type.kind != TOKEN_WORD || token_is_keyword(type) || !may_guess(r))
    return OK;
  for (size_t i = open; i <= close; i++)
    if (i != first) TRY(replace(r, token_at(tokens, i).at, token_at(tokens, i).size, " "));
  return OK;
}

static Status call_statements(Rewriter *r, const Tokens *tokens, size_t open) {
  size_t brace = open + 1, close = token_at(tokens, brace).last, last = brace + 1;
  if (token_at(tokens, brace).kind != '{' || token_at(tokens, close + 1).kind != ')' ||
      token_at(tokens, close - 1).kind != ';')
    return OK;
  Token before = token_at(tokens, open - 1); /* after a name, it is a macro's argument */
  if ((before.kind == TOKEN_WORD && !token_among(before, "return else __extension__")) ||
      !may_guess(r))
    return OK;
  for (size_t i = last; i + 1 < close; i = token_at(tokens, i).last + 1) {
    Token t = token_at(tokens, i), next = token_at(tokens, t.last + 1);
    if (t.kind == ';' || (t.kind == '{' && next.kind != ';' && next.kind != '.')) last = t.last + 1;
  }
  bool has_value = !token_among(token_at(tokens, last), "if else for while do");
  r->has_statements = true;
  TRY(replace(r, token_at(tokens, brace).at, 0, "[&] "));
  if (has_value) TRY(replace(r, token_at(tokens, last).at, 0, "return "));
  TRY(replace(r, token_at(tokens, close - 1).at, 0,
              has_value ? ", __gg_end()" : "; return __gg_end()"));
  return replace(r, token_at(tokens, close + 1).at, 0, "().__value()");
}

static Status list_edits(Rewriter *r, Lexer lexer) {
  Tokens tokens = {0};
  Status status = tokens_read(lexer, &tokens);
  for (size_t i = 0; status == OK && i < tokens.directives.count; i++) {
    Token directive = tokens.directives.at[i], name;
    Lexer body, words = lexer_inside(directive);
    if (directive_defines(directive, &name, &body)) status = list_edits(r, body);
    /* NVRTC would warn of each. */
    else if (token_is(lexer_next(&words), "pragma") && token_is(lexer_next(&words), "GCC") &&
             !memchr(directive.at, '\n', directive.size))
      status = replace(r, directive.at, directive.size, "");
  }
  for (size_t i = 0; status == OK && i < tokens.code.count; i++) {
    Token t = tokens.code.at[i];
    if (token_among(t, "struct class union enum")) status = move_attributes(r, &tokens, i);
    if (t.kind == '(') status = open_literal(r, &tokens, i);
    if (t.kind == '(' && status == OK) status = call_statements(r, &tokens, i);
  }
  tokens_free(&tokens);
  return status;
}

static Status note_attributes(Rewriter *r, const Text *text) {
  Lexer lexer = {text->data, text->data + text->size}, body;
  for (Token t, name; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    if (t.kind != TOKEN_DIRECTIVE || !directive_defines(t, &name, &body) ||
        !bears_on_layout(r, body))
      continue;
    if (is_attribute(r, lexer_next(&body))) TRY(map_set(&r->attributes, token_key(name), r));
    else if (is_attribute(r, lexer_next(&body))) TRY(map_set(&r->wrappers, token_key(name), r));
  }
  return OK;
}

static int by_place(const void *a, const void *b) {
  const Edit *p = a, *q = b;
  return p->at != q->at ? (p->at > q->at) - (p->at < q->at)
                        : (p->order > q->order) - (p->order < q->order);
}

static Status rewrite(Rewriter *r, Text *text) {
  r->edits.count = 0;
  TRY(list_edits(r, (Lexer){text->data, text->data + text->size}));
  if (!r->edits.count) return OK;
  for (size_t i = 0; i < r->edits.count; i++) r->edits.at[i].order = i;
  qsort(r->edits.at, r->edits.count, sizeof(Edit), by_place);
  Text out = {0};
  const char *copied = text->data;
  for (const Edit *edit = r->edits.at; edit < r->edits.at + r->edits.count; edit++) {
    if (edit->at < copied) continue; /* inside what has been moved */
    text_add(&out, copied, (size_t)(edit->at - copied));
    text_add(&out, edit->text, edit->size);
    copied = edit->at + edit->dropped;
  }
  text_add(&out, copied, (size_t)(text->data + text->size - copied));
  text_free(text);
  *text = out;
  return text_status(text);
}

Status gnu_rewrite(Unit *unit, Failures *failures, Text *first) {
  Rewriter r = {failures};
  Status status = OK;
  for (size_t i = unit->files.count; status == OK && i-- > 0;)
    status = note_attributes(&r, &unit->files.at[i].text);
  for (size_t i = 0; status == OK && i < unit->files.count; i++)
    status = rewrite(&r, &unit->files.at[i].text);
  if (r.has_statements) text_put(first, STATEMENTS);
  mem_free(r.edits.at);
  map_free(&r.attributes);
  map_free(&r.wrappers);
  return status == OK ? text_status(first) : status;
}
