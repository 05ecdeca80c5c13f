/* .mtx files. The one tensor is a dense matrix, or the values of a sparse one. */
#include "core/buffer/pattern.h"
#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/format.h"
#include "core/file/market.h"

typedef struct Matrix {
  Rows rows;
  HostPattern pattern;
  const char *next; /* of the values that are yet to be loaded */
  size_t element;   /* their size */
} Matrix;

static Status read_text(void *opened, size_t at, void *to, size_t bytes) {
  Input *input = opened;
  TRY(disk_read(input->descriptor, at, to, bytes));
  return progress_advance(&input->progress, bytes);
}

static void describe(Input *input, const Listing *listing, Matrix *matrix) {
  const Rows *rows = &matrix->rows;
  matrix->next = (const char *)rows->values;
  matrix->element = dtypes[listing->dtype].size;
  if (listing->dense) {
    input->contents = (Contents){listing->dtype, 2, {listing->height, listing->width}};
    return;
  }
  input->contents = (Contents){listing->dtype, 1, {(int64_t)rows->count}};
  input->pattern = &matrix->pattern;
  matrix->pattern = (HostPattern){
      listing->height, listing->width, rows->offsets, rows->columns, (size_t)listing->height + 1,
      rows->count};
}

static Status open_mtx(Input *input) {
  Matrix *matrix = input->decoder = mem_alloc(sizeof *matrix);
  if (!matrix) return FAILED;
  Listing listing = {0};
  progress_begin(&input->progress, input->size);
  Status status = listing_read((TextSource){read_text, input, input->size}, &listing);
  if (status == OK) status = listing_arrange(&listing, &matrix->rows);
  if (status == OK) describe(input, &listing, matrix);
  listing_free(&listing);
  return status;
}

static Status read_values(void *opened, void *to, size_t count) {
  Matrix *matrix = opened;
  memcpy(to, matrix->next, count * matrix->element);
  matrix->next += count * matrix->element;
  return OK;
}

static Status load_mtx(Input *input, size_t count, Stream *current) {
  ElementSource source = {read_values, input->decoder, 1};
  return elements_fill(input->tensors.at, source, &input->progress, current);
}

static void close_mtx(void *opened) {
  rows_free(&((Matrix *)opened)->rows);
  mem_free(opened);
}

const Format mtx_files = {"mtx", open_mtx, NULL, load_mtx, close_mtx};
