/* A buffer as a texture, for a kernel's cudaTextureObject_t. */
#ifndef GG_CORE_OPS_TEXTURE_H
#define GG_CORE_OPS_TEXTURE_H

#include "core/code/kernel.h"

typedef struct TextureOptions {
  Sampling sampling;
  int channels; /* 0 leaves that to the buffer's shape and the kernel */
} TextureOptions;

static inline bool is_channel_count(int64_t n) { return n == 1 || n == 2 || n == 4; }

/* As one number, which an op can hold. Saved graphs have these, so the bits are fixed. */
int64_t texture_options_pack(TextureOptions options);
TextureOptions texture_options_unpack(int64_t bits);

/* Refuses what no kernel could sample. */
Status texture_check(const Layout *layout, TextureOptions options);

enum { MOST_STAGED = 32 };

/* The copies that one launch needs first: see texture.c. Start from {0}. */
typedef struct Staging {
  size_t count;
  struct StagingCopy {
    Launch launch;
    struct StagingRows { /* gg_rows in kernels/copy_fill.cu */
      void *to;
      const void *from;
      int64_t pitch, width, height, steps[3];
      int32_t channels, bytes;
    } rows;
  } copies[MOST_STAGED];
} Staging;

/* Gives the object for a launch of `function`. `value` is the buffer's index in the op, and
   `is_sole` says that the launch has no other texture. */
Status texture_prepare(Task *task, const Function *function, const Buffer *buffer, int value,
                       TextureOptions options, bool is_sole, Staging *staging, uint64_t *object);

/* Makes the task, which is that launch by now, do the copies first. */
Status staging_apply(const Staging *staging, Device *device, Task *task);

#endif
