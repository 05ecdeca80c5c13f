#include "backend/cuda/nvrtc/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum { OLDEST_MAJOR = 12, OLDEST_MINOR = 4, NEWEST_MAJOR = 15 };

static bool look_in(const char *folder, size_t size, const char *below, int major, Nvrtc *nvrtc) {
  char path[PATH_MAX];
  int length =
      snprintf(path, sizeof path, "%.*s%s/libnvrtc.so.%d", (int)size, folder, below, major);
  return size && length < PATH_MAX && access(path, R_OK) == 0 && realpath(path, nvrtc->path);
}

static bool look_in_toolkit(const char *root, int major, Nvrtc *nvrtc) {
  return root && (look_in(root, strlen(root), "/lib64", major, nvrtc) ||
                  look_in(root, strlen(root), "/lib", major, nvrtc));
}

static bool look_in_named_toolkit(int major, Nvrtc *nvrtc) {
  return look_in_toolkit(secure_getenv("CUDA_HOME"), major, nvrtc) ||
         look_in_toolkit(secure_getenv("CUDA_PATH"), major, nvrtc);
}

static bool look_on_library_path(int major, Nvrtc *nvrtc) {
  for (const char *at = secure_getenv("LD_LIBRARY_PATH"); at && *at; at += *at == ':') {
    size_t size = strcspn(at, ":");
    if (look_in(at, size, "", major, nvrtc)) return true;
    at += size;
  }
  return false;
}

/* The loader cannot be asked without loading, but its cache holds whole paths as C strings. */
static Status look_in_loader_cache(int major, Nvrtc *nvrtc, bool *found) {
  static const char path[] = "/etc/ld.so.cache";
  if (access(path, R_OK) != 0) return OK;
  Text cache = {0};
  char name[32];
  size_t size = (size_t)snprintf(name, sizeof name, "/libnvrtc.so.%d", major) + 1;
  Status status = text_read_file(&cache, path, 64 << 20);
  const char *end = memmem(text_string(&cache), cache.size, name, size), *start = end;
  while (end && start > cache.data && start[-1]) start--;
  *found = end && look_in(start, (size_t)(end - start), "", major, nvrtc);
  text_free(&cache);
  return status;
}

static Status look_everywhere_else(int major, Nvrtc *nvrtc, bool *found) {
  char versioned[32];
  snprintf(versioned, sizeof versioned, "/usr/local/cuda-%d", major);
  *found = look_on_library_path(major, nvrtc) || look_in_toolkit("/usr/local/cuda", major, nvrtc) ||
           look_in_toolkit(versioned, major, nvrtc) || look_in_toolkit("/opt/cuda", major, nvrtc);
  return *found ? OK : look_in_loader_cache(major, nvrtc, found);
}

static void find_headers(Nvrtc *nvrtc) {
  /* As laid out by NVIDIA's installer, by pip, and by Debian. */
  static const char *const places[] = {"../include", "../../cuda_runtime/include", "../../include"};
  int folder = (int)(strrchr(nvrtc->path, '/') - nvrtc->path);
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s/%s/cuda_fp16.h", folder, nvrtc->path, places[i]) <
            PATH_MAX &&
        access(path, R_OK) == 0) {
      *strrchr(path, '/') = '\0';
      if (realpath(path, nvrtc->include)) return;
    }
  }
  nvrtc->include[0] = '\0';
}

Status nvrtc_find(int newest, Nvrtc *nvrtc) {
  int first = newest > 0 && newest < NEWEST_MAJOR ? newest : NEWEST_MAJOR;
  bool found = false;
  for (int major = first; !found && major >= OLDEST_MAJOR; major--)
    found = look_in_named_toolkit(major, nvrtc);
  for (int major = first; !found && major >= OLDEST_MAJOR; major--)
    TRY(look_everywhere_else(major, nvrtc, &found));
  if (found) return find_headers(nvrtc), OK;
  if (newest)
    return fail("cannot find a libnvrtc that suits this CUDA %d driver: install the CUDA Toolkit "
                "%d, or set CUDA_HOME",
                newest, newest);
  return fail("cannot find libnvrtc: install the CUDA Toolkit, or set CUDA_HOME");
}

/* NVRTC asks the loader for this by name alone, and its folder may be on no path. */
static void load_builtins(const Nvrtc *nvrtc) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d",
               (int)(strrchr(nvrtc->path, '/') - nvrtc->path), nvrtc->path, nvrtc->major,
               nvrtc->minor) < PATH_MAX)
    dlopen(path, RTLD_LAZY);
}

Status nvrtc_load(Nvrtc *nvrtc) {
  void *library = dlopen(nvrtc->path, RTLD_LAZY);
  if (!library) return fail("cannot load NVRTC: %s", dlerror());
#define X(name)                                                                                    \
  if (!(*(void **)&nvrtc->name = dlsym(library, "nvrtc" #name)))                                   \
    return fail("'%s' has no nvrtc" #name, nvrtc->path);
  NVRTC_FUNCTIONS(X)
#undef X
  nvrtc->Version(&nvrtc->major, &nvrtc->minor);
  if (nvrtc->major == OLDEST_MAJOR && nvrtc->minor < OLDEST_MINOR)
    return fail("'%s' is NVRTC %d.%d, and gpugraph needs %d.%d or later", nvrtc->path, nvrtc->major,
                nvrtc->minor, OLDEST_MAJOR, OLDEST_MINOR);
  load_builtins(nvrtc);
  return OK;
}
