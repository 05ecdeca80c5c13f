/* After a header of 12 bytes come chunks: a name, a length in 4 bytes, and contents that are padded
   to an even length. RIFX has big-endian lengths. RF64 has the data's in its first chunk. */
#include "core/file/riff.h"

#include <inttypes.h>
#include <string.h>

enum { FIRST_CHUNK_AT = 12, CHUNK_HEADER = 8, RF64_LENGTH_AT = 28, MOST_CHUNKS = 1000 };

/* What FFmpeg and SoX write to a pipe, where they cannot go back. SoX rounds down to whole frames.
 */
static bool means_unknown(uint64_t length) {
  return length == UINT32_MAX || (length <= 0x7FFFF000 && length > 0x7FFFE000);
}

static Status check_data(uint64_t claimed, size_t left) {
  if (claimed <= left) return OK;
  return fail("the file is truncated: its samples take %" PRIu64 " bytes, and there are only %zu",
              claimed, left);
}

Status riff_check_length(int descriptor, size_t size) {
  char start[RF64_LENGTH_AT + sizeof(uint64_t)];
  if (size < sizeof start) return OK;
  TRY(disk_read(descriptor, 0, start, sizeof start));
  bool big_endian = memcmp(start, "RIFX", 4) == 0, wide = memcmp(start, "RF64", 4) == 0;
  if (!big_endian && !wide && memcmp(start, "RIFF", 4) != 0) return OK;
  size_t at = FIRST_CHUNK_AT;
  for (int chunks = 0; chunks < MOST_CHUNKS; chunks++) {
    struct {
      char name[4];
      uint32_t length;
    } chunk;
    if (at + CHUNK_HEADER > size) return fail("the file is truncated: it ends before its samples");
    TRY(disk_read(descriptor, at, &chunk, CHUNK_HEADER));
    at += CHUNK_HEADER;
    uint64_t length = big_endian ? __builtin_bswap32(chunk.length) : chunk.length;
    if (memcmp(chunk.name, "data", 4) == 0) {
      if (wide) memcpy(&length, start + RF64_LENGTH_AT, sizeof length);
      return !wide && means_unknown(length) ? OK : check_data(length, size - at);
    }
    at += length + length % 2;
  }
  return fail("it has more than %d chunks before its samples, which is the limit", MOST_CHUNKS);
}
