#include "backend/cuda/loader/toolkit.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For a library of one major version of CUDA. */
typedef struct Search {
  const char *name;
  int major;
  bool loads; /* a file counts only if it loads, and is then in `library` */
  void *library;
  char path[PATH_MAX];
} Search;

/* The number after ".so", which for some libraries trails CUDA's own, or is not tied to it. */
static int file_version(const Search *search) {
  if (strcmp(search->name, "nccl") == 0) return 2;
  bool trails = strcmp(search->name, "cufft") == 0 || strcmp(search->name, "cusolver") == 0 ||
                (strcmp(search->name, "cusparse") == 0 && search->major > OLDEST_MAJOR);
  return search->major - trails;
}

static bool look_in(Search *search, const char *folder, size_t size, const char *below) {
  char path[PATH_MAX];
  int length = snprintf(path, sizeof path, "%.*s%s/lib%s.so.%d", (int)size, folder, below,
                        search->name, file_version(search));
  if (!size || length >= PATH_MAX || access(path, R_OK) != 0) return false;
  if (search->loads) return (search->library = dlopen(path, RTLD_LAZY)) != NULL;
  return realpath(path, search->path) != NULL;
}

static bool look_in_toolkit(Search *search, const char *root) {
  return root && (look_in(search, root, strlen(root), "/lib64") ||
                  look_in(search, root, strlen(root), "/lib"));
}

static bool look_in_named_toolkit(Search *search) {
  return look_in_toolkit(search, secure_getenv("CUDA_HOME")) ||
         look_in_toolkit(search, secure_getenv("CUDA_PATH"));
}

static bool look_on_library_path(Search *search) {
  for (const char *at = secure_getenv("LD_LIBRARY_PATH"); at && *at; at += *at == ':') {
    size_t size = strcspn(at, ":");
    if (look_in(search, at, size, "")) return true;
    at += size;
  }
  return false;
}

/* The loader cannot be asked without loading, so it comes last. */
static bool ask_loader(Search *search) {
  char file[NAME_MAX];
  struct link_map *loaded;
  snprintf(file, sizeof file, "lib%s.so.%d", search->name, file_version(search));
  search->library = dlopen(file, RTLD_LAZY);
  return search->library && dlinfo(search->library, RTLD_DI_LINKMAP, (void *)&loaded) == 0 &&
         realpath(loaded->l_name, search->path);
}

static bool look_everywhere_else(Search *search) {
  char versioned[32];
  snprintf(versioned, sizeof versioned, "/usr/local/cuda-%d", search->major);
  return look_on_library_path(search) || look_in_toolkit(search, "/usr/local/cuda") ||
         look_in_toolkit(search, versioned) || look_in_toolkit(search, "/opt/cuda") ||
         ask_loader(search);
}

/* Any version in the toolkit that the user named beats a newer one elsewhere. */
static bool look_for_versions(Search *search, int newest, int oldest) {
  for (search->major = newest; search->major >= oldest; search->major--)
    if (look_in_named_toolkit(search)) return true;
  for (search->major = newest; search->major >= oldest; search->major--)
    if (look_everywhere_else(search)) return true;
  return false;
}

static int first_major(int newest) {
  return newest > 0 && newest < NEWEST_MAJOR ? newest : NEWEST_MAJOR;
}

static bool find_nvrtc(Search *nvrtc, int newest) {
  *nvrtc = (Search){"nvrtc"};
  return look_for_versions(nvrtc, first_major(newest), OLDEST_MAJOR);
}

/* NVIDIA's installer has one folder for all libraries, and pip's CUDA 12 has one for each. */
static bool look_beside(Search *search, const char *neighbour) {
  size_t folder = (size_t)(strrchr(neighbour, '/') - neighbour);
  char package[NAME_MAX];
  snprintf(package, sizeof package, "/../../%s/lib", search->name);
  return look_in(search, neighbour, folder, "") || look_in(search, neighbour, folder, package);
}

/* NVRTC's own version comes before a newer one, which may have dropped the GPU. */
static bool look_by_nvrtc(Search *search, int newest) {
  Search nvrtc;
  if (!find_nvrtc(&nvrtc, newest)) return false;
  search->major = nvrtc.major;
  return look_beside(search, nvrtc.path) || look_for_versions(search, nvrtc.major, nvrtc.major);
}

void *toolkit_open(const char *name, int newest) {
  Search search = {name, .loads = true};
  if (!look_by_nvrtc(&search, newest))
    look_for_versions(&search, first_major(newest), OLDEST_MAJOR);
  return search.library;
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
  Search nvrtc;
  if (find_nvrtc(&nvrtc, newest)) {
    memcpy(toolkit->nvrtc_path, nvrtc.path, sizeof nvrtc.path);
    find_headers(toolkit);
    return OK;
  }
  if (newest)
    return fail("cannot find a libnvrtc that suits this CUDA %d driver: install the CUDA Toolkit "
                "%d, or set CUDA_HOME",
                newest, newest);
  return fail("cannot find libnvrtc: install the CUDA Toolkit, or set CUDA_HOME");
}
