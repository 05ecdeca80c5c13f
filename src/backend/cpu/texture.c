/* Sampling follows "Texture Fetching" in CUDA's programming guide. Texel i covers the coordinates
   from i to i + 1. A linear filter blends the two texels along each axis whose centres are nearest,
   by a weight with 8 fractional bits. Where a GPU would give junk, such as the bits of an integer
   for a float, the kernel faults instead. */
#include "backend/cpu/texture.h"

#include <math.h>

enum { WEIGHT_ONE = 256, OUTSIDE = -1 };

/* A texture object is the address of one of these. */
typedef struct CpuTexture {
  uint64_t mark; /* the complement of that address */
  Texture texture;
} CpuTexture;

static CpuTexture *texture_of(uint64_t object) {
  return (CpuTexture *)(uintptr_t)object; /* NOLINT(performance-no-int-to-ptr) */
}

Status cpu_texture_create(Handle device, const Texture *texture, uint64_t *object) {
  CpuTexture *made = mem_alloc(sizeof *made);
  if (!made) return FAILED;
  *object = (uintptr_t)made;
  *made = (CpuTexture){~*object, *texture};
  return OK;
}

void cpu_texture_destroy(Handle device, uint64_t object) { mem_free(texture_of(object)); }

/* The texel that position `i` stands for, or OUTSIDE. */
static int64_t address(int64_t i, int64_t size, AddressMode mode) {
  if (i >= 0 && i < size) return i;
  if (mode == ADDRESS_BORDER) return OUTSIDE;
  if (mode == ADDRESS_CLAMP) return i < 0 ? 0 : size - 1;
  int64_t period = mode == ADDRESS_MIRROR ? 2 * size : size, at = (i % period + period) % period;
  return at < size ? at : period - 1 - at;
}

/* Along one axis: two texels, and the weight of the second. */
typedef struct Taps {
  int64_t at[2];
  double weight;
} Taps;

static Taps taps_along(const Texture *texture, int axis, float coordinate) {
  const Sampling *sampling = &texture->sampling;
  int64_t size = texture->sizes[axis];
  double x = isnan(coordinate) ? 0 : fmin(fmax(coordinate, -0x1p30), 0x1p30);
  if (sampling->normalized) x *= (double)size;
  if (sampling->linear) x = floor((x - 0.5) * WEIGHT_ONE + 0.5) / WEIGHT_ONE;
  int64_t first = (int64_t)floor(x);
  AddressMode mode = sampling->address[axis];
  return (Taps){{address(first, size, mode), address(first + 1, size, mode)},
                sampling->linear ? x - (double)first : 0};
}

/* Null outside, where all is zero. */
static const char *element_at(const Texture *texture, int64_t x, int64_t y, int channel) {
  if (x == OUTSIDE || y == OUTSIDE) return NULL;
  return (const char *)texture->data + x * texture->steps[0] + y * texture->steps[1] +
         channel * texture->steps[2];
}

static double real_at(const Texture *texture, const char *element) {
  if (!element) return 0;
  double value = number_real(number_load(texture->dtype, element));
  if (!texture->sampling.as_float) return value;
  return fmax(value / (double)dtype_counts_to(texture->dtype), -1);
}

static float blend(const Texture *texture, const Taps *x, const Taps *y, int channel) {
  double sum = -0.0;
  for (int j = 0; j <= (y->weight > 0); j++)
    for (int i = 0; i <= (x->weight > 0); i++)
      sum += (i ? x->weight : 1 - x->weight) * (j ? y->weight : 1 - y->weight) *
             real_at(texture, element_at(texture, x->at[i], y->at[j], channel));
  return (float)sum;
}

static const char *misuse(const Texture *texture, const GgSample *sample) {
  const Sampling *sampling = &texture->sampling;
  bool gives_floats = dtypes[texture->dtype].kind == 'f' || sampling->as_float;
  if (sample->how == GG_USES_2D && texture->axes == 1) return "tex2D read a texture of one axis";
  if (sample->how != GG_USES_2D && texture->axes == 2)
    return "tex1D or tex1Dfetch read a texture of two axes";
  if (sample->how == GG_USES_FETCH && (sampling->linear || sampling->normalized))
    return "tex1Dfetch read a texture with a linear filter or normalized coordinates";
  if (sample->as_float && !gives_floats)
    return "it read floats from a texture of integers; those of 8 or 16 bits take as_float = true";
  return !sample->as_float && gives_floats ? "it read integers from a texture of floats" : NULL;
}

void texture_sample(GgBlock *block, unsigned long long object, GgSample *sample) {
  enum { FIRST_ADDRESS = 1 << 16 };
  if (object < FIRST_ADDRESS || texture_of(object)->mark != ~object)
    block->fault(block, "it read a texture that did not come from gpu.texture");
  const Texture *texture = &texture_of(object)->texture;
  const char *wrong = misuse(texture, sample);
  if (wrong) block->fault(block, wrong);
  Taps x = sample->how == GG_USES_FETCH
               ? (Taps){{address(sample->index, texture->sizes[0], ADDRESS_BORDER)}}
               : taps_along(texture, 0, sample->x);
  Taps y = texture->axes == 2 ? taps_along(texture, 1, sample->y) : (Taps){0};
  for (int channel = 0; channel < texture->channels; channel++) {
    const char *element = element_at(texture, x.at[0], y.at[0], channel);
    if (sample->as_float)
      memcpy(&sample->texel[channel], &(float){blend(texture, &x, &y, channel)}, sizeof(float));
    else if (element)
      sample->texel[channel] = (unsigned)number_load(texture->dtype, element).integer;
  }
}
