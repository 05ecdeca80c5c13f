/* Asks the compiler about kernels and variables. The embedded kernels/reflect.h, included before
   the source, spells each answer into the mangled name of a variable: the carrier. */
#ifndef GG_COMPILE_REFLECT_H
#define GG_COMPILE_REFLECT_H

#include "compile/source/scan.h"

typedef struct Probe {
  char *name;    /* for the Signature or Variable */
  char *address; /* a constant expression: "&ns::blur" */
  char *carrier; /* "&__gg::__carrier<7, ...>", a char *; the number is the probe's index */
  bool is_kernel;
  bool constant;   /* a __constant__ variable */
  bool wanted;     /* one of Source.names, so the compilation fails without it */
  bool unresolved; /* defined more than once (perhaps overloaded), or it did not compile */
} Probe;

typedef VECTOR(Probe) Probes;

/* Fills zeroed `probes`: plain kernels, then the rest of Source.names, then variables. A compiler
   that scanned preprocessed text skips the unresolved ones, or refuses them if they are wanted. */
Status reflect_plan(const Scan *scan, const Source *source, Probes *probes);
/* Adds one that the scan did not see. */
Status reflect_probe(Probes *probes, const char *name, bool is_kernel);
void probes_free(Probes *probes);

/* The index of the probe whose carrier has this mangled name; -1 for any other symbol. */
long reflect_index(const char *mangled);

/* Appends a Signature or a Variable to `program`, from the carrier's mangled name. */
Status reflect_record(const Scan *scan, const Probe *probe, const char *symbol, const char *mangled,
                      Program *program);

/* Whether the scan saw a kernel, or a template of kernels, that `name` could refer to. */
bool reflect_knows(const Scan *scan, const char *name);
/* Fails, saying why the wanted `name` is not a kernel: unknown (with the nearest one), overloaded,
   or a template without fitting arguments. `diagnostics` may be empty. */
Status reflect_refuse(const Scan *scan, const char *name, const char *diagnostics);

#endif
