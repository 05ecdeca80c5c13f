/* Texture objects over plain memory, which the core has seen to be aligned. */
#include "backend/cuda/cuda_backend.h"

static CUarray_format format_of(DType dtype) {
  switch (dtype) {
    case DT_INT8: return CU_AD_FORMAT_SIGNED_INT8;
    case DT_INT16: return CU_AD_FORMAT_SIGNED_INT16;
    case DT_INT32: return CU_AD_FORMAT_SIGNED_INT32;
    case DT_UINT8: return CU_AD_FORMAT_UNSIGNED_INT8;
    case DT_UINT16: return CU_AD_FORMAT_UNSIGNED_INT16;
    case DT_UINT32: return CU_AD_FORMAT_UNSIGNED_INT32;
    case DT_FLOAT16: return CU_AD_FORMAT_HALF;
    default: return CU_AD_FORMAT_FLOAT;
  }
}

/* Linear memory has no filter and no address modes, so what tex1D reads is an image of one row. */
static CUDA_RESOURCE_DESC resource_of(const Texture *texture) {
  CUDA_RESOURCE_DESC resource;
  memset(&resource, 0, sizeof resource);
  size_t width = (size_t)texture->sizes[0], height = (size_t)texture->sizes[1];
  size_t row = width * (size_t)texture->channels * dtypes[texture->dtype].size;
  if (texture->fetched) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear.devPtr = device_pointer(texture->data);
    resource.res.linear.format = format_of(texture->dtype);
    resource.res.linear.numChannels = (unsigned)texture->channels;
    resource.res.linear.sizeInBytes = row;
    return resource;
  }
  resource.resType = CU_RESOURCE_TYPE_PITCH2D;
  resource.res.pitch2D.devPtr = device_pointer(texture->data);
  resource.res.pitch2D.format = format_of(texture->dtype);
  resource.res.pitch2D.numChannels = (unsigned)texture->channels;
  resource.res.pitch2D.width = width;
  resource.res.pitch2D.height = height;
  resource.res.pitch2D.pitchInBytes =
      height > 1 ? (size_t)texture->steps[1] : round_up(row, PITCH_ALIGNMENT);
  return resource;
}

Status cuda_texture_create(Handle device, const Texture *texture, uint64_t *object) {
  const Sampling *sampling = &texture->sampling;
  bool as_integer = dtypes[texture->dtype].kind != 'f' && !sampling->as_float;
  CUDA_RESOURCE_DESC resource = resource_of(texture);
  CUDA_TEXTURE_DESC description = {
      .addressMode = {sampling->address[0], sampling->address[1], CU_TR_ADDRESS_MODE_CLAMP},
      .filterMode = sampling->linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
      .flags = (sampling->normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
               (as_integer ? CU_TRSF_READ_AS_INTEGER : 0)};
  TRY(gpu_enter(device));
  CUtexObject made = 0;
  CUresult result = cu.TexObjectCreate(&made, &resource, &description, NULL);
  *object = made;
  return gpu_leave(check(result, "create a texture"));
}

void cuda_texture_destroy(Handle device, uint64_t object) {
  if (!gpu_try_enter(device)) return;
  cu.TexObjectDestroy(object);
  gpu_leave(OK);
}
