/* Reads errors in the form that both compilers give them:

     blur.cu:4: error: what is wrong
       indented lines, in which "at line 9" or "at line 9 of main.cu" is a place that led there

   An error of the linker's has no line, and quotes the function that it is about. */
#ifndef GG_COMPILE_SOURCE_DIAGNOSTIC_H
#define GG_COMPILE_SOURCE_DIAGNOSTIC_H

#include "compile/source/token.h"
#include "compile/source/unit.h"

typedef struct Diagnostic {
  const char *at;
  int size;
} Diagnostic;

/* A line in the text of one of a unit's files. */
typedef struct Line {
  size_t file;
  const char *start, *end;
} Line;

/* Starts from (Diagnostic){text}, and passes over warnings and notes. */
bool diagnostic_next_error(Diagnostic *error);

/* Place 0 is the error's own, and later ones are further out. False if it is not in the unit. */
size_t diagnostic_places(const Diagnostic *error);
bool diagnostic_line(const Diagnostic *error, size_t place, const Unit *unit, Line *line);

/* Whether it says that the condition of a static_assert is false. */
bool diagnostic_is_assertion(const Diagnostic *error);

bool diagnostic_is_syntax(const Diagnostic *error);

/* Whether it says that a function is called, but only declared. */
bool diagnostic_misses_body(const Diagnostic *error);

/* The `f` of a quoted 'ns::f<int>(float)', or a token that is no word. */
Token diagnostic_subject(const Diagnostic *error);

/* These append as many errors as anyone would read, or the text itself if it has none. */
void diagnostics_put_first(const char *diagnostics, Text *text);
void diagnostics_put_rounds(const Strings *rounds, Text *text);

#endif
