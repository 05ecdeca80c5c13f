/* C++ cannot list a struct's fields, but it can be asked whether a type has a field of some name.
   The scan collects every word that could be such a name, anywhere in the source, and each becomes
   a partial specialization of __gg::__member that matches the types which have it. For a struct
   that a kernel takes, kernels/reflect.h tries them all. So typedefs, templates, base classes and
   anonymous unions need nothing of ours, and a word that is no field costs only a failed match.

   The answer is more words in the carrier's name. A struct has, for each field, one word with its
   offset and the number of its name, and then the words of its type. A last word, with no name,
   has the struct's traits. An array or a pointer to pointers is followed by its element's type. */
#include "compile/members.h"

#include <stdlib.h>
#include <string.h>

/* These agree with kernels/reflect.h. */
enum { POINTER = 1 << 20, READ_ONLY = 1 << 21, ARRAY = 1 << 23 };
enum { IS_EMPTY = 1, ALL_PUBLIC = 2 };

static const char PREAMBLE[] =
    "#ifdef __CUDACC_RTC__\n"
    "#define __GG_OFFSET(name) __INTADDR__(__builtin_addressof(((_T *)0)->name))\n"
    "#else\n"
    "#pragma GCC diagnostic ignored \"-Winvalid-offsetof\"\n"
    "#define __GG_OFFSET(name) __builtin_offsetof(_T, name)\n"
    "#endif\n"
    "namespace __gg {\n"
    "template <class, class> struct __name_count;\n"
    "template <class, int, class> struct __member;\n"
    "template <class, int, unsigned long long> struct __found;\n"
    "template <class, int, class> struct __unless_addressed;\n"
    "template <class, decltype(sizeof 0)> struct __if_field;\n";

/* For a name that the scan saw with a width. That makes no field of it, but spoils its struct. */
static const char BIT_FIELD[] =
    "template <class _T> struct __member<_T, %1$zu, decltype(void(((_T *)0)->%3$s = "
    "((_T *)0)->%3$s))> : __unless_addressed<_T, %2$zu, void> {};\n";
/* The cast rules out a field of a virtual base, which has no fixed offset. */
static const char FIELD[] = "template <class _T> struct __member<_T, %1$zu, typename __if_field<"
                            "decltype(static_cast<decltype(_T::%2$s) _T::*>(&_T::%2$s)), "
                            "sizeof(((_T *)0)->%2$s)>::__type> : __found<decltype(_T::%2$s), "
                            "%1$zu, __GG_OFFSET(%2$s)> {};\n";

void members_declare(const Scan *scan, Text *text) {
  if (!scan->takes_struct) return;
  size_t count = scan->members.count;
  text_put(text, PREAMBLE);
  for (size_t i = 0; i < scan->members.count; i++) {
    const Member *member = &scan->members.at[i];
    text_format(text, "#ifndef %s\n", member->name);
    text_format(text, FIELD, i, member->name);
    if (member->has_width) text_format(text, BIT_FIELD, count++, i, member->name);
    text_put(text, "#endif\n");
  }
  text_format(text,
              "template <class _T> struct __name_count<_T, void> { enum { __value = %zu }; };\n}\n",
              count);
}

static DType dtype_of(uint64_t word) {
  char kind = (char)(word & 255);
  if (kind == 'B') return DT_BFLOAT16;
  if (kind == 'C') return DT_INT8;
  DType t = 0;
  while (t < DT_NONE && (dtypes[t].kind != kind || dtypes[t].size != (word >> 8 & 255))) t++;
  return t;
}

uint32_t alignment_decode(uint64_t word) {
  uint32_t align = word & POINTER ? sizeof(void *) : word >> 24 & 0xFFFF;
  return align ? align : 1;
}

Parameter parameter_decode(uint64_t word) {
  uint32_t lanes = word >> 16 & 15;
  Parameter p = {.dtype = dtype_of(word),
                 .lanes = lanes ? (uint8_t)lanes : 1,
                 .target_align = 1,
                 .size = (uint32_t)(word >> 40)};
  if (word & POINTER) {
    p.kind = PARAMETER_POINTER;
    p.is_char = (word & 255) == 'C';
    p.to_pointers = (word & 255) == 'P';
    p.read_only = word & READ_ONLY;
    p.target_align = word >> 24 & 0xFFFF;
  } else if (p.dtype == DT_NONE) p.kind = word & ARRAY ? PARAMETER_ARRAY : PARAMETER_STRUCT;
  else p.kind = p.lanes > 1 ? PARAMETER_VECTOR : PARAMETER_SCALAR;
  return p;
}

static uint64_t next_word(WordReader *reader) {
  return reader->at < reader->end ? *reader->at++ : 0;
}

/* The demangler sees only the parameters' own types. */
static void spell(const Parameter *p, Text *text) {
  bool points = p->kind == PARAMETER_POINTER;
  if (p->kind == PARAMETER_ARRAY || p->to_pointers) {
    text_put(text, p->members.at->type);
    if (points) text_put(text, "*");
    else text_format(text, "[%zu]", parameter_part_count(p));
    return;
  }
  const char *other = points ? "void" : "struct";
  text_format(text, "%s%s%.0d%s", p->read_only ? "const " : "",
              p->dtype == DT_NONE ? other : dtypes[p->dtype].c_name, p->lanes > 1 ? p->lanes : 0,
              points ? " *" : "");
}

/* Reads a type, and adds it to the members of `outer`. */
static Status read_member(const Scan *scan, WordReader *reader, const char *name, uint32_t offset,
                          Parameter *outer) {
  uint64_t word = next_word(reader);
  TRY(VECTOR_PUSH(outer->members, parameter_decode(word)));
  Parameter *member = &outer->members.at[outer->members.count - 1];
  member->offset = offset;
  if (!(member->name = mem_string(name))) return FAILED;
  TRY(members_read(scan, reader, word, member));
  Text type = {0};
  spell(member, &type);
  member->type = type.data;
  return text_status(&type);
}

/* Those of a union go by name, so that every compiler gives one order. */
static int by_offset(const void *a, const void *b) {
  const Parameter *p = a, *q = b;
  return p->offset == q->offset ? strcmp(p->name, q->name) : p->offset < q->offset ? -1 : 1;
}

/* Whether the bytes between the fields could all be padding. If not, there is a field that is
   private, or whose name the scan missed. */
static bool is_covered(const Parameter *p, uint32_t most_padding) {
  uint32_t end = 0;
  for (size_t i = 0; i <= p->members.count; i++) {
    const Parameter *next = i < p->members.count ? &p->members.at[i] : NULL;
    uint32_t start = next ? next->offset : p->size, unit = start & -start;
    if (start > end && start - end >= (unit < most_padding ? unit : most_padding)) return false;
    if (next && start + next->size > end) end = start + next->size;
  }
  return true;
}

static Status read_fields(const Scan *scan, WordReader *reader, uint32_t alignment, Parameter *p) {
  uint64_t word;
  bool has_bit_field = false;
  while ((uint32_t)(word = next_word(reader))) {
    size_t name = (uint32_t)word - 1;
    if (name >= scan->members.count) has_bit_field = true;
    else TRY(read_member(scan, reader, scan->members.at[name].name, word >> 32, p));
  }
  uint64_t traits = word >> 32;
  if (p->members.count) qsort(p->members.at, p->members.count, sizeof(Parameter), by_offset);
  p->is_opaque = !(traits & IS_EMPTY) && (has_bit_field || !p->members.count ||
                                          !is_covered(p, traits & ALL_PUBLIC ? alignment : 1));
  if (p->is_opaque) parameter_free_members(p);
  return OK;
}

Status members_read(const Scan *scan, WordReader *reader, uint64_t word, Parameter *parameter) {
  if (parameter->kind == PARAMETER_STRUCT)
    return read_fields(scan, reader, alignment_decode(word), parameter);
  if (parameter->kind != PARAMETER_ARRAY && !parameter->to_pointers) return OK;
  return read_member(scan, reader, "element", 0, parameter);
}
