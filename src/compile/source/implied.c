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
  bool only_as_nvcc;
} library[] = {
    {"stdint.h", "int[1368]*_t uint[1368]*_t *int_least*_t *int_fast*_t intptr_t uintptr_t u_char "
                 "u_short u_int u_long u_int[1368]*_t std::*int*_t INT[1368]*_M?? UINT[1368]*_MAX "
                 "SIZE_MAX INTPTR_MAX UINTPTR_MAX PTRDIFF_MAX"},
    {"gg_machine.h", "BYTE_ORDER __BYTE_ORDER __WORDSIZE"},
    {"limits.h", "CHAR_BIT CHAR_M?? ?CHAR_M?? SHRT_M?? USHRT_MAX INT_M?? UINT_MAX LONG_M?? "
                 "ULONG_MAX LLONG_M?? ULLONG_MAX"},
    {"float.h", "FLT_M?? FLT_EPSILON DBL_M?? DBL_EPSILON"},
    {"gg_gnu.h",
     "typeof __typeof __typeof__ __asm__ __signed__ __null __*_MAX__ "
     "__*_MIN__ __*_EPSILON__ __*_TYPE__ __builtin_p[oa]* __builtin_c[lt]z* "
     "__builtin_f[fa]* __builtin_inf* __builtin_huge* __builtin_nan* __builtin_sqrt* "
     "__builtin_mem* __builtin_trap __builtin_offsetof",
     true},
    {"gg_utility.h", "std::move std::forward std::initializer_list std::*pair std::*_sequence "
                     "std::exchange std::as_const"},
    {"algorithm", "std::min std::max std::clamp std::swap"},
    {"algorithm", "std::m??_element", true},
    {"gg_system.h", "time_t off_t pid_t pthread_t timeval timespec", true},
    {"gg_containers.h", "std::map std::set std::unordered_set std::list std::deque std::function",
     true},
    {"limits", "std::numeric_limits"},
    {"array", "std::array"},
    {"complex", "std::complex", true},
    {"gg_tuple.h", "std::*tuple* std::tie std::apply"},
    {"gg_functional.h", "std::plus std::minus std::multiplies std::divides std::modulus "
                        "std::negate std::less* std::greater* std::*equal_to std::logical_* "
                        "std::bit_and std::bit_or std::bit_xor std::invoke std::ref std::cref"},
    {"gg_iterator.h",
     "std::iterator std::iterator_traits std::*_iterator_tag std::distance "
     "std::reverse_iterator std::advance std::next std::prev std::begin std::end "
     "std::size",
     true},
    {"gg_optional.h", "std::*optional std::nullopt*", true},
    {"thrust/complex.h", "thrust::complex", true},
    {"gg_thrust.h",
     "thrust::*pair thrust::*tuple* thrust::tie thrust::get thrust::min* thrust::max* "
     "thrust::swap thrust::plus thrust::multiplies thrust::divides thrust::modulus "
     "thrust::negate thrust::less* thrust::greater* thrust::*equal_to "
     "thrust::logical_* thrust::bit_* thrust::*ary_function thrust::seq "
     "thrust::device thrust::device_ptr thrust::*_pointer_cast",
     true},
    {"type_traits", "std::is_* std::enable_if* std::conditional* std::remove_* std::decay* "
                    "std::make_* std::common_type* std::underlying_type* std::*_constant "
                    "std::true_type std::false_type std::void_t std::declval std::*_sequence "
                    "std::pair std::add_* std::*junction* std::negation* std::invoke_result* "
                    "std::aligned_storage* std::alignment_of* std::extent* std::rank* "
                    "std::exchange std::as_const"},
};

/* Bit i stands for library[i]. */
typedef struct Usage {
  unsigned used, defined;
  bool opens_std;
} Usage;

static unsigned headers_with(const char *scope, Token word) {
  /* This rules out most words, at less cost than the patterns. */
  if (!*scope && !memchr(word.at, '_', word.size) && !token_among(word, "typeof timeval timespec"))
    return 0;
  char name[48];
  snprintf(name, sizeof name, "%s%.*s", scope, (int)word.size, word.at);
  unsigned headers = 0;
  for (size_t i = 0; i < COUNT_OF(library); i++)
    if (*scope || library[i].names[strcspn(library[i].names, " :")] != ':')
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
    else if (t.kind == TOKEN_WORD && before[0].kind == TOKEN_SCOPE && token_is(before[1], "thrust"))
      usage->used |= headers_with("thrust::", t);
    else if (t.kind == TOKEN_WORD)
      *(token_is(before[0], "define") ? &usage->defined : &usage->used) |= headers_with("", t);
    before[2] = before[1], before[1] = before[0], before[0] = t;
  }
}

static void rename_all(Text *text, const char *from, const char *to) {
  ASSERT(strlen(from) == strlen(to));
  for (char *at = strchr(text->data, '\n'); (at = strstr(at, from));) memcpy(at, to, strlen(from));
}

/* To define these would mislead the toolkit's headers, and on the CPU some are taken. So the user's
   files get macros of ours in their places: see kernels/nvrtc/nvcc.h. */
static void pose_as_nvcc(const Unit *unit, Text *text, Rules rules) {
  rename_all(text, "__NVCC__", "__NVGG__");
  if (rules == WITHOUT_GNUC) return;
  rename_all(text, "__GNUC_", "__GGUC_");
  rename_all(text, "__GNUG__", "__GGUG__");
  /* See kernels/nvrtc/unqualified.h. */
  if (rules >= AS_NVCC && !unit->for_cpu)
    rename_all(text, "using namespace std;", "using namespace _Sd;");
}

Status implied_add(Unit *unit, Failures *failures, Text *includes) {
  bool as_nvcc = failures->rules >= AS_NVCC;
  bool for_nvrtc = unit_mentions(unit, "__CUDACC_RTC__"); /* so it knows what it has */
  if (for_nvrtc && !as_nvcc) return OK;
  if (!unit->for_cpu && unit_mentions(unit, "__GNU")) failures->untried |= 1 << WITHOUT_GNUC;
  if (as_nvcc && !for_nvrtc)
    text_format(includes,
                "#define __GG_AS_NVCC\n%s#include <stdint.h>\n#include <gg_promotions.h>\n",
                failures->rules == AS_NVCC_WITH_LONG ? "#define __GG_LONG\n" : "");
  Usage usage = {0};
  for (size_t i = 0; i < unit->files.count; i++) {
    Text *text = &unit->files.at[i].text;
    read_names((Lexer){text->data, text->data + text->size}, &usage);
    if (!for_nvrtc) pose_as_nvcc(unit, text, failures->rules);
  }
  if (as_nvcc && unit->wraps_foreign) text_put(includes, "#include <gg_long.h>\n");
  for (size_t i = 0; i < COUNT_OF(library); i++) {
    if (!((usage.used & ~usage.defined) >> i & 1)) continue;
    bool may_clash = library[i].only_as_nvcc || unit->open_ended ||
                     (usage.opens_std && starts_with(library[i].names, "std::"));
    const char *header = unit->find_header(unit->compiler, library[i].header);
    if (may_clash && !as_nvcc) failures->untried |= 1 << AS_NVCC;
    else if (header) text_format(includes, "#include <%s>\n", header);
  }
  if (as_nvcc && unit->wraps_foreign) text_put(includes, "#include <gg_long.h>\n");
  return text_status(includes);
}
