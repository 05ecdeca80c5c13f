/* Each target defines `fuzz`, which parses the bytes and asserts what callers rely on. */
#ifndef GG_SPEC_FUZZ_H
#define GG_SPEC_FUZZ_H

#include <assert.h>
#include <string.h>

#include "base/text.h"

Status fuzz(const char *bytes, size_t size);

#endif
