/* Sparse matrices, as files and products use them. */
#ifndef GG_LUA_DATA_SPARSE_H
#define GG_LUA_DATA_SPARSE_H

#include "core/buffer/pattern.h"
#include "lua/data/data.h"

typedef struct SparseObject {
  Object object;
  Pattern pattern;
  Value values;
} SparseObject;

extern const Class sparse_class;

static inline const SparseObject *check_sparse(lua_State *L, int index) {
  return object_check(L, index, &sparse_class);
}

/* Checks the pattern, and pushes a matrix that has a copy of it and shares the buffer at `values`,
   on that one's device. It may raise, and run finalizers, while it needs the pattern's arrays. */
void push_sparse(lua_State *L, const HostPattern *pattern, int values);

#endif
