/* A kernel is taken to wait only if the PTX has both its entry and a wait. A variable is
   taken to be written only if the PTX declares one. A kernel is callable only if it has an entry,
   and then it has a footprint and can be written out. */
#include "compile/ptx.h"
#include "backend/cuda/nvrtc/pdl.h"
#include "compile/callable/footprint.h"
#include "fuzz.h"

static void read_callable(const char *ptx, bool trusted) {
  Parameter parameters[] = {{.kind = PARAMETER_POINTER, .size = 8},
                            {.kind = PARAMETER_SCALAR, .dtype = DT_INT32, .offset = 8, .size = 4}};
  Signature kernel = {.symbol = "m", .parameters = {parameters, 2}, .size = 12};
  const uint32_t arguments[3] = {0, 0, 1000}, extents[COORDINATES] = {32, 2, 1, 5, 1, 1};
  Callable *callable;
  assert(callable_new(ptx, &kernel, trusted, &callable) == OK);
  if (!callable->refusal) {
    const Footprint *footprint;
    Text text = {0};
    assert(strstr(ptx, ".entry ") &&
           callable_footprint(callable, extents, arguments, &footprint) == OK);
    callable_write_asm(callable, &text);
    assert(strstr(text_string(&text), "gg_end:"));
    text_free(&text);
  }
  callable_free(callable);
}

Status fuzz(const char *bytes, size_t size) {
  Signature kernel = {.symbol = "k"};
  Program program = {.ptx = {mem_copy(bytes, size), size}, .kernels = {&kernel, 1}};
  pdl_prove(&program);
  const char *ptx = program.ptx.data;
  bool waits = strstr(ptx, "griddepcontrol.wait;") || strstr(ptx, "// gg_places_wait");
  assert(!kernel.pdl_safe || (strstr(ptx, ".entry k") && waits));
  Text better = {0};
  assert(pdl_rewrite(ptx, &better) == OK);
  text_free(&better);
  PtxGlobals globals = {0};
  assert(ptx_globals(ptx, &globals) == OK);
  for (size_t i = 0; i < globals.count; i++)
    assert(strstr(ptx, ".global") && strstr(ptx, globals.at[i].symbol));
  ptx_globals_free(&globals);
  read_callable(ptx, size % 2);
  text_free(&program.ptx);
  return OK;
}
