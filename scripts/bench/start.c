/* start CUBIN: from process start to a first result, in C. */
#include <stdio.h>
#include <stdlib.h>

#include "launch.h"

static void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  fprintf(stderr, "start: CUDA error %d\n", result);
  exit(1);
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction function;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoad(&module, argv[1]));
  check(cuModuleGetFunction(&function, module, "saxpy"));

  float values[] = {1, 2, 3, 4};
  Saxpy saxpy = {4, 2};
  check(cuMemAlloc(&saxpy.x, sizeof values));
  check(cuMemAlloc(&saxpy.y, sizeof values));
  check(cuMemcpyHtoD(saxpy.x, values, sizeof values));
  check(cuMemsetD32(saxpy.y, 0, 4));
  check(cuLaunchKernel(function, 1, 1, 1, BLOCK, 1, 1, 0, NULL, NULL, PACKED(saxpy)));
  check(cuMemcpyDtoH(values, saxpy.y, sizeof values));
  printf("%g\n", values[3]);
  return fflush(stdout);
}
