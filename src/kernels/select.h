// Moves the kept elements to the front, and clears the rest. It comes after gg_element, gg_rank and
// gg_share, which is how many elements a block takes. An element is kept where the ranks rise.
__global__ void gg_select(const gg_element *from, const gg_rank *ranks, gg_element *to,
                          uint64_t count) {
  uint64_t first = uint64_t(blockIdx.x) * gg_share, end = min(first + gg_share, count);
  gg_rank kept = ranks[count - 1];
  for (uint64_t i = first + threadIdx.x; i < end; i += blockDim.x) {
    gg_element x = from[i];
    gg_rank place = i ? ranks[i - 1] : 0;
    // A place is checked, since a node that counts may have been disabled.
    if (ranks[i] != place && place < count) to[place] = x;
    if (i >= kept) to[i] = gg_element();
  }
}
