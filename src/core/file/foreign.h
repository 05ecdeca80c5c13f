/* Well-known formats that we do not read, and whose headers must not pass for data. */
#ifndef GG_CORE_FILE_FOREIGN_H
#define GG_CORE_FILE_FOREIGN_H

#include "core/file/file.h"

/* For an open file that is to be read whole, as raw elements. Refuses it if its extension and its
   first bytes agree that it is something else. The extension alone proves nothing, since b:save
   writes raw bytes under any of these. Any file passes as single bytes. */
Status foreign_check(const Input *input, const char *path);

#endif
