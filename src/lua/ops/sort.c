/* b:sort, b:argsort, b:topk, b:cumsum, b:select and b:histogram */
#include "core/array/sort.h"

#include "core/array/cumsum.h"
#include "core/array/histogram.h"
#include "core/array/select.h"
#include "lua/data/data.h"

/* Each takes one argument, and then options, of which the first is "name". */
enum { SELF = 1, ARGUMENT, OPTIONS, NAME };
enum { AXIS = NAME + 1, DESCENDING, DTYPE = DESCENDING, RANGE = AXIS };
static const char *const sort_options[] = {"name", "axis", "descending"};
static const char *const cumsum_options[] = {"name", "axis", "dtype"};
static const char *const topk_options[] = {"name", "axis"};
static const char *const histogram_options[] = {"name", "range"};

/* For a call whose argument is short for the option. */
static int64_t read_axis(lua_State *L) {
  if (lua_isnil(L, ARGUMENT)) return optional_axis(L, AXIS, -1);
  if (!lua_isnil(L, AXIS)) refuse(L, "'axis' is given twice");
  return optional_axis(L, ARGUMENT, -1);
}

static bool read_descending(lua_State *L) {
  return !lua_isnil(L, DESCENDING) && check_boolean(L, DESCENDING, "'descending'");
}

static Status run_sort(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  return array_sort(call, check_buffer(L, SELF), read_axis(L), read_descending(L), result);
}

static Status run_argsort(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  return array_argsort(call, check_buffer(L, SELF), read_axis(L), read_descending(L), result);
}

static Status run_cumsum(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  DType dtype = lua_isnil(L, DTYPE) ? DT_NONE : check_dtype(L, DTYPE);
  return array_cumsum(call, check_buffer(L, SELF), read_axis(L), dtype, result);
}

/* The ends of a range are above the options. */
static Status run_histogram(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  Value bins = check_value(L, ARGUMENT, "histogram: 'bins'"), ends[2];
  bool has_range = !lua_isnil(L, RANGE);
  for (int i = 0; has_range && i < 2; i++)
    ends[i] = check_value(L, RANGE + 1 + i, "histogram: 'range'");
  return array_histogram(call, check_buffer(L, SELF), &bins, has_range ? ends : NULL, result);
}

static int one_result(lua_State *L, ArrayFunction *function) {
  check_buffer(L, SELF);
  run_array(L, NAME, function, NULL);
  return 1;
}

static int sort(lua_State *L) { return one_result(L, run_sort); }
static int argsort(lua_State *L) { return one_result(L, run_argsort); }
static int cumsum(lua_State *L) { return one_result(L, run_cumsum); }

static int histogram(lua_State *L) {
  lua_settop(L, RANGE);
  if (!lua_isnil(L, RANGE)) {
    if (check_list(L, RANGE, "'range'") != 2) refuse(L, "'range' must be {low, high}");
    lua_rawgeti(L, RANGE, 1);
    lua_rawgeti(L, RANGE, 2);
  }
  return one_result(L, run_histogram);
}

/* These two get the blank buffer of a second result, which they fill only if all else went well. */
static Status run_topk(lua_State *L, ArrayCall *call, void *second, Value *result) {
  Value indices;
  TRY(array_topk(call, check_buffer(L, SELF), optional_axis(L, AXIS, -1),
                 check_whole(L, ARGUMENT, "topk: 'k'"), result, &indices));
  return value_copy(&indices, second);
}

static Status run_select(lua_State *L, ArrayCall *call, void *second, Value *result) {
  Value count;
  TRY(array_select(call, check_buffer(L, SELF), check_buffer(L, ARGUMENT), result, &count));
  return value_copy(&count, second);
}

static int two_results(lua_State *L, ArrayFunction *function) {
  check_buffer(L, SELF);
  run_array(L, NAME, function, new_buffer(L));
  lua_rotate(L, -2, 1);
  return 2;
}

static int topk(lua_State *L) { return two_results(L, run_topk); }
static int select_kept(lua_State *L) { return two_results(L, run_select); }

static const Declaration methods[] = {
    {"sort", sort, "axis?, options?", WITH_OPTIONS(sort_options)},
    {"argsort", argsort, "axis?, options?", WITH_OPTIONS(sort_options)},
    {"topk", topk, "k, options?", WITH_OPTIONS(topk_options)},
    {"cumsum", cumsum, "axis?, options?", WITH_OPTIONS(cumsum_options)},
    {"select", select_kept, "mask, options?", WITH_OPTIONS(name_option)},
    {"histogram", histogram, "bins, options?", WITH_OPTIONS(histogram_options)},
    {NULL}};

const Binding sort_binding = {.extensions = {{CLASS_BUFFER, methods}}};
