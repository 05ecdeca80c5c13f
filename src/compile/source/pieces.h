/* A unit cut into declarations, and the names by which they depend on each other. prune.c makes
   these and chooses those that a device may need; aside.c takes back the ones that fail. */
#ifndef GG_COMPILE_SOURCE_PIECES_H
#define GG_COMPILE_SOURCE_PIECES_H

#include "base/map.h"
#include "compile/source/outline.h"
#include "compile/source/unit.h"

/* What a word implies about the code that holds it. */
enum {
  DEVICE = 1,
  HOST = 2,
  STATEMENT = 4, /* a macro that needs no semicolon */
  PASTES = 8,    /* a macro that makes up names */
  KERNEL = 16,
  CONSTEXPR = 32,
  /* Of macros: what their text has. */
  INSTANCE = 64, /* an explicit instantiation */
  DEFINES = 128, /* braces or a value */
  ASSERTS = 256  /* a static_assert outside any braces */
};

/* The conditions for keeping a piece: its name is mentioned, its class is kept, an object of its
   class may exist, its namespace is mentioned, so is a class that it takes, or one that nothing
   meets: for host code, and for what adds nothing. */
enum {
  ITS_NAME = 1,
  ITS_OWNER = 2,
  AN_OBJECT = 4,
  ITS_SPACE = 8,
  AN_ARGUMENT = 16,
  NEVER = 32,
  NEEDLESS = 64
};

typedef struct Nesting {
  long depth;  /* of braces */
  Token space; /* the name of the outermost namespace, if it has one */
} Nesting;

/* What becomes of a kept piece after errors. */
typedef enum Fate { STANDS, BODILESS, REMOVED } Fate;

/* A declaration, a member of a class, or a macro. */
typedef struct Piece {
  Declaration d;
  const Tokens *tokens; /* NULL for a macro */
  Token macro_name;
  Lexer macro;
  size_t file;  /* SIZE_MAX for one of Source.defines */
  size_t owner; /* of a member: its class's piece */
  size_t after; /* the first piece that is not among its members, which follow it */
  unsigned flags, unmet;
  struct Name *within; /* the class around it, if that one's parts are held */
  size_t first_name;   /* the token of the first name that it declares */
  size_t head;         /* of a class whose parts are held: the token that names it, else 0 */
  bool uses_parts;     /* it belongs to an object of `within` */
  bool is_implicit;    /* a function that is called without being named */
  bool is_hosts;       /* a function that nvcc would not let a kernel call */
  Token space;
  bool is_edge; /* a macro that opens or closes a namespace */
  bool is_member, kept;
  Fate fate;
  size_t cause; /* the error that sealed its fate, or 0 */
} Piece;

typedef struct Dependent {
  size_t piece;
  unsigned reason;
} Dependent;

typedef struct Name {
  VECTOR(Dependent) dependents;
  unsigned flags;     /* of the macro with this name */
  Nesting nesting;    /* likewise */
  size_t local_in;    /* one more than the last piece that declared a local of this name */
  size_t usable;      /* functions of this name that a device could run */
  size_t definitions; /* as a macro */
  bool is_function, is_datum, is_class, is_defined_kernel, is_defined_outside, for_host, for_device;
  bool reached, selected; /* the second: after a dot, where it can only be a member */
  VECTOR(size_t) parts;   /* pieces that only an object of this class needs, until one may exist */
  size_t cause;           /* the error that spoilt it, or 0 */
  unsigned spoilt_as;     /* a method, a static member or both; else 0 */
  bool is_gone;           /* spoilt, and not just as a class that has lost its body */
  const Piece *shadowed_in; /* as local_in, while errors spread */
} Name;

typedef struct Pruner {
  Unit *unit;
  Tokens *tokens; /* for each file */
  VECTOR(Piece) pieces;
  Positions worklist, declared;
  Map names;
  size_t pastes; /* how many ## have been followed */
  bool strict, pasted, as_nvcc;
  bool has_host_code; /* so the source was written for nvcc */
} Pruner;

Name *name_find(const Pruner *p, Token word); /* or NULL */
Status name_intern(Pruner *p, Token word, Name **name);

/* What `t` implies about the code that holds it, between these neighbours. */
unsigned token_flags(const Pruner *p, Token before, Token t, Token after);

/* Whether the word at `i` looks like the `n` of `int n;` or `float *n,`. */
bool declares_local(const Tokens *tokens, size_t i);

/* The S of a function that is defined as S::f or S<T>::f, or a token of no kind. */
Token function_qualifier(const Piece *function);

/* Where a function's body starts, with a constructor's initialisers. */
size_t function_body(const Piece *function);

/* The next word after token `i` that is in the type of a parameter with no default, and is neither
   a scope nor a template's argument; else 0. The search starts from the function's name. */
size_t function_next_type(const Piece *function, size_t i);

/* Adds a condition to a piece, which is met once the name is reached. */
Status piece_await(Pruner *p, size_t index, Name *name, unsigned reason);

bool is_plain_function(const Piece *piece); /* one that is not flagged DEVICE */
bool piece_is_instance(const Piece *piece); /* an explicit instantiation */

/* Overwrites a piece with spaces from its token `first` on, and gives that token's place. */
char *piece_blank(const Pruner *p, const Piece *piece, size_t first);

#endif
