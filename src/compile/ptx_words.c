#include "compile/ptx_words.h"

#include <ctype.h>

static size_t word_size(const char *at) {
  for (size_t size = 0;; size++) {
    unsigned char c = (unsigned char)at[size];
    if (c == ':' && at[size + 1] == ':') size++;
    else if (!c || !(isalnum(c) || c > 127 || strchr("_$%.", c))) return size ? size : c != 0;
  }
}

const char *ptx_skip_blanks(const char *at) {
  for (;;) {
    at += strspn(at, " \t\r\n");
    if (starts_with(at, "//") || starts_with(at, ".file") || starts_with(at, ".loc\t") ||
        starts_with(at, ".loc ")) {
      at += strcspn(at, "\n");
    } else if (starts_with(at, "/*")) {
      const char *end = strstr(at + 2, "*/");
      at = end ? end + 2 : at + strlen(at);
    } else {
      return at;
    }
  }
}

Word word_after(Word word) {
  const char *at = ptx_skip_blanks(word.at + word.size);
  return (Word){at, word_size(at)};
}

bool word_is(Word word, const char *text) {
  return word.size == strlen(text) && starts_with(word.at, text);
}

bool word_is_name(Word word) {
  unsigned char c = (unsigned char)*word.at;
  return isalpha(c) || c > 127 || c == '_' || c == '$' || c == '%';
}

bool word_has_stem(Word word, const char *stems) {
  const char *dot = memchr(word.at, '.', word.size);
  size_t size = dot ? (size_t)(dot - word.at) : word.size;
  for (const char *at = stems; *at; at = strchr(at, ' ') + 1)
    if (strcspn(at, " ") == size && memcmp(at, word.at, size) == 0) return true;
  return false;
}

bool word_has_suffix(Word word, const char *suffixes) {
  for (size_t i = 0; i < word.size; i++)
    if (word.at[i] == '.' && word_has_stem((Word){word.at + i + 1, word.size - i - 1}, suffixes))
      return true;
  return false;
}
