// Layers of a neural network, over rows of C channels.
#include <assert.h>

#include <cfloat>
#include <cmath>

#include "common.cuh"

__global__ void softmax_block(float* out, const float* inp, int C) {
    extern __shared__ float shared[];
    const int tid = threadIdx.x;
    const float* x = inp + blockIdx.x * C;
    float* y = out + blockIdx.x * C;

    float maxval = -INFINITY;
    for (int i = tid; i < C; i += blockDim.x) maxval = fmaxf(maxval, x[i]);
    shared[tid] = maxval;
    for (int stride = blockDim.x / 2; stride >= 1; stride /= 2) {
        __syncthreads();
        if (tid < stride) shared[tid] = fmaxf(shared[tid], shared[tid + stride]);
    }
    __syncthreads();
    maxval = shared[0];

    float sum = 0.0f;
    for (int i = tid; i < C; i += blockDim.x) sum += y[i] = expf(x[i] - maxval);
    sum = blockReduceSum(sum);
    for (int i = tid; i < C; i += blockDim.x) y[i] /= sum;
}

// A warp for each row, which keeps a running maximum and sum.
__global__ void softmax_online(float* out, const float* inp, int N, int C) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
    if (row >= N) return;
    float m = -FLT_MAX, d = 0.0f;
    for (int i = lane; i < C; i += warpSize) {
        float v = inp[row * C + i], bigger = fmaxf(m, v);
        d = d * __expf(m - bigger) + __expf(v - bigger);
        m = bigger;
    }
    for (int offset = 16; offset > 0; offset /= 2) {
        float m2 = __shfl_xor_sync(FULL_MASK, m, offset), d2 = __shfl_xor_sync(FULL_MASK, d, offset);
        float bigger = fmaxf(m, m2);
        d = d * __expf(m - bigger) + d2 * __expf(m2 - bigger);
        m = bigger;
    }
    for (int i = lane; i < C; i += warpSize)
        out[row * C + i] = __fdividef(__expf(inp[row * C + i] - m), d);
}

__global__ void layernorm(float* __restrict__ out, const float* __restrict__ inp,
                          const float* __restrict__ weight, const float* __restrict__ bias, int C) {
    const float* x = inp + blockIdx.x * C;
    float sum = 0.0f, squares = 0.0f;
    for (int i = threadIdx.x; i < C; i += blockDim.x) sum += x[i];
    const float mean = blockReduceSum(sum) / C;
    for (int i = threadIdx.x; i < C; i += blockDim.x) squares += (x[i] - mean) * (x[i] - mean);
    const float rstd = rsqrtf(blockReduceSum(squares) / C + 1e-5f);
    for (int i = threadIdx.x; i < C; i += blockDim.x)
        __stcs(out + blockIdx.x * C + i, (__ldcs(x + i) - mean) * rstd * weight[i] + bias[i]);
}

inline __device__ float4 operator*(float4 a, float s) { return make_float4(a.x * s, a.y * s, a.z * s, a.w * s); }
inline __device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

__global__ void rmsnorm(float4* out, const float4* inp, int C) {
    assert(C % 4 == 0);
    __shared__ float s_scale;
    const int first = blockIdx.x * C / 4;
    float squares = 0.0f;
    for (int i = threadIdx.x; i < C / 4; i += blockDim.x) squares += dot(inp[first + i], inp[first + i]);
    squares = blockReduceSum(squares);
    if (threadIdx.x == 0) s_scale = 1.0f / std::sqrt(squares / C + 1e-5f);
    __syncthreads();
    for (int i = threadIdx.x; i < C / 4; i += blockDim.x) out[first + i] = inp[first + i] * s_scale;
}

#define GELU_SCALE sqrtf(2.0f / M_PI)

__global__ void gelu(float* out, const float* inp, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 0.5f * inp[i] * (1.0f + tanhf(GELU_SCALE * (inp[i] + 0.044715f * powf(inp[i], 3))));
}

// A block for each query, and a thread for each key.
__global__ void causal_attention(float* out, const float* Q, const float* K, const float* V, int C) {
    extern __shared__ float smem[];
    float *query = smem, *scores = &smem[C];
    const int t = blockIdx.x, key = threadIdx.x;
    for (int c = key; c < C; c += blockDim.x) query[c] = Q[t * C + c];
    __syncthreads();
    float score = 0.0f;
    if (key <= t) {
        for (int c = 0; c < C; c++) score += query[c] * K[key * C + c];
        scores[key] = score = expf(score * rsqrtf((float)C));
    }
    const float total = blockReduceSum(score);
    for (int c = key; c < C; c += blockDim.x) {
        float sum = 0.0f;
        for (int k = 0; k <= t; k++) sum += scores[k] * V[k * C + c];
        out[t * C + c] = sum / total;
    }
}

__global__ void embedding_backward(float* dtable, const float* dout, const int* tokens, int N, int C) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N * C) atomicAdd(&dtable[tokens[i / C] * C + i % C], dout[i]);
}
