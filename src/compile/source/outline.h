/* Cuts unpreprocessed C++ into declarations, and says roughly what each one is. */
#ifndef GG_COMPILE_SOURCE_OUTLINE_H
#define GG_COMPILE_SOURCE_OUTLINE_H

#include "compile/source/token.h"

typedef enum DeclarationKind {
  DECLARES_UNKNOWN, /* declares no name that we can tell */
  DECLARES_FUNCTION,
  DECLARES_TYPE, /* or an alias */
  DECLARES_CONSTANT,
  DECLARES_VARIABLE
} DeclarationKind;

/* All positions are indices of tokens. */
typedef struct Declaration {
  DeclarationKind kind;
  size_t start, end; /* `end` is one past its last token */
  size_t name;       /* a function's; of an operator, that keyword */
  size_t members;    /* the brace that opens a class, or 0 */
  bool has_body;     /* of a function */
  bool is_static;
} Declaration;

typedef VECTOR(size_t) Positions;

/* Reads the declaration at `start`, which ends by `limit`, and lists the names that it declares. */
Status outline_read(const Tokens *tokens, size_t start, size_t limit, Declaration *declaration,
                    Positions *names);

/* Steps over what lies between declarations: the edges of namespaces, `public:` and the like. */
size_t outline_skip(const Tokens *tokens, size_t i);

#endif
