/* A matrix that is accepted has offsets and columns that a library could follow blindly. */
#include "core/file/market.h"
#include "fuzz.h"

static Status read_bytes(void *bytes, size_t at, void *to, size_t size) {
  memcpy(to, (char *)bytes + at, size);
  return OK;
}

static void check_sparse(const Listing *listing, const Rows *rows) {
  const int64_t *offsets = rows->offsets, *columns = rows->columns;
  assert(offsets[0] == 0 && (size_t)offsets[listing->height] == rows->count);
  assert(rows->count <= 2 * listing->count);
  for (int64_t row = 0; row < listing->height; row++) {
    assert(offsets[row] <= offsets[row + 1]);
    for (int64_t k = offsets[row]; k < offsets[row + 1]; k++)
      assert(columns[k] > (k > offsets[row] ? columns[k - 1] : -1) && columns[k] < listing->width);
  }
}

Status fuzz(const char *bytes, size_t size) {
  enum { MOST_ROWS = 1 << 12 }; /* more would only take longer */
  Listing listing = {0};
  Rows rows = {0};
  Status status = listing_read((TextSource){read_bytes, (void *)bytes, size}, &listing);
  if (status == OK) assert(listing.values.count == listing.count * listing_parts(&listing));
  if (status == OK && (listing.dense || listing.height <= MOST_ROWS))
    status = listing_arrange(&listing, &rows);
  if (status == OK && rows.offsets) check_sparse(&listing, &rows);
  else if (status == OK) assert(rows.count <= 2 * size);
  rows_free(&rows);
  listing_free(&listing);
  return status;
}
