#include "backend/cuda/nvrtc/defines.h"

#include <string.h>

#include "compile/program/option.h"
#include "compile/source/token.h"

static bool is_for_toolkit(const char *definition) {
  static const char *const prefixes[] = {"_",    "NDEBUG",  "CUDA_",       "CUB_",
                                         "CCCL", "THRUST_", "LIBCUDACXX_", "CURAND_"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (starts_with(definition, prefixes[i])) return true;
  return false;
}

static Status define(Defines *defines, const char *definition) {
  if (is_for_toolkit(definition)) return strings_format(&defines->options, "-D%s", definition);
  int head = (int)strcspn(definition, "="), name = (int)strcspn(definition, "=(");
  text_format(&defines->header, "#undef %.*s\n#define %.*s %s\n", name, definition, head,
              definition, definition[head] ? definition + head + 1 : "1");
  defines->any = true;
  return OK;
}

#define SPELL(text) #text
#define EXPANDED(name)                                                                             \
  { #name, SPELL(name) }

/* nvcc passes on the host compiler's macros for the platform, and NVRTC has none. They are taken
   from the compiler of this library, where one that is not defined expands to its own name. */
static Status define_platform(Defines *defines) {
  static const struct {
    const char *name, *value;
  } macros[] = {EXPANDED(__linux__),
                EXPANDED(__linux),
                EXPANDED(__gnu_linux__),
                EXPANDED(__unix__),
                EXPANDED(__unix),
                EXPANDED(__ELF__),
                EXPANDED(__x86_64__),
                EXPANDED(__x86_64),
                EXPANDED(__amd64__),
                EXPANDED(__amd64),
                EXPANDED(__aarch64__),
                EXPANDED(_LP64),
                EXPANDED(__BYTE_ORDER__),
                EXPANDED(__ORDER_LITTLE_ENDIAN__),
                EXPANDED(__ORDER_BIG_ENDIAN__),
                EXPANDED(__CHAR_BIT__),
                EXPANDED(__SIZEOF_SHORT__),
                EXPANDED(__SIZEOF_INT__),
                EXPANDED(__SIZEOF_LONG__),
                EXPANDED(__SIZEOF_LONG_LONG__),
                EXPANDED(__SIZEOF_FLOAT__),
                EXPANDED(__SIZEOF_DOUBLE__),
                EXPANDED(__SIZEOF_POINTER__),
                EXPANDED(__SIZEOF_SIZE_T__)};
  for (size_t i = 0; i < COUNT_OF(macros); i++)
    if (strcmp(macros[i].name, macros[i].value) != 0)
      TRY(strings_format(&defines->options, "-D%s=%s", macros[i].name, macros[i].value));
  return OK;
}

Status defines_read(const Source *source, Defines *defines) {
  const Strings *options = &source->options;
  text_put(&defines->header, "#line 1 \"defines\"\n");
  TRY(define_platform(defines));
  for (size_t i = 0; i < source->defines.count; i++) TRY(define(defines, source->defines.at[i]));
  for (size_t i = 0; i < options->count; i++) {
    const char *value;
    if ((value = option_value(options, &i, "-D", "--define-macro"))) {
      TRY(define(defines, value));
    } else if ((value = option_value(options, &i, "-U", "--undefine-macro"))) {
      text_format(&defines->header, "#undef %s\n", value);
      TRY(strings_format(&defines->options, "-U%s", value));
    } else {
      TRY(strings_format(&defines->options, "%s", options->at[i]));
    }
  }
  return text_status(&defines->header);
}

static bool undefines(const Unit *unit, Token name) {
  for (size_t i = 0; i < unit->files.count; i++) {
    const Text *text = &unit->files.at[i].text;
    for (const char *at = text->data; (at = strstr(at, "undef"));) {
      at += strlen("undef");
      Lexer rest = {at, text->data + text->size, true};
      if (token_key(lexer_next(&rest)) == token_key(name)) return true;
    }
  }
  return false;
}

Status defines_guard(Defines *defines, const Unit *unit) {
  Lexer lexer = {defines->header.data, defines->header.data + defines->header.size};
  text_put(&defines->hide, "#include <gg_long.h>\n");
  text_put(&defines->show, "#include <gg_long.h>\n");
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    Lexer inside = lexer_inside(t);
    Token verb = lexer_next(&inside), name = lexer_next(&inside);
    if (!token_among(verb, "define undef") || undefines(unit, name)) continue;
    text_format(&defines->show, "#%.*s\n", (int)t.size, t.at);
    if (token_is(verb, "define"))
      text_format(&defines->hide, "#undef %.*s\n", (int)name.size, name.at);
  }
  TRY(text_status(&defines->hide));
  return text_status(&defines->show);
}

static Token replacement(const Defines *defines, Token word) {
  Lexer lexer = {defines->header.data, defines->header.data + defines->header.size}, body;
  Token found = word, name;
  for (Token t; word.kind == TOKEN_WORD && (t = lexer_next(&lexer)).kind != TOKEN_END;)
    if (t.kind == TOKEN_DIRECTIVE && directive_defines(t, &name, &body) &&
        token_key(name) == token_key(word) && name.at[name.size] == ' ')
      found = (Token){body.at, (uint32_t)(body.end - body.at)};
  return found;
}

Status defines_expand(const Defines *defines, char **expression) {
  Lexer lexer = {*expression, *expression + strlen(*expression), true};
  Text text = {0};
  const char *copied = lexer.at;
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END; copied = lexer.at) {
    Token with = replacement(defines, t);
    text_format(&text, "%.*s%.*s", (int)(t.at - copied), copied, (int)with.size, with.at);
  }
  mem_free(*expression);
  *expression = text.data;
  return text_status(&text);
}

void defines_free(Defines *defines) {
  text_free(&defines->header);
  text_free(&defines->hide);
  text_free(&defines->show);
  strings_free(&defines->options);
}
