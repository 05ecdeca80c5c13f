/* With programmatic dependent launch (PDL), a kernel may start while the kernels before it still
   run, and must execute griddepcontrol.wait before it touches their memory. We insert that
   instruction at the top of each kernel's source. But the scan can miss a kernel, and the compiler
   can move code, so a kernel counts as safe only if its PTX shows that:

   - the wait comes first, after nothing but instructions that neither branch nor touch memory that
     another kernel can see;
   - it has no load that assumes constant memory, such as ld.global.nc, but of the math library's
     tables; and
   - it makes no call, if any device function in the module has such a load.

   A kernel of our own may promise to place the wait itself, in place of the first test.

   The tests are textual and err towards "unsafe", which only costs the kernel its early start. They
   are made on the PTX that runs, so they take nothing on trust from the rewrite in coherent.c. */
#include "backend/cuda/nvrtc/pdl.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cuda/nvrtc/coherent.h"
#include "backend/cuda/nvrtc/tables.h"

typedef VECTOR(size_t) Offsets;

static int by_offset(const void *a, const void *b) {
  size_t x = *(const size_t *)a, y = *(const size_t *)b;
  return (x > y) - (x < y);
}

static Status list_bodies(const Scan *scan, const Text *text, Offsets *bodies) {
  for (size_t i = 0; i < scan->kernels.count; i++) {
    size_t offset = scan->kernels.at[i].body - (uintptr_t)text->data;
    if (offset < text->size) TRY(VECTOR_PUSH(*bodies, offset));
  }
  if (bodies->count) qsort(bodies->at, bodies->count, sizeof(size_t), by_offset);
  return OK;
}

Status pdl_insert(const Scan *scan, Text *text) {
  Offsets bodies = {0};
  Status status = list_bodies(scan, text, &bodies);
  if (status == OK && bodies.count) {
    Text out = {0};
    size_t copied = 0;
    for (size_t i = 0; i < bodies.count; copied = bodies.at[i++]) {
      text_add(&out, text->data + copied, bodies.at[i] - copied);
      text_put(&out, " __GG_WAIT ");
    }
    text_add(&out, text->data + copied, text->size - copied);
    text_free(text);
    *text = out;
    status = text_status(text);
  }
  mem_free(bodies.at);
  return status;
}

/* These loads assume that memory does not change while the kernel runs, which is false under PDL:
   the assembler may move them above the wait, and their caches may be stale. */
static bool has_fixed_constancy(const PtxFunction *function) {
  static const char *const marks[] = {".const", "ldu.", "tex.", "tld4.", "suld."};
  for (size_t i = 0; i < COUNT_OF(marks); i++)
    if (ptx_find(function->body, marks[i])) return true;
  return false;
}

/* So does a load with `.nc`, which is harmless only in a table. Each in the text must be accounted
   for, so one that we misread counts as harmful. */
static Status assumes_constancy(const PtxFunction *function, bool *assumes) {
  size_t marks = 0;
  for (PtxText rest = function->body; (rest.at = ptx_find(rest, ".nc")); rest.at++) marks++;
  *assumes = has_fixed_constancy(function);
  if (*assumes || !marks) return OK;
  Statements statements = {0};
  Map pointers = {0};
  Status status = ptx_read_statements(function, &statements);
  if (status == OK) status = tables_find(&statements, &pointers);
  for (size_t i = 0; i < statements.count; i++)
    marks -= word_contains(statements.at[i].opcode, ".nc") &&
             !loads_data_incoherently(&statements.at[i], &pointers);
  *assumes = marks > 0;
  map_free(&pointers);
  mem_free(statements.at);
  return status;
}

/* Whether the statement neither branches nor touches what another kernel could. */
static bool is_private(const char *statement) {
  static const char *const known[] = {
      "ld.param.", "st.local.", "mov.",   "cvta.",   "cvt.",   "add.",  "mul.",
      "and.",      "or.",       "shl.",   "shr.",    "bfe.",   "prmt.", "setp.",
      "selp.",     ".reg",      ".local", ".shared", ".loc\t", ".loc ", ".pragma"};
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (starts_with(statement, known[i])) return true;
  size_t size = strcspn(statement, " \t;:\n");
  return statement[size] == ':' && statement[size + 1] == '\n'; /* a label */
}

/* Every thread must wait, even one with nothing to do: the next kernel waits only for this one, and
   takes its end to mean that all earlier ones have ended too. */
static bool waits_first(const PtxFunction *entry) {
  for (const char *at = entry->body.at; (at += strspn(at, " \t\n;")) < entry->body.end;) {
    if (starts_with(at, "griddepcontrol.wait;")) return true;
    if (starts_with(at, "// gg_places_wait")) return true; /* see kernels/early.h */
    bool comment = starts_with(at, "//");
    if (!comment && !is_private(at)) return false;
    at += strcspn(at, comment ? "\n" : ";\n");
  }
  return false;
}

/* Counts the kernels that `ptx` proves safe, and marks them in `program` if there is one. */
static Status prove(const char *ptx, Program *program, size_t *count) {
  bool unsafe_callees = false, assumes;
  for (PtxFunction function = {.body.end = ptx}; !unsafe_callees && ptx_next_function(&function);)
    if (!function.symbol) TRY(assumes_constancy(&function, &unsafe_callees));
  for (PtxFunction entry = {.body.end = ptx}; ptx_next_function(&entry);) {
    if (!entry.symbol || !waits_first(&entry)) continue;
    TRY(assumes_constancy(&entry, &assumes));
    if (assumes || (unsafe_callees && ptx_find(entry.body, "call"))) continue;
    ++*count;
    for (size_t i = 0; program && i < program->kernels.count; i++) {
      Signature *kernel = &program->kernels.at[i];
      kernel->pdl_safe |= ptx_is_entry(&entry, kernel->symbol);
    }
  }
  return OK;
}

Status pdl_prove(Program *program) {
  return prove(text_string(&program->ptx), program, &(size_t){0});
}

Status pdl_rewrite(const char *ptx, Text *better) {
  if (!strstr(ptx, ".nc")) return OK;
  const char *copied = ptx;
  for (PtxFunction function = {.body.end = ptx}; ptx_next_function(&function);) {
    if (has_fixed_constancy(&function) || (function.symbol && !waits_first(&function))) continue;
    text_add(better, copied, (size_t)(function.body.at - copied));
    TRY(coherent_rewrite(&function, better));
    copied = function.body.end;
  }
  text_put(better, copied);
  TRY(text_status(better));
  size_t before = 0, after = 0;
  TRY(prove(ptx, NULL, &before));
  TRY(prove(better->data, NULL, &after));
  if (after <= before) text_free(better);
  return OK;
}
