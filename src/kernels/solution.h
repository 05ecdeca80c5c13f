// The second half of a solve: see core/ops/solve.h. It comes after bounds.h. An element is
// gg_words of 32 bits, and all ones are a NaN in each dtype.
__global__ void gg_solution(const unsigned *rows, unsigned *out, long long count, long long n,
                            long long k, gg_report report, long long origin) {
  long long step = 1ll * gridDim.x * blockDim.x;
  for (long long i = 1ll * blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) {
    long long matrix = i / (n * k), at = i % (n * k);
    const unsigned *row = rows + matrix * (n * k + 1) * gg_words;
    const unsigned *from = row + (at % k * n + at / k) * gg_words;
    unsigned pivot = row[n * k * gg_words];
    for (int w = 0; w < gg_words; w++) out[i * gg_words + w] = pivot ? ~0u : from[w];
    if (pivot && at == 0) gg_send_fault(report, {pivot, -1 - matrix, (const char *)origin});
  }
}
