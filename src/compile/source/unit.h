/* A translation unit: a source and the user's own headers, read into memory with their #includes
   redirected to each other, so that they can be hashed, pruned and scanned before compiling.

   A compiler calls, in order: unit_read, prune_host_code, scan_text, reflect_plan, its own
   compilation, and reflect_record. */
#ifndef GG_COMPILE_SOURCE_UNIT_H
#define GG_COMPILE_SOURCE_UNIT_H

#include "compile/program/program.h"

typedef struct UnitFile {
  char name[32]; /* what the other files include it as: "gg_file_1.h" */
  char *path;    /* what diagnostics call it */
  int line;      /* where it starts there */
  size_t header; /* its place in Unit.headers */
  bool whole;    /* part of a library that keeps its own host code from NVRTC */
  bool wraps;    /* generated: it only wraps the #include of a foreign header */
  Text text;     /* starts with a #line directive */
} UnitFile;

/* The compiler must find every file under its `name`, and each embedded header that
   header_replacement puts in place of a host-only one. Other includes are left alone. */
typedef struct Unit {
  VECTOR(UnitFile) files; /* the source comes first */
  Headers headers;        /* as they were found, from which a sealed source gives the same unit */
  Strings folders;        /* Source.include, and those that options name */
  Strings skipped;        /* host code that device code mentions: a name, then a note on it */
  Strings host_headers;   /* the names of those that were passed over */
  Strings absent;         /* a note for each header that the compiler cannot have */
  Text log;               /* those of them that may be the user's own */
  bool open_ended;        /* the compiler may read files of the user's that are not listed here */
  /* May be set beforehand: for a header that is none of the user's, gives `name` itself if the
     compiler has it, another name if it has a stand-in, and NULL if it is the host's. */
  const char *(*find_header)(const void *compiler, const char *name);
  const void *compiler;
  bool for_cpu;
  /* May be set beforehand: puts each other header between "gg_before.h" and "gg_after.h". */
  bool wraps_foreign;
} Unit;

/* Fills a zeroed unit, which needs unit_free even after a failure. */
Status unit_read(const Source *source, Unit *unit);
/* Has the compiler know a file by another path. */
Status unit_alias(UnitFile *file, const char *path);
bool unit_mentions(const Unit *unit, const char *text);
/* Whether it has an initializer such as {.x = 1}, for which NVRTC needs C++20. */
bool unit_designates(const Unit *unit);
/* Where the line of this number starts, or NULL. */
const char *unit_line(const UnitFile *file, long number);
long unit_line_number(const UnitFile *file, const char *at);
/* Adds notes to a failure's diagnostics, on host code and headers that would explain them. */
void unit_explain(const Unit *unit, Text *diagnostics);
void unit_free(Unit *unit);

#endif
