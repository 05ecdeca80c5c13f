/* Matrix Market files: reading their entries, and laying those out by rows. All of this happens on
   the host, since entries may come in any order, and the last of them may be the bad one. */
#ifndef GG_CORE_FILE_MARKET_H
#define GG_CORE_FILE_MARKET_H

#include "base/dtype.h"
#include "core/file/lines.h"

/* An empty row takes memory but no text, so without this a few bytes could ask for any amount. */
enum { SPARE_ROW_LIMIT = 1 << 24 };

typedef enum Symmetry { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN } Symmetry;

/* An element, or half of a complex one. */
typedef union Part {
  double real;
  int64_t integer;
  uint64_t natural;
} Part;

typedef struct Coordinates {
  int64_t row, column; /* from 0 */
} Coordinates;

/* A matrix as its file lists it. Unless it is general, an entry also stands for its mirror image.
 */
typedef struct Listing {
  bool dense; /* the array form, which goes down each column in turn and has no `places` */
  Symmetry symmetry;
  DType dtype; /* float64, complex128, int64 or uint64 */
  int64_t height, width;
  size_t count;
  VECTOR(Coordinates) places;
  VECTOR(Part) values;
} Listing;

static inline size_t listing_parts(const Listing *listing) {
  return dtypes[listing->dtype].size / sizeof(Part);
}

/* `out` starts as all zeros and must be freed, also if this fails. */
Status listing_read(TextSource source, Listing *out);
void listing_free(Listing *listing);

/* A whole matrix in row-major order. A sparse one is in CSR form, with its columns ascending. */
typedef struct Rows {
  size_t count;
  int64_t *offsets, *columns; /* null if it is dense */
  Part *values;
} Rows;

/* Adds up entries that share a place. `out` is as for listing_read. */
Status listing_arrange(const Listing *listing, Rows *out);
void rows_free(Rows *rows);

#endif
