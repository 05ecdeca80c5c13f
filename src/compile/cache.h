/* The folder of compiled programs. Any number of processes may use it at once. */
#ifndef GG_COMPILE_CACHE_H
#define GG_COMPILE_CACHE_H

#include "compile/serialize.h"

/* Trouble with the cache is a miss, or an entry not kept; never an error. */
bool cache_load(Digest key, Program *program);
void cache_store(Digest key, const Program *program);
/* Keeps a text as a .cu file, and gives its absolute path, or nothing. */
void cache_store_source(const char *text, size_t size, Text *file);

/* Appends a line on where the cache is and how much it holds, or why there is none. */
void cache_describe(Text *text);

#endif
