/* NVRTC takes no PTX, but it hands inline assembly to its assembler as it is. So the module goes in
   as one asm statement, which first closes the kernel around it and last opens another. The cubin
   has those two empty kernels, and otherwise what NVRTC would have made of that PTX.

   nvJitLink takes PTX, but assembles it for linking, where even a division's slow path is a call
   by the full ABI. It is also one more library to find and to load. */
#include "backend/cuda/nvrtc/assemble.h"

typedef VECTOR(const char *) Borrowed;

/* The PTX has its own line information, with which that of the wrapper would clash. */
static Status list_options(const Strings *options, Borrowed *kept) {
  for (size_t i = 0; i < options->count; i++) {
    const char *option = options->at[i];
    if (strcmp(option, "-lineinfo") == 0 || strcmp(option, "--generate-line-info") == 0)
      option = "--ptxas-options=--generate-line-info";
    if (!starts_with(option, "--pre-include=")) TRY(VECTOR_PUSH(*kept, option));
  }
  return OK;
}

static Status compile(const Nvrtc *nvrtc, const char *source, const Borrowed *options,
                      Text *cubin) {
  nvrtcProgram compiled;
  TRY(nvrtc_check(nvrtc, nvrtc->CreateProgram(&compiled, source, "module.cu", 0, NULL, NULL)));
  nvrtcResult result = nvrtc->CompileProgram(compiled, (int)options->count, options->at);
  Status status = result == NVRTC_ERROR_COMPILATION ? OK : nvrtc_check(nvrtc, result);
  if (result == NVRTC_SUCCESS)
    status = nvrtc_fetch(nvrtc, compiled, nvrtc->GetCUBINSize, nvrtc->GetCUBIN, cubin);
  nvrtc->DestroyProgram(&compiled);
  return status;
}

Status assemble(const Nvrtc *nvrtc, const char *ptx, const Strings *options, Text *cubin) {
  static const char header_end[] = "\n.address_size 64";
  const char *module = strstr(ptx, header_end);
  if (!module) return OK;
  Text source = {0};
  Borrowed kept = {0};
  text_put(&source, "extern \"C\" __global__ void __gg_before() { asm volatile(R\"__gg_ptx(ret; }");
  text_put(&source, module + strlen(header_end));
  text_put(&source, "\n.entry __gg_after() {)__gg_ptx\"); }");
  Status status = text_status(&source);
  if (status == OK) status = list_options(options, &kept);
  if (status == OK) status = compile(nvrtc, source.data, &kept, cubin);
  mem_free(kept.at);
  text_free(&source);
  return status;
}
