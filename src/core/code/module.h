/* A source, its kernels, and the code loaded from it on each device that has needed it. */
#ifndef GG_CORE_CODE_MODULE_H
#define GG_CORE_CODE_MODULE_H

#include "compile/serialize.h"
#include "core/buffer/buffer.h"

/* What a storage of code owns. */
typedef struct Code {
  Device *device;
  Program program;
  Program twin; /* on the CPU: the same for a GPU, if it is cross-compiled */
  VECTOR(struct Callable *) callables;
  Handle handle;   /* null on a lost device, where code is compiled but not loaded */
  Digest *initial; /* of what each variable held when it was loaded */
} Code;

/* A module on one device. New code replaces `code`; the storages of the globals stay, and move. */
typedef struct LoadedModule {
  Storage *code;
  Storage **globals; /* one for each of the program's variables; null on a lost device */
} LoadedModule;

static inline const Program *loaded_program(const LoadedModule *loaded) {
  return &((const Code *)loaded->code->owner)->program;
}

typedef struct Kernel Kernel;

typedef struct Module {
  Refs refs;
  Context *context;
  Source source; /* owned */
  bool from_file;
  bool is_builtin;             /* gpugraph wrote it */
  VECTOR(LoadedModule) loaded; /* never empty */
  VECTOR(Kernel *) kernels;    /* those asked for so far */
  Program for_ptx;             /* compiled on request, where no device has any */
} Module;

/* A source with no text is read from its file, whose folder joins the include path. */
Status module_new(Device *device, const Source *source, Module **out);
void module_release(Module *module);

/* Loads it there if need be. The pointer lasts until the module is next loaded anywhere. */
Status module_on_device(Module *module, Device *device, LoadedModule **out);

/* Counts the kernel for the caller. A null name asks for the only one. */
Status module_kernel(Module *module, const char *name, Kernel **out);

/* Makes a buffer over a __device__ or __constant__ variable. */
Status module_global(Module *module, Device *device, const char *name, Buffer *out);

/* Compiles new text, or the file again if `text` is null, and switches all devices or none. */
Status module_reload(Module *module, const char *text, size_t size);

Status module_ptx(Module *module, const Text **out);

#endif
