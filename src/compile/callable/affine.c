#include "compile/callable/affine.h"

#include <stdlib.h>

/* Larger terms are given up, so that sums of a few cannot overflow. With a longer period, a loop
   could wrap around 64 bits in a time that someone might wait for. */
static const int64_t LARGEST = INT64_C(1) << 58, LONGEST_PERIOD = INT64_C(1) << 26;

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : llabs(a); }
static bool is_small(__int128_t n) { return n < LARGEST && n > -LARGEST; }

static Affine tidy(Affine a) {
  bool known = a.base != BASE_LOST && a.base != BASE_PRIVATE && a.period <= LONGEST_PERIOD &&
               (!a.period || a.slack + 1 < a.period) && is_small(a.constant) && is_small(a.slack);
  for (int i = 0; i < COORDINATES; i++) known &= is_small(a.steps[i]);
  return known ? a : affine_unknown(a.base);
}

/* Of all the terms that vary. */
static int64_t common_step(const Affine *a) {
  int64_t step = gcd(a->period, a->slack > 0);
  for (int i = 0; i < COORDINATES; i++) step = gcd(step, a->steps[i]);
  return step;
}

bool affine_is_constant(const Affine *a) { return a->base == BASE_NONE && common_step(a) == 0; }

/* Only a sum keeps a pointer's base. */
static Affine give_up(const Affine *a) {
  return affine_unknown(a->base == BASE_NONE || a->base == BASE_PRIVATE ? a->base : BASE_LOST);
}

static bool find_bounds(const Affine *a, const uint32_t *extents, __int128_t *lo, __int128_t *hi) {
  *lo = a->constant;
  *hi = a->constant + a->slack;
  for (int i = 0; i < COORDINATES; i++)
    *(a->steps[i] < 0 ? lo : hi) += (__int128_t)a->steps[i] * (extents[i] - 1);
  return a->base == BASE_NONE && !a->period;
}

static Affine between(int64_t lo, int64_t hi) { return tidy((Affine){BASE_NONE, lo, hi - lo}); }

Affine affine_add(Affine a, Affine b) {
  a.base = a.base == BASE_NONE ? b.base : b.base == BASE_NONE ? a.base : BASE_LOST;
  if (!is_small(a.constant) || !is_small(b.constant)) return affine_unknown(a.base);
  a.constant += b.constant;
  a.slack += b.slack;
  a.period = gcd(a.period, b.period);
  for (int i = 0; i < COORDINATES; i++) a.steps[i] += b.steps[i];
  return tidy(a);
}

static bool scale(int64_t *term, int64_t by) {
  __int128_t product = (__int128_t)*term * by;
  *term = (int64_t)product;
  return is_small(product);
}

Affine affine_multiply(Affine a, Affine b) {
  if (a.base != BASE_NONE || b.base != BASE_NONE) return affine_unknown(BASE_LOST);
  if (!affine_is_constant(&b))
    return affine_is_constant(&a) ? affine_multiply(b, a) : affine_unknown(BASE_NONE);
  bool fits =
      scale(&a.constant, b.constant) && scale(&a.slack, b.constant) && scale(&a.period, b.constant);
  for (int i = 0; i < COORDINATES; i++) fits = fits && scale(&a.steps[i], b.constant);
  if (!fits) return affine_unknown(BASE_NONE);
  if (a.slack < 0) a.constant += a.slack, a.slack = -a.slack;
  a.period = llabs(a.period);
  return tidy(a);
}

/* A register's value differs from the form by a multiple of 2^bits. That multiple is known if the
   form stays within one turn. A period survives as far as it divides a turn. */
Affine affine_extend(Affine a, IntegerType type, const uint32_t *extents) {
  if (type.bits == 64) return a;
  if (type.bits == 0 || a.base != BASE_NONE) return give_up(&a);
  int64_t turn = INT64_C(1) << type.bits, least = type.is_signed ? -turn / 2 : 0;
  __int128_t lo, hi;
  if (!find_bounds(&a, extents, &lo, &hi)) {
    a.period = gcd(a.period, turn);
    return tidy(a);
  }
  __int128_t turns = (lo - least) >> type.bits;
  if ((hi - least) >> type.bits != turns || !is_small(lo)) return give_up(&a);
  a.constant -= (int64_t)turns * turn;
  return tidy(a);
}

Affine affine_divide(Affine a, int64_t by, bool remainder, const uint32_t *extents) {
  __int128_t lo, hi;
  if (by <= 0 || !find_bounds(&a, extents, &lo, &hi) || lo < 0 || !is_small(hi)) return give_up(&a);
  if (remainder && lo / by == hi / by)
    return affine_add(a, affine_constant((int64_t)(-lo / by * by)));
  if (remainder) return between(0, by - 1);
  if (gcd(common_step(&a), a.constant) % by) return between((int64_t)(lo / by), (int64_t)(hi / by));
  a.constant /= by;
  for (int i = 0; i < COORDINATES; i++) a.steps[i] /= by;
  return a;
}

Affine affine_and(Affine a, int64_t mask, const uint32_t *extents) {
  __int128_t lo, hi;
  if (affine_is_constant(&a)) return affine_constant(a.constant & mask);
  if (a.base != BASE_NONE || mask < 0 || !is_small(mask)) return give_up(&a);
  bool keeps_all =
      !(mask & (mask + 1)) && find_bounds(&a, extents, &lo, &hi) && lo >= 0 && hi <= mask;
  return keeps_all ? a : between(0, mask);
}

static bool fits_below(const Affine *low, const Affine *high, const uint32_t *extents) {
  __int128_t lo, hi;
  if (high->base != BASE_NONE || !is_small(high->constant)) return false;
  int64_t step = gcd(common_step(high), high->constant);
  return find_bounds(low, extents, &lo, &hi) && lo >= 0 && (!step || hi < (step & -step));
}

/* Compilers write a sum this way if its terms have no bits in common, as in 2 * i + 1. */
Affine affine_or(Affine a, Affine b, const uint32_t *extents) {
  if (affine_is_constant(&a) && affine_is_constant(&b))
    return affine_constant(a.constant | b.constant);
  if (fits_below(&a, &b, extents) || fits_below(&b, &a, extents)) return affine_add(a, b);
  return affine_unknown(a.base == BASE_NONE && b.base == BASE_NONE ? BASE_NONE : BASE_LOST);
}

Affine affine_join(Affine a, Affine b, bool once) {
  if (a.base == BASE_UNSET) return b;
  if (a.base != b.base) return affine_unknown(BASE_LOST);
  if (memcmp(a.steps, b.steps, sizeof a.steps) != 0 || !is_small(a.constant) ||
      !is_small(b.constant))
    return affine_unknown(a.base);
  int64_t apart = b.constant - a.constant;
  a.period = gcd(gcd(a.period, b.period), once ? 0 : apart);
  if (once && apart < 0) a.constant += apart, a.slack -= apart;
  if (once && apart > 0) b.slack += apart;
  if (a.slack < b.slack) a.slack = b.slack;
  return tidy(a);
}
