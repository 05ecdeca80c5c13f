/* A kernel is taken to wait only if the PTX has both its entry and a wait. A variable is
   taken to be written only if the PTX declares one. */
#include "compile/ptx.h"
#include "backend/cuda/nvrtc/pdl.h"
#include "fuzz.h"

Status fuzz(const char *bytes, size_t size) {
  Signature kernel = {.symbol = "k"};
  Program program = {.ptx = {mem_copy(bytes, size), size}, .kernels = {&kernel, 1}};
  pdl_prove(&program);
  const char *ptx = program.ptx.data;
  assert(!kernel.pdl_safe || (strstr(ptx, ".entry k") && strstr(ptx, "griddepcontrol.wait;")));
  PtxGlobals globals = {0};
  assert(ptx_globals(ptx, &globals) == OK);
  for (size_t i = 0; i < globals.count; i++)
    assert(strstr(ptx, ".global") && strstr(ptx, globals.at[i].symbol));
  ptx_globals_free(&globals);
  text_free(&program.ptx);
  return OK;
}
