#include "lua/state/tables.h"

#include <inttypes.h>
#include <stdio.h>

#include "lua/state/snapshot.h"

typedef struct Packer {
  DType dtype;
  const Shape *shape;
  char *next;
  int64_t path[RANK_LIMIT];
} Packer;

/* Follows the first element of each level. In a complex buffer, an innermost pair is one
   element. */
static void measure(lua_State *L, int index, DType *dtype, Shape *shape) {
  bool complex = *dtype != DT_NONE && dtypes[*dtype].kind == 'c';
  Number pair;
  lua_pushvalue(L, index);
  for (shape->rank = 0; lua_istable(L, -1); shape->rank++) {
    if (complex && shape->rank > 0 && to_number(L, -1, &pair)) break;
    if (shape->rank == RANK_LIMIT)
      refuse(L, "the table nests more than %d deep: does it contain itself?", RANK_LIMIT);
    shape->sizes[shape->rank] = (int64_t)check_list(L, -1, "a table of elements");
    lua_rawgeti(L, -1, 1);
    lua_remove(L, -2);
  }
  if (*dtype == DT_NONE) *dtype = lua_isboolean(L, -1) ? DT_BOOL : DT_FLOAT32;
  lua_pop(L, 1);
}

/* Empty rows take no device memory, so nothing else bounds the walk over them. */
static void check_empty_rows(lua_State *L, const Shape *shape) {
  enum { EMPTY_ROW_LIMIT = 1 << 24 };
  double rows = 1;
  for (int i = 0; i < shape->rank; rows *= (double)shape->sizes[i++])
    if (shape->sizes[i] == 0 && rows > EMPTY_ROW_LIMIT)
      refuse(L, "a table has at most %d empty rows", EMPTY_ROW_LIMIT);
}

static _Noreturn void raise_at(lua_State *L, const Packer *packer, int depth) {
  char path[RANK_LIMIT * 24] = "", *end = path;
  for (int i = 0; i < depth; i++) end += sprintf(end, "[%" PRId64 "]", packer->path[i]);
  if (depth) error_within(FAILED, "element %s", path);
  raise_error(L);
}

static Status pack_element(lua_State *L, Packer *packer) {
  Number number;
  if (lua_istable(L, -1) && dtypes[packer->dtype].kind != 'c')
    return fail("the table is ragged: expected a number, got a table");
  if (!to_number(L, -1, &number)) return fail("expected a number, got %s", type_name(L, -1));
  TRY(element_store(number, packer->dtype, packer->next));
  packer->next += dtypes[packer->dtype].size;
  return OK;
}

static void pack(lua_State *L, Packer *packer, int depth) {
  if (depth == packer->shape->rank) {
    if (pack_element(L, packer) != OK) raise_at(L, packer, depth);
    return;
  }
  int64_t size = packer->shape->sizes[depth];
  open_snapshot(L, lua_gettop(L));
  if (!lua_istable(L, -1) || (int64_t)lua_rawlen(L, -1) != size) {
    if (!lua_istable(L, -1))
      error_set("the table is ragged: expected a table, got %s", type_name(L, -1));
    else
      error_set("the table is ragged: expected %" PRId64 " elements, got %llu", size,
                lua_rawlen(L, -1));
    raise_at(L, packer, depth);
  }
  for (int64_t i = 1; i <= size; i++) {
    packer->path[depth] = i;
    lua_rawgeti(L, -1, i);
    pack(L, packer, depth + 1);
    lua_pop(L, 1);
  }
}

const void *pack_table(lua_State *L, int index, DType *dtype, Shape *shape, size_t *count) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, RANK_LIMIT + LUA_MINSTACK, NULL);
  measure(L, index, dtype, shape);
  check_empty_rows(L, shape);
  Layout *layout;
  check(L, layout_new(*dtype, shape->rank, shape->sizes, &layout));
  *count = layout->count;
  layout_release(layout);
  char *elements = lua_newuserdatauv(L, *count * dtypes[*dtype].size, 0);
  lua_pushvalue(L, index);
  pack(L, &(Packer){*dtype, shape, elements}, 0);
  lua_pop(L, 1);
  return elements;
}

static void unpack(lua_State *L, const char **next, DType dtype, const Shape *shape, int depth) {
  if (depth == shape->rank) {
    push_number(L, number_load(dtype, *next));
    *next += dtypes[dtype].size;
    return;
  }
  int64_t size = shape->sizes[depth];
  if (size > INT_MAX) refuse(L, "an axis of %" PRId64 " is too long for a Lua table", size);
  lua_createtable(L, (int)size, 0);
  for (int64_t i = 1; i <= size; i++) {
    unpack(L, next, dtype, shape, depth + 1);
    lua_rawseti(L, -2, i);
  }
}

void push_table(lua_State *L, const void *elements, DType dtype, const Shape *shape) {
  luaL_checkstack(L, RANK_LIMIT + LUA_MINSTACK, NULL);
  check_empty_rows(L, shape);
  const char *next = elements;
  unpack(L, &next, dtype, shape, 0);
}
