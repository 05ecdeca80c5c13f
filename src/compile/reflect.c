/* Reflection learns a kernel's parameter types from the compiler itself, so that typedefs,
   templates and the layout of structs are right without our parsing C++, and without running any
   code.

   For each kernel or variable that the scan found, a probe names an instance of the variable
   template __gg::__carrier, whose arguments depend on the decltype of its address. The templates in
   kernels/reflect.h turn each parameter's type into a 64-bit word, and those words end up as
   template arguments, in decimal, in the instance's mangled name. NVRTC gives that name for a name
   expression, and on the CPU it is in the object's symbol table.

   A word has the element's kind in bits 0-7, its bytes in 8-15 and its lanes in 16-19, then flags
   in 20-23, an alignment in 24-39 and the size from 40 up. Offsets follow from sizes and
   alignments. After those words comes one more for each parameter, a digest of its fields' types.
   The spelling of types comes from demangling, and the names of parameters and fields from the
   scan. Last, after the first word once more, comes what is inside the parameters: see members.c.
 */
#include "compile/reflect.h"

#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "compile/demangle.h"
#include "compile/members.h"

/* These agree with kernels/reflect.h. */
static const char CARRIER[] = "_ZN4__gg9__carrierILi", FIRST_WORD[] = "Ly7777777777777777777E";
enum { READ_ONLY = 1 << 21, REFERENCE = 1 << 22, FIELDS_UNSEEN = 1 };

typedef VECTOR(uint64_t) Words;

/* "blur(float *, int)" picks an overload. */
static void put_address(Text *text, const char *name) {
  size_t stem = strcspn(name, "(<"), size = strlen(name);
  bool is_cast = stem == 0 || starts_with(name, "static_cast");
  if (is_cast || *name == '&') text_put(text, name);
  else if (name[size - 1] != ')') text_format(text, "&%s", name);
  else {
    for (int depth = 0; stem < size && (depth > 0 || name[stem] != '('); stem++)
      depth += (name[stem] == '<') - (name[stem] == '>');
    text_format(text, "static_cast<void (*)%s>(&%.*s)", name + stem, (int)stem, name);
  }
}

static void probe_free(Probe *probe) {
  mem_free(probe->name);
  mem_free(probe->address);
  mem_free(probe->carrier);
}

static Status add_probe(Probes *probes, const char *name, const char *full, bool is_kernel) {
  Text address = {0}, carrier = {0};
  put_address(&address, full);
  text_format(&carrier, "&__gg::__carrier<%zu, __gg::%s<decltype(%s)>::__type>", probes->count,
              is_kernel ? "__of_kernel" : "__of_variable", text_string(&address));
  Probe probe = {mem_string(name), address.data, carrier.data, is_kernel};
  if (probe.name && text_status(&address) == OK && text_status(&carrier) == OK &&
      VECTOR_PUSH(*probes, probe) == OK)
    return OK;
  probe_free(&probe);
  return FAILED;
}

Status reflect_probe(Probes *probes, const char *name, bool is_kernel) {
  return add_probe(probes, name, name, is_kernel);
}

void probes_free(Probes *probes) {
  for (size_t i = 0; i < probes->count; i++) probe_free(&probes->at[i]);
  mem_free(probes->at);
  *probes = (Probes){0};
}

/* `probes` has been reserved in full, so the pointers in `known` stay valid. */
static Status find_or_add(Probes *probes, Map *known, const char *name, const char *full,
                          bool is_kernel, Probe **probe) {
  uint64_t key = key_of_string(name) ^ (is_kernel ? 0 : 2);
  if ((*probe = map_get(known, key))) return OK;
  TRY(add_probe(probes, name, full, is_kernel));
  *probe = &probes->at[probes->count - 1];
  return map_set(known, key, *probe);
}

/* Code that loads a compiled module knows an extern "C" kernel without its namespaces. */
static const char *full_name(const Scan *scan, const char *name) {
  const char *full = name;
  for (size_t i = 0; i < scan->kernels.count; i++) {
    const Declared *kernel = &scan->kernels.at[i];
    const char *colon = strrchr(kernel->name, ':');
    if (strcmp(kernel->name, name) == 0) return name;
    if (kernel->is_c && colon && strcmp(colon + 1, name) == 0) full = kernel->name;
  }
  return full;
}

static Status plan(const Scan *scan, const Source *source, Probes *probes, Map *known) {
  Probe *probe;
  TRY(VECTOR_RESERVE(*probes, scan->kernels.count + source->names.count + scan->variables.count));
  for (size_t i = 0; i < scan->kernels.count; i++) {
    const Declared *kernel = &scan->kernels.at[i];
    if (kernel->is_template || kernel->in_macro) continue;
    size_t before = probes->count;
    TRY(find_or_add(probes, known, kernel->name, kernel->name, true, &probe));
    probe->unresolved = probes->count == before;
  }
  for (size_t i = 0; i < source->names.count; i++) {
    const char *name = source->names.at[i];
    if (!*name || strpbrk(name, "\n\r;{}#\"\\") || strstr(name, "/*") || strstr(name, "//"))
      return fail("'%s' is not the name of a kernel", name);
    TRY(find_or_add(probes, known, name, full_name(scan, name), true, &probe));
    probe->wanted = true;
  }
  for (size_t i = 0; i < scan->variables.count; i++) {
    if (scan->variables.at[i].in_macro) continue;
    const char *name = scan->variables.at[i].name;
    TRY(find_or_add(probes, known, name, name, false, &probe));
    probe->constant = scan->variables.at[i].constant;
  }
  return OK;
}

Status reflect_plan(const Scan *scan, const Source *source, Probes *probes) {
  Map known = {0};
  Status status = plan(scan, source, probes, &known);
  map_free(&known);
  return status;
}

long reflect_index(const char *mangled) {
  if (strncmp(mangled, CARRIER, sizeof CARRIER - 1) != 0) return -1;
  return strtol(mangled + sizeof CARRIER - 1, NULL, 10);
}

/* Whether `name`, with any arguments after it, refers to `kernel`. */
static bool refers_to(const char *name, const Declared *kernel) {
  name += strspn(name, "&:");
  size_t size = strcspn(name, "<( ");
  return !kernel->in_macro && strncmp(name, kernel->name, size) == 0 && !kernel->name[size];
}

bool reflect_knows(const Scan *scan, const char *name) {
  for (size_t i = 0; i < scan->kernels.count; i++)
    if (refers_to(name, &scan->kernels.at[i])) return true;
  return *name == '(' || starts_with(name, "static_cast");
}

/* Offers a name as a suggestion, both whole and without its namespaces. */
static void offer_kernel(Suggestion *nearest, const char *name) {
  const char *colon = strrchr(name, ':');
  Suggestion part = {.word = nearest->word};
  suggest_offer(nearest, name);
  if (colon) suggest_offer(&part, colon + 1);
  if (!part.best[0] || part.distance >= nearest->distance || strlen(name) >= sizeof part.best)
    return;
  memcpy(nearest->best, name, strlen(name) + 1);
  nearest->distance = part.distance;
}

Status reflect_refuse(const Scan *scan, const char *name, const char *diagnostics) {
  size_t plain = 0, templates = 0;
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < scan->kernels.count; i++) {
    const Declared *kernel = &scan->kernels.at[i];
    if (refers_to(name, kernel)) ++*(kernel->is_template ? &templates : &plain);
    else if (!kernel->in_macro) offer_kernel(&nearest, kernel->name);
  }
  if (!reflect_knows(scan, name)) return fail_unknown(&nearest, "kernel");
  if (!strpbrk(name, "<(")) {
    if (plain + templates > 1 && plain)
      return fail("kernel '%s' is overloaded: add its parameter types, as in '%s(float *, int)'",
                  name, name);
    if (templates)
      return fail("kernel '%s' is a template: add its arguments, as in '%s<float>'", name, name);
  }
  if (templates > 1 && !strchr(name, '(') && strstr(diagnostics, "overloaded"))
    return fail("kernel '%s' may be overloaded: add its parameter types, as in '%s(float *, int)'"
                "\n%s",
                name, name, diagnostics);
  return fail("the source has no kernel '%s'%s%s", name, *diagnostics ? ":\n" : "", diagnostics);
}

/* Also gives the name without the words, since demanglers refuse long names. */
static Status read_words(const char *mangled, Words *words, Text *rest) {
  const char *at = strstr(mangled, FIRST_WORD);
  if (!at) return fail("cannot read the compiler's answer '%s'", mangled);
  at += sizeof FIRST_WORD - 1;
  text_add(rest, mangled, (size_t)(at - mangled));
  for (char *end; at[0] == 'L' && at[1] == 'y'; at = end + (*end == 'E'))
    TRY(VECTOR_PUSH(*words, strtoull(at + 2, &end, 10)));
  text_put(rest, at);
  return text_status(rest);
}

static bool same_names(const Strings *a, const Strings *b) {
  for (size_t i = 0; i < a->count; i++)
    if (strcmp(a->at[i], b->at[i]) != 0) return false;
  return true;
}

/* The parameters' names, where all the definitions that could be this kernel's agree on them. */
static const Strings *names_of(const Scan *scan, const char *name, size_t count) {
  const Strings *names = NULL;
  name = full_name(scan, name);
  const char *colon = strrchr(name, ':'); /* a macro may have opened its namespace */
  if (colon && !reflect_knows(scan, name)) name = colon + 1;
  bool from_macro = !reflect_knows(scan, name);
  for (size_t i = 0; i < scan->kernels.count; i++) {
    const Declared *kernel = &scan->kernels.at[i];
    if (kernel->parameters.count != count) continue;
    if (from_macro ? !kernel->in_macro : !refers_to(name, kernel)) continue;
    if (names && !same_names(names, &kernel->parameters)) return NULL;
    names = &kernel->parameters;
  }
  return names;
}

static Status label(Parameter *p, size_t index, const Strings *names, const char *type) {
  Text name = {0}, spelling = {0};
  if (names && *names->at[index]) text_put(&name, names->at[index]);
  else text_format(&name, "arg%zu", index + 1);
  if (type) text_put(&spelling, type);
  else
    text_format(&spelling, "%s%s%.0d%s", p->read_only ? "const " : "",
                p->dtype == DT_NONE ? "struct" : dtypes[p->dtype].c_name,
                p->lanes > 1 ? p->lanes : 0, p->kind == PARAMETER_POINTER ? " *" : "");
  p->name = name.data;
  p->type = spelling.data;
  TRY(text_status(&name));
  return text_status(&spelling);
}

/* Where the compiler could not see every field, the text of their types stands in. */
static Status record_fields(const Scan *scan, uint64_t word, const char *type, Fields *fields) {
  if (!word) return OK;
  Text names = {0}, types = {0};
  scan_fields(scan, type, &names, &types);
  fields->names = names.data;
  fields->types = word & FIELDS_UNSEEN ? word ^ key_of_string(text_string(&types)) : word;
  Status status = text_status(&types);
  text_free(&types);
  return status == OK ? text_status(&names) : status;
}

/* How many come before those of members.c. */
static size_t own_words(const Words *words) {
  size_t count = 0;
  while (count < words->count && words->at[count] != 7777777777777777777u) count++;
  return count;
}

static Status record_parameters(const Scan *scan, Signature *kernel, const Words *words,
                                const Strings *types) {
  size_t count = own_words(words) / 2;
  WordReader insides = {words->at + 2 * count + 1, words->at + words->count};
  const Strings *names = names_of(scan, kernel->name, count);
  for (size_t i = 0; i < count; i++) {
    TRY(VECTOR_PUSH(kernel->parameters, parameter_decode(words->at[i])));
    Parameter *p = &kernel->parameters.at[i];
    p->offset = (uint32_t)round_up(kernel->size, alignment_decode(words->at[i]));
    TRY(label(p, i, names, types->count == count ? types->at[i] : NULL));
    if (p->dtype == DT_NONE) TRY(record_fields(scan, words->at[count + i], p->type, &p->fields));
    if (words->at[i] & REFERENCE)
      return fail("kernel '%s': parameter '%s' is a reference (%s); take a pointer or a value",
                  kernel->name, p->name, p->type);
    kernel->size = p->offset + p->size;
    if (kernel->size > ARGUMENTS_LIMIT)
      return fail("kernel '%s': its parameters take more than %d bytes", kernel->name,
                  ARGUMENTS_LIMIT);
    TRY(members_read(scan, &insides, words->at[i], p));
  }
  return OK;
}

static bool takes_reference(const Words *words) {
  for (size_t i = own_words(words) / 2; i-- > 0;)
    if (words->at[i] & REFERENCE) return true;
  return false;
}

static Status record_kernel(const Scan *scan, const Probe *probe, const char *symbol,
                            const Words *words, const Strings *types, Program *program) {
  /* So that the others load, such a kernel is refused only once it is asked for. */
  if (takes_reference(words) && !probe->wanted && scan->kernels.count > 1) return OK;
  TRY(VECTOR_PUSH(program->kernels, (Signature){0}));
  Signature *kernel = &program->kernels.at[program->kernels.count - 1];
  if (!(kernel->name = mem_string(probe->name)) || !(kernel->symbol = mem_string(symbol)))
    return FAILED;
  return record_parameters(scan, kernel, words, types);
}

static Status record_variable(const Scan *scan, const Probe *probe, const char *symbol,
                              const Words *words, const Strings *types, Program *program) {
  if (words->count != 3) return fail("cannot read the compiler's answer on '%s'", probe->name);
  DType dtype = parameter_decode(words->at[0]).dtype;
  TRY(VECTOR_PUSH(program->variables,
                  (Variable){.size = words->at[1],
                             .dtype = dtype == DT_NONE ? DT_UINT8 : dtype,
                             .constant = probe->constant || words->at[0] & READ_ONLY,
                             .is_const = words->at[0] & READ_ONLY}));
  Variable *variable = &program->variables.at[program->variables.count - 1];
  variable->name = mem_string(probe->name);
  variable->symbol = mem_string(symbol);
  if (!variable->name || !variable->symbol) return FAILED;
  if (dtype != DT_NONE) return OK;
  return record_fields(scan, words->at[2], types->count ? types->at[0] : "", &variable->fields);
}

Status reflect_record(const Scan *scan, const Probe *probe, const char *symbol, const char *mangled,
                      Program *program) {
  Words words = {0};
  Text rest = {0};
  Strings types = {0};
  Status status = read_words(mangled, &words, &rest);
  if (status == OK) status = demangle_parameters(rest.data, &types);
  if (status == OK)
    status = (probe->is_kernel ? record_kernel : record_variable)(scan, probe, symbol, &words,
                                                                  &types, program);
  strings_free(&types);
  mem_free(words.at);
  text_free(&rest);
  return status;
}
