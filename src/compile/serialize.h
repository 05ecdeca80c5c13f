/* A program as the bytes of a cache entry. docs/architecture.md gives the format. */
#ifndef GG_COMPILE_SERIALIZE_H
#define GG_COMPILE_SERIALIZE_H

#include "compile/program/program.h"

typedef struct Digest {
  uint64_t low, high;
} Digest;

Digest digest_of(const void *data, size_t size);

static inline bool same_digest(Digest a, Digest b) { return a.low == b.low && a.high == b.high; }

Status serialize_program(Digest key, const Program *program, Text *bytes);

/* Safe on any bytes. Fills a zeroed program, and leaves it empty on failure. */
Status deserialize_program(Digest key, const void *bytes, size_t size, Program *program);
/* The same for what lies between the key and the checksum. */
Status deserialize_body(const void *bytes, size_t size, Program *program);

#endif
