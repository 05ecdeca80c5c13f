// A sparse matrix times a dense one of n columns: see core/ops/sparse.c. It comes after gg_real,
// gg_index and gg_parts, which is 2 for complex numbers.
//
// A team of neighbouring threads takes one row, and a tile of 2^across columns of the result. For
// each of those it has 2^along threads, which take the row's entries in turn and then add up their
// sums as a tree. So the order of the additions depends on the sizes alone.
struct alignas(gg_parts * sizeof(gg_real)) gg_number {
  gg_real parts[gg_parts];

  __device__ __forceinline__ void add_product(const gg_number &a, const gg_number &b) {
    parts[0] += a.parts[0] * b.parts[0];
    if constexpr (gg_parts == 2) {
      parts[0] -= a.parts[gg_parts - 1] * b.parts[gg_parts - 1];
      parts[gg_parts - 1] +=
          a.parts[0] * b.parts[gg_parts - 1] + a.parts[gg_parts - 1] * b.parts[0];
    }
  }
};

// The sum of every `step`th entry from `k`. Several loads are under way before any is used.
__device__ __forceinline__ gg_number gg_row_sum(const gg_index *columns, const gg_number *values,
                                                const gg_number *x, long long n, long long k,
                                                long long end, int step) {
  constexpr int batch = 4;
  gg_number sum = {};
  for (; k < end; k += batch * step) {
    gg_index at[batch] = {};
    gg_number a[batch] = {}, b[batch] = {};
#pragma unroll
    for (int i = 0; i < batch; i++)
      if (k + i * step < end) at[i] = columns[k + i * step], a[i] = values[k + i * step];
#pragma unroll
    for (int i = 0; i < batch; i++)
      if (k + i * step < end) b[i] = x[at[i] * n];
#pragma unroll
    for (int i = 0; i < batch; i++) sum.add_product(a[i], b[i]);
  }
  return sum;
}

__global__ void gg_sparse(const gg_index *offsets, const gg_index *columns, const gg_number *values,
                          const gg_number *x, gg_number *out, long long m, long long n,
                          long long tiles, int along, int across) {
  long long thread = 1ll * blockIdx.x * blockDim.x + threadIdx.x, team = thread >> (along + across);
  long long row = tiles == 1 ? team : team / tiles;
  long long column = (team - row * tiles) << across | (threadIdx.x & ((1 << across) - 1));
  int lane = threadIdx.x >> across & ((1 << along) - 1);
  bool works = row < m && column < n;
  gg_number sum = {};
  if (works)
    sum = gg_row_sum(columns, values, x + column, n, 1ll * offsets[row] + lane, offsets[row + 1],
                     1 << along);
  for (int bit = across; bit < across + along; bit++)
    for (int k = 0; k < gg_parts; k++) sum.parts[k] += __shfl_xor_sync(~0u, sum.parts[k], 1 << bit);
  if (works && lane == 0) out[row * n + column] = sum;
}
