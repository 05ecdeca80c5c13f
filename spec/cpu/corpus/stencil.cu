#include <math.h>

#include <chrono>
#include <fstream>
#include <string>

#include "common.cuh"

#define RADIUS 3
#define BLOCK_SIZE 64
#define TILE 16
#define IDX(x, y) ((y) * nx + (x))

// `in` has RADIUS more elements at each end than `out`.
__global__ void stencil_1d(const int *in, int *out) {
    __shared__ int temp[BLOCK_SIZE + 2 * RADIUS];
    int gindex = threadIdx.x + blockIdx.x * blockDim.x + RADIUS;
    int lindex = threadIdx.x + RADIUS;
    temp[lindex] = in[gindex];
    if (threadIdx.x < RADIUS) {
        temp[lindex - RADIUS] = in[gindex - RADIUS];
        temp[lindex + BLOCK_SIZE] = in[gindex + BLOCK_SIZE];
    }
    __syncthreads();
    int result = 0;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) result += temp[lindex + offset];
    out[gindex - RADIUS] = result;
}

__global__ void heat_step(const double *u, double *u_new, int nx, int ny, double alpha) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    double c = u[IDX(x, y)];
    if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1)
        c += alpha * (u[IDX(x - 1, y)] + u[IDX(x + 1, y)] + u[IDX(x, y - 1)] + u[IDX(x, y + 1)] - 4 * c);
    u_new[IDX(x, y)] = c;
}

__constant__ float c_mask[5][5];

__global__ void convolve_5x5(const float *in, float *out, int nx, int ny) {
    __shared__ float tile[TILE + 4][TILE + 4];
    for (int j = threadIdx.y; j < TILE + 4; j += TILE)
        for (int i = threadIdx.x; i < TILE + 4; i += TILE) {
            int x = blockIdx.x * TILE + i - 2, y = blockIdx.y * TILE + j - 2;
            tile[j][i] = (x >= 0 && x < nx && y >= 0 && y < ny) ? in[IDX(x, y)] : 0.f;
        }
    __syncthreads();
    float sum = 0.f;
#pragma unroll
    for (int j = 0; j < 5; j++)
#pragma unroll
        for (int i = 0; i < 5; i++) sum += c_mask[j][i] * tile[threadIdx.y + j][threadIdx.x + i];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    if (x < nx && y < ny) out[IDX(x, y)] = sum;
}

__global__ void life(const unsigned char *cells, unsigned char *next, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int alive = -cells[IDX(x, y)];
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) alive += cells[IDX((x + dx + nx) % nx, (y + dy + ny) % ny)];
    next[IDX(x, y)] = alive == 3 || (alive == 2 && cells[IDX(x, y)]);
}

__global__ void laplace_3d(const float *u, float *out, int3 dims) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= dims.x || y >= dims.y || z >= dims.z) return;
    auto at = [&](int i, int j, int k) {
        bool inside = i >= 0 && i < dims.x && j >= 0 && j < dims.y && k >= 0 && k < dims.z;
        return inside ? u[(k * dims.y + j) * dims.x + i] : 0.0f;
    };
    out[(z * dims.y + y) * dims.x + x] = at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) +
        at(x, y + 1, z) + at(x, y, z - 1) + at(x, y, z + 1) - 6.0f * at(x, y, z);
}

__global__ void sobel(const unsigned char *image, unsigned char *edges, int nx, int ny) {
    const int weights[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int gx = 0, gy = 0;
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++) {
            int pixel = image[IDX(min(max(x + i - 1, 0), nx - 1), min(max(y + j - 1, 0), ny - 1))];
            gx += weights[j][i] * pixel;
            gy += weights[i][j] * pixel;
        }
    edges[IDX(x, y)] = (unsigned char)min((abs(gx) + abs(gy)) / 4, 255);
}

static void report(const std::string &path, double seconds) { std::ofstream(path) << seconds << "\n"; }

int main() {
    const int nx = 512, ny = 512;
    double *u, *v;
    CUDA_CHECK(cudaMallocManaged(&u, nx * ny * sizeof(double)));
    CUDA_CHECK(cudaMallocManaged(&v, nx * ny * sizeof(double)));
    for (int i = 0; i < nx * ny; i++) u[i] = sin(i * M_PI / nx);
    dim3 block(TILE, TILE), grid(divUp(nx, TILE), divUp(ny, TILE));
    auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < 1000; step++) {
        heat_step<<<grid, block>>>(u, v, nx, ny, 0.2);
        std::swap(u, v);
    }
    CUDA_CHECK(cudaDeviceSynchronize());
    report("heat.txt", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
