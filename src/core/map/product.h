/* matmul. data: the Formula of one term. values and options: as in core/ops/matmul.h.

   With few rows, a product's time goes in reading its larger factor, the "matrix", and in being
   launched. A library has no advantage there. So such a product is a reduce, with a row for each
   element of `out` and a column for each term, and shares a kernel with its neighbours as reduces
   do. Any other is a call into the library.

   Which of the two it is depends on the op alone, so that the bits are the same however it runs. */
#ifndef GG_CORE_MAP_PRODUCT_H
#define GG_CORE_MAP_PRODUCT_H

#include "core/map/index_map.h"
#include "core/map/map.h"
#include "core/ops/matmul.h"

extern const OpType matmul_op;

/* Gives a new op its data. */
Status product_begin(Context *context, Op *op);

/* A product as a reduce sees it. Each row has a "vector" of terms from the smaller factor. */
typedef struct Product {
  Fold fold;
  DType dtype;    /* of the factors */
  size_t matrix;  /* MATMUL_A or MATMUL_B */
  size_t run;     /* if it goes across: how many rows lie side by side in the matrix */
  size_t spread;  /* how many neighbouring rows have the same vector */
  size_t vectors; /* the rows, with those counted once */
} Product;

/* Whether the op is a reduce, and if so which. */
bool product_folds(const Op *op, Product *product);

/* Whether the op can be a member of a group. */
static inline bool op_is_generated(const Op *op) {
  Product unused;
  return op->type->form == FORM_MAP || (op_multiplies(op) && product_folds(op, &unused));
}

#endif
