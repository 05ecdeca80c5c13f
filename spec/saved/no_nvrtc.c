/* Preloaded, this hides NVRTC from a process. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

int access(const char *path, int mode) {
  int (*next)(const char *, int) = dlsym(RTLD_NEXT, "access");
  return strstr(path, "libnvrtc") ? (errno = ENOENT, -1) : next(path, mode);
}

void *dlopen(const char *path, int flags) {
  void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
  return next(path && strstr(path, "libnvrtc") ? "/nowhere/libnvrtc.so" : path, flags);
}
