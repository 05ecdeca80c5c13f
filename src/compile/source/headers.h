/* What the name of a header tells. */
#ifndef GG_COMPILE_SOURCE_HEADERS_H
#define GG_COMPILE_SOURCE_HEADERS_H

#include <stdbool.h>

/* The patterns are as the shell's, with single spaces between them. */
bool name_matches(const char *name, const char *patterns);

/* Whether it is one of the toolkit's headers of device code. */
bool header_is_for_gpus(const char *name);

/* Whether it is so surely the host's that no copy in a folder of the user's need be read. */
bool header_is_framework(const char *name);

/* Whether it belongs to the system or the toolkit, and so is no header that the user forgot. */
bool header_is_installed(const char *name);

/* The embedded header that takes the place of one of the host's. */
const char *header_replacement(const char *name);

#endif
