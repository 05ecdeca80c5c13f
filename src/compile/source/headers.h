/* Tells, by its name, a header that has nothing for a device to run, and what takes its place. */
#ifndef GG_COMPILE_SOURCE_HEADERS_H
#define GG_COMPILE_SOURCE_HEADERS_H

#include <stdbool.h>

/* Whether it is so well known that no copy in a folder of the user's need be read. */
bool header_is_known_host(const char *name);

/* For a header that is none of the user's: the embedded header that replaces it, or NULL to leave
   it to the compiler. */
const char *header_replacement(const char *name, bool quoted);

/* Whether it is named like those of the C++ library, with no folder and no extension. */
bool header_is_standard(const char *name);

#endif
