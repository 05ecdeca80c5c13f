/* Reads NVRTC's PTX as functions and statements. */
#ifndef GG_BACKEND_CUDA_NVRTC_PTX_FUNCTION_H
#define GG_BACKEND_CUDA_NVRTC_PTX_FUNCTION_H

#include <stdint.h>

#include "compile/ptx_words.h"

/* Some words in a row, and the blanks between them, in a module that ends with a null. */
typedef struct PtxText {
  const char *at, *end;
} PtxText;

/* An .entry or a .func, up to the next one. A mere declaration has an empty body. */
typedef struct PtxFunction {
  const char *symbol; /* of an entry, or null */
  PtxText body;
} PtxFunction;

/* Moves on to the function after `body.end`, which at first is the start of the PTX. */
bool ptx_next_function(PtxFunction *function);

bool ptx_is_entry(const PtxFunction *function, const char *symbol);

/* An instruction, a directive, a label, or a whole scope in braces. */
typedef struct Statement {
  PtxText text;
  Word opcode;     /* empty unless it is an instruction */
  PtxText results; /* the part that names all registers that it may set */
} Statement;

typedef VECTOR(Statement) Statements;

/* Fills a zeroed list, which the caller frees even after a failure. */
Status ptx_read_statements(const PtxFunction *function, Statements *statements);

/* Where `wanted` occurs in the text, or null. */
const char *ptx_find(PtxText text, const char *wanted);

/* Takes the next name, or opcode with its suffixes, off the front of `rest`. */
bool ptx_take_name(PtxText *rest, Word *name);

bool word_contains(Word word, const char *part);
uint64_t word_key(Word word); /* of its stem */

#endif
