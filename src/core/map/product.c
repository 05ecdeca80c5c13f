#include "core/map/product.h"

#include "core/map/group_launch.h"

enum {
  FEW_ROWS = 8,
  LEAST_TERMS = 16, /* of one sum; fewer would leave most of a warp idle */
  REREAD_LIMIT =
      1 << 23,        /* terms in all, if each of several rows reads the matrix from the cache */
  CPU_LIMIT = 1 << 20 /* likewise; past it, a blocked loop beats playing a GPU's threads */
};

Status product_begin(Context *context, Op *op) {
  return formula_own(context, "matmul", "x * y", REDUCE_SUM, DT_NONE, (const Formula **)&op->data);
}

static bool has_few_rows(const Op *op, const Gemm *p) {
  if (p->k < LEAST_TERMS || p->alpha == 0) return false;
  double terms = (double)p->m * (double)p->n * (double)p->k * (double)p->batches;
  if (op->device->backend->host_memory && terms > CPU_LIMIT) return false;
  int64_t rereads = p->m < p->n ? p->m : p->n;
  if ((p->m < p->n ? p->b : p->a).stride == 0) rereads *= p->batches;
  return rereads == 1 || (rereads <= FEW_ROWS && terms < REREAD_LIMIT);
}

static size_t distinct(const Axes *axes) {
  size_t count = 1;
  for (int i = 0; i < axes->rank; i++) count *= axes->at[i].stride ? (size_t)axes->at[i].size : 1;
  return count;
}

/* Neighbouring threads must read neighbouring elements of the matrix. */
static bool find_fold(const Op *op, const Gemm *gemm, Product *product) {
  if (!has_few_rows(op, gemm)) return false;
  Axes results[2];
  Axis terms[2];
  for (int i = MATMUL_A; i <= MATMUL_B; i++) matmul_axes(op, i, &results[i], &terms[i]);
  int matrix = distinct(&results[MATMUL_A]) > distinct(&results[MATMUL_B]) ? MATMUL_A : MATMUL_B;
  const Axes *large = &results[matrix], *small = &results[!matrix];
  bool across = terms[matrix].stride != 1 && large->rank > 0;
  if (across && large->at[0].stride != 1) return false;
  size_t rows = op->values[MATMUL_OUT].buffer.layout->count, columns = (size_t)gemm->k;
  size_t spread = small->rank > 0 && small->at[0].stride == 0 ? (size_t)small->at[0].size : 1;
  *product = (Product){{.across = across, .rows = rows, .columns = columns},
                       gemm->dtype,
                       (size_t)matrix,
                       across ? (size_t)large->at[0].size : 1,
                       spread,
                       rows / spread};
  return true;
}

bool product_folds(const Op *op, Product *product) {
  Gemm gemm;
  return matmul_read(op, &gemm) == OK && find_fold(op, &gemm, product);
}

/* As for a map, a recorded reduce prepares no work, which the plan makes for whole groups. */
static Status prepare(const Op *op, Task *task) {
  Gemm gemm;
  Product product;
  TRY(matmul_read(op, &gemm));
  TRY(matmul_use(op, task));
  if (!find_fold(op, &gemm, &product)) return matmul_prepare_call(op, &gemm, task);
  if (op->recorded) return OK;
  Group group;
  TRY(group_begin_with(&group, op, true));
  return group_launch(&group, NULL, task);
}

const OpType matmul_op = {"matmul", prepare, matmul_value_name, .form = FORM_PRODUCT,
                          .calls_library = true};
