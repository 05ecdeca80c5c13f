/* Reads NVRTC's PTX as routines, statements and words. */
#ifndef GG_BACKEND_CUDA_NVRTC_ROUTINE_H
#define GG_BACKEND_CUDA_NVRTC_ROUTINE_H

#include <stdint.h>

#include "base/text.h"

typedef struct Span {
  const char *at, *end;
} Span;

/* An .entry or a .func, up to the next one. A mere declaration has an empty body. */
typedef struct Routine {
  const char *symbol; /* of an entry, or null */
  const char *body, *end;
} Routine;

/* Moves on to the routine after `end`, which at first is the start of the PTX. */
bool routine_next(Routine *routine);

/* An instruction, a directive, a label, or a whole scope in braces. */
typedef struct Statement {
  Span text;
  Span opcode;  /* empty unless it is an instruction */
  Span results; /* the part that names all registers that it may set */
} Statement;

typedef VECTOR(Statement) Statements;

/* Fills a zeroed list, which the caller frees even after a failure. */
Status routine_read(const Routine *routine, Statements *statements);

/* Where `text` occurs in the span, or null. */
const char *span_find(Span span, const char *text);

/* Takes the next name, or opcode with its suffixes, off the front of `rest`. */
bool span_take_word(Span *rest, Span *word);

/* A word's stem is what precedes its first suffix. `stems` has a space after each. */
bool word_among(Span word, const char *stems);
uint64_t word_key(Span word);

#endif
