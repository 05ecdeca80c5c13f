/* With programmatic dependent launch (PDL), a kernel may start while the kernels before it still
   run, and must execute griddepcontrol.wait before it touches their memory. We insert that
   instruction at the top of each kernel's source. But the scan can miss a kernel, and the compiler
   can move code, so a kernel counts as safe only if its PTX shows that:

   - the wait comes first, after nothing but instructions that neither branch nor touch memory that
     another kernel can see;
   - it has no load that assumes constant memory, such as ld.global.nc; and
   - it makes no call, if any device function in the module has such a load.

   The tests are textual and err towards "unsafe", which only costs the kernel its early start. */
#include "backend/cuda/nvrtc/pdl.h"

#include <stdlib.h>
#include <string.h>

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

/* An .entry or a .func of the PTX, up to the next one. A mere declaration has an empty body. */
typedef struct Routine {
  const char *symbol; /* of an entry, or null */
  const char *body, *end;
} Routine;

static const char *find(const char *from, const char *end, const char *word) {
  return memmem(from, (size_t)(end - from), word, strlen(word));
}

static const char *next_header(const char *line) {
  for (const char *end; *line; line = end + (*end == '\n')) {
    end = line + strcspn(line, "\n");
    if (*line == '.' && (find(line, end, ".entry ") || find(line, end, ".func "))) break;
  }
  return line;
}

static bool next_routine(Routine *routine) {
  const char *header = next_header(routine->end), *line_end = header + strcspn(header, "\n");
  if (!*header) return false;
  const char *entry = find(header, line_end, ".entry "), *opening = header + strcspn(header, "{;");
  routine->symbol = entry ? entry + strlen(".entry ") : NULL;
  routine->end = next_header(line_end);
  routine->body = *opening == '{' && opening < routine->end ? opening + 1 : routine->end;
  return true;
}

/* These loads assume that memory does not change while the kernel runs, which is false under PDL:
   the assembler may move them above the wait, and their caches may be stale. */
static bool assumes_constancy(const Routine *routine) {
  static const char *const marks[] = {".nc", ".const", "ldu.", "tex.", "tld4.", "suld."};
  for (size_t i = 0; i < COUNT_OF(marks); i++)
    if (find(routine->body, routine->end, marks[i])) return true;
  return false;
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
static bool waits_first(const Routine *entry) {
  for (const char *at = entry->body; (at += strspn(at, " \t\n;")) < entry->end;) {
    if (starts_with(at, "griddepcontrol.wait;")) return true;
    bool comment = starts_with(at, "//");
    if (!comment && !is_private(at)) return false;
    at += strcspn(at, comment ? "\n" : ";\n");
  }
  return false;
}

void pdl_prove(Program *program) {
  const char *ptx = text_string(&program->ptx);
  bool unsafe_callees = false;
  for (Routine routine = {.end = ptx}; next_routine(&routine);)
    unsafe_callees |= !routine.symbol && assumes_constancy(&routine);
  for (Routine entry = {.end = ptx}; next_routine(&entry);) {
    if (!entry.symbol || !waits_first(&entry) || assumes_constancy(&entry)) continue;
    if (unsafe_callees && find(entry.body, entry.end, "call")) continue;
    size_t size = strcspn(entry.symbol, "( \n");
    for (size_t i = 0; i < program->kernels.count; i++) {
      Signature *kernel = &program->kernels.at[i];
      kernel->pdl_safe |= strncmp(kernel->symbol, entry.symbol, size) == 0 && !kernel->symbol[size];
    }
  }
}
