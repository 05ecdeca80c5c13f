// Philox4x32-10, from "Parallel random numbers: as easy as 1, 2, 3" (Salmon et al., 2011).
//
// Each value of the counter gives 128 bits, which become one group of neighbouring elements. So an
// element depends on its index alone, and never on the shape of the launch.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef unsigned long long gg_u64;

struct gg_generator {
  gg_u64 key, offset, sequence; // the last two are the low and the high half of the counter
  unsigned finished;            // blocks of the running launch; 0 between launches
};

template <class T, int N> struct alignas(sizeof(T) * N) gg_group { T at[N]; };
typedef gg_group<unsigned, 4> gg_words;

__device__ inline gg_generator gg_skip(gg_generator g, gg_u64 steps) {
  g.offset += steps;
  g.sequence += g.offset < steps;
  return g;
}

__device__ inline gg_words gg_philox(gg_generator g) {
  unsigned a = g.offset, b = g.offset >> 32, c = g.sequence, d = g.sequence >> 32;
  unsigned low = g.key, high = g.key >> 32;
#pragma unroll
  for (int i = 0; i < 10; i++, low += 0x9E3779B9u, high += 0xBB67AE85u) {
    gg_u64 p = 0xD2511F53ull * a, q = 0xCD9E8D57ull * c;
    a = unsigned(q >> 32) ^ b ^ low, b = unsigned(q);
    c = unsigned(p >> 32) ^ d ^ high, d = unsigned(p);
  }
  return {{a, b, c, d}};
}

// The `i`th field of `BITS` bits, from the low end.
template <int BITS> __device__ inline gg_u64 gg_field(gg_words w, int i) {
  if constexpr (BITS == 64) return gg_u64(w.at[2 * i + 1]) << 32 | w.at[2 * i];
  else return w.at[i * BITS / 32] >> (i * BITS % 32) & ~0u >> (32 - BITS);
}

// Each distribution turns 128 bits into `count` elements.
template <class T, gg_u64 MASK = ~0ull> struct gg_integers {
  static constexpr int count = 16 / sizeof(T);
  __device__ static void draw(gg_words w, T *to) {
    for (int i = 0; i < count; i++) to[i] = T(gg_field<8 * sizeof(T)>(w, i) & MASK);
  }
};

// Takes only as many bits as the significand holds, so that nothing can round up to 1.
template <class T, int DIGITS> struct gg_fractions {
  static constexpr int count = 16 / sizeof(T), bits = 8 * sizeof(T);
  __device__ static void draw(gg_words w, T *to) {
    for (int i = 0; i < count; i++) {
      gg_u64 digits = gg_field<bits>(w, i) >> (bits - DIGITS);
      if constexpr (bits == 64) to[i] = double(digits) / (1ull << DIGITS);
      else to[i] = T(float(unsigned(digits)) / (1u << DIGITS));
    }
  }
};

// Box and Muller's transform. The logarithm's argument is never 0.
template <class T> struct gg_normals {
  static constexpr int count = 4;
  __device__ static void draw(gg_words w, T *to) {
    for (int i = 0; i < count; i += 2) {
      float radius = sqrtf(-2 * logf((w.at[i] + 0.5f) * 0x1p-32f)), sine, cosine;
      sincospif(w.at[i + 1] * 0x1p-31f, &sine, &cosine);
      to[i] = T(radius * cosine), to[i + 1] = T(radius * sine);
    }
  }
};

template <> struct gg_normals<double> {
  static constexpr int count = 2;
  __device__ static void draw(gg_words w, double *to) {
    double radius = sqrt(-2 * log((gg_field<64>(w, 0) + 0.5) * 0x1p-64)), sine, cosine;
    sincospi(gg_field<64>(w, 1) * 0x1p-63, &sine, &cosine);
    to[0] = radius * cosine, to[1] = radius * sine;
  }
};

// The last block to finish moves the counter, which every other block has read by then.
__device__ inline void gg_advance(gg_generator *state, gg_generator next) {
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (gridDim.x > 1) {
    __threadfence();
    if (atomicInc(&state->finished, gridDim.x - 1) != gridDim.x - 1) return;
    __threadfence();
  }
  state->offset = next.offset, state->sequence = next.sequence;
}

// Each block takes a run of `share` groups.
template <class Distribution, class T>
__device__ inline void gg_draw(gg_generator *state, T *to, gg_u64 count, gg_u64 share) {
  constexpr int N = Distribution::count;
  typedef gg_group<T, N> Group;
  const gg_generator start = {state->key, state->offset, state->sequence};
  bool aligned = gg_u64(to) % sizeof(Group) == 0;
  gg_u64 groups = (count + N - 1) / N, first = blockIdx.x * share;
  gg_u64 end = first + share < groups ? first + share : groups;
  for (gg_u64 g = first + threadIdx.x; g < end; g += blockDim.x) {
    Group group;
    Distribution::draw(gg_philox(gg_skip(start, g)), group.at);
    if (aligned && g * N + N <= count) {
      ((Group *)to)[g] = group;
      continue;
    }
#pragma unroll
    for (int i = 0; i < N; i++)
      if (g * N + i < count) to[g * N + i] = group.at[i];
  }
  gg_advance(state, gg_skip(start, groups));
}

#define GG_DRAW(name, T, ...)                                                                      \
  __global__ void name(gg_generator *state, T *to, gg_u64 count, gg_u64 share) {                   \
    gg_draw<__VA_ARGS__>(state, to, count, share);                                                 \
  }

GG_DRAW(gg_uniform_bool, unsigned char, gg_integers<unsigned char, 1>)
GG_DRAW(gg_uniform_8, unsigned char, gg_integers<unsigned char>)
GG_DRAW(gg_uniform_16, unsigned short, gg_integers<unsigned short>)
GG_DRAW(gg_uniform_32, unsigned, gg_integers<unsigned>)
GG_DRAW(gg_uniform_64, gg_u64, gg_integers<gg_u64>)
GG_DRAW(gg_uniform_float16, __half, gg_fractions<__half, 11>)
GG_DRAW(gg_uniform_bfloat16, __nv_bfloat16, gg_fractions<__nv_bfloat16, 8>)
GG_DRAW(gg_uniform_float32, float, gg_fractions<float, 24>)
GG_DRAW(gg_uniform_float64, double, gg_fractions<double, 53>)
GG_DRAW(gg_normal_float16, __half, gg_normals<__half>)
GG_DRAW(gg_normal_bfloat16, __nv_bfloat16, gg_normals<__nv_bfloat16>)
GG_DRAW(gg_normal_float32, float, gg_normals<float>)
GG_DRAW(gg_normal_float64, double, gg_normals<double>)

// struct IntegerRange. `uneven` is 2^64 modulo `count`, and `size` is that of an element.
struct gg_range {
  gg_u64 low, count, uneven, size;
};

// From "Fast random integer generation in an interval" (Lemire, 2019). The high half of 64 bits
// times `count` is below `count`, and takes each value equally often once the products whose low
// half is below `uneven` are thrown away. Those are drawn again from the same counter under another
// key, so that how far the counter moves does not depend on luck.
__device__ inline gg_u64 gg_pick(gg_range range, gg_generator g, gg_words w, int i) {
  while (gg_field<64>(w, i) * range.count < range.uneven) {
    g.key += 0x9E3779B97F4A7C15ull;
    w = gg_philox(g);
  }
  gg_u64 bits = gg_field<64>(w, i);
  return range.low + (range.count ? __umul64hi(bits, range.count) : bits);
}

__global__ void gg_between(gg_generator *state, void *to, gg_u64 count, gg_u64 share,
                           gg_range range) {
  const gg_generator start = {state->key, state->offset, state->sequence};
  gg_u64 groups = (count + 1) / 2, first = blockIdx.x * share, end = min(first + share, groups);
  for (gg_u64 g = first + threadIdx.x; g < end; g += blockDim.x) {
    gg_generator here = gg_skip(start, g);
    gg_words words = gg_philox(here);
#pragma unroll
    for (int i = 0; i < 2; i++) {
      gg_u64 at = 2 * g + i, picked = gg_pick(range, here, words, i);
      if (at == count) break;
      if (range.size == 1) ((unsigned char *)to)[at] = picked;
      else if (range.size == 2) ((unsigned short *)to)[at] = picked;
      else if (range.size == 4) ((unsigned *)to)[at] = picked;
      else ((gg_u64 *)to)[at] = picked;
    }
  }
  gg_advance(state, gg_skip(start, groups));
}

__global__ void gg_seed(gg_generator *state, gg_u64 key, gg_u64 offset, gg_u64 sequence) {
  *state = {key, offset, sequence, 0};
}
