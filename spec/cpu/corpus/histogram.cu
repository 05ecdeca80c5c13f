/* Histograms of bytes. */
#include <stdint.h>
#include <string.h>
#include <time.h>

#include "common.cuh"

#define NUM_BINS 256
typedef unsigned char uchar;

__global__ void histo_global(const uchar *buffer, long size, unsigned int *histo)
{
    int i = threadIdx.x + blockIdx.x * blockDim.x;
    int stride = blockDim.x * gridDim.x;
    while (i < size) {
        atomicAdd(&(histo[buffer[i]]), 1);
        i += stride;
    }
}

__global__ void histo_private(const uchar4 *pixels, int count, uint32_t *histo)
{
    __shared__ uint32_t local[NUM_BINS];
    for (int b = threadIdx.x; b < NUM_BINS; b += blockDim.x)
        local[b] = 0;
    __syncthreads();

    for (int i = threadIdx.x + blockIdx.x * blockDim.x; i < count; i += blockDim.x * gridDim.x) {
        uchar4 p = pixels[i];
        atomicAdd(&local[p.x], 1u);
        atomicAdd(&local[p.y], 1u);
        atomicAdd(&local[p.z], 1u);
        atomicAdd(&local[p.w], 1u);
    }
    __syncthreads();

    for (int b = threadIdx.x; b < NUM_BINS; b += blockDim.x)
        if (local[b]) atomicAdd(histo + b, local[b]);
}

/* One atomic for all the lanes of a warp that hold the same byte. */
__global__ void histo_aggregated(const uint8_t *buffer, int size, uint32_t *histo)
{
    int i = threadIdx.x + blockIdx.x * blockDim.x;
    unsigned active = __ballot_sync(FULL_MASK, i < size);
    if (i >= size) return;
    unsigned peers = __match_any_sync(active, (unsigned)buffer[i]);
    if (threadIdx.x % 32 == __ffs(peers) - 1)
        atomicAdd(&histo[buffer[i]], __popc(peers));
}

static __device__ float atomicMaxFloat(float *address, float val)
{
    int *as_int = (int *)address, old = *as_int, assumed;
    do {
        assumed = old;
        old = atomicCAS(as_int, assumed, __float_as_int(fmaxf(val, __int_as_float(assumed))));
    } while (assumed != old);
    return __int_as_float(old);
}

__global__ void bin_maxima(const uchar *keys, const float *values, int n, float *maxima)
{
    int i = threadIdx.x + blockIdx.x * blockDim.x;
    if (i < n) atomicMaxFloat(&maxima[keys[i] >> 4], values[i]);
}

static uchar *random_block(size_t size)
{
    uchar *data = (uchar *)malloc(size);
    srand(time(NULL));
    for (size_t i = 0; i < size; i++) data[i] = rand();
    return data;
}

int main(void)
{
    const long size = 1 << 24;
    uchar *buffer = random_block(size), *dev_buffer;
    unsigned int histo[NUM_BINS], *dev_histo;
    CUDA_CHECK(cudaMalloc((void **)&dev_buffer, size));
    CUDA_CHECK(cudaMalloc((void **)&dev_histo, sizeof histo));
    CUDA_CHECK(cudaMemcpy(dev_buffer, buffer, size, cudaMemcpyHostToDevice));
    CUDA_CHECK(cudaMemset(dev_histo, 0, sizeof histo));
    histo_global<<<128, 256>>>(dev_buffer, size, dev_histo);
    CUDA_CHECK(cudaMemcpy(histo, dev_histo, sizeof histo, cudaMemcpyDeviceToHost));
    printf("zeros: %u\n", histo[0]);
    free(buffer);
    return 0;
}
