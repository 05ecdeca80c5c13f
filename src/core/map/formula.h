/* The user's text of a map or a reduce, and what can be told of it without a compiler. */
#ifndef GG_CORE_MAP_FORMULA_H
#define GG_CORE_MAP_FORMULA_H

#include "base/dtype.h"
#include "base/text.h"
#include "core/device/context.h"

/* In the order that the kernels know them by. */
typedef enum Reduction {
  REDUCE_SUM,
  REDUCE_PROD,
  REDUCE_MIN,
  REDUCE_MAX,
  REDUCE_ARGMIN,
  REDUCE_ARGMAX,
  NO_REDUCTION
} Reduction;

extern const char *const reduction_names[NO_REDUCTION];

enum { OPERAND_LIMIT = 64, FORMULA_LIMIT = 1 << 16 };

/* Immutable. The context keeps it, as it does the kernels made from it. */
typedef struct Formula {
  uint64_t key;
  Reduction reduction;
  bool simple;     /* sure to compile, whatever the dtypes */
  bool arithmetic; /* also, its type is just that of its widest operand */
  bool bare;       /* also, it is nothing but one operand */
  bool truth;      /* its value is known to be 0 or 1 */
  size_t count;
  char *names[OPERAND_LIMIT]; /* of the operands that it mentions, in that order */
  bool assigned[OPERAND_LIMIT];
  bool overwritten[OPERAND_LIMIT]; /* sure to be assigned before it is read */
  bool subscripted[OPERAND_LIMIT]; /* and so a whole array, rather than one element */
  /* The library's own have a name, and a dtype that their numbers are converted to. */
  const char *name;
  DType number_dtype;
  /* In tokens: where each may first have changed, and where it may last be read. */
  size_t first_change[OPERAND_LIMIT], last_use[OPERAND_LIMIT];
  Text wrapping; /* the text as it is compiled, with integers that wrap */
  char text[];
} Formula;

/* `names` are those of all the operands on offer, in any order. */
Status formula_find(Context *context, const char *text, Reduction reduction,
                    const char *const *names, size_t count, const Formula **out);

/* One of the library's own, which is trusted to compile. Its operands are x, y and w, and its
   output z. In `text`, @ is the C type that arithmetic on `dtype` is done in, and $ is that of
   its elements. The strings must be constants, since they are known by their addresses. */
Status formula_own(Context *context, const char *name, const char *text, Reduction reduction,
                   DType dtype, const Formula **out);

/* One of the library's own again, from the fields that it had when it was saved. */
Status formula_as_saved(Context *context, const char *name, const char *text, Reduction reduction,
                        DType number_dtype, const Formula **out);

/* Puts the formula's kind and text before the message of a failure. */
Status formula_error(Status status, const Formula *formula);

void formulas_release(Context *context);

#endif
