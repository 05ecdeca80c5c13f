/* What a description calls the kinds of value and of term, for its writer and its reader. */
#ifndef GG_CORE_SAVED_WORDS_H
#define GG_CORE_SAVED_WORDS_H

#include "core/task/expr.h"

/* A number's kind is its NumberKind. */
enum { SAVED_NULL = NUMBER_UNSIGNED + 1, SAVED_BYTES, SAVED_BUFFER, SAVED_TABLE, SAVED_TEXTURE };

static const char *const value_kinds[] = {
    [NUMBER_INTEGER] = "integer", [NUMBER_FLOAT] = "float",       [NUMBER_BOOLEAN] = "boolean",
    [NUMBER_COMPLEX] = "complex", [NUMBER_UNSIGNED] = "unsigned", [SAVED_NULL] = "null",
    [SAVED_BYTES] = "bytes",      [SAVED_BUFFER] = "buffer",      [SAVED_TABLE] = "table",
    [SAVED_TEXTURE] = "texture"};

static const char *const term_kinds[] = {[EXPR_PARAM] = "param",
                                         [EXPR_NUMBER] = "number",
                                         [EXPR_ADD] = "add",
                                         [EXPR_SUBTRACT] = "subtract",
                                         [EXPR_MULTIPLY] = "multiply",
                                         [EXPR_DIVIDE] = "divide",
                                         [EXPR_FLOOR_DIVIDE] = "floor_divide",
                                         [EXPR_MODULO] = "modulo",
                                         [EXPR_POWER] = "power",
                                         [EXPR_SPAN] = "span",
                                         [EXPR_SHIFT] = "shift",
                                         [EXPR_WINDOW] = "window"};

#endif
