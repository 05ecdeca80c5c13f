/* PTX as a row of words. Safe on any text. */
#ifndef GG_COMPILE_PTX_WORDS_H
#define GG_COMPILE_PTX_WORDS_H

#include "base/text.h"

/* A name, a number, a directive, an opcode with its suffixes, or one other character. At the end of
   the text it is empty. */
typedef struct Word {
  const char *at;
  size_t size;
} Word;

/* Comments and line numbers count as blanks. */
const char *ptx_skip_blanks(const char *at);
Word word_after(Word word);

bool word_is(Word word, const char *text);
bool word_is_name(Word word);

/* Both take a list with a space after each entry. The stem is what comes before the first dot. */
bool word_has_stem(Word word, const char *stems);
bool word_has_suffix(Word word, const char *suffixes);

#endif
