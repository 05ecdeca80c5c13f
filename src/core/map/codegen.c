/* The user's formulas, and what kernels/elementwise.h asks for around them. */
#include "core/map/codegen.h"

#include "base/embedded.h"
#include "core/map/wrapping.h"

#define FOR_MEMBERS(m, group)                                                                      \
  for (const Member *m = (group)->members; m < (group)->members + (group)->member_count; m++)

static void write_headers(Text *text, bool wide) {
  static const char *const headers[] = {"kernels/convert.h", "kernels/elements.h",
                                        "kernels/arithmetic.h", "kernels/bounds.h",
                                        "kernels/indexing.h"};
  text_format(text, "typedef %s gg_index;\n", wide ? "long long" : "int");
  for (size_t i = 0; i < COUNT_OF(headers); i++) text_put(text, embedded_find(headers[i]));
}

/* Every line costs time to compile, so these headers go only where a formula needs them. */
typedef struct Needs {
  bool functions, complex;
} Needs;

static void add_needs(Needs *needs, const Op *op) {
  const Formula *formula = op->data;
  needs->functions |= formula->name && strstr(formula->text, "gg_");
  needs->complex |= elementwise_has_complex(op) || strstr(formula->text, "complex(");
}

static void write_needs(Text *text, Needs needs) {
  if (needs.functions) text_put(text, embedded_find("kernels/functions.h"));
  if (needs.complex) text_put(text, embedded_find("kernels/complex.h"));
}

static void write_headers_for(Text *text, const Op *op) {
  Needs needs = {0};
  add_needs(&needs, op);
  write_headers(text, false);
  write_needs(text, needs);
}

/* --- Formulas --- */

static void write_operand_type(Text *text, const Op *op, size_t i) {
  text_format(text, elementwise_subscripts(op, i) ? "gg_table<%s>" : "%s",
              type_name_in_kernel(elementwise_dtype(op, i)));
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
    const char *name = formula->names[i];
    text_put(text, formula->assigned[i] ? ", " : ", const ");
    write_operand_type(text, op, i);
    text_put(text, " &");
    if (verbatim) text_format(text, "\n#undef %s\n%s", name, name);
    else write_operand_name(text, name);
  }
  text_format(text, ") { %s\n#line 1 \"%s\"\n%s\n#line %d\n%s; }}\n#line 1 \"generated\"\n",
              reduces ? "return +(" : "", op->type->kind,
              verbatim ? formula->text : text_string(&formula->wrapping), lines,
              reduces ? ")" : "");
}

static void write_result_type(Text *text, const Op *op, size_t number) {
  text_format(text, "typedef decltype(gg_formulas::gg_formula%zu(0", number);
  for (size_t i = 0; i < ((const Formula *)op->data)->count; i++) {
    text_put(text, ", gg_any<");
    write_operand_type(text, op, i);
    text_put(text, ">()");
  }
  text_format(text, ")) gg_result%zu;\n", number);
}

void probe_write_source(const Op *op, Text *text) {
  write_headers_for(text, op);
  write_formula(text, op, 0, false);
  write_result_type(text, op, 0);
  text_put(text, "__global__ void gg_probe(gg_result0 result) {}\n");
}

void verbatim_write_source(const Op *op, Text *text) {
  write_headers_for(text, op);
  write_formula(text, op, 0, true);
  text_put(text, "__global__ void gg_probe() {}\n");
}

/* --- Fields and members --- */

void write_field(const Writer *w, size_t field, const char *form) {
  for (; *form; form++) {
    if (*form == '$') text_format(w->text, "%zu", field);
    else if (*form == '@') text_put(w->text, type_name_in_kernel(w->group->fields[field].dtype));
    else text_add(w->text, form, 1);
  }
}

static int rank_of(const Writer *w, IndexMap map) {
  return map == MAP_CONTIGUOUS ? -1 : index_map_rank(&w->group->maps, map);
}

static int start_of(const Writer *w, IndexMap map) { return index_map_start(&w->group->maps, map); }

static IndexMap other_map(const Writer *w, Indexing indexing) {
  return w->schedule->variant.across ? indexing.columns : indexing.rows;
}

void write_offset(const Writer *w, IndexMap map, const char *number) {
  text_format(w->text, "gg_offset<%d>(a.axes + %d, %s)", rank_of(w, map), start_of(w, map), number);
}

/* What a disabled member would have overwritten must be kept. */
bool field_is_loaded(const Writer *w, const Field *field) {
  return field_is_stored(field) && (field->read || w->schedule->variant.guards);
}

void write_move(const Writer *w, const char *function, size_t field, const char *pack,
                const char *along, const char *other) {
  Indexing indexing = w->group->fields[field].indexing;
  IndexMap map = lanes_map(w->group, &w->group->fields[field]);
  text_format(w->text, "%s<%d, %d>(", function, w->schedule->spacings[field], rank_of(w, map));
  write_field(w, field, pack);
  write_field(w, field, ", a.v$ + ");
  write_offset(w, other_map(w, indexing), other);
  text_format(w->text, ", a.axes + %d, %s);\n", start_of(w, map), along);
}

static void write_table(const Writer *w, size_t field, const Names *names) {
  Indexing indexing = w->group->fields[field].indexing;
  IndexMap map = lanes_map(w->group, &w->group->fields[field]);
  write_field(w, field, "gg_table<@>(a.v$, ");
  write_offset(w, other_map(w, indexing), names->other);
  text_format(w->text, " + gg_lane_offset<%d, %d>(a.axes + %d, %s, %s), s.fault)",
              w->schedule->spacings[field], rank_of(w, map), start_of(w, map), names->along,
              names->lane);
}

void write_guard(const Writer *w, const Member *member, const Names *names) {
  if (w->schedule->variant.guards)
    text_format(w->text, "if (!(%s >> %td & 1)) ", names->skipped, member - w->group->members);
}

/* Whether a general map must ask, as it runs, if these two of its operands are the same. */
static bool may_coincide(const Writer *w, size_t i, size_t j) {
  const Group *group = w->group;
  const Field *a = &group->fields[i], *b = &group->fields[j];
  return group->generality == KERNELS_GENERAL && !group->reduce_count && field_is_stored(a) &&
         field_is_stored(b) && a->kind == b->kind && a->dtype == b->dtype &&
         a->indexing.columns == b->indexing.columns;
}

/* The variable of the first field that is the same memory. */
static void write_operand(const Writer *w, size_t field, const Names *names) {
  const char *form = names->forms[w->group->fields[field].kind];
  for (size_t i = 0; i < field; i++) {
    if (!may_coincide(w, i, field)) continue;
    text_format(w->text, "a.v%zu == a.v%zu ? ", i, field);
    write_field(w, i, form);
    text_put(w->text, " : ");
  }
  write_field(w, field, form);
}

void write_call(const Writer *w, const Member *member, const Names *names) {
  text_format(w->text, "gg_formulas::gg_formula%td(%s", member - w->group->members, names->number);
  for (size_t i = 0; i < ((const Formula *)member->op->data)->count; i++) {
    FieldKind kind = w->group->fields[member->fields[i]].kind;
    text_put(w->text, ", ");
    if (kind == FIELD_TABLE) write_table(w, member->fields[i], names);
    else write_operand(w, member->fields[i], names);
  }
  text_put(w->text, ")");
}

void write_map(const Writer *w, const Member *member, const Names *names) {
  write_guard(w, member, names);
  write_call(w, member, names);
  text_put(w->text, ";\n");
  for (size_t i = 0; i < member->op->count; i++) {
    if (!elementwise_writes(member->op, i)) continue;
    if (w->group->generality == KERNELS_GENERAL) {
      write_field(w, i, names->forms[w->group->fields[i].kind]);
      text_put(w->text, " = ");
      write_operand(w, i, names);
      text_put(w->text, ";");
    }
    text_put(w->text, "gg_settle(");
    write_field(w, member->fields[i], names->forms[w->group->fields[member->fields[i]].kind]);
    text_put(w->text, ");");
  }
}

static void write_arguments(const Writer *w) {
  static const char *const forms[] = {[FIELD_NUMBER] = "alignas(8) @ v$;",
                                      [FIELD_ARRAY] = "@ *v$;",
                                      [FIELD_SCALAR] = "@ *v$;",
                                      [FIELD_ROW] = "@ *v$;",
                                      [FIELD_TABLE] = "gg_table_argument<@> v$;"};
  const Group *group = w->group;
  int axes = start_of(w, (IndexMap)group->maps.count);
  /* With the constructor it is no aggregate, so reflection does not go through its fields. */
  text_format(w->text, "struct gg_arguments { explicit gg_arguments() = default; gg_job job; %s\n",
              group->loop ? "gg_loop loop;" : "");
  text_put(w->text, w->schedule->variant.order == ORDER_TILED
                        ? "gg_axis tiling[3];"
                        : "static constexpr const gg_axis *tiling = nullptr;");
  if (axes) text_format(w->text, "gg_axis axes[%d];", axes);
  else text_put(w->text, "static constexpr const gg_axis *axes = nullptr;");
  for (size_t i = 0; i < group->field_count; i++) {
    const Field *field = &group->fields[i];
    if (field_is_argument(field)) write_field(w, i, forms[field->kind]);
  }
  text_put(w->text, "};\nstruct gg_scalars { mutable gg_fault fault = {};");
  for (size_t i = 0; i < group->field_count; i++)
    if (group->fields[i].kind == FIELD_SCALAR) write_field(w, i, "@ v$;");
  text_put(w->text, "};\n");
}

/* --- The flat kernel --- */

static const Names main_names = {
    {[FIELD_NUMBER] = "a.v$", [FIELD_ARRAY] = "v$.at[k]", [FIELD_SCALAR] = "s.v$"},
    "i + k",
    "i",
    "k",
    "0",
    "skipped"};
static const Names scalar_names = {
    {[FIELD_NUMBER] = "a.v$", [FIELD_SCALAR] = "s.v$"}, "0", "0", "0", "0", "a.job.skipped"};

static void write_phase(const Writer *w, Phase phase) {
  FOR_MEMBERS(m, w->group) {
    if (m->phase == phase && !op_reduces(m->op))
      write_map(w, m, phase == MAIN ? &main_names : &scalar_names);
  }
}

static void write_moves(const Writer *w, FieldKind kind, bool stores) {
  for (size_t i = 0; i < w->group->field_count; i++) {
    const Field *field = &w->group->fields[i];
    if (field->kind != kind ||
        !(stores ? field->written && field_is_stored(field) : field_is_loaded(w, field)))
      continue;
    if (kind == FIELD_SCALAR) write_field(w, i, stores ? "*a.v$ = s.v$;" : "s.v$ = *a.v$;");
    else write_move(w, stores ? "gg_store" : "gg_load", i, "v$", "i", "0");
  }
}

static void write_elements(const Writer *w, const Member *reducer) {
  Text *text = w->text;
  text_put(text, "template <int N> struct gg_elements {\n");
  for (size_t i = 0; i < w->group->field_count; i++)
    if (w->group->fields[i].kind == FIELD_ARRAY) write_field(w, i, "gg_pack<@, N> v$;");
  text_put(text, "GG_INLINE void load(const gg_arguments &a, long long i) {");
  write_moves(w, FIELD_ARRAY, false);
  text_put(text, "}\nGG_INLINE void store(const gg_arguments &a, long long i) {");
  write_moves(w, FIELD_ARRAY, true);
  text_put(text, "}\nGG_INLINE void run(const gg_arguments &a, const gg_scalars &s, long long i, "
                 "int k, gg_total &total, unsigned skipped) {\n");
  write_phase(w, MAIN);
  if (reducer) {
    write_guard(w, reducer, &main_names);
    text_put(text, "total.add(");
    write_call(w, reducer, &main_names);
    text_put(text, ", i + k);");
  }
  text_put(text, "}};\n");
}

static void write_ends(const Writer *w, const Member *reducer) {
  text_put(w->text, "GG_INLINE void gg_begin(const gg_arguments &a, gg_scalars &s) {");
  write_moves(w, FIELD_SCALAR, false);
  write_phase(w, PROLOGUE);
  text_put(
      w->text,
      "}\nGG_INLINE void gg_end(const gg_arguments &a, gg_scalars &s, const gg_total &total) {");
  if (reducer) {
    write_guard(w, reducer, &scalar_names);
    write_field(w, reducer->fields[reducer->op->count - 1],
                "s.v$ = total.result(); gg_settle(s.v$);");
  }
  write_phase(w, EPILOGUE);
  write_moves(w, FIELD_SCALAR, true);
  text_format(w->text, "%s}\n", w->group->loop ? "gg_test(a.job.conditional, a.loop, false);" : "");
}

static void write_flat_kernel(const Writer *w) {
  const Member *reducer = group_reducer(w->group);
  write_constants(w);
  if (reducer) text_format(w->text, "typedef gg_total%td gg_total;\n", reducer - w->group->members);
  else text_put(w->text, "typedef gg_no_reduction gg_total;\n");
  write_elements(w, reducer);
  write_ends(w, reducer);
  text_put(w->text, embedded_find("kernels/elementwise.h"));
}

void write_constants(const Writer *w) {
  const Variant *v = &w->schedule->variant;
  text_format(w->text,
              "constexpr int gg_threads = %d, gg_width = %d, gg_lanes = %d, gg_packs = %d, "
              "gg_reduces = %zu, gg_partials_at = %d;\n"
              "constexpr bool gg_tiled = %d, gg_guards = %d, gg_across = %d, gg_resident = %d, "
              "gg_tables = %d;\n",
              v->threads, v->width ? v->width : 1, v->lanes, v->packs, w->group->reduce_count,
              PARTIALS_AT, v->order == ORDER_TILED, v->guards, v->across, v->resident,
              w->group->has_tables);
}

void group_write_source(const Group *group, const Schedule *schedule, Text *text) {
  Writer w = {group, schedule, text};
  Needs needs = {0};
  FOR_MEMBERS(m, group) add_needs(&needs, m->op);
  write_headers(text, schedule->variant.wide);
  write_needs(text, needs);
  if (group->loop) text_put(text, embedded_find("kernels/control.cu"));
  FOR_MEMBERS(m, group) {
    const Op *op = m->op;
    size_t number = (size_t)(m - group->members);
    write_formula(text, op, number, false);
    if (!op_reduces(op)) continue;
    write_result_type(text, op, number);
    text_format(text, "typedef gg_reduction<%d, gg_result%zu, %s> gg_total%zu;\n",
                ((const Formula *)op->data)->reduction, number,
                type_name_in_kernel(elementwise_dtype(op, op_formula(op)->count)), number);
  }
  write_arguments(&w);
  if (group->by_rows) write_rows_kernel(&w);
  else write_flat_kernel(&w);
}
