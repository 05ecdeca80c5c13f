/* What holds for every parser: a refusal has a message, and nothing stays allocated. */
#include "fuzz.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  long blocks = mem_blocks();
  error_set("%s", "");
  assert(fuzz((const char *)bytes, size) == OK || *error_message());
  assert(mem_blocks() == blocks);
  return 0;
}
