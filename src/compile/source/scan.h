/* Finds kernels and device variables among the tokens of a source. Safe on any bytes. */
#ifndef GG_COMPILE_SOURCE_SCAN_H
#define GG_COMPILE_SOURCE_SCAN_H

#include "base/map.h"
#include "compile/source/unit.h"

typedef struct Declared {
  char *name;         /* "ns::blur"; anonymous namespaces are left out */
  Strings parameters; /* their names, "" where there is none */
  uintptr_t body;     /* the address just inside a kernel's brace, or 0 */
  bool is_template;
  bool is_c;     /* extern "C", so nvcc calls it by its last name alone */
  bool in_macro; /* it stands in a #define, so only its parameters mean anything */
  bool constant;
} Declared;

/* A struct's data members, each with the words of its type. */
typedef struct Record {
  uint64_t name; /* its token's key */
  Strings members, types;
} Record;

/* A word that could name a field of some struct. */
typedef struct Member {
  char *name;
  bool has_width; /* somewhere a colon follows it */
} Member;

typedef struct Scan {
  VECTOR(Member) members;
  Map member_places; /* 1 + the index of each */
  bool takes_struct; /* a kernel may, by value */
  VECTOR(Record) records;
  VECTOR(Declared) kernels, variables; /* definitions, in source order */
  Map specifiers;                      /* macros that stand for __global__ and the like */
} Scan;

/* Adds to a scan that starts zeroed. The text may be raw or preprocessed, as long as __global__,
   __device__, __constant__ and __shared__ are still in it (-D__global__=__global__ keeps one). In
   raw text every branch of a conditional counts, except `#if 0`. */
Status scan_text(const char *text, size_t size, Scan *scan);
Status scan_unit(const Unit *unit, Scan *scan);
void scan_free(Scan *scan);

/* Appends the names and the types of the fields, nested ones too, of each struct that `type`
   mentions. A space follows each name. */
void scan_fields(const Scan *scan, const char *type, Text *names, Text *types);

#endif
