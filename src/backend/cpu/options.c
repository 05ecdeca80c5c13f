#include "backend/cpu/options.h"

#include <string.h>

#include "base/suggest.h"

typedef enum Meaning { NOTHING, DEFINE, UNDEFINE, INCLUDE_FIRST, STANDARD, QUIET } Meaning;

typedef struct Option {
  const char *name, *abbreviation;
  bool has_value;
  Meaning meaning;
} Option;

static const Option known[] = {
    {"--define-macro", "-D", true, DEFINE},
    {"--undefine-macro", "-U", true, UNDEFINE},
    {"--pre-include", "-include", true, INCLUDE_FIRST},
    {"--std", "-std", true, STANDARD},
    {"--disable-warnings", "-w", false, QUIET},
    {"--include-path", "-I", true},
    {"--gpu-architecture", "-arch", true},
    {"--maxrregcount", "-maxrregcount", true},
    {"--ftz", "-ftz", true},
    {"--prec-sqrt", "-prec-sqrt", true},
    {"--prec-div", "-prec-div", true},
    {"--fmad", "-fmad", true},
    {"--dopt", "-dopt", true},
    {"--ptxas-options", "-Xptxas", true},
    {"--Ofast-compile", "-Ofc", true},
    {"--split-compile", "-split-compile", true},
    {"--relocatable-device-code", "-rdc", true},
    {"--builtin-move-forward", "-builtin-move-forward", true},
    {"--builtin-initializer-list", "-builtin-initializer-list", true},
    {"--optimization-info", "-opt-info", true},
    {"--diag-error", "-diag-error", true},
    {"--diag-suppress", "-diag-suppress", true},
    {"--diag-warn", "-diag-warn", true},
    {"--brief-diagnostics", "-brief-diag", true},
    {"--warning-as-error", "-Werror", true},
    {"--use_fast_math", "-use_fast_math"},
    {"--generate-line-info", "-lineinfo"},
    {"--device-debug", "-G"},
    {"--restrict", "-restrict"},
    {"--device-as-default-execution-space", "-default-device"},
    {"--device-int128", "-device-int128"},
    {"--extra-device-vectorization", "-extra-device-vectorization"},
    {"--extensible-whole-program", "-ewp"},
    {"--modify-stack-limit", "-modify-stack-limit", true},
    {"--display-error-number", "-err-no"},
    {"--no-display-error-number", "-no-err-no"},
    {"--no-source-include", "-no-source-include"},
    {"--minimal", "-minimal"},
    {"--pch", "-pch"},
};

static void define(Text *directives, const char *definition) {
  int name = (int)strcspn(definition, "=");
  text_format(directives, "#define %.*s %s\n", name, definition,
              definition[name] ? definition + name + 1 : "1");
}

/* What follows `name` in `word`; NULL if the word is another option. */
static const char *value_after(const char *word, const char *name, bool has_value) {
  size_t size = strlen(name);
  if (strncmp(word, name, size) != 0) return NULL;
  const char *rest = word + size;
  if (!*rest) return rest;
  if (!has_value) return NULL;
  if (*rest == '=' || *rest == ' ') return rest + 1;
  return size == 2 ? rest : NULL; /* -DN=4 */
}

static Status identify(const char *word, const Option **option, const char **value) {
  Suggestion suggestion = {.word = word};
  for (*option = known; *option < known + COUNT_OF(known); ++*option) {
    *value = value_after(word, (*option)->name, (*option)->has_value);
    if (!*value) *value = value_after(word, (*option)->abbreviation, (*option)->has_value);
    if (*value) return OK;
    suggest_offer(&suggestion, (*option)->name);
  }
  return fail_unknown(&suggestion, "compiler option");
}

/* The prelude needs C++17, which takes what the older standards do. */
static Status choose_standard(const char *value, Options *options) {
  static const char *const standards[] = {"c++03", "c++11", "c++14", "c++17", "c++20"};
  for (size_t i = 0; i < COUNT_OF(standards); i++) {
    if (strcmp(value, standards[i]) != 0) continue;
    options->standard = i + 1 < COUNT_OF(standards) ? "c++17" : "c++20";
    return OK;
  }
  return fail("unknown C++ standard '%s'", value);
}

Status options_read(const Source *source, Options *options) {
  Text *directives = &options->directives;
  options->standard = "c++17";
  for (size_t i = 0; i < source->defines.count; i++) define(directives, source->defines.at[i]);
  for (size_t i = 0; i < source->options.count; i++) {
    const Option *option;
    const char *value;
    TRY(identify(source->options.at[i], &option, &value));
    if (option->has_value && !*value) {
      if (++i == source->options.count) return fail("the option %s needs a value", option->name);
      value = source->options.at[i];
    }
    switch (option->meaning) {
      case DEFINE: define(directives, value); break;
      case UNDEFINE: text_format(directives, "#undef %s\n", value); break;
      case INCLUDE_FIRST: text_format(directives, "#include \"%s\"\n", value); break;
      case STANDARD: TRY(choose_standard(value, options)); break;
      case QUIET: options->quiet = true; break;
      case NOTHING: break;
    }
  }
  return text_status(directives);
}
