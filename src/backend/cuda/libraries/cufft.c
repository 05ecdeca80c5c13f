/* Fourier transforms, through cuFFT. A plan has no work area of its own, so calls on parallel
   branches can share it. */
#include "backend/cuda/libraries/library.h"

enum { STATUS_ALLOC_FAILED = 2, FORWARD = -1, INVERSE = 1 };
enum { C2C = 0x29, R2C = 0x2a, C2R = 0x2c, DOUBLE_PRECISION = 0x40 };

int cufftCreate(int *plan);
int cufftDestroy(int plan);
int cufftSetAutoAllocation(int plan, int allocates);
int cufftMakePlanMany64(int plan, int rank, long long *sizes, long long *in_sizes,
                        long long in_stride, long long in_distance, long long *out_sizes,
                        long long out_stride, long long out_distance, int type, long long batches,
                        size_t *workspace);
int cufftSetStream(int plan, CUstream stream);
int cufftSetWorkArea(int plan, void *workspace);
int cufftXtExec(int plan, void *in, void *out, int direction);

/* clang-format off */
#define CUFFT_FUNCTIONS(X)                                                                         \
  X(cufft, Create) X(cufft, Destroy) X(cufft, SetAutoAllocation) X(cufft, MakePlanMany64)          \
  X(cufft, SetStream) X(cufft, SetWorkArea) X(cufft, XtExec)
/* clang-format on */

static ENTRY_POINTS(CUFFT_FUNCTIONS) cufft;

static int create(GpuHandle *handle, const Problem *problem) {
  const FftShape *shape = &problem->fft.shape;
  long long sizes[FFT_RANK_LIMIT];
  for (int i = 0; i < shape->rank; i++) sizes[i] = shape->sizes[i];
  int type = shape->kind == FFT_FROM_REAL ? R2C : shape->kind == FFT_TO_REAL ? C2R : C2C;
  if (shape->dtype == DT_COMPLEX128) type |= DOUBLE_PRECISION;
  LIBRARY_TRY(cufft.Create(&handle->plan));
  handle->exists = true;
  LIBRARY_TRY(cufft.SetAutoAllocation(handle->plan, false));
  LIBRARY_TRY(cufft.MakePlanMany64(handle->plan, (int)shape->rank, sizes, NULL, 1, 0, NULL, 1, 0,
                                   type, shape->batches, &handle->workspace_bytes));
  handle->workspace_bytes = aligned_bytes(handle->workspace_bytes);
  return 0;
}

static void destroy(GpuHandle *handle) { cufft.Destroy(handle->plan); }

/* cuFFT needs reals to be aligned as complex numbers are. Those of a view that is not go by way of
   the workspace, where they take this many bytes. */
static size_t staged_bytes(const Fft *p) {
  const FftShape *shape = &p->shape;
  size_t size = dtypes[shape->dtype].size, bytes = (size_t)shape->batches * size / 2;
  if ((uintptr_t)(shape->kind == FFT_TO_REAL ? p->out : p->in) % size == 0) return 0;
  for (int i = 0; i < shape->rank; i++) bytes *= (size_t)shape->sizes[i];
  return bytes;
}

static int measure(GpuHandle *handle, const Problem *problem, size_t *bytes) {
  *bytes = handle->workspace_bytes + staged_bytes(&problem->fft);
  return 0;
}

static int run(GpuHandle *handle, CUstream stream, const Problem *problem) {
  const Fft *p = &problem->fft;
  FftKind kind = p->shape.kind;
  size_t bytes = staged_bytes(p);
  void *staged = bytes ? (char *)problem->workspace + handle->workspace_bytes : NULL;
  void *in = staged && kind == FFT_FROM_REAL ? staged : p->in;
  void *out = staged && kind == FFT_TO_REAL ? staged : p->out;
  LIBRARY_TRY(cufft.SetStream(handle->plan, stream));
  if (handle->workspace_bytes) LIBRARY_TRY(cufft.SetWorkArea(handle->plan, problem->workspace));
  if (in != p->in) LIBRARY_TRY(library_copy(in, p->in, bytes, stream));
  LIBRARY_TRY(cufft.XtExec(handle->plan, in, out,
                           kind == FFT_INVERSE || kind == FFT_TO_REAL ? INVERSE : FORWARD));
  return out != p->out ? library_copy(p->out, out, bytes, stream) : 0;
}

GpuLibrary cufft_library = {"cuFFT",
                            "cufft",
                            "GPUGRAPH_CUFFT",
                            "a Fourier transform",
                            ENTRY_NAMES(CUFFT_FUNCTIONS),
                            &cufft,
                            create,
                            destroy,
                            measure,
                            run,
                            STATUS_ALLOC_FAILED};
