/* What the CPU back end and the kernels that it compiles agree on. Both C and C++. */
#ifndef GG_KERNELS_CPU_ABI_H
#define GG_KERNELS_CPU_ABI_H

#define GG_WARP 32
#define GG_BLOCK_THREADS 1024
#define GG_DEFAULT_SHARED (48 << 10)
#define GG_MAX_SHARED (227 << 10)

/* A worker's shared memory. The variables of a module's kernels are at its start, and a launch's
   dynamic memory is at its end, against a guard. */
typedef struct GgShared {
  char variables[(16 << 20) - GG_MAX_SHARED - sizeof(char *)];
  char *dynamic; /* where in `room` it starts */
  char room[GG_MAX_SHARED];
} GgShared;

typedef struct GgIndex {
  unsigned x, y, z;
} GgIndex;

/* The outcome of a warp sync. It holds until the lane that reads it waits again. */
typedef struct GgWarp {
  unsigned long long values[GG_WARP]; /* what each lane passed */
  unsigned peers[GG_WARP];            /* the lanes that each synced with, itself included */
} GgWarp;

/* What a kernel may call: the values of KernelUse. */
enum { GG_USES_FETCH = 1, GG_USES_1D = 2, GG_USES_2D = 4, GG_USES_GRID_SYNC = 8 };

/* One read of a texture. */
typedef struct GgSample {
  float x, y;
  int index;         /* in their place, for tex1Dfetch */
  unsigned how;      /* one of the three uses of a texture */
  unsigned as_float; /* the kernel expects floats */
  unsigned texel[4]; /* the answer; channels that the texture lacks are left alone */
} GgSample;

typedef struct GgBlock GgBlock;

/* The block that a worker is running. */
struct GgBlock {
  GgIndex grid, size, index;
  volatile unsigned rank; /* of the running thread, x fastest; an entry starts from it */
  unsigned votes;         /* at the last barrier */
  unsigned alone;         /* an entry is to run only that thread */
  const void *arguments;

  void (*barrier)(GgBlock *block, int vote);
  /* Waits for the live lanes of `mask`. With no mask, syncs with those that pass the same value. */
  const GgWarp *(*warp_sync)(GgBlock *block, unsigned mask, unsigned long long value);
  void (*print)(GgBlock *block, const char *format, __builtin_va_list values);
  void (*fault)(GgBlock *block, const char *what); /* does not return */

  void (*sample)(GgBlock *block, unsigned long long texture, GgSample *sample);
  void (*grid_sync)(GgBlock *block);
  void (*recurse)(GgBlock *block, const void *frame); /* as a function that calls itself starts */
  /* Takes so many bytes of the device's heap, or gives them back. False if it has no room. */
  int (*charge)(GgBlock *block, __SIZE_TYPE__ bytes, int takes);
  unsigned cooperative;
};

typedef struct GgUsage {
  unsigned shared, max_threads;
} GgUsage;

/* A module exports one for each kernel. */
typedef struct GgKernel {
  GgUsage usage; /* filled in between compiling and linking */
  /* Runs threads one after another, and returns after the last or after one that had to wait. */
  void (*entry)(GgBlock *block);
} GgKernel;

/* Check mode. Those up to GG_ATOMIC_LOAD are accesses. */
typedef enum GgEvent {
  GG_READ,
  GG_WRITE,
  GG_ATOMIC,
  GG_EXCHANGE, /* an atomic that does not depend on what was there */
  GG_ATOMIC_LOAD,
  GG_FENCE,
  GG_MALLOC,
  GG_FREE,
  GG_MISALIGNED, /* the size is the alignment that the address lacks */
  GG_BAD_INDEX   /* the address is that of the array type's name, and the size is the index */
} GgEvent;

/* Does not return from a fault. `frame` is the frame pointer of the function that calls it. */
typedef void GgObserver(GgEvent event, __SIZE_TYPE__ address, __SIZE_TYPE__ size,
                        const void *frame);

#define GG_RED_ZONE 256 /* unused bytes between variables */

#endif
