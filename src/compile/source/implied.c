/* nvcc includes much of the C and C++ libraries unasked, and the host's headers bring the rest with
   them. So a file may use INT_MAX or std::is_same with no #include that a device sees. To include
   it all would slow every compilation, and clash with sources that were written for NVRTC and
   define such names themselves. So a header is implied only by code that uses a name of that
   header's and defines none. */
#include "compile/source/implied.h"

#include <stdio.h>

#include "compile/source/headers.h"
#include "compile/source/token.h"

/* A compiler that lacks one of these headers has its names built in. */
static const struct {
  const char *header, *names;
} library[] = {
    {"stdint.h", "int[1368]*_t uint[1368]*_t *int_least*_t *int_fast*_t intptr_t uintptr_t u_char "
                 "u_short u_int u_long u_int[1368]*_t std::*int*_t INT[1368]*_M?? UINT[1368]*_MAX "
                 "SIZE_MAX INTPTR_MAX UINTPTR_MAX PTRDIFF_MAX"},
    {"gg_machine.h", "BYTE_ORDER __BYTE_ORDER __WORDSIZE"},
    {"limits.h", "CHAR_BIT CHAR_M?? ?CHAR_M?? SHRT_M?? USHRT_MAX INT_M?? UINT_MAX LONG_M?? "
                 "ULONG_MAX LLONG_M?? ULLONG_MAX"},
    {"float.h", "FLT_M?? FLT_EPSILON DBL_M?? DBL_EPSILON"},
    {"gg_utility.h", "std::move std::forward std::initializer_list"},
    {"algorithm", "std::min std::max std::clamp std::swap"},
    {"limits", "std::numeric_limits"},
    {"array", "std::array"},
    {"cuda/std/tuple", "std::*tuple* std::tie"},
    {"cuda/std/functional", "std::plus std::minus std::multiplies std::less std::greater"},
    {"type_traits", "std::is_* std::enable_if* std::conditional* std::remove_* std::decay* "
                    "std::make_* std::common_type* std::underlying_type* std::*_constant "
                    "std::true_type std::false_type std::void_t std::declval std::*_sequence "
                    "std::pair std::*tuple* std::tie std::plus std::minus std::multiplies "
                    "std::less std::greater"},
};

/* Bit i stands for library[i]. */
typedef struct Usage {
  unsigned used, defined;
  bool opens_std;
} Usage;

static unsigned headers_with(const char *scope, Token word) {
  /* This rules out most words, at less cost than the patterns. */
  if (!*scope && !memchr(word.at, '_', word.size)) return 0;
  char name[48];
  snprintf(name, sizeof name, "%s%.*s", scope, (int)word.size, word.at);
  unsigned headers = 0;
  for (size_t i = 0; i < COUNT_OF(library); i++)
    if (*scope || !starts_with(library[i].names, "std::"))
      headers |= (unsigned)name_matches(name, library[i].names) << i;
  return headers;
}

static void read_names(Lexer lexer, Usage *usage) {
  Token before[3] = {{""}, {""}, {""}}; /* the nearest first */
  bool in_typedef = false;
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    if (t.kind == TOKEN_DIRECTIVE) read_names(lexer_inside(t), usage);
    if (in_typedef && t.kind == ';') usage->defined |= headers_with("", before[0]);
    if (before[0].kind == '=' && t.kind != '=') usage->defined |= headers_with("", before[1]);
    in_typedef = token_is(t, "typedef") || (in_typedef && t.kind != ';');
    usage->opens_std |=
        token_is(t, "std") && token_is(before[0], "namespace") && !token_is(before[1], "using");
    if (t.kind == TOKEN_WORD && before[0].kind == TOKEN_SCOPE && token_is(before[1], "std"))
      usage->used |= before[2].kind == TOKEN_SCOPE ? 0 : headers_with("std::", t);
    else if (t.kind == TOKEN_WORD)
      *(token_is(before[0], "define") ? &usage->defined : &usage->used) |= headers_with("", t);
    before[2] = before[1], before[1] = before[0], before[0] = t;
  }
}

/* To define __NVCC__ would mislead the toolkit's headers. So the user's files get a macro of ours
   in its place, which has the same length. */
static void pose_as_nvcc(Text *text) {
  for (char *at = strchr(text->data, '\n'); (at = strstr(at, "__NVCC__"));)
    memcpy(at + strlen("__NV"), "GG", sizeof "GG" - 1);
}

Status implied_add(Unit *unit, Text *includes) {
  for (size_t i = 0; i < unit->files.count; i++)
    if (strstr(unit->files.at[i].text.data, "__CUDACC_RTC__")) return OK; /* it knows what it has */
  Usage usage = {0};
  for (size_t i = 0; i < unit->files.count; i++) {
    Text *text = &unit->files.at[i].text;
    read_names((Lexer){text->data, text->data + text->size}, &usage);
    pose_as_nvcc(text);
  }
  for (size_t i = 0; !unit->open_ended && i < COUNT_OF(library); i++) {
    if (!((usage.used & ~usage.defined) >> i & 1)) continue;
    if (usage.opens_std && starts_with(library[i].names, "std::")) continue;
    const char *header = unit->find_header(unit->compiler, library[i].header);
    if (header) text_format(includes, "#include <%s>\n", header);
  }
  return text_status(includes);
}
