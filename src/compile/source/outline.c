#include "compile/source/outline.h"

static bool is_one_of(int kind, const char *characters) {
  while (*characters && *characters != kind) characters++;
  return *characters;
}

size_t outline_skip(const Tokens *tokens, size_t i) {
  for (;; i++) {
    Token t = token_at(tokens, i), next = token_at(tokens, i + 1);
    if (t.kind == '}' || t.kind == ';' || (token_is(t, "inline") && token_is(next, "namespace")))
      continue;
    size_t j = i + 1;
    if (token_is(t, "namespace"))
      while (token_at(tokens, j).kind == TOKEN_WORD || token_at(tokens, j).kind == TOKEN_SCOPE) j++;
    else if (token_is(t, "extern") && next.kind == TOKEN_LITERAL) j++;
    else if (next.kind != ':' || !token_among(t, "public private protected")) return i;
    if (!is_one_of(token_at(tokens, j).kind, "{:")) return i;
    i = j;
  }
}

static Status list_enumerators(const Tokens *tokens, size_t open, Positions *names) {
  for (size_t i = open + 1; i < token_at(tokens, open).last; i = token_at(tokens, i).last + 1)
    if (token_at(tokens, i).kind == TOKEN_WORD && is_one_of(token_at(tokens, i - 1).kind, "{,"))
      TRY(VECTOR_PUSH(*names, i));
  return OK;
}

/* What the tokens so far have shown. */
typedef struct Seen {
  bool alias, record, enumeration, constant, function;
  bool value;  /* after an = */
  bool bases;  /* after the : of a class or a constructor */
  size_t word; /* the word just before, with any template arguments between; else SIZE_MAX */
} Seen;

static void note_word(Seen *seen, Declaration *d, Token t, size_t i) {
  if (seen->function || seen->value) return;
  seen->alias |= token_among(t, "typedef using namespace");
  seen->record |= token_among(t, "struct class union");
  seen->enumeration |= token_is(t, "enum");
  seen->constant |= token_among(t, "const constexpr");
  d->is_static |= token_is(t, "static");
  if (token_is(t, "operator")) seen->function = true, d->name = i;
}

static bool may_be_name(Token t) {
  return t.kind == TOKEN_WORD && !token_is_attribute(t) &&
         !token_among(t, "struct class union enum");
}

static DeclarationKind classify(const Seen *seen, bool defines_type) {
  if (seen->function) return DECLARES_FUNCTION;
  if (seen->alias || defines_type) return DECLARES_TYPE;
  return seen->constant ? DECLARES_CONSTANT : DECLARES_VARIABLE;
}

Status outline_read(const Tokens *tokens, size_t start, size_t limit, Declaration *d,
                    Positions *names) {
  *d = (Declaration){.start = start};
  names->count = 0;
  Seen seen = {.word = SIZE_MAX};
  bool defines_type = false, ended = false;
  size_t i = start;
  for (; i < limit && !ended && token_at(tokens, i).kind != '}'; i++) {
    Token t = token_at(tokens, i), next = token_at(tokens, i + 1);
    /* What came before was a macro that needs no semicolon. */
    if (i > start && token_is(t, "namespace") && !seen.alias) break;
    bool naming = !seen.function && !seen.value;
    if (t.kind == '<' && naming) {
      i = tokens_close_angle(tokens, i);
      continue;
    }
    if (naming && !seen.bases && seen.word != SIZE_MAX && is_one_of(t.kind, ";,=[{:")) {
      TRY(VECTOR_PUSH(*names, seen.word));
      defines_type |= t.kind == ';' && token_among(token_at(tokens, seen.word - 1), "struct class");
    }
    if (t.kind == TOKEN_WORD) note_word(&seen, d, t, i);
    else if (t.kind == '(' && naming && is_one_of(next.kind, "*&")) TRY(VECTOR_PUSH(*names, i + 2));
    else if (t.kind == '(' && naming && token_at(tokens, i + 2).kind == TOKEN_SCOPE &&
             token_at(tokens, i + 3).kind == '*')
      TRY(VECTOR_PUSH(*names, i + 4)); /* a pointer to a member */
    else if (t.kind == '(' && naming && seen.word != SIZE_MAX && !seen.bases) {
      if (seen.alias) TRY(VECTOR_PUSH(*names, seen.word));
      else seen.function = true, d->name = seen.word;
    } else if (t.kind == '{' && seen.function) {
      /* A constructor's initialisers may have braces too. */
      ended = d->has_body = !is_one_of(token_at(tokens, t.last + 1).kind, ",{");
    } else if (t.kind == '{' && naming && (seen.enumeration || seen.record) && !defines_type) {
      if (seen.enumeration) TRY(list_enumerators(tokens, i, names));
      else d->members = i;
      defines_type = true;
      seen.bases = false;
    } else if (t.kind == ';') ended = true;
    else if (t.kind == '=' || t.kind == ',') seen.value = t.kind == '=' && !seen.function;
    else if (t.kind == ':' && naming) seen.bases = true;
    if (!token_is(t, "final")) seen.word = may_be_name(t) ? i : SIZE_MAX;
    i = t.last;
  }
  d->end = i < limit ? i : limit;
  if (seen.function) {
    names->count = 0;
    TRY(VECTOR_PUSH(*names, d->name));
  }
  Token first = token_at(tokens, start), second = token_at(tokens, start + 1);
  bool nameless = !names->count || token_is(first, "static_assert") ||
                  (token_is(first, "using") && token_is(second, "namespace")) ||
                  (names->at[0] == start && !seen.function); /* `x = 1;` is a mistake */
  d->kind = ended && !nameless ? classify(&seen, defines_type) : DECLARES_UNKNOWN;
  return OK;
}
