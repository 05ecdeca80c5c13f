/* gpu.solve, and a sparse matrix's matmul */
#include "core/array/algebra.h"

#include "lua/data/sparse.h"

enum { A = 1, B, OPTIONS, NAME, OUT, POSITIVE };
static const char *const product_options[] = {"name", "out"};
static const char *const solve_options[] = {"name", "out", "positive"};

static Status run_product(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  const SparseObject *a = check_sparse(L, A);
  return array_sparse_product(call, &a->pattern, &a->values, check_buffer(L, B),
                              optional_out(L, OUT), result);
}

static int matmul(lua_State *L) { return run_array_into(L, NAME, OUT, run_product, NULL); }

static Status run_solve(lua_State *L, ArrayCall *call, void *unused, Value *result) {
  if (object_test(L, state_of(L), A, CLASS_SPARSE))
    refuse(L, "solve takes a dense matrix: for a sparse one, iterate with a:matmul in gpu.while_");
  bool positive = !lua_isnil(L, POSITIVE) && check_boolean(L, POSITIVE, "'positive'");
  return array_solve(call, check_buffer(L, A), check_buffer(L, B), positive, optional_out(L, OUT),
                     result);
}

static int solve(lua_State *L) { return run_array_into(L, NAME, OUT, run_solve, NULL); }

static const Declaration functions[] = {
    {"solve", solve, "a, b, options?", WITH_OPTIONS(solve_options)}, {NULL}};

static const Declaration methods[] = {
    {"matmul", matmul, "x, options?", WITH_OPTIONS(product_options)}, {NULL}};

const Binding algebra_binding = {functions, .extensions = {{CLASS_SPARSE, methods}}};
