// For a kernel of ours that does some work before it waits for the kernels ahead of it. Every
// thread must call gg_wait, and before that may touch only memory that none of those writes. But
// gg_warm may bring any memory into the L2 cache, since that is where writes go too.
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 900
// In place of the wait that would come first, this tells backend/cuda/nvrtc/pdl.c of the promise.
#undef __GG_WAIT
#define __GG_WAIT asm volatile("// gg_places_wait" ::: "memory");
GG_INLINE void gg_wait() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
GG_INLINE void gg_release() { asm volatile("griddepcontrol.launch_dependents;"); }
GG_INLINE void gg_warm(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(address)));
}
#else
GG_INLINE void gg_wait() {}
GG_INLINE void gg_release() {}
GG_INLINE void gg_warm(const void *address) {}
#endif
