#include "backend/cpu/compile/rewrite.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cpu/compile/inline_ptx.h"
#include "backend/cpu/compile/recursion.h"
#include "base/embedded.h"

typedef struct Rewriter {
  Lexer lexer;
  const char *copied; /* the input before this is in the output */
  Text *output;
  Text macros;
  Text bounds;   /* the arguments of a __launch_bounds__ that awaits its kernel's body */
  Map recursive; /* see recursion.h */
  size_t alignment;
  bool after_prelude, in_system_header;
} Rewriter;

/* Drops the input from `at` to where the lexer stands, all but its line breaks. */
static void replace(Rewriter *rewriter, const char *at, const char *with) {
  text_add(rewriter->output, rewriter->copied, (size_t)(at - rewriter->copied));
  text_put(rewriter->output, with);
  for (; at < rewriter->lexer.at; at++)
    if (*at == '\n' && at[1] != '#') text_put(rewriter->output, "\n");
  rewriter->copied = rewriter->lexer.at;
}

static void rewrite_directive(Rewriter *rewriter, Token directive) {
  Lexer inside = lexer_inside(directive);
  Token verb = lexer_next(&inside), subject = lexer_next(&inside);
  bool is_macro = token_among(verb, "define undef");
  /* In a line marker, # 1 "path" flags, the flag 3 means a system header. */
  if (verb.kind == TOKEN_LITERAL)
    rewriter->in_system_header = memchr(inside.at, '3', (size_t)(inside.end - inside.at)) != NULL;
  if (is_macro && rewriter->after_prelude)
    text_format(&rewriter->macros, "#%.*s\n", (int)directive.size, directive.at);
  const char *with = "";
  if (is_macro && token_is(subject, PRELUDE_END)) {
    if (strstr(rewriter->lexer.at, "asm")) with = embedded_find("kernels/cpu/ptx.h");
    rewriter->after_prelude = true;
    rewriter->output->failed |= recursion_find(rewriter->lexer, &rewriter->recursive) != OK;
  }
  if (is_macro || (token_is(verb, "pragma") && token_is(subject, "unroll")))
    replace(rewriter, directive.at - 1, with);
}

/* Reads to the end of the next parentheses, and appends them to `group` on one line. */
static void read_group(Rewriter *rewriter, Text *group) {
  const char *last = NULL;
  int depth = 0;
  for (Token token; (token = lexer_next(&rewriter->lexer)).kind != TOKEN_END;) {
    depth += token.kind == '(';
    if (!depth || token.kind == TOKEN_DIRECTIVE) continue;
    if (last && token.at != last) text_put(group, " ");
    text_add(group, token.at, token.size);
    last = token.at + token.size;
    if (token.kind == ')' && --depth == 0) break;
  }
}

/* Whether a statement only holds back the optimiser: it has no code in any of its strings, and no
   output, which a constraint could tie to an input. */
static bool does_nothing(const char *group) {
  const char *operands = group + strspn(group, "( \"");
  size_t quotes = 0;
  for (const char *at = group; at < operands; at++) quotes += *at == '"';
  return quotes && quotes % 2 == 0 && !strstr(operands, "\"=");
}

/* An asm statement that does nothing becomes a compiler barrier. Any other is PTX, which needs a
   GPU unless it can be translated. */
static void rewrite_assembly(Rewriter *rewriter, Token keyword) {
  Text group = {0}, statement = {0};
  read_group(rewriter, &group);
  if (does_nothing(text_string(&group)))
    text_put(&statement, "__asm__ volatile(\"\" ::: \"memory\")");
  else statement.failed = inline_ptx_translate(text_string(&group), &statement) != OK;
  replace(rewriter, keyword.at, statement.size ? statement.data : "__gg_inline_ptx()");
  rewriter->output->failed |= group.failed || statement.failed;
  text_free(&statement);
  text_free(&group);
}

/* An object file does not say how an `extern __shared__` array is aligned, so that memory gets the
   largest alignment that the source has for anything. */
static void note_alignment(Rewriter *rewriter) {
  enum { UNKNOWN = 256, MOST = 1024 };
  Lexer ahead = rewriter->lexer;
  if (lexer_next(&ahead).kind != '(') return;
  Token number = lexer_next(&ahead);
  bool plain = number.kind == TOKEN_LITERAL && lexer_next(&ahead).kind == ')';
  size_t wanted = plain ? strtoul(number.at, NULL, 0) : UNKNOWN;
  while (rewriter->alignment < wanted && rewriter->alignment < MOST) rewriter->alignment *= 2;
}

/* Launch bounds may use a template's parameters, so they move into the body. */
static void rewrite_token(Rewriter *rewriter, Token token) {
  if (token.kind == TOKEN_WORD && token_is(token, "__launch_bounds__")) {
    text_free(&rewriter->bounds);
    read_group(rewriter, &rewriter->bounds);
    rewriter->output->failed |= rewriter->bounds.failed;
    replace(rewriter, token.at, "");
  } else if (token.kind == TOKEN_WORD && token_among(token, "asm __asm __asm__")) {
    rewrite_assembly(rewriter, token);
  } else if (token.kind == TOKEN_WORD && token_among(token, "alignas aligned __aligned__")) {
    note_alignment(rewriter);
  } else if (rewriter->bounds.size && token.kind == '{') {
    replace(rewriter, token.at, "{");
    text_format(rewriter->output, "__gg::__bound<__gg::__first%s>();", rewriter->bounds.data);
    text_free(&rewriter->bounds);
  } else if (token.kind == '{' && map_get(&rewriter->recursive, key_of_pointer(token.at))) {
    replace(rewriter, token.at, "{__gg::__recurse();");
  } else if (token.kind == ';') {
    text_free(&rewriter->bounds);
  }
}

Status rewrite_source(const Text *input, Text *output) {
  Rewriter rewriter = {
      {input->data, input->data + input->size}, input->data, output, .alignment = 1};
  for (Token token; (token = lexer_next(&rewriter.lexer)).kind != TOKEN_END;) {
    if (token.kind == TOKEN_DIRECTIVE) rewrite_directive(&rewriter, token);
    else if (rewriter.after_prelude && !rewriter.in_system_header) rewrite_token(&rewriter, token);
  }
  replace(&rewriter, rewriter.lexer.at, "\n");
  text_format(output, "const size_t __gg_alignment = %zu;\n", rewriter.alignment);
  text_put(output, text_string(&rewriter.macros));
  output->failed |= rewriter.macros.failed;
  map_free(&rewriter.recursive);
  text_free(&rewriter.macros);
  text_free(&rewriter.bounds);
  return text_status(output);
}
