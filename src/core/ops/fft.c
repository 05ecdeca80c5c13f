#include "core/ops/fft.h"

#include "core/ops/library_call.h"

const char *const fft_names[] = {"fft", "ifft", "rfft", "irfft"};

static FftKind kind_of(const Op *op) { return op->options & 3; }
static int rank_of(const Op *op) { return (int)(op->options >> 2); }

static const char *fft_name(const Op *op) { return fft_names[kind_of(op)]; }

/* What irfft overwrites is a copy of its own, which no edit may replace. */
static const char *fft_value_name(const Op *op, size_t i) {
  return i == FFT_OUT ? "out" : kind_of(op) == FFT_TO_REAL ? NULL : "x";
}

/* The signal is the side that has the transform's full size, and settles the other. */
static Status read_shape(const Op *op, FftShape *out) {
  FftKind kind = kind_of(op);
  int signal = kind == FFT_TO_REAL ? FFT_OUT : FFT_X, rank = rank_of(op);
  const Layout *layout = op->values[signal].buffer.layout;
  Shape shape = layout_shape(layout);
  bool wide = layout->dtype == DT_FLOAT64 || layout->dtype == DT_COMPLEX128;
  bool real = kind >= FFT_FROM_REAL;
  if (shape.rank < rank || rank < 1 || rank > (kind == FFT_TO_REAL ? 1 : FFT_RANK_LIMIT))
    return fail("%s cannot take %d axes of %s", op_name(op), rank, layout_text(layout).text);
  *out = (FftShape){1, .rank = rank, .kind = kind, .dtype = wide ? DT_COMPLEX128 : DT_COMPLEX64};
  TRY(library_expect(op, signal, !real ? out->dtype : wide ? DT_FLOAT64 : DT_FLOAT32, &shape));
  for (int i = 0, first = shape.rank - rank; i < shape.rank; i++) {
    if (i < first) out->batches *= shape.sizes[i];
    else if ((out->sizes[i - first] = shape.sizes[i]) == 0)
      return fail("%s: %s has an empty axis", op_name(op), layout_text(layout).text);
  }
  if (real) shape.sizes[shape.rank - 1] = shape.sizes[shape.rank - 1] / 2 + 1;
  return library_expect(op, !signal, out->dtype, &shape);
}

static Status fft_prepare(const Op *op, Task *task) {
  TRY(library_use(op, FFT_X, kind_of(op) == FFT_TO_REAL, task));
  TRY(library_use(op, FFT_OUT, true, task));
  Problem problem = {.library = LIBRARY_FFT,
                     .fft = {buffer_address(&op->values[FFT_X].buffer),
                             buffer_address(&op->values[FFT_OUT].buffer)}};
  TRY(read_shape(op, &problem.fft.shape));
  if (problem.fft.shape.batches == 0) return OK;
  return library_call(op, &problem, library_variant(op), task);
}

const OpType fft_op = {"fft",
                       fft_prepare,
                       fft_value_name,
                       fft_name,
                       .check_edit = library_keep_shapes,
                       .calls_library = true};
