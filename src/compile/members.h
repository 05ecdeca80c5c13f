/* The fields of the structs that kernels take by value, as the compiler lays them out. */
#ifndef GG_COMPILE_MEMBERS_H
#define GG_COMPILE_MEMBERS_H

#include "compile/source/scan.h"

/* Appends the C++ that must come before all else, for kernels/reflect.h to find fields by. It is
   empty if no kernel could take a struct. */
void members_declare(const Scan *scan, Text *text);

/* What the word that describes a type says: see reflect.c. It sets no name and no offset. */
Parameter parameter_decode(uint64_t word);
uint32_t alignment_decode(uint64_t word);

typedef struct WordReader {
  const uint64_t *at, *end;
} WordReader;

/* Reads the words, if any, that tell what is inside the parameter with that `word`. */
Status members_read(const Scan *scan, WordReader *reader, uint64_t word, Parameter *parameter);

#endif
