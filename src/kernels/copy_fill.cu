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

// A texture's texels, however they lie, to rows of `pitch` bytes. A thread does one texel.
struct gg_rows {
  char *to;
  const char *from;
  long long pitch, width, height, steps[3];
  int channels, bytes;
};

__global__ void gg_copy_rows(gg_rows r) {
  long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x, x = i % r.width, y = i / r.width;
  if (y >= r.height) return;
  char *to = r.to + y * r.pitch + x * r.channels * r.bytes;
  const char *from = r.from + x * r.steps[0] + y * r.steps[1];
  for (int c = 0; c < r.channels; c++, to += r.bytes, from += r.steps[2])
    if (r.bytes == 4) *(unsigned *)to = *(const unsigned *)from;
    else if (r.bytes == 2) *(unsigned short *)to = *(const unsigned short *)from;
    else *to = *from;
}
