#include "base/dependency.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local char hidden[32];

Status entry_points_find(void *library, const char *const *names, void *table) {
  for (size_t i = 0; names[i]; i++) {
    void *function = dlsym(library, names[i]);
    if (!function) return fail("the library has no %s", names[i]);
    memcpy((char *)table + i * sizeof function, (const void *)&function, sizeof function);
  }
  return OK;
}

static Status open_library(Dependency *dependency) {
  if (dependency->loaded) return OK;
  void *library = dlopen(dependency->soname, RTLD_NOW | RTLD_LOCAL); /* never closed */
  if (!library) return fail("%s", dlerror());
  TRY(entry_points_find(library, dependency->entry_names, dependency->entry_points));
  dependency->loaded = true;
  return OK;
}

static Status load(Dependency *dependency) {
  if (strcmp(dependency->name, hidden) == 0) return fail("it is hidden, for a test");
  if (dependency->loaded) return OK;
  if (!dependency->soname) return fail("this build was made without it, so build again afterwards");
  pthread_mutex_lock(&lock);
  Status status = open_library(dependency);
  pthread_mutex_unlock(&lock);
  return status;
}

Status dependency_load(Dependency *dependency, const char *user) {
  if (load(dependency) == OK) return OK;
  return fail("%s needs %s: install the package %s (%s)", user, dependency->name,
              dependency->package, error_message());
}

void dependency_hide(const char *name) { snprintf(hidden, sizeof hidden, "%s", name); }
