/* All that is left of the CUDA back end in a build without the CUDA Toolkit. */
#include "backend/backend.h"

static const char reason[] = "gpugraph was built without the CUDA Toolkit (12.4 or later)";

static Status absent_count(int *devices) { return fail("%s", reason); }

static void absent_describe(Text *text) {
  text_format(text, "CUDA driver: unavailable: %s\n", reason);
}

const Backend cuda_backend = {.name = "cuda", .count = absent_count, .describe = absent_describe};
