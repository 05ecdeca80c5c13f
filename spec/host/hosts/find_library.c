/* find_library NAME NEWEST: prints the file that the search for the toolkit's libraries loads. */
#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/loader/toolkit.h"

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  void *library = toolkit_open(argv[1], (int)strtol(argv[2], NULL, 10));
  struct link_map *loaded;
  char path[PATH_MAX];
  bool found = library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) == 0 &&
               realpath(loaded->l_name, path);
  fputs(found ? path : dlerror(), stdout);
  return 0;
}
