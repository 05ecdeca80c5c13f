// Cooperative groups, with their reductions and scans. A group is a block or some lanes of a warp.
#pragma once

namespace cooperative_groups {

class thread_group {
protected:
  unsigned __lanes; // none for a whole block

public:
  explicit thread_group(unsigned lanes) : __lanes(lanes) {}
  unsigned __mask() const { return __lanes; }
  void sync() const { __lanes ? __syncwarp(__lanes) : __syncthreads(); }
  unsigned thread_rank() const {
    return __lanes ? __popc(__lanes & ((1u << __gg::__lane()) - 1)) : __gg_block->rank;
  }
  unsigned num_threads() const {
    return __lanes ? __popc(__lanes) : blockDim.x * blockDim.y * blockDim.z;
  }
  unsigned size() const { return num_threads(); }
};

struct thread_block : thread_group {
  thread_block() : thread_group(0) {}
  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return __gg_block->rank; }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

struct grid_group {
  typedef unsigned long long __count;
  static bool is_valid() { return __gg_block->cooperative; }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static __count num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static __count block_rank() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static __count num_threads() { return num_blocks() * thread_block::size(); }
  static __count size() { return num_threads(); }
  static __count thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static void sync() { __gg::__grid_sync(); }
};

class coalesced_group : public thread_group {
  unsigned __meta_rank, __meta_size;

  // From a mask of lanes to one of ranks.
  unsigned __ranks(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rank = 0, left = __lanes; left; rank++, left &= left - 1)
      ranks |= (lanes >> __builtin_ctz(left) & 1) << rank;
    return ranks;
  }

  // A rank outside the group gives the thread its own value. Large values go in pieces.
  template <class _T> _T __from(_T value, unsigned rank) const {
    unsigned source = rank < size() ? __fns(__lanes, 0, rank + 1) : __gg::__lane();
    unsigned long long words[(sizeof value + 7) / 8] = {};
    __builtin_memcpy(words, (const void *)&value, sizeof value);
    for (auto &word : words) word = __shfl_sync(__lanes, word, source);
    return __gg::__load<_T>(words);
  }

public:
  explicit coalesced_group(unsigned lanes, unsigned rank = 0, unsigned count = 1)
      : thread_group(lanes), __meta_rank(rank), __meta_size(count) {}
  unsigned meta_group_rank() const { return __meta_rank; }
  unsigned meta_group_size() const { return __meta_size; }

  template <class _T> _T shfl(_T value, unsigned rank) const { return __from(value, rank % size()); }
  template <class _T> _T shfl_up(_T value, unsigned by) const {
    return __from(value, thread_rank() - by);
  }
  template <class _T> _T shfl_down(_T value, unsigned by) const {
    return __from(value, thread_rank() + by);
  }
  template <class _T> _T shfl_xor(_T value, unsigned flip) const {
    return __from(value, thread_rank() ^ flip);
  }
  int any(int vote) const { return __any_sync(__lanes, vote); }
  int all(int vote) const { return __all_sync(__lanes, vote); }
  unsigned ballot(int vote) const { return __ranks(__ballot_sync(__lanes, vote)); }
  template <class _T> unsigned match_any(_T value) const {
    return __ranks(__match_any_sync(__lanes, value));
  }
  template <class _T> unsigned match_all(_T value, int &same) const {
    return __ranks(__match_all_sync(__lanes, value, &same));
  }
};

inline coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
  if (size == 0 || size > GG_WARP || size & (size - 1))
    __gg::__fault("the size of a tile must be a power of two, up to 32");
  unsigned rank = parent.thread_rank(), lanes = 0, left = parent.__mask();
  unsigned first = (left ? rank : __gg::__lane()) / size * size;
  if (!left) left = ~0u;
  for (unsigned n = 0; left; n++, left &= left - 1)
    if (n - first < size) lanes |= left & -left;
  return coalesced_group(lanes, rank / size, (parent.size() + size - 1) / size);
}

template <unsigned __size, class _Parent = void> struct thread_block_tile : coalesced_group {
  static_assert(__size <= GG_WARP, "gpu only: a tile of more than 32 threads");
  explicit thread_block_tile(const coalesced_group &group) : coalesced_group(group) {}
  template <class _P> thread_block_tile(const thread_block_tile<__size, _P> &tile)
      : coalesced_group(tile) {}
  static constexpr unsigned num_threads() { return __size; }
  static constexpr unsigned size() { return __size; }
  static unsigned thread_rank() { return __gg::__lane() % __size; }
};

template <unsigned __size, class _Parent>
inline thread_block_tile<__size, _Parent> tiled_partition(const _Parent &parent) {
  return thread_block_tile<__size, _Parent>(tiled_partition(parent, __size));
}
template <class _T> inline coalesced_group labeled_partition(const coalesced_group &group, _T label) {
  return coalesced_group(__match_any_sync(group.__mask(), label));
}
inline coalesced_group binary_partition(const coalesced_group &group, bool side) {
  return coalesced_group(__match_any_sync(group.__mask(), side), side, 2);
}

inline thread_block this_thread_block() { return {}; }
template <unsigned = GG_BLOCK_THREADS> struct block_tile_memory {}; // tiles of up to 32 need none
template <unsigned __size> inline thread_block this_thread_block(block_tile_memory<__size> &) {
  return {};
}
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }
inline coalesced_group coalesced_threads(int line = __builtin_LINE()) {
  return coalesced_group(__activemask(line));
}
__GG_GPU_ONLY("a thread block cluster") thread_block this_cluster();

inline void sync(const thread_group &group) { group.sync(); }
inline void sync(const grid_group &group) { group.sync(); }
template <class _G> inline auto thread_rank(const _G &group) { return group.thread_rank(); }
template <class _G> inline auto group_size(const _G &group) { return group.size(); }

template <class _G, class _F, class... _A> inline void invoke_one(const _G &group, _F call, _A &&...a) {
  if (group.thread_rank() == 0) call(static_cast<_A &&>(a)...);
}

inline void memcpy_async(const thread_group &group, void *to, const void *from, size_t bytes) {
  for (size_t i = group.thread_rank(); i < bytes; i += group.size())
    ((char *)to)[i] = ((const char *)from)[i];
}
inline void wait(const thread_group &group) { group.sync(); }
template <unsigned> inline void wait_prior(const thread_group &group) { group.sync(); }

#define __GG_FUNCTOR(name, result)                                                                 \
  template <class _T> struct name {                                                                \
    _T operator()(_T a, _T b) const { return result; }                                             \
  };
__GG_FUNCTOR(plus, a + b)
__GG_FUNCTOR(less, b < a ? b : a)
__GG_FUNCTOR(greater, a < b ? b : a)
__GG_FUNCTOR(bit_and, a & b)
__GG_FUNCTOR(bit_or, a | b)
__GG_FUNCTOR(bit_xor, a ^ b)

template <class _T, class _F = plus<_T>>
inline _T inclusive_scan(const coalesced_group &group, _T value, _F combine = {}) {
  for (unsigned by = 1; by < group.size(); by *= 2) {
    _T earlier = group.shfl_up(value, by);
    if (by <= group.thread_rank()) value = combine(value, earlier);
  }
  return value;
}

template <class _T, class _F = plus<_T>>
inline _T exclusive_scan(const coalesced_group &group, _T value, _F combine = {}) {
  _T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? before : _T{};
}

template <class _T, class _F> inline _T reduce(const coalesced_group &group, _T value, _F combine) {
  unsigned size = group.size();
  if (size & (size - 1)) return group.shfl(inclusive_scan(group, value, combine), size - 1);
  for (unsigned flip = size / 2; flip; flip /= 2) value = combine(value, group.shfl_xor(value, flip));
  return value;
}

} // namespace cooperative_groups
