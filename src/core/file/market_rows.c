/* From a listing to rows. A sparse matrix is sorted in two steps: count each row's entries and deal
   them out, and then sort the rows that are not yet in order, which in most files is none. Entries
   that share a place are then neighbours, in the file's order, and are added up. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/file/market.h"

/* An entry of the listing, or its mirror image, within a row. */
typedef struct Term {
  int64_t column;
  size_t entry : 63;
  bool mirrored : 1;
} Term;

/* The first term of a place is copied, since 0 + -0 would lose the sign. */
static Status put_term(const Listing *listing, Term term, bool adds, Part *to) {
  size_t parts = listing_parts(listing);
  for (size_t i = 0; i < parts; i++) {
    Part from = listing->values.at[term.entry * parts + i];
    bool negates = term.mirrored && (listing->symmetry == SKEW_SYMMETRIC ||
                                     (listing->symmetry == HERMITIAN && i == 1));
    bool overflows = false;
    if (listing->dtype == DT_UINT64) {
      overflows = __builtin_add_overflow(adds ? to->natural : 0, from.natural, &to->natural);
    } else if (listing->dtype == DT_INT64) {
      int64_t sum = adds ? to->integer : 0;
      overflows = negates ? __builtin_sub_overflow(sum, from.integer, &to->integer)
                          : __builtin_add_overflow(sum, from.integer, &to->integer);
    } else {
      double real = negates ? -from.real : from.real;
      to[i].real = adds ? to[i].real + real : real;
    }
    if (overflows) return fail("its value is too large for %s", dtypes[listing->dtype].name);
  }
  return OK;
}

static Status within_place(Status status, int64_t row, int64_t column) {
  return error_within(status, "row %" PRId64 ", column %" PRId64, row + 1, column + 1);
}

static bool has_mirror(const Listing *listing, Coordinates place) {
  return listing->symmetry != GENERAL && place.row != place.column;
}

static Status put_element(const Listing *listing, size_t entry, bool mirrored, Coordinates place,
                          Rows *rows) {
  size_t at = (size_t)(place.row * listing->width + place.column) * listing_parts(listing);
  return within_place(put_term(listing, (Term){0, entry, mirrored}, false, rows->values + at),
                      place.row, place.column);
}

static Status arrange_dense(const Listing *listing, Rows *rows) {
  rows->count = (size_t)(listing->height * listing->width);
  if (!(rows->values = mem_array(rows->count, dtypes[listing->dtype].size))) return FAILED;
  size_t entry = 0;
  for (int64_t column = 0; entry < listing->count; column++) {
    int64_t row = listing->symmetry == GENERAL ? 0 : column + (listing->symmetry == SKEW_SYMMETRIC);
    for (; row < listing->height; row++, entry++) {
      TRY(put_element(listing, entry, false, (Coordinates){row, column}, rows));
      if (has_mirror(listing, (Coordinates){row, column}))
        TRY(put_element(listing, entry, true, (Coordinates){column, row}, rows));
    }
  }
  return OK;
}

/* Leaves the end of each row in `ends`, and returns the total. */
static size_t count_terms(const Listing *listing, int64_t *ends) {
  for (size_t i = 0; i < listing->count; i++) {
    Coordinates place = listing->places.at[i];
    ends[place.row]++;
    if (has_mirror(listing, place)) ends[place.column]++;
  }
  for (int64_t row = 0; row < listing->height; row++) ends[row + 1] += ends[row];
  return (size_t)ends[listing->height];
}

/* Going backwards, which turns each row's end into its start. */
static void deal_terms(const Listing *listing, int64_t *ends, Term *terms) {
  for (size_t i = listing->count; i-- > 0;) {
    Coordinates place = listing->places.at[i];
    terms[--ends[place.row]] = (Term){place.column, i, false};
    if (has_mirror(listing, place)) terms[--ends[place.column]] = (Term){place.row, i, true};
  }
}

static int by_column(const void *first, const void *second) {
  const Term *a = first, *b = second;
  if (a->column != b->column) return a->column < b->column ? -1 : 1;
  return (a->entry > b->entry) - (a->entry < b->entry);
}

static void sort_terms(Term *terms, size_t count) {
  size_t sorted = 1;
  while (sorted < count && terms[sorted - 1].column <= terms[sorted].column) sorted++;
  if (sorted < count) qsort(terms, count, sizeof *terms, by_column);
}

static Status add_row(const Listing *listing, int64_t row, Term *terms, size_t count, Rows *rows) {
  sort_terms(terms, count);
  for (size_t i = 0; i < count; i++) {
    bool repeats = i > 0 && terms[i].column == terms[i - 1].column;
    if (!repeats) rows->columns[rows->count++] = terms[i].column;
    Part *to = rows->values + (rows->count - 1) * listing_parts(listing);
    Status status = repeats && terms[i].mirrored != terms[i - 1].mirrored
                        ? fail("it is listed on both sides of the diagonal, which would double it: "
                               "list one triangle, or call the matrix general")
                        : put_term(listing, terms[i], repeats, to);
    TRY(within_place(status, row, terms[i].column));
  }
  return OK;
}

static Status arrange_sparse(const Listing *listing, Rows *rows) {
  int64_t *offsets = rows->offsets = mem_array((size_t)listing->height + 1, sizeof *offsets);
  if (!offsets) return FAILED;
  size_t total = count_terms(listing, offsets);
  Term *terms = mem_array(total, sizeof *terms);
  rows->columns = mem_array(total, sizeof *rows->columns);
  rows->values = mem_array(total, dtypes[listing->dtype].size);
  Status status = terms && rows->columns && rows->values ? OK : FAILED;
  if (status == OK) deal_terms(listing, offsets, terms);
  for (int64_t row = 0; status == OK && row < listing->height; row++) {
    int64_t first = offsets[row];
    offsets[row] = (int64_t)rows->count;
    status = add_row(listing, row, terms + first, (size_t)(offsets[row + 1] - first), rows);
  }
  offsets[listing->height] = (int64_t)rows->count;
  mem_free(terms);
  return status;
}

Status listing_arrange(const Listing *listing, Rows *out) {
  return listing->dense ? arrange_dense(listing, out) : arrange_sparse(listing, out);
}

void rows_free(Rows *rows) {
  mem_free(rows->offsets);
  mem_free(rows->columns);
  mem_free(rows->values);
}
