/* The files under lua/ and src/kernels/, which the build puts inside the library. */
#ifndef GG_BASE_EMBEDDED_H
#define GG_BASE_EMBEDDED_H

#include <stddef.h>

typedef struct Embedded {
  const char *path; /* "lua/gpugraph/format.lua", "kernels/control.cu" */
  const char *text; /* NUL-terminated */
} Embedded;

/* Each ends with a null path. The scripts are in the binding's library. */
extern const Embedded embedded_files[], embedded_scripts[];

const char *embedded_lookup(const Embedded *table, const char *path); /* NULL if there is none */

static inline const char *embedded_find(const char *path) {
  return embedded_lookup(embedded_files, path);
}

/* A digest of src/kernels and of the layers below the core. Nothing else in the library has a say
   in what a given source compiles to. */
extern const char compile_layers_digest[];

#endif
