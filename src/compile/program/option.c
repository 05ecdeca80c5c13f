#include "compile/program/option.h"

static const char *value_after(const char *word, const char *name) {
  if (!starts_with(word, name)) return NULL;
  const char *rest = word + strlen(name);
  size_t gap = strspn(rest, "= ");
  return gap || !*rest || strlen(name) == strlen("-D") ? rest + gap : NULL;
}

const char *option_value(const Strings *words, size_t *i, const char *brief, const char *full) {
  const char *value = value_after(words->at[*i], full);
  if (!value) value = value_after(words->at[*i], brief);
  return value && !*value && *i + 1 < words->count ? words->at[++*i] : value;
}
