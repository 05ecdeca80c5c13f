// Fills with elements of 8 or 16 bytes, which no memset can do. Each thread stores eight words.
__global__ void gg_fill(unsigned long long *to, unsigned long long words, unsigned long long even,
                        unsigned long long odd) {
  unsigned long long i = 8ull * blockIdx.x * blockDim.x + threadIdx.x;
  for (int k = 0; k < 8 && i < words; k++, i += blockDim.x) to[i] = i % 2 ? odd : even;
}
