/* The kernel of a group that goes by rows, from the parts in kernels/rows.h.

   Members are written in order. Those of the main phase form sweeps over the thread's elements, and
   a sweep ends at a reduce or at a member that is per row. An array is loaded by the first sweep
   that uses it, and stored by the last that writes it, so that it takes registers for no longer
   than it must. */
#include "base/embedded.h"
#include "core/map/codegen.h"

/* By Variant.across. `number` is filled in for each kernel. */
static const Names main_names[] = {
    {{[FIELD_NUMBER] = "a.v$", [FIELD_ARRAY] = "v$[b].at[k]", [FIELD_ROW] = "v$.at[j]"},
     "i",
     "column",
     "k",
     "p.row",
     "a.job.skipped"},
    {{[FIELD_NUMBER] = "a.v$", [FIELD_ARRAY] = "v$[b].at[k]", [FIELD_ROW] = "v$.at[j]"},
     "i",
     "p.row",
     "k",
     "column",
     "a.job.skipped"}};
static const Names row_names[] = {{{[FIELD_NUMBER] = "a.v$", [FIELD_ROW] = "v$.at[j]"},
                                   "p.row + j",
                                   "0",
                                   "0",
                                   "p.row",
                                   "a.job.skipped"},
                                  {{[FIELD_NUMBER] = "a.v$", [FIELD_ROW] = "v$.at[j]"},
                                   "p.row + j",
                                   "p.row",
                                   "j",
                                   "0",
                                   "a.job.skipped"}};

static const Names *names_for(const Writer *w, Phase phase) {
  return &(phase == MAIN ? main_names : row_names)[w->schedule->variant.across];
}

static size_t last_writer(const Group *group, size_t field) {
  for (size_t m = group->member_count; m-- > 0;)
    for (size_t i = 0; i < group->members[m].op->count; i++)
      if (group->members[m].fields[i] == field && elementwise_writes(group->members[m].op, i))
        return m;
  return SIZE_MAX;
}

/* The loads, or stores, of the fields of one kind that fall to the members from `first` to
   `end`. */
static void write_moves(const Writer *w, FieldKind kind, bool stores, size_t first, size_t end) {
  const Names *names = names_for(w, kind == FIELD_ARRAY ? MAIN : PER_ROW);
  for (size_t i = 0; i < w->group->field_count; i++) {
    const Field *field = &w->group->fields[i];
    if (field->kind != kind || !(stores ? field_is_stored(field) : field_is_loaded(w, field)))
      continue;
    size_t member = stores ? last_writer(w->group, i) : field->first_user;
    if (member >= first && member < end)
      write_move(w, stores ? "gg_store" : "gg_load", i, kind == FIELD_ARRAY ? "v$[b]" : "v$",
                 names->along, names->other);
  }
}

static void write_sweep(const Writer *w, size_t first, size_t end) {
  const Group *group = w->group;
  const Names *names = names_for(w, MAIN);
  Text *text = w->text;
  text_put(text, "GG_EACH_CHUNK {\nGG_EACH_PACK {");
  write_moves(w, FIELD_ARRAY, false, first, end);
  text_put(text, "}\nGG_EACH_PACK GG_EACH_LANE {\nconst gg_index c = column + k - j, i = ");
  write_offset(w, group->numbers.rows, "p.row + j");
  text_put(text, " + ");
  write_offset(w, group->numbers.columns, "c");
  text_put(text, ";\n");
  for (size_t m = first; m < end; m++) {
    const Member *member = &group->members[m];
    if (!op_reduces(member->op)) {
      write_map(w, member, names);
      continue;
    }
    write_guard(w, member, names);
    text_format(text, "totals%zu[j].add(", m);
    write_call(w, member, names);
    text_put(text, ", c);");
  }
  text_put(text, "}\nGG_EACH_PACK {");
  write_moves(w, FIELD_ARRAY, true, first, end);
  text_put(text, "}}\n");
}

static void write_finish(const Writer *w, size_t m, size_t number) {
  const Member *member = &w->group->members[m];
  text_format(w->text, "if (!gg_finish(a.job, p, totals%zu, %zu)) return;\n", m, number);
  write_guard(w, member, names_for(w, PER_ROW));
  text_format(w->text, "GG_EACH_ROW { const auto result = totals%zu[j].result();", m);
  write_field(w, member->fields[member->op->count - 1],
              "v$.at[j] = result; gg_settle(v$.at[j]); }\n");
}

static void write_variables(const Writer *w) {
  const Group *group = w->group;
  for (size_t i = 0; i < group->field_count; i++) {
    if (group->fields[i].kind == FIELD_ARRAY)
      write_field(w, i, "gg_pack<@, gg_lanes> v$[gg_packs];\n");
    if (group->fields[i].kind == FIELD_ROW) write_field(w, i, "gg_pack<@, gg_rows> v$;\n");
  }
  for (size_t m = 0; m < group->member_count; m++)
    if (op_reduces(group->members[m].op))
      text_format(w->text, "gg_total%zu totals%zu[gg_rows]; GG_EACH_ROW totals%zu[j].clear();\n", m,
                  m, m);
}

static void write_members(const Writer *w) {
  const Group *group = w->group;
  for (size_t m = 0, first = 0, reduces = 0; m < group->member_count; m++) {
    const Member *member = &group->members[m];
    if (member->phase == PER_ROW) {
      text_put(w->text, "if (p.has_row) GG_EACH_ROW {");
      write_map(w, member, names_for(w, PER_ROW));
      text_put(w->text, "}\n");
    } else if (op_reduces(member->op) || m + 1 == group->member_count ||
               member[1].phase == PER_ROW) {
      write_sweep(w, first, m + 1);
      if (op_reduces(member->op)) write_finish(w, m, reduces++);
    } else {
      continue;
    }
    first = m + 1;
  }
}

void write_rows_kernel(const Writer *w) {
  Text *text = w->text;
  text_put(text, embedded_find("kernels/rows.h"));
  text_put(text, "GG_INLINE void gg_run(const gg_arguments &a, const gg_scalars &s) {\nconst "
                 "gg_place p(a.job);\n");
  write_variables(w);
  text_put(text, "if (p.has_row) {");
  write_moves(w, FIELD_ROW, false, 0, MEMBER_LIMIT);
  text_put(text, "}\n");
  write_members(w);
  text_put(text, "if (p.has_row && p.turn == 0) {");
  write_moves(w, FIELD_ROW, true, 0, MEMBER_LIMIT);
  text_put(
      text,
      "}}\n__global__ void __launch_bounds__(gg_threads) gg_elementwise(const gg_arguments a) {\n"
      "gg_scalars s; gg_run(a, s); if (gg_tables) gg_send_fault(a.job.report, s.fault); }\n");
}
