/* The source of a group's kernel: the user's formulas, and what kernels/elementwise.h asks for. */
#include "base/embedded.h"
#include "core/map/group_launch.h"
#include "core/map/wrapping.h"

static const char *type_name(DType dtype) {
  if (dtype == DT_FLOAT16) return "gg_float16";
  return dtype == DT_BFLOAT16 ? "gg_bfloat16" : dtypes[dtype].c_name;
}

static void write_headers(Text *text) {
  text_put(text, embedded_find("kernels/convert.h"));
  text_put(text, embedded_find("kernels/elements.h"));
  text_put(text, embedded_find("kernels/arithmetic.h"));
}

/* Operands are references, so that two names for one buffer see each other's assignments. */
static void write_formula(Text *text, const Op *op, size_t number, bool verbatim) {
  const Formula *formula = op->data;
  bool reduces = op_reduces(op);
  int lines = 1;
  for (const char *c = formula->text; *c; c++) lines += *c == '\n' && c[1];
  text_format(text, "namespace gg_formulas { GG_INLINE %s gg_formula%zu(const long long i",
              reduces ? "auto" : "void", number);
  for (size_t i = 0; i < formula->count; i++) {
    text_format(text, ", %s%s &", formula->assigned[i] ? "" : "const ",
                type_name(elementwise_dtype(op, i)));
    if (verbatim) text_format(text, "\n#undef %s\n%s", formula->names[i], formula->names[i]);
    else write_operand_name(text, formula->names[i]);
  }
  text_format(text, ") { %s\n#line 1 \"%s\"\n%s\n#line %d\n%s; }}\n#line 1 \"generated\"\n",
              reduces ? "return +(" : "", op->type->kind,
              verbatim ? formula->text : text_string(&formula->wrapping), lines,
              reduces ? ")" : "");
}

/* Disabling a member changes an argument, and not the kernel. One that is alone is never launched
   disabled. */
static bool can_skip(const Group *group) { return group->member_count > 1 || group->loop; }

static void write_guard(Text *text, const Group *group, const Member *member, const char *mask) {
  if (can_skip(group)) text_format(text, "if (!(%s >> %td & 1)) ", mask, member - group->members);
}

static void write_call(Text *text, const Group *group, const Member *member) {
  static const char *const forms[] = {
      [FIELD_NUMBER] = ", a.v%d", [FIELD_ARRAY] = ", v%d.at[k]", [FIELD_SCALAR] = ", s.v%d"};
  text_format(text, "gg_formulas::gg_formula%td(%s", member - group->members,
              member->phase == MAIN ? "i + k" : "0");
  for (size_t i = 0; i < ((const Formula *)member->op->data)->count; i++)
    text_format(text, forms[group->fields[member->fields[i]].kind], member->fields[i]);
  text_put(text, ")");
}

/* In `form`, $ stands for the field's number and @ for its type. */
static void write_field(Text *text, const Group *group, size_t i, const char *form) {
  for (; *form; form++) {
    if (*form == '$') text_format(text, "%zu", i);
    else if (*form == '@') text_put(text, type_name(group->fields[i].dtype));
    else text_add(text, form, 1);
  }
}

static void write_fields(Text *text, const Group *group, FieldKind kind, bool only_written,
                         const char *form) {
  for (size_t i = 0; i < group->field_count; i++)
    if (group->fields[i].kind == kind && (!only_written || group->fields[i].written))
      write_field(text, group, i, form);
}

static void write_map(Text *text, const Group *group, const Member *member) {
  write_guard(text, group, member, member->phase == MAIN ? "skipped" : "a.job.skipped");
  write_call(text, group, member);
  text_put(text, ";\n");
  for (size_t i = 0; i < member->op->count; i++)
    if (elementwise_writes(member->op, i))
      write_field(text, group, member->fields[i],
                  member->phase == MAIN ? "gg_settle(v$.at[k]);" : "gg_settle(s.v$);");
}

static void write_phase(Text *text, const Group *group, Phase phase) {
  for (const Member *m = group->members; m < group->members + group->member_count; m++)
    if (m->phase == phase && m != group->reducer) write_map(text, group, m);
}

static void write_result_type(Text *text, const Op *op, size_t number) {
  text_format(text, "typedef decltype(gg_formulas::gg_formula%zu(0", number);
  for (size_t i = 0; i < ((const Formula *)op->data)->count; i++)
    text_format(text, ", gg_any<%s>()", type_name(elementwise_dtype(op, i)));
  text_put(text, ")) gg_result;\n");
}

static void write_arguments(Text *text, const Group *group) {
  text_format(text, "struct gg_arguments { gg_job job; %s\n", group->loop ? "gg_loop loop;" : "");
  for (size_t i = 0; i < group->field_count; i++)
    write_field(text, group, i,
                group->fields[i].kind == FIELD_NUMBER ? "alignas(8) @ v$;" : "@ *v$;");
  text_put(text, "};\nstruct gg_scalars {");
  write_fields(text, group, FIELD_SCALAR, false, "@ v$;");
  text_put(text, "};\n");
}

static void write_elements(Text *text, const Group *group, const Member *reducer) {
  text_put(text, "template <int N> struct gg_elements {\n");
  write_fields(text, group, FIELD_ARRAY, false, "gg_pack<@, N> v$;");
  text_put(text, "GG_INLINE void load(const gg_arguments &a, long long i) {");
  write_fields(text, group, FIELD_ARRAY, false, "v$.load(a.v$ + i);");
  text_put(text, "}\nGG_INLINE void store(const gg_arguments &a, long long i) {");
  write_fields(text, group, FIELD_ARRAY, true, "v$.store(a.v$ + i);");
  text_put(text, "}\nGG_INLINE void run(const gg_arguments &a, const gg_scalars &s, long long i, "
                 "int k, gg_total &total, unsigned skipped) {\n");
  write_phase(text, group, MAIN);
  if (reducer) {
    write_guard(text, group, reducer, "skipped");
    text_put(text, "total.add(");
    write_call(text, group, reducer);
    text_put(text, ", i + k);");
  }
  text_put(text, "}};\n");
}

static void write_ends(Text *text, const Group *group, const Member *reducer) {
  text_put(text, "GG_INLINE void gg_begin(const gg_arguments &a, gg_scalars &s) {");
  write_fields(text, group, FIELD_SCALAR, false, "s.v$ = *a.v$;");
  write_phase(text, group, PROLOGUE);
  text_put(
      text,
      "}\nGG_INLINE void gg_end(const gg_arguments &a, gg_scalars &s, const gg_total &total) {");
  if (reducer) {
    write_guard(text, group, reducer, "a.job.skipped");
    write_field(text, group, reducer->fields[reducer->op->count - 1], "s.v$ = total.result();");
  }
  write_phase(text, group, EPILOGUE);
  write_fields(text, group, FIELD_SCALAR, true, "*a.v$ = s.v$;");
  text_format(text, "%s}\n", group->loop ? "gg_test(a.job.conditional, a.loop, false);" : "");
}

void group_write_source(const Group *group, size_t lanes, Text *text) {
  const Member *reducer = group->reducer;
  write_headers(text);
  if (group->loop) text_put(text, embedded_find("kernels/control.cu"));
  for (size_t i = 0; i < group->member_count; i++)
    write_formula(text, group->members[i].op, i, false);
  if (reducer) {
    const Op *op = reducer->op;
    write_result_type(text, op, (size_t)(reducer - group->members));
    text_format(text, "typedef gg_reduction<%d, gg_result, %s> gg_total;\n",
                ((const Formula *)op->data)->reduction,
                type_name(elementwise_dtype(op, op->count - 1)));
  } else {
    text_put(text, "typedef gg_no_reduction gg_total;\n");
  }
  /* As many tiles at a time as hide the memory's latency without crowding the registers. */
  size_t batch = lanes * group->array_count > 16            ? 1
                 : group->reducer && group->array_count < 3 ? 4
                                                            : 2;
  text_format(text, "enum { gg_lanes = %zu, gg_batch = %zu };\n", lanes, lanes > 8 ? 1 : batch);
  text_format(text, "enum { gg_can_skip = %d };\n", can_skip(group));
  write_arguments(text, group);
  write_elements(text, group, reducer);
  write_ends(text, group, reducer);
  text_put(text, embedded_find("kernels/elementwise.h"));
}

void verbatim_write_source(const Op *op, Text *text) {
  write_headers(text);
  write_formula(text, op, 0, true);
  text_put(text, "__global__ void gg_probe() {}\n");
}

void probe_write_source(const Op *op, Text *text) {
  write_headers(text);
  write_formula(text, op, 0, false);
  write_result_type(text, op, 0);
  text_put(text, "__global__ void gg_probe(gg_result result) {}\n");
}
