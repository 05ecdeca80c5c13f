/* After a header of 12 bytes come chunks: a name, a length in 4 bytes, and contents that are padded
   to an even length. RIFX has big-endian lengths. RF64 has the data's in its first chunk. */
#include "core/file/riff.h"

#include <inttypes.h>
#include <string.h>

#include "base/mem.h"

enum { FIRST_CHUNK_AT = 12, CHUNK_HEADER = 8, RF64_LENGTH_AT = 28, MOST_CHUNKS = 1000 };

typedef struct Chunk {
  char name[4];
  uint32_t length;
} Chunk;

/* A recorder that was stopped leaves 0. Programs that write to a pipe, where they cannot go back,
   put the most that fits, or about 2 GiB: GStreamer, SoX and arecord each have their own figure. */
static bool is_placeholder(uint64_t length) {
  return length == 0 || length == UINT32_MAX || (length >= 0x7FFF0000 && length <= 0x80000000);
}

static uint64_t length_of(Chunk chunk, bool big_endian) {
  return big_endian ? __builtin_bswap32(chunk.length) : chunk.length;
}

/* Whether the file ends at `at`, or has a whole chunk there, as it does after a true length. */
static Status is_boundary(int descriptor, size_t size, size_t at, bool big_endian, bool *out) {
  Chunk chunk;
  *out = at == size;
  if (at + CHUNK_HEADER > size) return OK;
  TRY(disk_read(descriptor, at, &chunk, CHUNK_HEADER));
  *out = length_of(chunk, big_endian) <= size - at - CHUNK_HEADER;
  for (size_t i = 0; i < sizeof chunk.name; i++)
    *out &= chunk.name[i] >= ' ' && chunk.name[i] <= '~';
  return OK;
}

static Status check_data(uint64_t claimed, size_t left) {
  if (claimed <= left) return OK;
  return fail("the file is truncated: its samples take %" PRIu64 " bytes, and there are only %zu",
              claimed, left);
}

Status riff_check_length(int descriptor, size_t size, size_t *placeholder_at) {
  char start[RF64_LENGTH_AT + sizeof(uint64_t)];
  if (size < sizeof start) return OK;
  TRY(disk_read(descriptor, 0, start, sizeof start));
  bool big_endian = memcmp(start, "RIFX", 4) == 0, wide = memcmp(start, "RF64", 4) == 0;
  if (!big_endian && !wide && memcmp(start, "RIFF", 4) != 0) return OK;
  size_t at = FIRST_CHUNK_AT;
  Chunk chunk;
  for (int chunks = 0;; chunks++) {
    if (chunks == MOST_CHUNKS)
      return fail("it has more than %d chunks before its samples, which is the limit", MOST_CHUNKS);
    if (at + CHUNK_HEADER > size) return fail("the file is truncated: it ends before its samples");
    TRY(disk_read(descriptor, at, &chunk, CHUNK_HEADER));
    at += CHUNK_HEADER;
    if (memcmp(chunk.name, "data", 4) == 0) break;
    at += round_up(length_of(chunk, big_endian), 2);
  }

  uint64_t length = length_of(chunk, big_endian);
  if (wide) memcpy(&length, start + RF64_LENGTH_AT, sizeof length);
  else if (size - at > UINT32_MAX)
    return fail("it has over 4 GiB of samples, which its header cannot count: convert it to RF64");
  if (!is_placeholder(length) || (wide && length)) return check_data(length, size - at);
  bool is_true;
  TRY(is_boundary(descriptor, size, at + round_up(length, 2), big_endian, &is_true));
  if (is_true) return OK;
  if (wide) return fail("its header was never finished: it counts no samples, but some follow");
  *placeholder_at = at - sizeof chunk.length;
  return OK;
}
