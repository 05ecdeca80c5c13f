// Classes that serve both sides, beside a kernel that launches itself.
#include <fstream>
#include <functional>
#include <thread>

#define BEGIN namespace render {
#define END }

BEGIN
struct Colour {
  float level;
  __host__ __device__ Colour operator*(float by) const { return {level * by}; }
  void write(std::ofstream &file) const { file << level; }
};

struct Material {
  __device__ virtual Colour reflect(Colour light) const = 0;
};

struct Mirror : Material {
  __device__ Colour reflect(Colour light) const override { return light * 3; }
};

class Window {
  std::thread painter;
  std::function<void(int)> on_key;

public:
  float light() { return painter.joinable(); }
};
END

struct Gain_night { static constexpr float value = 1; };
#define GAIN(time) Gain_##time::value

namespace render {
__global__ void shade(float *out) {
  Mirror mirror;
  const Material &material = mirror;
  Colour light = {4 * GAIN(night)};
  *out = material.reflect(light).level;
}

__global__ void subdivide(int depth) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (depth) subdivide<<<1, 4, 0, stream>>>(depth - 1);
}
} // namespace render
