// Copies and fills as kernels, for the loops that become one. A thread does one word of `width`.
__global__ void gg_copy_words(char *to, const char *from, unsigned long long bytes,
                              unsigned width) {
  unsigned long long at = ((unsigned long long)blockIdx.x * blockDim.x + threadIdx.x) * width;
  if (at >= bytes) return;
  if (width == 16) *(uint4 *)(to + at) = *(const uint4 *)(from + at);
  else if (width == 4) *(unsigned *)(to + at) = *(const unsigned *)(from + at);
  else to[at] = from[at];
}

// `pattern` is four bytes' worth, as they lie from an aligned address.
__global__ void gg_fill_words(char *to, unsigned pattern, unsigned long long bytes,
                              unsigned width) {
  unsigned long long at = ((unsigned long long)blockIdx.x * blockDim.x + threadIdx.x) * width;
  if (at >= bytes) return;
  if (width == 16) *(uint4 *)(to + at) = uint4{pattern, pattern, pattern, pattern};
  else if (width == 4) *(unsigned *)(to + at) = pattern;
  else to[at] = (char)(pattern >> (unsigned long long)(to + at) % 4 * 8);
}
