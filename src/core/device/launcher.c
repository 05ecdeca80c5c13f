#include "core/device/launcher.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)

enum { UNKNOWN_SIZE = -1 };

/* As Open MPI, MPICH and Slurm tell it. Other launchers that use PMIx tell only the rank. */
static long launched_size(void) {
  static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const char *size = getenv(names[i]);
    if (size && *size) return strtol(size, NULL, 10);
  }
  return getenv("PMIX_RANK") ? UNKNOWN_SIZE : 1;
}

static bool host_started_mpi(void) {
  int (*initialized)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "MPI_Initialized");
  int started = 0;
  return initialized && initialized(&started) == 0 && started;
}

/* It is installed beside this library, and is never unloaded. */
static Status load_module(const MpiModule **module) {
  static const char here = 0;
  const char *path = secure_getenv("GPUGRAPH_MPI");
  char beside[PATH_MAX];
  if (!path || !*path) {
    Dl_info own;
    const char *slash = dladdr(&here, &own) ? strrchr(own.dli_fname, '/') : NULL;
    snprintf(beside, sizeof beside, "%.*slibgpugraph-mpi.so",
             slash ? (int)(slash + 1 - own.dli_fname) : 0, slash ? own.dli_fname : "");
    path = beside;
  }
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library && (*module = dlsym(library, NAME_OF(MPI_MODULE)))) return OK;
  return fail("several ranks need gpugraph's MPI module: install an MPI with its headers, such as "
              "libopenmpi-dev, and build gpugraph again (%s)",
              dlerror());
}

static double combine_reals(Combiner combiner, double a, double b) {
  switch (combiner) {
    case COMBINE_SUM: return a + b;
    case COMBINE_PROD: return a * b;
    case COMBINE_MAX: return a > b ? a : b;
    default: return a < b ? a : b;
  }
}

/* Bytes wrap around, and halves are rounded at each step. */
static void combine_narrow(Combiner combiner, DType dtype, const void *from, void *to,
                           size_t count) {
  for (size_t size = dtypes[dtype].size, at = 0; at < count * size; at += size) {
    uint8_t *element = (uint8_t *)to + at;
    double result = combine_reals(combiner, number_real(number_load(dtype, (char *)from + at)),
                                  number_real(number_load(dtype, element)));
    if (size == 1) *element = (uint8_t)(int)result;
    else number_store(number_float(result), dtype, element);
  }
}

Status launcher_join(const MpiModule **module, Membership *membership) {
  long size = host_started_mpi() ? UNKNOWN_SIZE : launched_size();
  const MpiModule *mpi;
  *module = NULL;
  *membership = (Membership){.size = 1};
  if (size == 1) return OK;
  TRY(load_module(&mpi));
  const char *trouble = mpi->join(combine_narrow, membership);
  if (trouble) return fail("%s", trouble);
  if (membership->size > 1) return *module = mpi, OK;
  mpi->leave();
  if (size < 2) return OK;
  return fail("%ld ranks were launched, but MPI finds this one alone: use the launcher of the MPI "
              "that gpugraph was built with, or srun --mpi=pmix",
              size);
}
