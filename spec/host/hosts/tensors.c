/* DLPack, with the host as the peer. */
#include <dlpack/dlpack.h>
#include <stdlib.h>

#include "world.h"

static void count_deletion(DLManagedTensor *tensor) { count(tensor->manager_ctx); }

static DLManagedTensor tensor_at(const World *w, void *data, atomic_int *deleted) {
  static int64_t shape[] = {2, 1, N / 2};
  const char *name;
  MUST(gg_context_device(w->context, &name));
  DLDevice device = {kDLCPU, 0};
  if (w->on_gpu) device = (DLDevice){kDLCUDA, (int)strtol(name + strlen("cuda:"), NULL, 10)};
  return (DLManagedTensor){{data, device, 3, {kDLFloat, 32, 1}, shape}, deleted, count_deletion};
}

static DLManagedTensor *export(const World *w, const char *expression) {
  gg_buffer *buffer = get_buffer(w, expression);
  DLManagedTensor *tensor;
  MUST(gg_buffer_to_dlpack(buffer, w->stream, &tensor));
  gg_buffer_release(buffer);
  return tensor;
}

static void *delete_tensor(void *data) {
  DLManagedTensor *tensor = data;
  void *context = current_cuda_context();
  tensor->deleter(tensor);
  EXPECT(current_cuda_context() == context);
  return NULL;
}

static void export_tensor(void) {
  World w = world_open();
  run(&w, "b = gpu.zeros {3, 2, N / 2} launch.slow_set(b, 1) gpu.sync() launch.slow_set(b, 7)");
  DLManagedTensor *tensor = export(&w, "b:at(2)");
  const DLTensor *view = &tensor->dl_tensor;
  EXPECT(own_holds(&w, (char *)view->data + view->byte_offset, 7));
  EXPECT(view->device.device_type == (w.on_gpu ? kDLCUDA : kDLCPU) && view->ndim == 2);
  EXPECT(view->dtype.code == kDLFloat && view->dtype.bits == 32 && view->dtype.lanes == 1);
  EXPECT(view->shape[0] == 2 && view->shape[1] == N / 2);
  EXPECT(view->strides[0] == N / 2 && view->strides[1] == 1);
  run(&w, "assert(b:holders()[1].kind == 'export')");

  DLManagedTensor *empty = export(&w, "gpu.zeros {2, 0}"), *none;
  EXPECT(!empty->dl_tensor.data && empty->dl_tensor.shape[1] == 0);
  delete_tensor(empty);
  DLManagedTensor *pinned = export(&w, "gpu.zeros(1, {pinned = true})");
  EXPECT(pinned->dl_tensor.device.device_type == (w.on_gpu ? kDLCUDAHost : kDLCPU));
  delete_tensor(pinned);
  gg_buffer *variable =
      get_buffer(&w, "gpu.module '__device__ int v; __global__ void k() { v++; }':global 'v'");
  REFUSED(gg_buffer_to_dlpack(variable, NULL, &none), "module's variable");
  gg_buffer_release(variable);

  /* Nothing but the export is left, and that must not hold back the deleter of another tensor. */
  atomic_int deleted = 0;
  DLManagedTensor theirs = tensor_at(&w, own_floats(&w, 0), &deleted);
  gg_buffer *busy;
  MUST(gg_buffer_from_dlpack(w.context, &theirs, w.stream, &busy));
  set_buffer(&w, "busy", busy);
  gg_buffer_release(busy);
  run(&w, "launch.slow_set(busy, 2)");
  world_close(&w);
  EXPECT(deleted == 1 && own_holds(&w, theirs.dl_tensor.data, 2) && own_holds(&w, view->data, 7));
  on_thread(delete_tensor, tensor);
  own_free(&w, theirs.dl_tensor.data);
}

#define REFUSED_WITH(change, words)                                                                \
  do {                                                                                             \
    DLManagedTensor bad = tensor_at(&w, floats, &deleted);                                         \
    bad.dl_tensor.change;                                                                          \
    REFUSED(gg_buffer_from_dlpack(w.context, &bad, w.stream, &buffer), words);                     \
  } while (0)

static void import_tensor(void) {
  World w = world_open();
  float *floats = own_floats(&w, 1), *fives = own_floats(&w, 5);
  atomic_int deleted = 0;
  gg_buffer *buffer;
  REFUSED_WITH(strides = ((int64_t[]){INT64_MAX, 1, 1}), "strides are too large");
  REFUSED_WITH(strides = ((int64_t[]){4, 4, INT64_MIN}), "strides are too large");
  REFUSED_WITH(strides = ((int64_t[]){-(INT64_C(1) << 57), 4, 1}), "before the address");
  REFUSED_WITH(shape = ((int64_t[]){2, -1, 2}), "negative");
  REFUSED_WITH(dtype.lanes = 4, "4 lanes");
  REFUSED_WITH(dtype.bits = 8, "8 bits");
  REFUSED_WITH(device.device_type = kDLROCM, "neither CPU nor CUDA");
  REFUSED_WITH(device = ((DLDevice){kDLCUDA, 999}), "cuda:999");
  REFUSED_WITH(byte_offset = 1, "not aligned");
  REFUSED_WITH(data = NULL, "address is null");
  EXPECT(deleted == 0);

  run(&w, "launch.add(gpu.zeros(N), 1) gpu.sync()");
  DLManagedTensor tensor = tensor_at(&w, floats, &deleted), again;
  tensor.dl_tensor.byte_offset = BYTES;
  own_slow_copy(&w, floats + N, fives);
  MUST(gg_buffer_from_dlpack(w.context, &tensor, w.stream, &buffer));
  set_buffer(&w, "b", buffer);
  run(&w, "launch.add(b, 1) assert(table.concat(b.shape, ' ') == '2 1 4' and b[1] == 6)");
  EXPECT(own_holds(&w, floats, 1) && own_holds(&w, floats + N, 6));
  gg_buffer_release(buffer);

  again = tensor;
  again.dl_tensor.strides = (int64_t[]){N / 2, 12345, 1};
  MUST(gg_buffer_from_dlpack(w.context, &again, NULL, &buffer));
  EXPECT(deleted == 1);
  run(&w, "launch.slow_set(b, 7) b:close()");
  EXPECT(holds(buffer, 7) && deleted == 1);
  gg_buffer_release(buffer);
  EXPECT(deleted == 2);

  tensor = tensor_at(&w, NULL, &deleted);
  tensor.dl_tensor.shape = (int64_t[]){2, 0, 3};
  MUST(gg_buffer_from_dlpack(w.context, &tensor, NULL, &buffer));
  gg_buffer_release(buffer);
  EXPECT(deleted == 3);
  tensor = tensor_at(&w, floats, NULL);
  tensor.deleter = NULL;
  tensor.dl_tensor.ndim = 0;
  tensor.dl_tensor.shape = NULL;
  MUST(gg_buffer_from_dlpack(w.context, &tensor, NULL, &buffer));
  set_buffer(&w, "b", buffer);
  run(&w, "assert(#b.shape == 0 and b:item() == 1)");
  gg_buffer_release(buffer);
  world_close(&w);
  own_free(&w, floats);
  own_free(&w, fives);
}

static void come_back(const World *w, const char *expression) {
  gg_buffer *back;
  MUST(gg_buffer_from_dlpack(w->context, export(w, expression), w->stream, &back));
  set_buffer(w, "back", back);
  gg_buffer_release(back);
}

static void round_trip(void) {
  World w = world_open();
  run(&w, "return 'bool', 'int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'uint32',"
          "'uint64', 'float16', 'bfloat16', 'float32', 'float64', 'complex64', 'complex128'");
  while (lua_gettop(w.L) > 0) {
    lua_setglobal(w.L, "dtype");
    come_back(&w, "gpu.empty(3, dtype)");
    run(&w, "assert(back.dtype == dtype and #back == 3)");
  }
  run(&w, "b = gpu.zeros {2, N}");
  come_back(&w, "b:at(2)");
  run(&w, "local g = gpu.graph(function() launch.slow_set(b, 7) launch.add(back, 1) end)"
          "assert(#g.nodes[2]:dependencies() == 1) g:replay()"
          "assert(b[N] == 7 and b[N + 1] == 8) g:close() assert(#b:holders() == 0)"
          "b = gpu.zeros(N, {device = 'cpu:1'})");
  come_back(&w, "b");
  run(&w, "assert(back.device.name == 'cpu:1')");

  gg_buffer_info info = floats_at(own_floats(&w, 0));
  gg_buffer *external;
  MUST(gg_buffer_wrap(w.context, &info, NULL, NULL, &external));
  set_buffer(&w, "b", external);
  gg_buffer_release(external);
  come_back(&w, "b");
  run(&w, "assert(#b:holders() == 0)");
  world_close(&w);
  own_free(&w, info.address);
}

static void export_views(void) {
  World w = world_open();
  run(&w, "b = gpu.arange(12):reshape {3, 4}");
  gg_buffer *whole = get_buffer(&w, "b");
  DLManagedTensor *tensor = export(&w, "b[{{3, 1, -2}, {2, 4}}]:transpose()");
  const DLTensor *view = &tensor->dl_tensor;
  EXPECT(view->data == (float *)address_of(whole) + 9);
  EXPECT(view->shape[0] == 3 && view->shape[1] == 2);
  EXPECT(view->strides[0] == 1 && view->strides[1] == -8);
  delete_tensor(tensor);
  gg_buffer_release(whole);
  come_back(&w, "b:flip():at(2, {axis = 2})");
  run(&w, "assert(table.concat(back:totable(), ' ') == '10.0 6.0 2.0')"
          "back:copy_from {-1, -2, -3} assert(b:get(3, 3) == -1 and b:get(1, 3) == -3)");
  come_back(&w, "b:at(1):broadcast {2, 4}");
  EXPECT(raises(&w, "back:fill(1)", "elements repeat"));
#ifdef DLPACK_MAJOR_VERSION
  DLManagedTensorVersioned *marked;
  gg_buffer *repeating = get_buffer(&w, "back"), *back;
  MUST(gg_buffer_to_dlpack_versioned(repeating, NULL, &marked));
  EXPECT(marked->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  MUST(gg_buffer_from_dlpack_versioned(w.context, marked, NULL, &back));
  gg_buffer_release(back);
  gg_buffer_release(repeating);
#endif
  world_close(&w);
}

static void import_views(void) {
  World w = world_open();
  float *floats = own_floats(&w, 1);
  atomic_int deleted = 0;
  gg_buffer *odd, *other;
  DLManagedTensor backwards = tensor_at(&w, floats + 2 * N - 1, &deleted);
  backwards.dl_tensor.strides = (int64_t[]){-N, 0, -2};
  DLManagedTensor even = backwards;
  even.dl_tensor.data = floats + 2 * N - 2;
  MUST(gg_buffer_from_dlpack(w.context, &backwards, w.stream, &odd));
  REFUSED(gg_buffer_from_dlpack(w.context, &even, NULL, &other), "partly overlap");
  set_buffer(&w, "b", odd);
  gg_buffer_release(odd);
  run(&w, "b:copy_from {1, 2, 3, 4, 5, 6, 7, 8} b[{1}] = 9 gpu.sync() b:close()");
  MUST(gg_context_sync(w.context));
  EXPECT(deleted == 1);

  DLManagedTensor all = tensor_at(&w, floats, &deleted);
  all.dl_tensor.shape = (int64_t[]){1, 1, 2 * (int64_t)N};
  MUST(gg_buffer_from_dlpack(w.context, &all, NULL, &other));
  set_buffer(&w, "b", other);
  gg_buffer_release(other);
  run(&w, "assert(b:bytes() == gpu.buffer {1,8,1,7,1,6,1,5, 1,9,1,9,1,9,1,9}:bytes())");
  MUST(gg_buffer_from_dlpack(w.context, &even, NULL, &other));
  EXPECT(deleted == 2);
  float values[N];
  MUST(gg_buffer_read(other, 0, values, sizeof values));
  for (int i = 0; i < N; i++) EXPECT(values[i] == 1);
  gg_buffer_release(other);
  world_close(&w);
  own_free(&w, floats);
}

static int try_handle(lua_State *L) {
  EXPECT(!gg_lua_tobuffer(L, 1) && SAYS("temporary") && SAYS("clone"));
  return 0;
}

static void view_handles(void) {
  World w = world_open();
  run(&w, "b = gpu.arange(6):reshape {2, 3}");
  gg_buffer *turned = get_buffer(&w, "b:transpose()");
  gg_buffer *twice = get_buffer(&w, "b:broadcast {2, 2, 3}");
  gg_buffer_info info;
  float values[3];
  REFUSED(gg_buffer_describe(turned, &info), "not contiguous");
  MUST(gg_buffer_read(turned, sizeof(float), values, sizeof values));
  EXPECT(values[0] == 3 && values[1] == 1 && values[2] == 4);
  MUST(gg_buffer_write(turned, 3 * sizeof(float), values, sizeof values));
  run(&w, "assert(b:bytes() == gpu.buffer {0, 1, 1, 3, 3, 4}:bytes())");
  REFUSED(gg_buffer_read(turned, 1, values, sizeof(float)), "whole elements");
  REFUSED(gg_buffer_write(twice, 0, values, sizeof(float)), "elements repeat");
  REFUSED(gg_buffer_begin_access(twice, NULL, GG_WRITE), "elements repeat");
  gg_buffer_release(turned);
  gg_buffer_release(twice);
  lua_register(w.L, "try_handle", try_handle);
  run(&w, "gpu.graph(function() try_handle(b:astype 'int32') end)");
  world_close(&w);
}

#ifdef DLPACK_MAJOR_VERSION
static void count_versioned(DLManagedTensorVersioned *tensor) { count(tensor->manager_ctx); }
#endif

static void versioned(void) {
  World w = world_open();
  float *floats = own_floats(&w, 3);
  gg_buffer_info info = floats_at(floats);
  gg_buffer *buffer;
  DLManagedTensor *plain;
  struct DLManagedTensorVersioned *ours;
  info.read_only = true;
  MUST(gg_buffer_wrap(w.context, &info, NULL, NULL, &buffer));
  REFUSED(gg_buffer_to_dlpack(buffer, NULL, &plain), "read-only");
#ifdef DLPACK_MAJOR_VERSION
  MUST(gg_buffer_to_dlpack_versioned(buffer, w.stream, &ours));
  EXPECT(ours->version.major == 1 && ours->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT(own_holds(&w, ours->dl_tensor.data, 3));
  gg_buffer_release(buffer);
  ours->deleter(ours);

  atomic_int deleted = 0;
  DLManagedTensorVersioned theirs = {{2, 0},
                                     &deleted,
                                     count_versioned,
                                     DLPACK_FLAG_BITMASK_READ_ONLY,
                                     tensor_at(&w, floats, NULL).dl_tensor};
  REFUSED(gg_buffer_from_dlpack_versioned(w.context, &theirs, NULL, &buffer), "DLPack 2.0");
  EXPECT(deleted == 0); /* it is still the caller's */
  theirs.version = (DLPackVersion){1, 99};
  MUST(gg_buffer_from_dlpack_versioned(w.context, &theirs, NULL, &buffer));
  EXPECT(holds(buffer, 3) && deleted == 0);
  REFUSED(gg_buffer_write(buffer, 0, "", 1), "read-only");
  gg_buffer_release(buffer);
  EXPECT(deleted == 1);
#else
  REFUSED(gg_buffer_to_dlpack_versioned(buffer, w.stream, &ours), "need DLPack 1.0");
  gg_buffer_release(buffer);
#endif
  world_close(&w);
  own_free(&w, floats);
}

const Scenario tensor_scenarios[] = {{"export", export_tensor},      {"import", import_tensor},
                                     {"round_trip", round_trip},     {"export_views", export_views},
                                     {"import_views", import_views}, {"view_handles", view_handles},
                                     {"versioned", versioned},       {NULL, NULL}};
