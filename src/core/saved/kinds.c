#include "core/saved/kinds.h"

#include "core/map/map.h"
#include "core/map/product.h"
#include "core/ops/conditional.h"
#include "core/ops/copy_fill.h"
#include "core/ops/cumsum.h"
#include "core/ops/fft.h"
#include "core/ops/histogram.h"
#include "core/ops/launch.h"
#include "core/ops/put.h"
#include "core/ops/random.h"
#include "core/ops/select.h"
#include "core/ops/solve.h"
#include "core/ops/sort.h"
#include "core/ops/sparse.h"

#define CHOICES(names) names, COUNT_OF(names)

static const char *const put_stages[] = {[PUT_FEW] = "few",
                                         [PUT_KEYS] = "keys",
                                         [PUT_LAST] = "last",
                                         [PUT_SUMS] = "sums",
                                         [PUT_CARRIES] = "carries"};
static const char *const sort_steps[] = {
    [SORT_MERGE] = "merge", [SORT_COUNT] = "count", [SORT_MOVE] = "move"};
static const char *const cumsum_steps[] = {
    [CUMSUM_TOTALS] = "totals", [CUMSUM_RUNNING] = "running"};

static bool put_is_sound(const Op *op) {
  return (op->options & 0xff) != PUT_KEYS || op->count > PUT_MADE;
}

/* The steps of a sort or a cumsum agree on how the work is cut up only through these shapes. */
static bool has_shape(const Value *value, int rank, const int64_t *shape) {
  return value->kind == VALUE_BUFFER && layout_has_shape(value->buffer.layout, rank, shape);
}

static bool has_elements(const Layout *from, int rank) {
  return from->rank == rank && from->count > 0 && dtypes[from->dtype].kind != 'c';
}

static bool sort_is_sound(const Op *op) {
  const Layout *from = op->values[SORT_FROM].buffer.layout;
  if (!has_elements(from, 2)) return false;
  SortOptions options;
  memcpy(&options, &op->options, sizeof options);
  int64_t rows = from->shape[0], length = from->shape[1], keep = options.keep;
  int64_t tiles = (length - 1) / sort_tile(from->dtype, length) + 1, rest = length % MERGE_PIECE;
  if (options.step == SORT_MERGE)
    length = length / MERGE_PIECE * keep + (rest < keep ? rest : keep);
  else if (!has_shape(&op->values[SORT_COUNTS], 2, (int64_t[]){rows, tiles << DIGIT_BITS}))
    return false;
  return options.step == SORT_COUNT ||
         has_shape(&op->values[SORT_TO], 2, (int64_t[]){rows, length});
}

static bool cumsum_is_sound(const Op *op) {
  const Layout *from = op->values[CUMSUM_FROM].buffer.layout;
  if (!has_elements(from, 3)) return false;
  int64_t chunked[] = {from->shape[0], cumsum_chunks(from), from->shape[2]};
  if (op->options == CUMSUM_TOTALS) return has_shape(&op->values[CUMSUM_TO], 3, chunked);
  return has_shape(&op->values[CUMSUM_TO], 3, from->shape) &&
         (chunked[1] == 1 || has_shape(&op->values[CUMSUM_CARRIES], 3, chunked));
}

static bool select_is_sound(const Op *op) {
  size_t count = op->values[SELECT_FROM].buffer.layout->count;
  return count > 0 && op->values[SELECT_RANKS].buffer.layout->count == count &&
         op->values[SELECT_TO].buffer.layout->count == count;
}

static bool histogram_is_sound(const Op *op) {
  return op->values[HISTOGRAM_EDGES].buffer.layout->count ==
         op->values[HISTOGRAM_COUNTS].buffer.layout->count + 1;
}

static const Kind kinds[] = {
    {"kernel", &kernel_op},
    {"map", &map_op, NULL, {{"along", RANK_LIMIT + 1}}},
    {"reduce", &reduce_op, NULL, {{"axes", (uint64_t)1 << RANK_LIMIT}}},
    {"matmul", &matmul_op, "bbbvv", {{"transpose_a", 2}, {"transpose_b", 2}, {"tf32", 2}}},
    {"fft", &fft_op, "bb", {{"transform", 4, CHOICES(fft_names)}, {"rank", FFT_RANK_LIMIT + 1}}},
    {"sparse", &sparse_op, "bbbbbv", {{"long_rows", 2}}, sparse_is_sound},
    {"solve", &solve_op, "bbb", {{"positive", 2}, {"vectors", 2}}, solve_is_sound},
    {"solution", &solution_op, "bb", {{"positive", 2}, {"vectors", 2}}, solution_is_sound},
    {"copy", &copy_op, "bb"},
    {"fill", &fill_op, "bv"},
    {"uniform", &uniform_op, "bb"},
    {"normal", &normal_op, "bb"},
    {"integers", &integers_op, "bbvv"},
    {"seed", &seed_op, "vvvb"},
    {"put",
     &put_op,
     "bbv?b",
     {{"stage", 256, CHOICES(put_stages)}, {"axis", 256}, {"add", 256}, {"position_bits", 65}},
     put_is_sound},
    {"sort",
     &sort_op,
     "bvvvv",
     {{"step", 4, CHOICES(sort_steps)},
      {"call", 4, CHOICES(sort_call_names)},
      {"descending", 2},
      {"shift", 64},
      {"keep", MERGE_PIECE + 1}},
     sort_is_sound},
    {"cumsum", &cumsum_op, "bvb", {{"step", 2, CHOICES(cumsum_steps)}}, cumsum_is_sound},
    {"select", &select_op, "bbb", .is_sound = select_is_sound},
    {"histogram", &histogram_op, "bbvvb", .is_sound = histogram_is_sound},
    {"while", &while_op, "vvv-"},
    {"if", &if_op, "b"},
    {"switch", &switch_op, "b"},
};

const Kind *kind_of(const OpType *type) {
  for (const Kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
    if (kind->type == type) return kind;
  return NULL;
}

Status kind_find(const char *name, const Kind **out) {
  for (*out = kinds; *out < kinds + COUNT_OF(kinds); ++*out)
    if (strcmp((*out)->name, name) == 0) return OK;
  return refuse_unknown("kind of node", name);
}

static bool has_unsaved(const Kind *kind) { return kind->values && strchr(kind->values, '-'); }

size_t kind_saved_values(const Kind *kind, const Op *op) { return op->count - has_unsaved(kind); }

bool kind_complete(const Kind *kind, Op *op) {
  if (!kind->values) return true;
  const char *letter = kind->values;
  for (size_t i = 0; i < op->count; i++, letter++) {
    letter += *letter == '?';
    if (*letter != 'v' && (*letter != 'b' || op->values[i].kind != VALUE_BUFFER)) return false;
  }
  if (*letter == 'b' || *letter == 'v') return false;
  if (has_unsaved(kind)) op->values[op->count++] = (Value){VALUE_NULL};
  return !kind->is_sound || kind->is_sound(op);
}

#define FOR_OPTIONS(option, kind)                                                                  \
  for (const Option *option = (kind)->options;                                                     \
       option < (kind)->options + OPTION_LIMIT && option->name; option++)

void write_options(Pen pen, const Kind *kind, uint32_t options) {
  if (!kind->options[0].name) return;
  put_object(pen, "options");
  FOR_OPTIONS(option, kind) {
    int64_t digit = (int64_t)(options % option->radix);
    options = (uint32_t)(options / option->radix);
    if (option->choices) put_string(pen, option->name, option->choices[digit]);
    else if (digit) put_integer(pen, option->name, digit);
  }
  ASSERT(options == 0);
  end_object(pen);
}

static bool has_option(const Kind *kind, const char *name) {
  FOR_OPTIONS(option, kind) if (strcmp(option->name, name) == 0) return true;
  return false;
}

Status read_options(Entry entry, const Kind *kind, uint32_t *options) {
  const char *name;
  for (size_t i = 0; (name = entry_key(entry, i)); i++)
    if (!has_option(kind, name)) return refuse_unknown("option", name);
  uint64_t unit = 1;
  *options = 0;
  FOR_OPTIONS(option, kind) {
    Entry given = entry_at(entry, option->name);
    size_t digit = !given.json ? 0
                   : option->choices
                       ? get_choice(given, option->name, option->choices, option->choice_count)
                       : get_index(given, option->radix);
    *options += (uint32_t)(digit * unit);
    unit *= option->radix;
  }
  return entry.records->status;
}
