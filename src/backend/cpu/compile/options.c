#include "backend/cpu/compile/options.h"

#include <string.h>

#include "base/suggest.h"
#include "compile/program/option.h"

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

/* As option_value, but "" for an option that takes none. */
static const char *match(const Option *option, const Strings *words, size_t *i) {
  if (option->has_value) return option_value(words, i, option->abbreviation, option->name);
  const char *word = words->at[*i];
  return strcmp(word, option->name) == 0 || strcmp(word, option->abbreviation) == 0 ? "" : NULL;
}

static Status identify(const Strings *words, size_t *i, const Option **option, const char **value) {
  Suggestion suggestion = {.word = words->at[*i]};
  for (*option = known; *option < known + COUNT_OF(known); ++*option) {
    if ((*value = match(*option, words, i))) return OK;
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
    TRY(identify(&source->options, &i, &option, &value));
    if (option->has_value && !*value) return fail("the option %s needs a value", option->name);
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
