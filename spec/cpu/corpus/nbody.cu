#include <random>
#include <vector>

#include "common.cuh"

static constexpr float SOFTENING = 0.01f;

struct Params {
  float dt, damping;
  int count;
};

struct Vec3 {
  float x, y, z;
  __host__ __device__ Vec3(float x = 0, float y = 0, float z = 0) : x(x), y(y), z(z) {}
  __host__ __device__ explicit Vec3(const float4 &v) : x(v.x), y(v.y), z(v.z) {}
  __host__ __device__ Vec3 operator-(const Vec3 &o) const { return {x - o.x, y - o.y, z - o.z}; }
  __host__ __device__ Vec3 operator*(float s) const { return {x * s, y * s, z * s}; }
  __host__ __device__ Vec3 &operator+=(const Vec3 &o) {
    x += o.x, y += o.y, z += o.z;
    return *this;
  }
  __host__ __device__ float norm2() const { return x * x + y * y + z * z; }
};

// A body is its position and, in w, its mass.
__global__ void accelerations(const float4 *bodies, Vec3 *result, int n) {
  extern __shared__ float4 cache[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const Vec3 here(bodies[min(i, n - 1)]);
  Vec3 sum;
  for (int first = 0; first < n; first += blockDim.x) {
    const int j = first + threadIdx.x;
    cache[threadIdx.x] = j < n ? bodies[j] : make_float4(0, 0, 0, 0);
    __syncthreads();
#pragma unroll 4
    for (unsigned k = 0; k < blockDim.x; k++) {
      const Vec3 r = Vec3(cache[k]) - here;
      const float inverse = rsqrtf(r.norm2() + SOFTENING);
      sum += r * (cache[k].w * inverse * inverse * inverse);
    }
    __syncthreads();
  }
  if (i < n) result[i] = sum;
}

__global__ void kick(Vec3 *velocity, const Vec3 *acceleration, Params params) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= params.count) return;
  Vec3 v = velocity[i];
  v += acceleration[i] * params.dt;
  velocity[i] = v * params.damping;
}

class Simulation {
 public:
  explicit Simulation(int n) : n_(n) {
    std::mt19937 engine(1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::vector<float4> bodies(n);
    for (auto &b : bodies) b = make_float4(uniform(engine), uniform(engine), uniform(engine), 1);
    CUDA_CHECK(cudaMalloc(&bodies_, n * sizeof(float4)));
    CUDA_CHECK(cudaMalloc(&result_, n * sizeof(Vec3)));
    CUDA_CHECK(cudaMemcpy(bodies_, bodies.data(), n * sizeof(float4), cudaMemcpyHostToDevice));
  }
  ~Simulation() { cudaFree(bodies_), cudaFree(result_); }
  void step() { accelerations<<<divUp(n_, 128), 128, 128 * sizeof(float4)>>>(bodies_, result_, n_); }

 private:
  int n_;
  float4 *bodies_;
  Vec3 *result_;
};

int main() {
  Simulation(4096).step();
  return cudaDeviceSynchronize() != cudaSuccess;
}
