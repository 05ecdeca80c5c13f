/* A file is a banner, a line of sizes, and a line for each entry. `%` starts a comment.

     %%MatrixMarket matrix coordinate real general       %%MatrixMarket matrix array real general
     rows columns entries                                rows columns
     row column value                                    value

   Rows and columns count from 1. A complex value is two numbers, and a pattern has none. */
#include "core/file/market.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

enum { MOST_WORDS = 5 };

typedef enum Field { REAL, DOUBLE, INTEGER, UNSIGNED_INTEGER, COMPLEX, PATTERN } Field;

typedef struct Reader {
  Lines lines;
  locale_t locale; /* "C", since a host's own may have decimal commas */
  char *words[MOST_WORDS];
  size_t word_count; /* on the latest line, or 0 at the end of the file */
  Field field;
  Listing *listing;
} Reader;

/* Words */

/* The bytes of a space, or 0. Text that was copied from a web page has no-break ones. */
static size_t blank_at(const char *text) {
  if (text[0] == '\xC2' && text[1] == '\xA0') return 2;
  return *text == ' ' || *text == '\t' || *text == '\f';
}

/* Messages quote words, so these keep nothing that a terminal would obey. */
static void split(Reader *reader, char *line) {
  for (reader->word_count = 0;; reader->word_count++) {
    for (size_t size; (size = blank_at(line)); line += size) *line = '\0';
    if (*line == '%') *line = '\0';
    if (!*line) return;
    if (reader->word_count < MOST_WORDS) reader->words[reader->word_count] = line;
    for (; *line && *line != '%' && !blank_at(line); line++)
      if ((unsigned char)*line < ' ') *line = '?';
  }
}

/* Goes to the next line that has any. */
static Status next_words(Reader *reader) {
  char *line;
  reader->word_count = 0;
  do {
    TRY(lines_next(&reader->lines, &line));
    if (line) split(reader, line);
  } while (line && reader->word_count == 0);
  return OK;
}

static Status expect_words(const Reader *reader, size_t count, const char *what) {
  if (reader->word_count == count) return OK;
  return fail("expected %s, with spaces between, got %zu word%s", what, reader->word_count,
              reader->word_count == 1 ? "" : "s");
}

static Status within_line(const Reader *reader, Status status) {
  return error_within(status, "line %zu", reader->lines.number);
}

/* Numbers */

static Status parse_real(const Reader *reader, char *word, double *out) {
  char *end;
  errno = 0;
  *out = strtod_l(word, &end, reader->locale);
  if (*end == 'D' || *end == 'd') { /* Fortran's exponent */
    char *letter = end, written = *letter;
    *letter = 'e';
    *out = strtod_l(word, &end, reader->locale);
    *letter = written;
  }
  if (*end == ',') return fail("'%.40s' is not a number: it takes a point, and no commas", word);
  if (*end) return fail("'%.40s' is not a number", word);
  return errno == ERANGE && isinf(*out) ? fail("%.40s is too large for float64", word) : OK;
}

/* Programs that have only floats write 3 as 3.0e+00. From 2^53 on, that might have been rounded. */
static Status parse_integer(const Reader *reader, char *word, int64_t *out) {
  char *end;
  errno = 0;
  *out = strtoll_l(word, &end, 10, reader->locale);
  if (!*end) return errno ? fail("%.40s is too large for int64", word) : OK;
  double real;
  TRY(parse_real(reader, word, &real));
  if (real != floor(real) || fabs(real) >= 0x1p53) return fail("'%.40s' is not an integer", word);
  *out = (int64_t)real;
  return OK;
}

static Status parse_size(const Reader *reader, char *word, int64_t *out) {
  TRY(parse_integer(reader, word, out));
  return *out >= 0 ? OK : fail("it cannot be negative, got %.40s", word);
}

static Status parse_part(const Reader *reader, char *word, Part *out) {
  if (reader->field == INTEGER) return parse_integer(reader, word, &out->integer);
  if (reader->field != UNSIGNED_INTEGER) return parse_real(reader, word, &out->real);
  char *end;
  errno = 0;
  out->natural = strtoull_l(word, &end, 10, reader->locale);
  if (*end || *word == '-') return parse_size(reader, word, &out->integer);
  return errno ? fail("%.40s is too large for uint64", word) : OK;
}

static Status parse_index(const Reader *reader, char *word, const char *axis, int64_t size,
                          int64_t *out) {
  TRY(parse_integer(reader, word, out));
  if (*out < 1 || *out > size)
    return fail("%s %" PRId64 " is outside the matrix, whose %ss are 1 to %" PRId64, axis, *out,
                axis, size);
  --*out;
  return OK;
}

/* The header */

static Status choose(const char *word, const char *const *names, const char *what, int *out) {
  for (*out = 0; names[*out]; ++*out)
    if (strcasecmp(word, names[*out]) == 0) return OK;
  return fail("expected %s, got '%.40s'", what, word);
}

static Status parse_banner(Reader *reader) {
  static const char *const objects[] = {"matrix", NULL};
  static const char *const forms[] = {"coordinate", "array", NULL};
  static const char *const fields[] = {"real",    "double",  "integer", "unsigned-integer",
                                       "complex", "pattern", NULL};
  static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian",
                                           NULL};
  int object, form, field, symmetry;
  TRY(expect_words(reader, 5, "a banner such as '%%MatrixMarket matrix coordinate real general'"));
  TRY(choose(reader->words[1], objects, "matrix", &object));
  TRY(choose(reader->words[2], forms, "coordinate or array", &form));
  TRY(choose(reader->words[3], fields, "real, integer, complex or pattern", &field));
  TRY(choose(reader->words[4], symmetries, "general, symmetric, skew-symmetric or hermitian",
             &symmetry));
  reader->field = (Field)field;
  *reader->listing = (Listing){form == 1, (Symmetry)symmetry,
                               field == INTEGER            ? DT_INT64
                               : field == UNSIGNED_INTEGER ? DT_UINT64
                               : field == COMPLEX          ? DT_COMPLEX128
                                                           : DT_FLOAT64};
  if (field == PATTERN && reader->listing->dense) return fail("an array cannot be a pattern");
  if (field == UNSIGNED_INTEGER && symmetry == SKEW_SYMMETRIC)
    return fail("unsigned integers cannot be skew-symmetric");
  return OK;
}

/* Blank lines and comments may come before it, and some collections give it only one `%`. */
static Status read_banner(Reader *reader) {
  for (char *line;;) {
    TRY(lines_next(&reader->lines, &line));
    if (!line) return fail("it is not a Matrix Market file: it is empty, or has only comments");
    char *text = line + strspn(line, " \t%");
    split(reader, text);
    if (reader->word_count == 0) continue;
    bool is_remark = text - line == 2 && starts_with(line, "% ") &&
                     (reader->word_count < 2 || strcasecmp(reader->words[1], "matrix") != 0);
    if (!is_remark && strcasecmp(reader->words[0], "MatrixMarket") == 0)
      return within_line(reader, parse_banner(reader));
    if (!memchr(line, '%', (size_t)(text - line)))
      return fail("it is not a Matrix Market file: line %zu starts with '%.40s', before any "
                  "%%%%MatrixMarket",
                  reader->lines.number, reader->words[0]);
  }
}

/* Of a square array, only the lower triangle is listed; if skew-symmetric, without the diagonal. */
static Status count_elements(Listing *listing) {
  size_t height = (size_t)listing->height;
  if (__builtin_mul_overflow(height, listing->width, &listing->count))
    return fail("the matrix is too large: its size does not fit 64 bits");
  if (listing->symmetry != GENERAL)
    listing->count = (listing->count - height) / 2 + (listing->symmetry != SKEW_SYMMETRIC) * height;
  return OK;
}

static Status parse_sizes(Reader *reader) {
  Listing *listing = reader->listing;
  TRY(listing->dense ? expect_words(reader, 2, "the numbers of rows and columns")
                     : expect_words(reader, 3, "the numbers of rows, columns and entries"));
  int64_t sizes[3] = {0};
  for (size_t i = 0; i < reader->word_count; i++)
    TRY(error_within(parse_size(reader, reader->words[i], &sizes[i]), "a size"));
  listing->height = sizes[0];
  listing->width = sizes[1];
  listing->count = (size_t)sizes[2];
  if (listing->symmetry != GENERAL && sizes[0] != sizes[1])
    return fail("only a square matrix can have a symmetry, got %" PRId64 " by %" PRId64, sizes[0],
                sizes[1]);
  if (listing->dense) return count_elements(listing);
  if (sizes[0] - sizes[2] <= SPARE_ROW_LIMIT) return OK;
  return fail("%" PRId64 " rows are too many for %" PRId64 " entries: the limit is %d more",
              sizes[0], sizes[2], SPARE_ROW_LIMIT);
}

/* Entries */

static size_t words_per_entry(const Reader *reader) {
  return (reader->listing->dense ? 0 : 2) +
         (reader->field == PATTERN ? 0 : listing_parts(reader->listing));
}

static Status parse_entry(Reader *reader) {
  static const char *const forms[] = {NULL, "one value on each line", "a row and a column",
                                      "a row, a column and a value",
                                      "a row, a column, a real part and an imaginary part"};
  Listing *listing = reader->listing;
  size_t count = words_per_entry(reader);
  TRY(expect_words(reader, count,
                   listing->dense && count == 2 ? "a real and an imaginary part" : forms[count]));
  char **word = reader->words;
  if (!listing->dense) {
    Coordinates place;
    TRY(parse_index(reader, *word++, "row", listing->height, &place.row));
    TRY(parse_index(reader, *word++, "column", listing->width, &place.column));
    TRY(VECTOR_PUSH(listing->places, place));
  }
  for (size_t i = 0; i < listing_parts(listing); i++) {
    Part part = {1};
    if (reader->field != PATTERN) TRY(parse_part(reader, *word++, &part));
    TRY(VECTOR_PUSH(listing->values, part));
  }
  return OK;
}

/* The lists grow as lines come, so a false count sets nothing aside. */
static Status read_entries(Reader *reader) {
  size_t count = reader->listing->count;
  for (size_t i = 0; i < count; i++) {
    TRY(next_words(reader));
    if (reader->word_count == 0)
      return fail("the file is truncated: it ends after %zu of its %zu entries", i, count);
    TRY(within_line(reader, parse_entry(reader)));
  }
  TRY(next_words(reader));
  if (reader->word_count == 0) return OK;
  return within_line(reader, fail("there are more entries than the %zu that it declares", count));
}

static Status read_file(Reader *reader) {
  TRY(read_banner(reader));
  TRY(next_words(reader));
  if (reader->word_count == 0) return fail("the file is truncated: it ends before its sizes");
  TRY(within_line(reader, parse_sizes(reader)));
  return read_entries(reader);
}

Status listing_read(TextSource source, Listing *out) {
  Reader reader = {.locale = newlocale(LC_ALL_MASK, "C", (locale_t)0), .listing = out};
  if (!reader.locale) return fail("out of host memory");
  Status status = lines_open(&reader.lines, source);
  if (status == OK) status = read_file(&reader);
  lines_close(&reader.lines);
  freelocale(reader.locale);
  return status;
}

void listing_free(Listing *listing) {
  mem_free(listing->places.at);
  mem_free(listing->values.at);
}
