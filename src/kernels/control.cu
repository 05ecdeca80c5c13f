// The kernels that decide a graph's conditionals. Each runs on one thread.
extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

// A one-element buffer of any real dtype, or none. `kind` is NumPy's letter.
struct gg_element {
  void *address;
  int kind, size;
};

__device__ inline unsigned long long gg_bits(gg_element e) {
  if (e.size == 1) return *(unsigned char *)e.address;
  if (e.size == 2) return *(unsigned short *)e.address;
  if (e.size == 4) return *(unsigned *)e.address;
  return *(unsigned long long *)e.address;
}

__device__ inline bool gg_truth(gg_element e) {
  unsigned long long sign = e.kind == 'f' ? 1ull << (8 * e.size - 1) : 0;
  return (gg_bits(e) & ~sign) != 0;
}

// A whole number below 2^16, or else 0, which is no position.
__device__ inline unsigned gg_position(gg_element e) {
  if (e.kind == 'f') {
    double x = e.size == 4 ? *(float *)e.address : *(double *)e.address;
    return x >= 0 && x < 65536 && x == (unsigned)x ? (unsigned)x : 0;
  }
  unsigned long long bits = gg_bits(e);
  bool negative = e.kind == 'i' && bits >> (8 * e.size - 1);
  return negative || bits >= 65536 ? 0 : (unsigned)bits;
}

// A count that 32 bits cannot hold exactly becomes -1. The host has seen to it that narrower ones
// fit.
__device__ inline void gg_store(gg_element e, long long n) {
  if (e.size == 4 && n > (e.kind == 'f' ? 1ll << 24 : e.kind == 'i' ? 0x7fffffffll : 0xffffffffll))
    n = -1;
  if (e.kind == 'f' && e.size == 4) *(float *)e.address = (float)n;
  else if (e.kind == 'f') *(double *)e.address = (double)n;
  else if (e.size == 1) *(char *)e.address = (char)n;
  else if (e.size == 2) *(short *)e.address = (short)n;
  else if (e.size == 4) *(int *)e.address = (int)n;
  else *(long long *)e.address = n;
}

// What a loop keeps between passes.
struct gg_progress {
  long long passes, cleared; // `cleared` is the last tick in which `stop` was seen to be 0
};

// The host raises `stop` to end a runaway loop. That is host memory, and slow for a GPU to read, so
// each loop looks about once a millisecond.
__device__ inline bool gg_stopped(const volatile int *stop, gg_progress *progress) {
#ifdef __GPUGRAPH_CPU__
  return __atomic_load_n(stop, __ATOMIC_ACQUIRE);
#else
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  long long tick = nanoseconds >> 20;
  if (tick == progress->cleared) return false;
  bool stopped = *stop;
  progress->cleared = stopped ? -1 : tick;
  return stopped;
#endif
}

struct gg_loop {
  gg_element flag, count;
  gg_progress *progress;
  long long max;
  const volatile int *stop;
};

// Runs before a loop, and at the end of each pass.
__device__ inline void gg_test(unsigned long long handle, const gg_loop &loop, bool entering) {
  long long made = entering ? 0 : loop.progress->passes + 1;
  bool stopped = gg_stopped(loop.stop, loop.progress);
  bool again = (!loop.flag.address || gg_truth(loop.flag)) & (made < loop.max) & !stopped;
  loop.progress->passes = made;
  if (loop.count.address) gg_store(loop.count, made);
  cudaGraphSetConditional(handle, again);
}

__global__ void gg_test_loop(unsigned long long handle, gg_loop loop, bool entering) {
  gg_test(handle, loop, entering);
}

__global__ void gg_choose(unsigned long long handle, gg_element chooser, bool indexes, int only) {
  unsigned body = 65536;
  if (chooser.address && !indexes) body = !gg_truth(chooser);
  else if (chooser.address && gg_position(chooser)) body = gg_position(chooser) - 1;
  cudaGraphSetConditional(handle, only < 0 ? body : body == (unsigned)only);
}

// Stands in for a disabled kernel, or is a launch that a conditional needs in or after it.
__global__ void gg_idle() {}
