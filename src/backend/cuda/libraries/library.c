#include "backend/cuda/libraries/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/loader/toolkit.h"

static GpuLibrary *const libraries[] = {[LIBRARY_BLAS] = &cublas_library,
                                        [LIBRARY_FFT] = &cufft_library,
                                        [LIBRARY_SPARSE] = &cusparse_library,
                                        [LIBRARY_SOLVER] = &cusolver_library};

static Status open_file(GpuLibrary *library) {
  const char *named = secure_getenv(library->variable);
  void *file =
      named && *named ? dlopen(named, RTLD_LAZY) : toolkit_open(library->file, cu.version / 1000);
  if (!file) return fail("%s", dlerror());
  TRY(entry_points_find(file, library->entry_names, library->entry_points));
  library->loaded = true;
  return OK;
}

static Status load(GpuLibrary *library) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  Status status = library->loaded ? OK : open_file(library);
  pthread_mutex_unlock(&lock);
  if (status == OK) return OK;
  return fail("%s needs %s on a GPU: install it with the CUDA Toolkit, 12 or later, or set %s to "
              "the library's path (%s)",
              library->user, library->name, library->variable, error_message());
}

/* A library reports an earlier kernel's fault as its own failure, so the driver is asked first.
   When there is no room for its code, it says that it did not start or that a kernel failed. */
static Status check_library(const GpuHandle *handle, int status, const char *action) {
  const GpuLibrary *library = handle->library;
  if (status <= 0) return check((CUresult)-status, action);
  TRY(check(cu.StreamSynchronize(handle->gpu->internal_stream), action));
  char number[32];
  snprintf(number, sizeof number, "its status is %d", status);
  const char *why = library->explain ? (*library->explain)(status) : number;
  if (status == library->out_of_memory || memory_is_scarce())
    return fail_as(EXHAUSTED, "%s cannot %s: out of memory (%s)", library->name, action, why);
  return fail("%s cannot %s: %s", library->name, action, why);
}

static Status run(void *data, void *stream, const void *arguments) {
  GpuHandle *handle = data;
  Problem problem;
  memcpy(&problem, arguments, sizeof problem);
  return check_library(handle, handle->library->run(handle, stream, &problem), "do its work");
}

Status cuda_library_open(Handle device, const Problem *problem, Call *call) {
  GpuLibrary *library = libraries[problem->library];
  TRY(load(library));
  GpuHandle *handle = mem_copy(&(GpuHandle){library, device}, sizeof *handle);
  if (!handle) return FAILED;
  Status status = gpu_enter(device);
  if (status == OK)
    status = gpu_leave(check_library(handle, library->create(handle, problem), "start"));
  if (status == OK) *call = (Call){run, handle};
  else cuda_library_close(device, handle);
  return status;
}

Status cuda_library_workspace(Handle device, Handle library, const Problem *problem,
                              size_t *bytes) {
  GpuHandle *handle = library;
  TRY(gpu_enter(device));
  return gpu_leave(
      check_library(handle, handle->library->measure(handle, problem, bytes), "plan its work"));
}

void cuda_library_close(Handle device, Handle library) {
  GpuHandle *handle = library;
  if (handle->exists && gpu_try_enter(device)) {
    handle->library->destroy(handle);
    gpu_leave(OK);
  }
  mem_free(handle);
}

cudaDataType data_type(DType dtype) {
  switch (dtype) {
    case DT_FLOAT16: return CUDA_R_16F;
    case DT_BFLOAT16: return CUDA_R_16BF;
    case DT_FLOAT32: return CUDA_R_32F;
    case DT_COMPLEX64: return CUDA_C_32F;
    case DT_COMPLEX128: return CUDA_C_64F;
    default: return CUDA_R_64F;
  }
}
