/* Fourier transforms, a line at a time, through KISS FFT. A line is gathered as complex doubles,
   whatever its dtype, and an inverse is the forward transform between two conjugations.

   KISS FFT is fast only for lengths made of 2, 3 and 5. Any other goes by Bluestein's method. Since
   jk = (j^2 + k^2 - (k - j)^2) / 2, the transform is the signal times a "chirp" exp(-i pi j^2 / n),
   convolved with the chirp's conjugate, and times the chirp again. The convolution can be padded to
   a fast length, where it is two transforms and a product. */
#include <complex.h>
#include <math.h>

#include "backend/cpu/libraries/kiss.h"
#include "backend/cpu/libraries/library.h"
#include "base/dependency.h"

#ifdef GG_KISSFFT

typedef double complex Complex;

/* The plan for one axis. */
typedef struct Line {
  size_t points, padded;
  Kiss *kiss;              /* of the padded length; null for a single point */
  Complex *chirp, *filter; /* or null; the filter is transformed, and divided by that length */
} Line;

/* --- Plans --- */

static bool is_fast(size_t n) {
  for (size_t factor = 2; factor <= 5; factor++)
    while (n % factor == 0) n /= factor;
  return n == 1;
}

static size_t fast_length(size_t least) {
  size_t power = 1;
  while (power < least) power *= 2;
  for (size_t eighths = 5; eighths <= 6; eighths++)
    if (power / 8 * eighths >= least) return power / 8 * eighths;
  return power;
}

static Status make_chirp(Line *line) {
  size_t n = line->points, m = line->padded;
  Complex *wrapped = mem_array(m, sizeof *wrapped);
  if (!wrapped || !(line->chirp = mem_array(n + m, sizeof(Complex))))
    return mem_free(wrapped), FAILED;
  /* The square is kept modulo 2n, so that the angle stays small and exact. */
  for (size_t j = 0, square = 0; j < n; square = (square + 2 * j++ + 1) % (2 * n)) {
    line->chirp[j] = cexp(-I * M_PI * (double)square / (double)n);
    wrapped[j] = wrapped[j ? m - j : 0] = conj(line->chirp[j]) / (double)m;
  }
  kiss_transform(line->kiss, wrapped, line->filter = line->chirp + n);
  mem_free(wrapped);
  return OK;
}

static Status create(CpuHandle *handle, const Problem *problem) {
  const FftShape *shape = &problem->fft.shape;
  if (!(handle->lines = mem_array(FFT_RANK_LIMIT, sizeof(Line)))) return FAILED;
  for (int axis = 0; axis < shape->rank; axis++) {
    size_t n = (size_t)shape->sizes[axis];
    Line *line = &handle->lines[axis];
    *line = (Line){n, is_fast(n) ? n : fast_length(2 * n - 1)};
    if (n > 1 && !(line->kiss = kiss_new(line->padded)))
      return fail("out of memory for a transform of %zu points", n);
    if (line->padded != n) TRY(make_chirp(line));
  }
  return OK;
}

static void destroy(CpuHandle *handle) {
  for (int axis = 0; handle->lines && axis < FFT_RANK_LIMIT; axis++) {
    kiss_free(handle->lines[axis].kiss);
    mem_free(handle->lines[axis].chirp);
  }
  mem_free(handle->lines);
}

/* Room for two lines. */
static size_t measure(const CpuHandle *handle, const Problem *problem) {
  size_t longest = 0;
  for (int axis = 0; axis < problem->fft.shape.rank; axis++)
    if (longest < handle->lines[axis].padded) longest = handle->lines[axis].padded;
  return 2 * longest * sizeof(Complex);
}

/* --- One line --- */

/* The signal is in `a`, and `b` is scratch. Returns the one that has the transform. */
static const Complex *transform(const Line *line, Complex *a, Complex *b) {
  if (!line->kiss) return a;
  if (!line->chirp) return kiss_transform(line->kiss, a, b), b;
  for (size_t j = 0; j < line->padded; j++) a[j] = j < line->points ? a[j] * line->chirp[j] : 0;
  kiss_transform(line->kiss, a, b);
  for (size_t j = 0; j < line->padded; j++) b[j] = conj(b[j] * line->filter[j]);
  kiss_transform(line->kiss, b, a);
  for (size_t j = 0; j < line->points; j++) a[j] = conj(a[j]) * line->chirp[j];
  return a;
}

/* An array, as `outer` x `length` x `inner` elements. */
typedef struct Side {
  void *data;
  DType dtype;
  size_t length;
} Side;

static Complex load(const Side *side, size_t at) {
  switch (side->dtype) {
    case DT_FLOAT32: return ((const float *)side->data)[at];
    case DT_FLOAT64: return ((const double *)side->data)[at];
    case DT_COMPLEX64: return ((const float complex *)side->data)[at];
    default: return ((const Complex *)side->data)[at];
  }
}

static void store(const Side *side, size_t at, Complex z) {
  switch (side->dtype) {
    case DT_FLOAT32: ((float *)side->data)[at] = (float)creal(z); break;
    case DT_FLOAT64: ((double *)side->data)[at] = creal(z); break;
    case DT_COMPLEX64: ((float complex *)side->data)[at] = (float complex)z; break;
    default: ((Complex *)side->data)[at] = z;
  }
}

/* --- One axis --- */

/* A side that is shorter than the line has half of a spectrum, which the other half mirrors. */
static void transform_axis(const Line *line, Side in, Side out, size_t outer, size_t inner,
                           bool inverse, Complex *a) {
  for (size_t o = 0; o < outer; o++)
    for (size_t i = 0; i < inner; i++) {
      for (size_t j = 0; j < in.length; j++) {
        Complex z = load(&in, (o * in.length + j) * inner + i);
        a[j] = inverse ? conj(z) : z;
      }
      for (size_t j = in.length; j < line->points; j++) a[j] = conj(a[line->points - j]);
      const Complex *z = transform(line, a, a + line->padded);
      for (size_t j = 0; j < out.length; j++)
        store(&out, (o * out.length + j) * inner + i, inverse ? conj(z[j]) : z[j]);
    }
}

/* The last axis goes from `in` to `out`, where the others are then done in place. */
static void run(const CpuHandle *handle, const Problem *problem) {
  const Fft *p = &problem->fft;
  FftKind kind = p->shape.kind;
  size_t outer = (size_t)p->shape.batches, inner = 1;
  for (int axis = 0; axis < p->shape.rank; axis++) outer *= handle->lines[axis].points;
  for (int axis = (int)p->shape.rank - 1; axis >= 0; axis--) {
    const Line *line = &handle->lines[axis];
    bool is_last = axis == p->shape.rank - 1;
    Side in = {is_last ? p->in : p->out, p->shape.dtype, line->points}, out = in;
    out.data = p->out;
    if (is_last && kind >= FFT_FROM_REAL) {
      (kind == FFT_FROM_REAL ? &in : &out)->dtype =
          in.dtype == DT_COMPLEX64 ? DT_FLOAT32 : DT_FLOAT64;
      (kind == FFT_FROM_REAL ? &out : &in)->length = line->points / 2 + 1;
    }
    outer /= line->points;
    transform_axis(line, in, out, outer, inner, kind == FFT_INVERSE || kind == FFT_TO_REAL,
                   problem->workspace);
    inner *= out.length;
  }
}

const CpuLibrary cpu_fft = {run, measure, create, destroy};

#else

static Status create(CpuHandle *handle, const Problem *problem) {
  static Dependency kissfft = {"KISS FFT", "libkissfft-dev"};
  return dependency_load(&kissfft, "a Fourier transform on the CPU");
}

const CpuLibrary cpu_fft = {.create = create};

#endif
