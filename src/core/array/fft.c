/* A library transforms the last axes of a contiguous array, up to three at a time. So a transform
   is a few stages. Each views what the last one left with its own axes at the end, packs that if it
   is not contiguous, and calls the library. Cropping is a view, and padding, converting and scaling
   are maps, which a graph fuses with their neighbours. A plain forward transform needs none of
   these, and is the one call. */
#include "core/array/fft.h"

#include <inttypes.h>
#include <math.h>

#include "core/array/assign.h"
#include "core/array/library.h"
#include "core/array/promote.h"
#include "core/ops/fft.h"

#define LENGTH_LIMIT ((int64_t)1 << 40)

typedef struct Transform {
  ArrayCall *call;
  Result result;
  DType spectrum;
  int count, axes[RANK_LIMIT];
  int64_t lengths[RANK_LIMIT]; /* of the signal, by axis */
  double scale;                /* that is still to be applied */
  Value now;                   /* what the stages so far have made, with its axes as they came */
} Transform;

/* --- Sizes --- */

static Status find_axes(Transform *t, const FftOptions *options) {
  const Layout *x = layout_of(&t->now);
  const Shape *lengths = options->lengths;
  Shape shape = layout_shape(x);
  uint32_t listed;
  TRY(shape_axes(dtypes[x->dtype].name, &shape, options->axes, &listed));
  t->count = options->axes->rank;
  if (lengths && lengths->rank != t->count)
    return fail("'n' must have one length for each axis, which is %d, got %d", t->count,
                lengths->rank);
  for (int i = 0; i < t->count; i++) {
    TRY(axis_resolve(x, options->axes->sizes[i], &t->axes[i]));
    int64_t size = x->shape[t->axes[i]];
    bool halved = options->kind == FFT_TO_REAL && i == t->count - 1;
    int64_t n = t->lengths[t->axes[i]] = lengths  ? lengths->sizes[i]
                                         : halved ? 2 * (size - 1)
                                                  : size;
    if (n < 1 || n > LENGTH_LIMIT)
      return fail("a transform has from 1 to 2^40 points, and axis %d of %s would give %" PRId64
                  "%s",
                  t->axes[i] + 1, layout_text(x).text, n, lengths ? "" : ": give 'n'");
  }
  return OK;
}

static Status find_result(Transform *t, const FftOptions *options) {
  const Layout *x = layout_of(&t->now);
  FftKind kind = options->kind;
  if (kind == FFT_FROM_REAL && is_complex(x->dtype))
    return fail("it takes real numbers, got %s: use fft", layout_text(x).text);
  TRY(find_axes(t, options));
  t->spectrum = promote(library_dtype(x->dtype), DT_COMPLEX64);
  t->result.dtype = kind == FFT_TO_REAL ? real_dtype(t->spectrum) : t->spectrum;
  t->result.shape = layout_shape(x);
  double points = 1;
  for (int i = 0; i < t->count; i++)
    points *= (double)(t->result.shape.sizes[t->axes[i]] = t->lengths[t->axes[i]]);
  int64_t *last = &t->result.shape.sizes[t->axes[t->count - 1]];
  if (kind == FFT_FROM_REAL) *last = *last / 2 + 1;
  bool inverse = kind == FFT_INVERSE || kind == FFT_TO_REAL;
  t->scale = options->norm == NORM_ORTHO                   ? 1 / sqrt(points)
             : inverse == (options->norm == NORM_BACKWARD) ? 1 / points
                                                           : 1;
  return OK;
}

/* --- One stage --- */

/* Fills `order` with the axes, from 1, in the order in which a stage needs them. Says whether that
   is the order that they have. */
static bool order_axes(int rank, const int *axes, int count, Shape *order) {
  uint32_t moved = 0;
  for (int i = 0; i < count; i++) moved |= 1u << axes[i];
  order->rank = 0;
  for (int axis = 0; axis < rank; axis++)
    if (!(moved >> axis & 1)) order->sizes[order->rank++] = axis + 1;
  bool unchanged = true;
  for (int i = 0; i < count; i++) {
    unchanged &= axes[i] == order->rank;
    order->sizes[order->rank++] = axes[i] + 1;
  }
  return unchanged;
}

static Status permute(ArrayCall *call, const Shape *order, Value *x) {
  View view;
  TRY(view_permute(layout_of(x), order, &view));
  return array_view(call, x, &view, x);
}

/* The part of `x` that lies within a shape. */
static Status corner(ArrayCall *call, const Value *x, const Shape *shape, Value *out) {
  View view;
  view_of(layout_of(x), &view);
  for (int i = 0; i < shape->rank; i++)
    if (view.shape.sizes[i] > shape->sizes[i]) view.shape.sizes[i] = shape->sizes[i];
  return array_view(call, x, &view, out);
}

/* Crops `x` to a shape, and pads it with zeros. */
static Status resize(ArrayCall *call, const Shape *shape, DType dtype, Value *x) {
  TRY(corner(call, x, shape, x));
  if (layout_has_shape(layout_of(x), shape->rank, shape->sizes)) return OK;
  Value given = *x, place;
  Shape kept = layout_shape(layout_of(&given));
  TRY(array_new(call, array_device(&given), dtype, shape, false, x));
  TRY(array_fill(call, x, (Value[]){value_number(number_integer(0))}));
  TRY(corner(call, x, &kept, &place));
  return array_map(call, "pad", "z = x", dtype, (Operands){&place, &given}, 0);
}

/* The transform of reals has no imaginary part at frequency 0, or at half of an even length. NumPy
   ignores what is there, and cuFFT may not. This copy is also what the library overwrites. */
static Status copy_half_spectrum(Transform *t, int64_t length, Value *x) {
  Value given = *x, n = value_number(number_integer(length)),
        scale = value_number(number_float(t->scale));
  Shape shape = layout_shape(layout_of(&given));
  if (layout_of(&given)->dtype != t->spectrum) TRY(array_convert(t->call, x, t->spectrum, &given));
  TRY(array_new(t->call, t->result.device, t->spectrum, &shape, false, x));
  t->scale = 1;
  return array_map(t->call, "irfft",
                   "z = complex(real(x) * w, 2 * (i % (y / 2 + 1)) % y ? imag(x) * w : 0)", DT_NONE,
                   (Operands){x, &given, &n, &scale}, 0);
}

/* Transforms `count` of the listed axes, from the `first`. */
static Status run_stage(Transform *t, FftKind kind, int first, int count, bool is_last) {
  Value values[FFT_VALUES] = {t->now}, *x = &values[FFT_X], *out = &values[FFT_OUT];
  int rank = layout_of(x)->rank;
  Shape order, back = {rank};
  bool in_order = order_axes(rank, t->axes + first, count, &order);
  TRY(permute(t->call, &order, x));
  Shape signal = layout_shape(layout_of(x));
  for (int i = 0; i < count; i++) signal.sizes[rank - count + i] = t->lengths[t->axes[first + i]];
  Shape spectrum = signal;
  if (kind >= FFT_FROM_REAL) spectrum.sizes[rank - 1] = signal.sizes[rank - 1] / 2 + 1;

  bool to_real = kind == FFT_TO_REAL;
  DType dtype = kind == FFT_FROM_REAL ? real_dtype(t->spectrum) : t->spectrum;
  TRY(resize(t->call, to_real ? &spectrum : &signal, dtype, x));
  TRY(to_real ? copy_half_spectrum(t, signal.sizes[rank - 1], x)
              : library_operand(t->call, x, dtype, x));

  Result made = {t->result.name, t->result.device, to_real ? t->result.dtype : t->spectrum,
                 to_real ? signal : spectrum,
                 is_last && in_order && t->scale == 1 ? t->result.out : NULL};
  TRY(result_place(t->call, &made, x, 1, out));
  t->now = *out;
  TRY(array_submit(t->call,
                   &(Op){&fft_op, values, FFT_VALUES, .options = fft_options(kind, count)}));
  for (int i = 0; i < rank; i++) back.sizes[order.sizes[i] - 1] = i + 1;
  return in_order ? OK : permute(t->call, &back, &t->now);
}

/* --- All of them --- */

/* Reals come into the first stage, or out of the last. */
static Status run_stages(Transform *t, FftKind kind) {
  bool to_real = kind == FFT_TO_REAL;
  FftKind rest = to_real || kind == FFT_INVERSE ? FFT_INVERSE : FFT_FORWARD;
  for (int end = t->count - to_real, first; end > 0; end = first) {
    first = end > FFT_RANK_LIMIT ? end - FFT_RANK_LIMIT : 0;
    TRY(run_stage(t, end == t->count ? kind : rest, first, end - first, first == 0 && !to_real));
  }
  return to_real ? run_stage(t, kind, t->count - 1, 1, true) : OK;
}

Status array_fft(ArrayCall *call, const Value *x, const FftOptions *options, Value *result) {
  const char *name = fft_names[options->kind];
  Transform t = {call, {name, array_device(x), .out = options->out}, .now = *x};
  TRY(error_within(find_result(&t, options), "%s", name));
  TRY(result_check(&t.result));
  TRY(run_stages(&t, options->kind));
  *result = t.now;
  if (t.scale == 1 && layout_of(result)->contiguous) return result_deliver(call, &t.result, result);
  if (options->out) *result = *options->out;
  else TRY(array_new(call, t.result.device, t.result.dtype, &t.result.shape, false, result));
  Value scale = value_number(number_float(t.scale));
  return array_map(call, name, "z = x * y", real_dtype(t.spectrum),
                   (Operands){result, &t.now, &scale}, 0);
}
