/* What the core and a back end agree on in check mode. */
#ifndef GG_BACKEND_CHECKING_H
#define GG_BACKEND_CHECKING_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

/* Memory that a launch has declared. On a device that checks, the launch's arguments are padded to
   ACCESS_LIST_ALIGNMENT and followed by its access list, an array of these. So the list reaches the
   kernel by whatever path the arguments do: a stream, an executable or a patch. */
typedef struct AllowedRange {
  uintptr_t start;
  size_t bytes;
  bool write;
  char name[79]; /* "parameter 'x'" */
} AllowedRange;

enum { ACCESS_LIST_ALIGNMENT = 16 };

static inline Status check_mode(bool *on) {
  const char *setting = getenv("GPUGRAPH_CHECK");
  *on = setting && strcmp(setting, "1") == 0;
  if (*on || !setting || !*setting || strcmp(setting, "0") == 0) return OK;
  return fail("GPUGRAPH_CHECK must be 0 or 1, not '%s'", setting);
}

#endif
