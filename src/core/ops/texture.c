/* A GPU samples a buffer in place if its texels lie side by side, and its start and its rows are
   aligned. Any other buffer is staged: each launch first copies it to memory that is, which belongs
   to the texture's descriptor. The copies and the launch are one call, and so one node.

   Launches that share staging memory need no order among themselves. It stands for one buffer, so
   while one of them runs, another can only write there the bytes that are there already.

   A texture's cache is emptied only between kernels. So a kernel that samples one neither starts
   early nor merges, which both learn from its PTX. */
#include "core/ops/texture.h"

#include <inttypes.h>

#include "core/code/builtin.h"
#include "core/device/descriptor.h"

/* What every GPU from sm_70 on can do. */
enum { MOST_WIDTH = 1 << 17, MOST_HEIGHT = 65000, MOST_PITCH = 2097120, MOST_FETCHED = 1 << 28 };

int64_t texture_options_pack(TextureOptions options) {
  Sampling s = options.sampling;
  return s.address[0] | s.address[1] << 2 | s.linear << 4 | s.normalized << 5 | s.as_float << 6 |
         options.channels << 8;
}

TextureOptions texture_options_unpack(int64_t bits) {
  return (TextureOptions){{{bits & 3, bits >> 2 & 3}, bits >> 4 & 1, bits >> 5 & 1, bits >> 6 & 1},
                          (int)(bits >> 8 & 7)};
}

/* --- What a buffer is as a texture --- */

/* Wider elements are several channels, as in the tex1Dfetch<int2> that reads a double. */
static DType channel_type(DType dtype) {
  if (dtype == DT_BOOL) return DT_UINT8;
  if (dtype == DT_BFLOAT16) return DT_UINT16;
  if (dtype == DT_COMPLEX64) return DT_FLOAT32;
  return dtypes[dtype].size > 4 ? DT_UINT32 : dtype;
}

/* A buffer of n x 4 could be an image or a row of float4, and the kernel says which. */
static bool ends_in_channels(const Layout *layout, TextureOptions options, uint8_t uses) {
  if (layout->rank != 2) return layout->rank == 3;
  if (options.channels) return options.channels > 1;
  return uses & (USES_FETCH | USES_1D) && !(uses & USES_2D) && is_channel_count(layout->shape[1]);
}

static Status check_sampling(const Texture *texture, DType dtype) {
  const Sampling *sampling = &texture->sampling;
  for (int axis = 0; axis < 2; axis++)
    if (!sampling->normalized &&
        (sampling->address[axis] == ADDRESS_WRAP || sampling->address[axis] == ADDRESS_MIRROR))
      return fail("the address modes 'wrap' and 'mirror' need normalized = true");
  if (!sampling->as_float || (dtypes[texture->dtype].size < 4 && dtype != DT_BFLOAT16)) return OK;
  return fail("%s needs float32, float16, or integers of 8 or 16 bits, and this is %s",
              sampling->linear ? "a linear filter" : "'as_float'", dtypes[dtype].name);
}

static Status describe(const Layout *layout, TextureOptions options, uint8_t uses, Texture *out) {
  if (layout->rank < 1 || layout->rank > 3 || !layout->count)
    return fail("a texture needs elements along one or two axes, and then perhaps channels; got %s",
                layout_text(layout).text);
  DType dtype = channel_type(layout->dtype);
  int64_t size = dtypes[layout->dtype].size, lanes = size / dtypes[dtype].size;
  int axes = layout->rank - ends_in_channels(layout, options, uses);
  int64_t along = axes < layout->rank ? layout->shape[axes] : 1;
  if (options.channels && options.channels != along)
    return fail("'channels' is %d, which must be the size of the last axis, after one or two "
                "others; got %s",
                options.channels, layout_text(layout).text);
  if (!is_channel_count(along * lanes))
    return fail("a texture has 1, 2 or 4 channels of up to 32 bits, and %s has %" PRId64,
                layout_text(layout).text, along * lanes);
  if (lanes > 1 && along > 1 && layout->strides[axes] != 1)
    return fail("the channels of a texture of %s must be side by side: use b:contiguous()",
                dtypes[layout->dtype].name);
  *out = (Texture){
      .sizes = {layout->shape[axes - 1], axes == 2 ? layout->shape[0] : 1},
      .steps = {layout->strides[axes - 1] * size, axes == 2 ? layout->strides[0] * size : 0,
                lanes == 1 && along > 1 ? layout->strides[axes] * size : dtypes[dtype].size},
      .dtype = dtype,
      .axes = axes,
      .channels = (int)(along * lanes),
      .sampling = options.sampling};
  Sampling *sampling = &out->sampling;
  sampling->as_float = dtypes[dtype].kind != 'f' && (sampling->as_float || sampling->linear);
  if (axes == 1) sampling->address[1] = ADDRESS_CLAMP;
  out->fetched = axes == 1 && !sampling->linear && !sampling->normalized &&
                 (!(uses & USES_1D) || (uses & USES_FETCH && out->sizes[0] > MOST_WIDTH));
  return check_sampling(out, layout->dtype);
}

Status texture_check(const Layout *layout, TextureOptions options) {
  return describe(layout, options, 0, &(Texture){0});
}

static int64_t row_bytes(const Texture *texture) {
  return texture->sizes[0] * texture->channels * dtypes[texture->dtype].size;
}

static Status check_size(const Texture *texture) {
  const int64_t *sizes = texture->sizes;
  if (texture->fetched)
    return sizes[0] <= MOST_FETCHED
               ? OK
               : fail("a texture has at most %d texels, got %" PRId64, MOST_FETCHED, sizes[0]);
  if (sizes[0] <= MOST_WIDTH && sizes[1] <= MOST_HEIGHT && row_bytes(texture) <= MOST_PITCH)
    return OK;
  return fail("a texture for tex1D or tex2D has at most %d rows of %d texels and %d bytes, got "
              "%" PRId64 " of %" PRId64,
              MOST_HEIGHT, MOST_WIDTH, MOST_PITCH, sizes[1], sizes[0]);
}

/* A GPU gives junk for a read of the wrong kind. The code tells which kinds it has, but not which
   texture each is of. So only a launch's sole texture can be refused. */
static Status check_uses(const Texture *texture, uint8_t uses) {
  if (!(uses & (USES_FETCH | USES_1D | USES_2D))) return OK;
  if (texture->axes == 2)
    return uses & USES_2D ? OK
                          : fail("the kernel reads with tex1D or tex1Dfetch, and the texture has "
                                 "two axes: use b:reshape(#b)");
  if (!(uses & (USES_FETCH | USES_1D)))
    return fail("the kernel reads with tex2D, and the texture has one axis");
  if (uses & USES_1D || texture->fetched) return OK;
  return fail("the kernel reads with tex1Dfetch, which takes no linear filter and no normalized "
              "coordinates");
}

/* --- Staging --- */

static bool suits_gpu(const Texture *texture) {
  int64_t size = dtypes[texture->dtype].size, pitch = texture->steps[1];
  return (uintptr_t)texture->data % TEXTURE_ALIGNMENT == 0 && texture->steps[2] == size &&
         (texture->sizes[0] == 1 || texture->steps[0] == texture->channels * size) &&
         (texture->sizes[1] == 1 ||
          (pitch % PITCH_ALIGNMENT == 0 && pitch >= row_bytes(texture) && pitch <= MOST_PITCH));
}

static Status add_copy(Task *task, Kernel *kernel, const Texture *texture, int64_t pitch,
                       const Descriptor *descriptor, Staging *staging) {
  enum { THREADS = 256 };
  if (staging->count == MOST_STAGED)
    return fail("a launch can have %d textures whose rows are not aligned", MOST_STAGED);
  const int64_t *steps = texture->steps;
  uint32_t blocks = (uint32_t)divide_up((size_t)(texture->sizes[0] * texture->sizes[1]), THREADS);
  TRY(builtin_launch(task, kernel, descriptor->device, blocks, THREADS, NULL));
  staging->copies[staging->count++] = (struct StagingCopy){task->work.launch,
                                                           {descriptor_staging(descriptor),
                                                            texture->data,
                                                            pitch,
                                                            texture->sizes[0],
                                                            texture->sizes[1],
                                                            {steps[0], steps[1], steps[2]},
                                                            texture->channels,
                                                            dtypes[texture->dtype].size}};
  return OK;
}

/* It follows the kernel's own arguments, which stay where a patch expects them. */
typedef struct StagedLaunch {
  const Backend *backend;
  Launch launch;
  size_t count;
  struct StagingCopy copies[];
} StagedLaunch;

static Status run_staged(void *offset, void *native_stream, const void *arguments) {
  const StagedLaunch *staged = (const void *)((const char *)arguments + (uintptr_t)offset);
  for (const struct StagingCopy *c = staged->copies; c < staged->copies + staged->count; c++)
    TRY(staged->backend->launch_in_call(native_stream, &c->launch, &c->rows));
  return staged->backend->launch_in_call(native_stream, &staged->launch, arguments);
}

Status staging_apply(const Staging *staging, Device *device, Task *task) {
  if (!staging->count) return OK;
  Work *work = &task->work;
  size_t offset = round_up(work->arguments_size, _Alignof(StagedLaunch));
  size_t copies = staging->count * sizeof *staging->copies;
  size_t size = offset + sizeof(StagedLaunch) + copies;
  if (size > ARGUMENTS_LIMIT)
    return fail("the arguments leave no room to copy textures whose rows are not aligned");
  Launch launch = work->launch;
  StagedLaunch *staged = (StagedLaunch *)(task->arguments + offset);
  *staged = (StagedLaunch){device->backend, launch, staging->count};
  memcpy(staged->copies, staging->copies, copies);
  uint64_t variant =
      key_mix(key_of_pointer(launch.function), staging->count * 2 + launch.cooperative);
  variant = key_mix(variant, launch.cluster.x | launch.cluster.y << 11 | launch.cluster.z << 22);
  *work = (Work){WORK_CALL, (uint32_t)size, task->arguments,
                 .call = {run_staged, (void *)offset, variant}}; /* NOLINT(*-int-to-ptr) */
  return OK;
}

Status texture_prepare(Task *task, const Function *function, const Buffer *buffer, int value,
                       TextureOptions options, bool is_sole, Staging *staging, uint64_t *object) {
  Device *device = function->device;
  Texture texture;
  TRY(describe(buffer->layout, options, function->uses, &texture));
  if (is_sole) TRY(check_uses(&texture, function->uses));
  TRY(check_size(&texture));
  TRY(task_use_view(task, buffer, false, value));
  *object = 0;
  if (storage_is_temporary(buffer->storage)) return OK; /* the plan will ask again */
  texture.data = buffer_address(buffer);
  /* The copy is compiled even if this buffer needs none, for a saved graph that is given another.
   */
  Kernel *copy = NULL;
  if (!device->backend->host_memory)
    TRY(builtin_kernel(device, "kernels/copy_fill.cu", "gg_copy_rows", &copy));
  bool is_staged = copy && !suits_gpu(&texture);
  int64_t pitch = is_staged ? (int64_t)round_up((size_t)row_bytes(&texture), PITCH_ALIGNMENT) : 0;
  const Descriptor *descriptor;
  TRY(descriptor_of_texture(device, &texture, pitch, &descriptor));
  *object = descriptor->argument;
  if (is_staged) TRY(add_copy(task, copy, &texture, pitch, descriptor, staging));
  return task_use_storage(task, descriptor->storage, false);
}
