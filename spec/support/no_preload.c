/* Preloaded after a sanitizer's runtime, it spares the compilers and tools that the specs start. */
#include <stdlib.h>

__attribute__((constructor)) static void forget_preload(void) { unsetenv("LD_PRELOAD"); }
