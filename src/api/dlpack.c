/* Exchanging buffers as DLPack tensors. */
#include <dlpack/dlpack.h>
#include <stdio.h>

#include "api/handles.h"

enum { CODE_BOOL = 6 }; /* kDLBool, which headers before 0.8 lack */

static DLDataType type_of(DType dtype) {
  DLDataType type = {kDLFloat, (uint8_t)(8 * dtypes[dtype].size), 1};
  switch (dtypes[dtype].kind) {
    case 'b': type.code = CODE_BOOL; break;
    case 'i': type.code = kDLInt; break;
    case 'u': type.code = kDLUInt; break;
    case 'c': type.code = kDLComplex; break;
    default: break;
  }
  if (dtype == DT_BFLOAT16) type.code = kDLBfloat;
  return type;
}

/* --- Exporting --- */

/* It keeps its storage and the context valid, but is no owner: see context_add_export. */
typedef struct Export {
  union {
    DLManagedTensor plain;
#ifdef DLPACK_MAJOR_VERSION
    DLManagedTensorVersioned versioned;
#endif
  };
  Storage *storage;
  int64_t sizes[]; /* the shape, then the strides */
} Export;

static void export_free(Export *export) {
  Storage *storage = export->storage;
  Context *context = storage->device->context;
  mem_free(export);
  storage->exports--;
  storage_release(storage);
  context_drop_export(context);
}

static DLDevice device_of(const Storage *storage) {
  if (storage->device->backend->host_memory) return (DLDevice){kDLCPU, 0};
  if (storage->pinned) return (DLDevice){kDLCUDAHost, 0};
  return (DLDevice){kDLCUDA, storage->device->ordinal};
}

/* Consumers differ on byte_offset and on null strides, so neither is used. */
static Status export_new(const gg_buffer *handle, const gg_stream *stream, Export **out,
                         DLTensor *tensor) {
  Storage *storage = handle->buffer.storage;
  const Layout *layout = handle->buffer.layout;
  if (storage->movable)
    return fail("a module's variable moves on reload, and cannot be exported: clone it first");
  TRY(access_begin(handle, stream, !storage->read_only));
  Export *export = mem_alloc(sizeof *export + 2 * (size_t)layout->rank * sizeof(int64_t));
  Status status = export ? context_add_export(handle->owner.context) : FAILED;
  if (status != OK) {
    mem_free(export);
    return status;
  }
  *tensor = (DLTensor){.data = layout->bytes ? buffer_address(&handle->buffer) : NULL,
                       .device = device_of(storage),
                       .ndim = layout->rank,
                       .dtype = type_of(layout->dtype),
                       .shape = export->sizes,
                       .strides = export->sizes + layout->rank};
  for (int i = 0; i < layout->rank; i++) {
    tensor->shape[i] = layout->shape[i];
    tensor->strides[i] = layout->strides[i];
  }
  export->storage = storage;
  storage_retain(storage);
  storage->exports++;
  storage->scratch_of = 0;
  *out = export;
  return OK;
}

static void delete_plain(DLManagedTensor *tensor) { export_free(tensor->manager_ctx); }

gg_status gg_buffer_to_dlpack(gg_buffer *buffer, gg_stream *stream, DLManagedTensor **out) {
  REQUIRE(buffer);
  REQUIRE(out);
  if (buffer->buffer.storage->read_only)
    return public_status(fail("the buffer is read-only, which only a versioned tensor can say"));
  Export *export;
  DLTensor tensor;
  Status status = export_new(buffer, stream, &export, &tensor);
  if (status != OK) return public_status(status);
  export->plain = (DLManagedTensor){tensor, export, delete_plain};
  *out = &export->plain;
  return GG_OK;
}

/* --- Importing --- */

static Status find_dtype(DLDataType type, DType *out) {
  for (*out = 0; *out < DT_NONE; ++*out) {
    DLDataType ours = type_of(*out);
    if (ours.code == type.code && ours.bits == type.bits && ours.lanes == type.lanes) return OK;
  }
  return fail("no dtype matches the tensor's: code %d, %d bits, %d lanes", type.code, type.bits,
              type.lanes);
}

/* DLPack gives no number to the device of host, pinned or managed memory: the stream may. */
static Status find_device(Context *context, DLDevice place, const gg_stream *stream,
                          ExternalMemory *external) {
  DLDeviceType type = place.device_type;
  if (type != kDLCPU && type != kDLCUDA && type != kDLCUDAHost && type != kDLCUDAManaged)
    return fail("the tensor is on DLPack device type %d, which is neither CPU nor CUDA", (int)type);
  external->any_device = type != kDLCUDA;
  external->device = stream ? stream->stream->device : NULL;
  if (external->any_device && external->device &&
      external->device->backend->host_memory == (type == kDLCPU))
    return OK;
  char name[24];
  snprintf(name, sizeof name, "%s:%d", type == kDLCPU ? "cpu" : "cuda",
           external->any_device ? 0 : place.device_id);
  return context_device(context, name, &external->device);
}

/* If the storage already keeps this memory alive, the tensor is deleted at once. It may hold one of
   our exports of the same memory, and keeping it would make a cycle. Besides, a tensor that is
   imported on every frame would pile up. */
static Status take_tensor(Storage *storage, ReleaseCallback callback) {
  if (storage_is_kept(storage) || storage->exports > 0) {
    if (callback.release) callback.release(callback.data);
  } else if (callback.release) {
    ReleaseCallback *kept = mem_copy(&callback, sizeof callback);
    if (!kept) return FAILED;
    external_add_callback(storage, kept);
  }
  return OK;
}

static Status import(Context *context, const DLTensor *tensor, bool read_only,
                     ReleaseCallback callback, const gg_stream *stream, gg_buffer **out) {
  ExternalMemory external = {.address =
                                 tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                             .read_only = read_only};
  DType dtype;
  gg_buffer *handle;
  TRY(handle_check(stream, context, "stream"));
  TRY(find_dtype(tensor->dtype, &dtype));
  TRY(find_device(context, tensor->device, stream, &external));
  TRY(buffer_external(&external, dtype, tensor->ndim, tensor->shape, tensor->strides, &handle));
  Status status = access_end(handle, stream, true);
  if (status == OK) status = take_tensor(handle->buffer.storage, callback);
  if (status == OK) *out = handle;
  else gg_buffer_release(handle);
  return status;
}

static void return_plain(void *tensor) { ((DLManagedTensor *)tensor)->deleter(tensor); }

gg_status gg_buffer_from_dlpack(gg_context *context, DLManagedTensor *tensor, gg_stream *stream,
                                gg_buffer **out) {
  REQUIRE(context);
  REQUIRE(tensor);
  REQUIRE(out);
  ReleaseCallback callback = {tensor->deleter ? return_plain : NULL, tensor};
  return public_status(
      import(context_behind(context), &tensor->dl_tensor, false, callback, stream, out));
}

/* --- DLPack 1.x --- */

#ifdef DLPACK_MAJOR_VERSION

static void delete_versioned(DLManagedTensorVersioned *tensor) { export_free(tensor->manager_ctx); }

gg_status gg_buffer_to_dlpack_versioned(gg_buffer *buffer, gg_stream *stream,
                                        DLManagedTensorVersioned **out) {
  REQUIRE(buffer);
  REQUIRE(out);
  Export *export;
  DLTensor tensor;
  Status status = export_new(buffer, stream, &export, &tensor);
  if (status != OK) return public_status(status);
  bool read_only = export->storage->read_only || buffer->buffer.layout->repeats;
  export->versioned =
      (DLManagedTensorVersioned){.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                                 .manager_ctx = export,
                                 .deleter = delete_versioned,
                                 .flags = read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
                                 .dl_tensor = tensor};
  *out = &export->versioned;
  return GG_OK;
}

static void return_versioned(void *tensor) {
  ((DLManagedTensorVersioned *)tensor)->deleter(tensor);
}

gg_status gg_buffer_from_dlpack_versioned(gg_context *context, DLManagedTensorVersioned *tensor,
                                          gg_stream *stream, gg_buffer **out) {
  REQUIRE(context);
  REQUIRE(tensor);
  REQUIRE(out);
  if (tensor->version.major != DLPACK_MAJOR_VERSION)
    return public_status(fail("the tensor is of DLPack %u.%u, and gpugraph knows %d.x",
                              tensor->version.major, tensor->version.minor, DLPACK_MAJOR_VERSION));
  ReleaseCallback callback = {tensor->deleter ? return_versioned : NULL, tensor};
  bool read_only = tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY;
  return public_status(
      import(context_behind(context), &tensor->dl_tensor, read_only, callback, stream, out));
}

#else

static gg_status unversioned(void) {
  return public_status(fail("versioned tensors need DLPack 1.0, and gpugraph was built with 0.%d",
                            DLPACK_VERSION / 10));
}

gg_status gg_buffer_to_dlpack_versioned(gg_buffer *buffer, gg_stream *stream,
                                        struct DLManagedTensorVersioned **out) {
  return unversioned();
}

gg_status gg_buffer_from_dlpack_versioned(gg_context *context,
                                          struct DLManagedTensorVersioned *tensor,
                                          gg_stream *stream, gg_buffer **out) {
  return unversioned();
}

#endif
