// A layer as training code has it: library handles at file scope, types that arrive through other
// headers, and traits that nothing includes.
#include <cublasLt.h>
#include <stdio.h>
#include <string>
#include <sys/stat.h>

typedef __nv_bfloat16 floatX;
static cublasLtHandle_t lt_handle;
extern cudaDeviceProp device_properties;
constexpr std::integral_constant<bool, true> Squared;

inline void check(cudaError_t error, const char *file, int line) {
  if (error != cudaSuccess) printf("%s:%d: %s\n", file, line, cudaGetErrorString(error)), exit(1);
}
#define CHECK(call) check(call, __FILE__, __LINE__)

template <class T> struct alignas(16) Pack {
  static constexpr size_t size = sizeof(int4) / sizeof(T);
  T lanes[size];
  __device__ explicit Pack(int4 bits) { memcpy(lanes, &bits, sizeof bits); }
};

template <bool squared> __global__ void sum_of_packs(float *out, const floatX *x, int64_t count) {
  static_assert(std::is_same<floatX, __nv_bfloat16>::value, "other types are untested");
  __shared__ alignas(int4) float partial[32];
  float sum = 0;
  for (int64_t i = threadIdx.x * Pack<floatX>::size; i < count; i += 32 * Pack<floatX>::size) {
    Pack<floatX> pack(__ldcs((const int4 *)(x + i)));
    for (float lane : pack.lanes) sum += squared ? lane * lane : lane;
  }
  partial[threadIdx.x] = sum;
  __syncthreads();
  for (int i = 1; threadIdx.x == 0 && i < 32; i++) sum += partial[i];
  if (threadIdx.x == 0) *out = sum;
}

void norm(float *out, const floatX *x, int64_t count, cudaStream_t stream) {
  sum_of_packs<Squared><<<1, 32, 0, stream>>>(out, x, count);
  CHECK(cudaGetLastError());
}
