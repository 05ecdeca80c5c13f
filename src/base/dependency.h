/* Libraries that are loaded on first use, so that a machine or a build without one loses only the
   features that need it. The entry points are listed once, each as a prefix and a name:

     #define ZIP_FUNCTIONS(X) X(zip_, open) X(zip_, close)
     static ENTRY_POINTS(ZIP_FUNCTIONS) zip;
     static Dependency libzip = {"libzip", "libzip-dev", GG_LIBZIP, ENTRY_NAMES(ZIP_FUNCTIONS),
   &zip};

   After dependency_load, zip.open is zip_open, with the type that its header gives it. CMake
   defines GG_LIBZIP as the soname, but only where it finds that header. In a build without it, the
   feature shrinks to a Dependency with a name and a package alone, which never loads. */
#ifndef GG_BASE_DEPENDENCY_H
#define GG_BASE_DEPENDENCY_H

#include <stdatomic.h>

#include "base/error.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define ENTRY_POINTER(prefix, name) __typeof__(prefix##name) *name;
#define ENTRY_NAME(prefix, name) #prefix #name,
#define ENTRY_POINTS(LIST)                                                                         \
  struct {                                                                                         \
    LIST(ENTRY_POINTER)                                                                            \
  }
#define ENTRY_NAMES(LIST) ((const char *const[]){LIST(ENTRY_NAME) 0})

/* Fills a table of ENTRY_POINTS from a library that dlopen gave, or names the first that it lacks.
 */
Status entry_points_find(void *library, const char *const *names, void *table);

typedef struct Dependency {
  const char *name;
  const char *package; /* Debian's, with the header */
  const char *soname;
  const char *const *entry_names;
  void *entry_points;
  atomic_bool loaded;
} Dependency;

/* Loads it for good, from any thread. A failure is not remembered, so installing the package mends
   a running program. `user` starts the message: "a .npz file" needs libzip. */
Status dependency_load(Dependency *dependency, const char *user);

/* For the specs: the dependency of this name acts as if it were not installed. "" is none. */
void dependency_hide(const char *name);

#endif
