#include "backend/cuda/loader/toolkit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static bool look_in(const char *folder, size_t size, const char *below, int major,
                    Toolkit *toolkit) {
  char path[PATH_MAX];
  int length =
      snprintf(path, sizeof path, "%.*s%s/libnvrtc.so.%d", (int)size, folder, below, major);
  return size && length < PATH_MAX && access(path, R_OK) == 0 &&
         realpath(path, toolkit->nvrtc_path);
}

static bool look_in_toolkit(const char *root, int major, Toolkit *toolkit) {
  return root && (look_in(root, strlen(root), "/lib64", major, toolkit) ||
                  look_in(root, strlen(root), "/lib", major, toolkit));
}

static bool look_in_named_toolkit(int major, Toolkit *toolkit) {
  return look_in_toolkit(secure_getenv("CUDA_HOME"), major, toolkit) ||
         look_in_toolkit(secure_getenv("CUDA_PATH"), major, toolkit);
}

static bool look_on_library_path(int major, Toolkit *toolkit) {
  for (const char *at = secure_getenv("LD_LIBRARY_PATH"); at && *at; at += *at == ':') {
    size_t size = strcspn(at, ":");
    if (look_in(at, size, "", major, toolkit)) return true;
    at += size;
  }
  return false;
}

/* The loader cannot be asked without loading, but its cache holds whole paths as C strings. */
static Status look_in_loader_cache(int major, Toolkit *toolkit, bool *found) {
  static const char path[] = "/etc/ld.so.cache";
  if (access(path, R_OK) != 0) return OK;
  Text cache = {0};
  char name[32];
  size_t size = (size_t)snprintf(name, sizeof name, "/libnvrtc.so.%d", major) + 1;
  Status status = text_read_file(&cache, path, 64 << 20);
  const char *end = memmem(text_string(&cache), cache.size, name, size), *start = end;
  while (end && start > cache.data && start[-1]) start--;
  *found = end && look_in(start, (size_t)(end - start), "", major, toolkit);
  text_free(&cache);
  return status;
}

static Status look_everywhere_else(int major, Toolkit *toolkit, bool *found) {
  char versioned[32];
  snprintf(versioned, sizeof versioned, "/usr/local/cuda-%d", major);
  *found =
      look_on_library_path(major, toolkit) || look_in_toolkit("/usr/local/cuda", major, toolkit) ||
      look_in_toolkit(versioned, major, toolkit) || look_in_toolkit("/opt/cuda", major, toolkit);
  return *found ? OK : look_in_loader_cache(major, toolkit, found);
}

static void find_headers(Toolkit *toolkit) {
  /* As laid out by NVIDIA's installer, by pip, and by Debian. */
  static const char *const places[] = {"../include", "../../cuda_runtime/include", "../../include"};
  int folder = (int)(strrchr(toolkit->nvrtc_path, '/') - toolkit->nvrtc_path);
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s/%s/cuda_fp16.h", folder, toolkit->nvrtc_path, places[i]) <
            PATH_MAX &&
        access(path, R_OK) == 0) {
      *strrchr(path, '/') = '\0';
      if (realpath(path, toolkit->include)) return;
    }
  }
  toolkit->include[0] = '\0';
}

Status toolkit_find(int newest, Toolkit *toolkit) {
  int first = newest > 0 && newest < NEWEST_MAJOR ? newest : NEWEST_MAJOR;
  bool found = false;
  for (int major = first; !found && major >= OLDEST_MAJOR; major--)
    found = look_in_named_toolkit(major, toolkit);
  for (int major = first; !found && major >= OLDEST_MAJOR; major--)
    TRY(look_everywhere_else(major, toolkit, &found));
  if (found) return find_headers(toolkit), OK;
  if (newest)
    return fail("cannot find a libnvrtc that suits this CUDA %d driver: install the CUDA Toolkit "
                "%d, or set CUDA_HOME",
                newest, newest);
  return fail("cannot find libnvrtc: install the CUDA Toolkit, or set CUDA_HOME");
}
