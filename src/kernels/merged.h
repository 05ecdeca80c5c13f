// What a merged kernel is made of. core/merge/codegen.c writes the rest: before this the size of
// the table, and after it a gg_callable for each kernel's body, and the kernel itself.
#define GG_INLINE __device__ __forceinline__

// These are as backend/merged.h describes them.
enum { gg_for_thread, gg_for_block, gg_for_all };
enum { gg_in_block, gg_in_cluster, gg_in_grid };

struct gg_head {
  long long passes;
  unsigned *counter;
  unsigned strands, size;
  unsigned staged_at;
  unsigned char is_loop, has_entry, unused[2];
};

struct alignas(8) gg_strand {
  unsigned end_block;
  unsigned short first, end;
};

struct alignas(8) gg_step {
  unsigned grid_x;
  unsigned short grid_y, grid_z, block_x, block_y;
  unsigned char block_z, words, callable, wait : 2, tells : 1, bundle : 5;

  GG_INLINE unsigned blocks() const { return grid_x * grid_y * grid_z; }
  GG_INLINE unsigned threads() const { return block_x * block_y * block_z; }
};

// As an aggregate, it would have reflection count its fields, which takes 30 ms.
struct alignas(16) gg_table {
  explicit gg_table() = default;
  gg_head head;
  unsigned char rest[gg_capacity - sizeof(gg_head)];
};

// What a callable sees in place of CUDA's own numbers. The last three are addresses.
struct gg_place {
  uint3 thread, block, size, grid;
  unsigned threads, decision, dynamic;
  unsigned long long arguments;
};

template <int Number> GG_INLINE void gg_callable(const gg_place &p);

extern __shared__ __align__(16) char gg_dynamic[];

// A loop's test leaves 0 here to end the loop, in whichever block runs it.
__shared__ unsigned gg_decision;

GG_INLINE uint3 gg_coordinates(unsigned number, uint3 size) {
  if (size.y * size.z == 1) return {number, 0, 0};
  unsigned row = number / size.x, layer = row / size.y;
  return {number - row * size.x, row - layer * size.y, layer};
}

GG_INLINE gg_place gg_place_of(const gg_step &s, unsigned block, unsigned long long address) {
  uint3 size = {s.block_x, s.block_y, s.block_z}, grid = {s.grid_x, s.grid_y, s.grid_z};
  return {gg_coordinates(threadIdx.x, size),
          gg_coordinates(block, grid),
          size,
          grid,
          s.threads(),
          (unsigned)__cvta_generic_to_shared(&gg_decision),
          (unsigned)__cvta_generic_to_shared(gg_dynamic),
          address + sizeof(gg_step)};
}

// --- Strands: a block finds its own, and runs one block of each step in it ---

template <int First, int End> GG_INLINE void gg_dispatch(unsigned callable, const gg_place &p) {
  constexpr int middle = (First + End) / 2;
  if constexpr (First + 1 == End) gg_callable<First>(p);
  else if (callable < middle) gg_dispatch<First, middle>(callable, p);
  else gg_dispatch<middle, End>(callable, p);
}

// Each step would miss the cache of constants in its turn, so the block copies them all at once.
GG_INLINE void gg_stage(uint4 *to, const uint4 *from, unsigned words) {
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x) to[i] = from[i];
  __syncthreads();
}

template <int Callables> GG_INLINE void gg_run_strands(const gg_table &table) {
  const gg_strand *strands = (const gg_strand *)table.rest;
  unsigned own = 0, first_block = 0;
  for (unsigned end = table.head.strands - 1; own < end;) {
    unsigned middle = (own + end) / 2, end_block = strands[middle].end_block;
    if (blockIdx.x < end_block) end = middle;
    else own = middle + 1, first_block = end_block;
  }
  const unsigned block = blockIdx.x - first_block;
  const gg_strand strand = strands[own];
  const unsigned size = strand.end - strand.first;
  char *steps = gg_dynamic + table.head.staged_at;
  gg_stage((uint4 *)steps, (const uint4 *)&table + strand.first / 16, (size + 15) / 16);
#pragma unroll 1
  for (unsigned at = 0; at < size;) {
    const gg_step s = *(const gg_step *)(steps + at);
    if (s.wait) __syncthreads();
    if (block < s.blocks() && threadIdx.x < s.threads())
      gg_dispatch<0, Callables>(s.callable,
                                gg_place_of(s, block, __cvta_generic_to_shared(steps + at)));
    at += 8 * s.words;
  }
}

// --- Loops: all blocks are resident, and go through every step of every pass together ---

// The counter of a grid has two votes in its lowest bits. Above them the blocks add up to 2^31, so
// its top bit turns over when the last arrives, and it never needs to be reset.
//
// The vote to stop travels with the last barrier of a pass, which saves a trip to memory. Odd and
// even passes have their own, since a block may end the next pass before another has looked.
struct gg_meeting {
  static constexpr unsigned votes = 3, one = 4, top = 1u << 31;
  const gg_head &head;
  unsigned phase = 0;

  static GG_INLINE unsigned *stops() {
    __shared__ unsigned by_parity[2];
    return by_parity;
  }

  GG_INLINE gg_meeting(const gg_head &of) : head(of) {
    if (threadIdx.x == 0) gg_decision = 1, stops()[0] = stops()[1] = 0;
    if (threadIdx.x == 0 && gg_span == gg_in_grid)
      phase = atomicAnd(head.counter, blockIdx.x == 0 ? ~votes : ~0u) & top;
    if (gg_span == gg_in_cluster) meet_cluster();
    else __syncthreads();
  }

  static GG_INLINE void meet_cluster() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
#endif
  }

  static GG_INLINE void tell_cluster(unsigned *stop) {
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x < gridDim.x) *(unsigned *)__cluster_map_shared_rank(stop, threadIdx.x) = 1;
#endif
  }

  // For the first thread of each block. Gives the votes.
  GG_INLINE unsigned meet_grid(unsigned vote) {
    unsigned share = blockIdx.x == 0 ? top - one * (gridDim.x - 1) : one, seen;
    auto counter = __cvta_generic_to_global(head.counter);
    asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(counter), "r"(share + vote)
                 : "memory");
    do asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    while ((seen & top) == phase);
    phase ^= top;
    return seen;
  }

  GG_INLINE void wait(int whom) {
    if (whom == gg_for_thread) return;
    if (whom == gg_for_all && gg_span == gg_in_cluster) return meet_cluster();
    __syncthreads();
    if (whom == gg_for_block || gg_span == gg_in_block) return;
    if (threadIdx.x == 0) meet_grid(0);
    __syncthreads();
  }

  // Waits for all, and says whether there is another pass.
  GG_INLINE bool decide(unsigned parity) {
    unsigned *stop = stops() + parity;
    __syncthreads();
    if (gg_span == gg_in_cluster) {
      if (!gg_decision) tell_cluster(stop);
      meet_cluster();
      return !*stop;
    }
    if (threadIdx.x == 0) {
      unsigned vote = !gg_decision << parity;
      *stop = (gg_span == gg_in_grid ? meet_grid(vote) : vote) >> parity & 1;
    }
    __syncthreads();
    return !*stop;
  }
};

GG_INLINE unsigned long long gg_table_address() {
  unsigned long long address;
  asm("mov.u64 %0, gg_merged_param_0;" : "=l"(address));
  return address;
}

// A callable that `Shares` memory or barriers among its threads must have left one block before it
// starts another. A step that `Fills` the kernel's blocks, and counts along x alone, is the usual
// one, and is spared some arithmetic. Only a user's `Bundles` its blocks.
template <int Callable, unsigned At, bool Shares, bool Fills, bool Bundles>
GG_INLINE void gg_run_step(const gg_table &table, gg_meeting &meeting) {
  gg_step s = *(const gg_step *)((const char *)&table + At);
  if (Fills) s.grid_y = s.grid_z = s.block_y = s.block_z = 1;
  meeting.wait(s.wait);
  const unsigned blocks = s.tells ? gridDim.x : s.blocks(), bundle = Bundles ? s.bundle : 1;
#pragma unroll 1
  for (unsigned first = blockIdx.x * bundle; first < blocks; first += gridDim.x * bundle) {
    unsigned block = first;
#pragma unroll 1
    do {
      if (Fills || threadIdx.x < s.threads())
        gg_callable<Callable>(gg_place_of(s, block, gg_table_address() + At));
      if (Shares) __syncthreads();
    } while (Bundles && ++block < min(first + bundle, blocks));
  }
}
