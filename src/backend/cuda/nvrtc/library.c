#include "backend/cuda/nvrtc/library.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* NVRTC asks the loader for this by name alone, and its folder may be on no path. */
static void load_builtins(const Nvrtc *nvrtc) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d",
               (int)(strrchr(nvrtc->toolkit.nvrtc_path, '/') - nvrtc->toolkit.nvrtc_path),
               nvrtc->toolkit.nvrtc_path, nvrtc->major, nvrtc->minor) < PATH_MAX)
    dlopen(path, RTLD_LAZY);
}

Status nvrtc_load(Nvrtc *nvrtc) {
  void *library = dlopen(nvrtc->toolkit.nvrtc_path, RTLD_LAZY);
  if (!library) return fail("cannot load NVRTC: %s", dlerror());
  void *table = (char *)nvrtc + offsetof(Nvrtc, Version);
  TRY(error_within(entry_points_find(library, ENTRY_NAMES(NVRTC_FUNCTIONS), table), "'%s'",
                   nvrtc->toolkit.nvrtc_path));
  nvrtc->Version(&nvrtc->major, &nvrtc->minor);
  if (nvrtc->major == OLDEST_MAJOR && nvrtc->minor < OLDEST_MINOR)
    return fail("'%s' is NVRTC %d.%d, and gpugraph needs %d.%d or later", nvrtc->toolkit.nvrtc_path,
                nvrtc->major, nvrtc->minor, OLDEST_MAJOR, OLDEST_MINOR);
  load_builtins(nvrtc);
  return OK;
}

Status nvrtc_check(const Nvrtc *nvrtc, nvrtcResult result) {
  return result == NVRTC_SUCCESS ? OK : fail("NVRTC failed: %s", nvrtc->GetErrorString(result));
}

Status nvrtc_fetch(const Nvrtc *nvrtc, nvrtcProgram compiled,
                   nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                   nvrtcResult (*get)(nvrtcProgram, char *), Text *text) {
  size_t size = 0;
  text_free(text);
  TRY(nvrtc_check(nvrtc, get_size(compiled, &size)));
  if (!(text->data = mem_alloc(size + 1))) return FAILED;
  text->size = size;
  text->capacity = size + 1;
  return size ? nvrtc_check(nvrtc, get(compiled, text->data)) : OK;
}
