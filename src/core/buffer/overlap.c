/* Whether two views share a byte.

   A view's bytes are at start + sum(stride * n), with each n from 0 to some most, and with the
   bytes of one element as one more axis. Counting one view up from its first byte, and the other
   down from its last, they meet if a single such sum over the axes of both can equal the distance
   between those two bytes. That is a bounded knapsack, which is hard in general. But taking the
   largest strides first leaves one or two choices for each, for views that come from slicing one
   array. */
#include <stdlib.h>

#include "core/buffer/buffer.h"

enum { SEARCH_BUDGET = 4096 };

typedef struct Term {
  int64_t stride, most;
  int64_t reach, divisor; /* of the sums of this term and those after it */
} Term;

typedef struct Terms {
  int count, budget;
  Term at[2 * RANK_LIMIT + 2];
} Terms;

/* Keeps them sorted, the largest stride first. Terms of one stride add up. */
static void add_term(Terms *terms, int64_t stride, int64_t most) {
  if (stride == 0 || most == 0) return;
  int i = 0;
  while (i < terms->count && terms->at[i].stride > stride) i++;
  if (i == terms->count || terms->at[i].stride != stride) {
    memmove(&terms->at[i + 1], &terms->at[i], (size_t)(terms->count++ - i) * sizeof(Term));
    terms->at[i] = (Term){stride};
  }
  terms->at[i].most += most;
}

static void add_terms(Terms *terms, const Layout *layout) {
  int64_t size = dtypes[layout->dtype].size;
  Axes axes;
  layout_axes(layout, &axes);
  add_term(terms, 1, size - 1);
  for (int i = 0; i < axes.rank; i++)
    add_term(terms, llabs(axes.at[i].stride) * size, axes.at[i].size - 1);
}

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a; }

/* The bytes of an element would make every divisor 1, so the test by divisors leaves them out, and
   allows for them as `slack`. */
static bool can_sum_to(Terms *terms, int first, int64_t target, int64_t slack) {
  if (first == terms->count) return target >= 0 && target <= slack;
  const Term *term = &terms->at[first];
  if (target < 0 || target > term->reach + slack) return false;
  if (term->divisor > 1 && target % term->divisor > slack) return false;
  int64_t rest = term->reach - term->stride * term->most + slack;
  int64_t n = target / term->stride < term->most ? target / term->stride : term->most;
  for (; n >= 0 && target - n * term->stride <= rest; n--)
    if (terms->budget-- <= 0 || can_sum_to(terms, first + 1, target - n * term->stride, slack))
      return true;
  return false;
}

static bool strides_meet(const Buffer *a, const Buffer *b) {
  Terms terms;
  terms.count = 0;
  terms.budget = SEARCH_BUDGET;
  add_terms(&terms, a->layout);
  add_terms(&terms, b->layout);
  bool has_bytes = terms.count > 0 && terms.at[terms.count - 1].stride == 1;
  int64_t slack = has_bytes ? terms.at[--terms.count].most : 0, reach = 0, divisor = 0;
  for (int i = terms.count; i-- > 0;) {
    terms.at[i].reach = reach += terms.at[i].stride * terms.at[i].most;
    terms.at[i].divisor = divisor = gcd(divisor, terms.at[i].stride);
  }
  return can_sum_to(&terms, 0, (int64_t)(buffer_end(b) - 1 - buffer_start(a)), slack);
}

bool buffers_overlap(const Buffer *a, const Buffer *b) {
  if (a->storage != b->storage || !a->layout->count || !b->layout->count) return false;
  if (buffer_start(a) >= buffer_end(b) || buffer_start(b) >= buffer_end(a)) return false;
  return (a->layout->contiguous && b->layout->contiguous) || a->offset == b->offset ||
         strides_meet(a, b);
}

bool buffers_coincide(const Buffer *a, const Buffer *b) {
  if (a->storage != b->storage || a->offset != b->offset || a->layout->bytes != b->layout->bytes ||
      a->layout->count != b->layout->count)
    return false;
  if (a->layout->contiguous || b->layout->contiguous)
    return a->layout->contiguous == b->layout->contiguous;
  Axes x, y;
  layout_axes(a->layout, &x);
  layout_axes(b->layout, &y);
  return x.rank == y.rank && memcmp(x.at, y.at, (size_t)x.rank * sizeof(Axis)) == 0;
}
