#include "backend/cpu/libraries/library.h"

static const CpuLibrary *const libraries[] = {[LIBRARY_BLAS] = &cpu_gemm,
                                              [LIBRARY_FFT] = &cpu_fft,
                                              [LIBRARY_SPARSE] = &cpu_sparse,
                                              [LIBRARY_SOLVER] = &cpu_solver};

static Status run(void *data, void *stream, const void *arguments) {
  const CpuHandle *handle = data;
  handle->library->run(handle, arguments);
  return OK;
}

Status cpu_library_open(Handle device, const Problem *problem, Call *call) {
  const CpuLibrary *library = libraries[problem->library];
  CpuHandle *handle =
      mem_copy(&(CpuHandle){library, ((CpuDevice *)device)->threads}, sizeof *handle);
  if (!handle) return FAILED;
  Status status = library->create ? library->create(handle, problem) : OK;
  if (status == OK) *call = (Call){run, handle};
  else cpu_library_close(device, handle);
  return status;
}

Status cpu_library_workspace(Handle device, Handle library, const Problem *problem, size_t *bytes) {
  const CpuHandle *handle = library;
  *bytes = handle->library->measure ? handle->library->measure(handle, problem) : 0;
  return OK;
}

void cpu_library_close(Handle device, Handle library) {
  CpuHandle *handle = library;
  if (handle->library->destroy) handle->library->destroy(handle);
  mem_free(handle);
}
