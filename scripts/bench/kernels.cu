// The user's kernels, the same for gpugraph, C, CuPy and cuda.core.
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = INDEX;
  if (i < n) y[i] += a * x[i];
}

// `steps` dependent multiply-adds on each element.
extern "C" __global__ void spin(int steps, float a, float b, float *y) {
  float value = y[INDEX];
  for (int i = 0; i < steps; i++) value = fmaf(value, a, b);
  y[INDEX] = value;
}

// The 5-point stencil on an n by n grid with zeros around it.
__device__ inline double stencil(int n, const double *p, int i) {
  int column = i % n;
  return 4 * p[i] - (column > 0 ? p[i - 1] : 0) - (column < n - 1 ? p[i + 1] : 0) -
         (i >= n ? p[i - n] : 0) - (i < n * n - n ? p[i + n] : 0);
}

extern "C" __global__ void laplace(int n, const double *p, double *q) {
  int i = INDEX;
  if (i < n * n) q[i] = stencil(n, p, i);
}

// One sweep of Jacobi's method on such a grid, with the qualifiers that a careful author gives it.
extern "C" __global__ void jacobi(int n, const float *__restrict__ u, float *__restrict__ next) {
  int i = INDEX, column = i % n;
  if (i >= n * n) return;
  next[i] = 1 + 0.25f * ((column > 0 ? u[i - 1] : 0) + (column < n - 1 ? u[i + 1] : 0) +
                         (i >= n ? u[i - n] : 0) + (i < n * n - n ? u[i + n] : 0));
}

// With x and y swapped each time, a block reads what another wrote, so launches cannot merge.
extern "C" __global__ void mirror(int n, float a, const float *x, float *y) {
  int i = INDEX;
  if (i < n) y[i] = a + x[n - 1 - i];
}
