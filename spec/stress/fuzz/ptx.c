/* A kernel is taken to wait only if the PTX has both its entry and a wait. */
#include "backend/cuda/nvrtc/pdl.h"
#include "fuzz.h"

Status fuzz(const char *bytes, size_t size) {
  Signature kernel = {.symbol = "k"};
  Program program = {.ptx = {mem_copy(bytes, size), size}, .kernels = {&kernel, 1}};
  pdl_prove(&program);
  const char *ptx = program.ptx.data;
  assert(!kernel.pdl_safe || (strstr(ptx, ".entry k") && strstr(ptx, "griddepcontrol.wait;")));
  text_free(&program.ptx);
  return OK;
}
