/* An #if takes a macro that it has never seen for 0, whether or not a header that was not read
   would have defined it. No error can be certain, since many macros are meant to be unset. So a
   note names each such macro that decides on code which was kept.

   Nearly every source has a header of the host's, and few of those decide anything. Unless a header
   is missing altogether, only a comparison counts, as in `#if CUDNN_MAJOR >= 8`. */
#include "compile/source/conditions.h"

#include <stdio.h>

#include "compile/source/headers.h"

enum { MOST_NOTES = 8, DEEPEST = 64 };

/* The macros that the compilers and our stand-ins define. */
static const char KNOWN[] =
    "_* defined true false NDEBUG CUDA_VERSION CUDART_* CUB_* CCCL_* M_* "
    "*_ENDIAN BYTE_ORDER *INT*_M?? *LONG_M?? SIZE_MAX CHAR_* FLT_* DBL_* NULL";

typedef struct Conditional {
  Token doubt; /* the first macro that it may have got wrong */
  bool matters;
} Conditional;

static bool is_unseen(const Pruner *p, Token word, size_t own_definitions) {
  char text[64];
  snprintf(text, sizeof text, "%.*s", (int)word.size, word.at);
  const Name *name = name_find(p, word);
  return word.kind == TOKEN_WORD && (name ? name->definitions : 0) == own_definitions &&
         !token_is_keyword(word) && !name_matches(text, KNOWN);
}

static Token find_doubt(const Pruner *p, Lexer condition) {
  for (Token t = lexer_next(&condition), next; t.kind != TOKEN_END; t = next) {
    if (token_is(t, "__has_include")) break; /* what follows is a path */
    next = lexer_next(&condition);
    bool compared = next.kind != TOKEN_END && strchr("<>=!", *next.at);
    if ((compared || p->unit->log.size) && is_unseen(p, t, 0)) return t;
  }
  return (Token){0};
}

/* The N of `#ifndef N`, where `#define N 4` follows and is its only definition. */
static Token find_default(const Pruner *p, Lexer condition, Token next) {
  Token word = lexer_next(&condition), name;
  Lexer body;
  bool is_default = next.kind == TOKEN_DIRECTIVE && directive_defines(next, &name, &body) &&
                    token_key(name) == token_key(word) && lexer_next(&body).kind == TOKEN_LITERAL;
  return is_default && p->unit->log.size && is_unseen(p, word, 1) ? word : (Token){0};
}

static bool defines_what_is_used(const Pruner *p, Token directive) {
  Token word;
  Lexer body;
  return directive_defines(directive, &word, &body) && name_find(p, word) &&
         name_find(p, word)->reached;
}

static void note_file(const Pruner *p, const UnitFile *file, Text *log, int *notes) {
  Conditional open[DEEPEST] = {0};
  size_t depth = 0;
  Lexer lexer = {file->text.data, file->text.data + file->text.size};
  for (Token t = lexer_next(&lexer), next; t.kind != TOKEN_END && *notes < MOST_NOTES; t = next) {
    next = lexer_next(&lexer);
    Lexer rest = lexer_inside(t);
    Token verb = t.kind == TOKEN_DIRECTIVE ? lexer_next(&rest) : (Token){""};
    if (token_among(verb, "if ifdef ifndef")) {
      if (++depth == DEEPEST) return;
      open[depth] = (Conditional){0};
    }
    Conditional *now = &open[depth];
    if (token_is(verb, "ifndef")) now->doubt = find_default(p, rest, next);
    if (token_among(verb, "if ifdef ifndef elif") && !now->doubt.kind)
      now->doubt = find_doubt(p, rest);
    now->matters |= t.kind != TOKEN_DIRECTIVE || defines_what_is_used(p, t);
    if (!depth || !token_is(verb, "endif")) continue;
    open[--depth].matters |= now->matters;
    if (!now->matters || !now->doubt.kind) continue;
    text_format(log,
                "%s%s:%ld: note: %.*s was taken as undefined; if a header that was not read "
                "defines it, add it to defines={...}",
                log->size ? "\n" : "", file->path, unit_line_number(file, now->doubt.at),
                (int)now->doubt.size, now->doubt.at);
    ++*notes;
  }
}

Status conditions_note(const Pruner *pruner, Text *log) {
  const Unit *unit = pruner->unit;
  int notes = 0;
  for (size_t i = 0; (unit->log.size || unit->host_headers.count) && i < unit->files.count; i++)
    note_file(pruner, &unit->files.at[i], log, &notes);
  return text_status(log);
}
