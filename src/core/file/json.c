#include "core/file/json.h"

#ifdef GG_LIBJANSSON
Jansson jansson;
static Dependency library = {"jansson", "libjansson-dev", GG_LIBJANSSON,
                             ENTRY_NAMES(JANSSON_FUNCTIONS), &jansson};
#else
static Dependency library = {"jansson", "libjansson-dev"};
#endif

Status json_start(const char *user) { return dependency_load(&library, user); }
