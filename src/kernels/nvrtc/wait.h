// The PDL wait, which src/backend/cuda/nvrtc/pdl.c puts first in each kernel. It blocks until the
// kernels before this one have finished, and does nothing in a launch that started after they had.
#if __CUDA_ARCH__ >= 900
#define __GG_WAIT asm volatile("griddepcontrol.wait;" ::: "memory");
#else
#define __GG_WAIT
#endif
