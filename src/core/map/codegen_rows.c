/* The kernel of a group that goes by rows, from the parts in kernels/rows.h.

   Members are written in order. Those of the main phase form sweeps over the thread's elements, and
   a sweep ends at a reduce or at a member that is per row. An array is loaded by the first sweep
   that uses it, and stored by the last that writes it, so that it takes registers for no longer
   than it must. But the fields that the schedule fetches are loaded first of all, and then the
   kernel waits for those before it.

   A product's lead is written in the same way, as a function that leaves the vector in shared
   memory, and that the product calls. */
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

/* The members that one function runs: those of a lead, or all the others. */
typedef struct Part {
  Writer w;
  size_t first, end;
  bool multiplies;
} Part;

static const char *each_pack(const Part *part) {
  return part->multiplies ? "GG_EACH_PACK_OF_TERMS" : "GG_EACH_PACK";
}

static size_t vector_field(const Group *group) {
  return group->members[group->lead_count].fields[!group->product.matrix];
}

/* --- Moves --- */

typedef enum Move { FETCH, LOAD, STORE } Move;

/* The moves of the fields of one kind that fall to the members from `first` to `end`. */
static void write_moves(const Writer *w, FieldKind kind, Move move, size_t first, size_t end) {
  bool stores = move == STORE;
  const Names *names = names_for(w, kind == FIELD_ARRAY ? MAIN : PER_ROW);
  for (size_t i = 0; i < w->group->field_count; i++) {
    const Field *field = &w->group->fields[i];
    if (field->kind != kind || !(stores ? field_is_stored(field) : field_is_loaded(w, field)) ||
        (w->schedule->fetches[i] == FETCH_VALUES) != (move == FETCH))
      continue;
    size_t member = stores ? last_writer(w->group, i) : field->first_user;
    if (member >= first && member < end)
      write_move(w, stores ? "gg_store" : "gg_load", i, kind == FIELD_ARRAY ? "v$[b]" : "v$",
                 names->along, names->other);
  }
}

static void write_row_moves(const Part *part, Move move) {
  text_format(part->w.text, "if (p.has_row%s) {", move == STORE ? " && p.turn == 0" : "");
  write_moves(&part->w, FIELD_ROW, move, part->first, part->end);
  text_put(part->w.text, "}\n");
}

static void write_warming(const Writer *w, size_t field) {
  Indexing indexing = w->group->fields[field].indexing;
  write_field(w, field, "gg_warm(a.v$ + ");
  write_offset(w, indexing.rows, "p.row");
  text_put(w->text, " + ");
  write_offset(w, indexing.columns, "column");
  text_put(w->text, ");\n");
}

static void write_fetches(const Part *part) {
  const Writer *w = &part->w;
  text_format(w->text, "GG_EACH_CHUNK %s {", each_pack(part));
  write_moves(w, FIELD_ARRAY, FETCH, part->first, part->end);
  for (size_t i = 0; i < w->group->field_count; i++) {
    size_t member = w->group->fields[i].first_user;
    if (w->schedule->fetches[i] == FETCH_TO_CACHE && member >= part->first && member < part->end)
      write_warming(w, i);
  }
  text_put(w->text, "}\n");
  write_row_moves(part, FETCH);
}

/* --- Members --- */

/* A product that follows a lead has loaded its matrix by then, if it can hold that. */
static void write_sweep_loads(const Part *part, size_t first, size_t end) {
  const Writer *w = &part->w;
  bool follows_lead = part->first > 0;
  if (!follows_lead || !w->schedule->variant.resident)
    write_moves(w, FIELD_ARRAY, LOAD, first, end);
  if (follows_lead)
    write_field(
        w, vector_field(w->group),
        "gg_load<gg_across ? gg_same : gg_adjacent, -1>(v$[b], (@ *)vector, a.axes, column);");
}

static void write_sweep(const Part *part, size_t first, size_t end) {
  const Writer *w = &part->w;
  const Group *group = w->group;
  const Names *names = names_for(w, MAIN);
  Text *text = w->text;
  text_format(text, "GG_EACH_CHUNK {\n%s {", each_pack(part));
  write_sweep_loads(part, first, end);
  text_format(text,
              "}\n%s GG_EACH_LANE {\nconst gg_index c = column + k - j, i = ", each_pack(part));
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
    text_format(text, "totals%zu[j].add(%s(", m, part->multiplies ? "terms.kept" : "");
    write_call(w, member, names);
    text_put(text, "), c);");
  }
  text_put(text, "}\nGG_EACH_PACK {");
  write_moves(w, FIELD_ARRAY, STORE, first, end);
  text_put(text, "}}\n");
}

static void write_scaling(const Writer *w, const Member *product) {
  write_field(w, product->fields[MATMUL_ALPHA], " * a.v$");
  if (!matmul_adds(product->op)) return;
  write_field(w, product->fields[MATMUL_BETA], " + a.v$");
  write_field(w, product->fields[MATMUL_OUT], " * v$.at[j]");
}

static void write_finish(const Writer *w, size_t m, size_t number) {
  const Member *member = &w->group->members[m];
  text_format(w->text, "if (!gg_finish(a.job, p, totals%zu, %zu)) return;\n", m, number);
  write_guard(w, member, names_for(w, PER_ROW));
  text_format(w->text, "GG_EACH_ROW { const auto result = totals%zu[j].result()", m);
  if (op_multiplies(member->op)) write_scaling(w, member);
  write_field(w, member->fields[op_formula(member->op)->count],
              "; v$.at[j] = result; gg_settle(v$.at[j]); }\n");
}

/* An unused one would draw a warning, after which a source is compiled a second time. */
static void write_variables(const Part *part) {
  const Writer *w = &part->w;
  const Group *group = w->group;
  bool leads = part->end == group->lead_count;
  for (size_t i = 0; i < group->field_count; i++) {
    if (group->fields[i].leads != leads && i != vector_field(group)) continue;
    if (group->fields[i].kind == FIELD_ARRAY)
      write_field(w, i, "gg_pack<@, gg_lanes> v$[gg_packs];\n");
    if (group->fields[i].kind == FIELD_ROW) write_field(w, i, "gg_pack<@, gg_rows> v$;\n");
  }
  for (size_t m = part->first; m < part->end; m++)
    if (op_reduces(group->members[m].op))
      text_format(w->text, "gg_total%zu totals%zu[gg_rows]; GG_EACH_ROW totals%zu[j].clear();\n", m,
                  m, m);
}

static void write_members(const Part *part) {
  const Writer *w = &part->w;
  for (size_t m = part->first, first = m, reduces = 0; m < part->end; m++) {
    const Member *member = &w->group->members[m];
    if (member->phase == PER_ROW) {
      text_put(w->text, "if (p.has_row) GG_EACH_ROW {");
      write_map(w, member, names_for(w, PER_ROW));
      text_put(w->text, "}\n");
    } else if (op_reduces(member->op) || m + 1 == part->end || member[1].phase == PER_ROW) {
      write_sweep(part, first, m + 1);
      if (op_reduces(member->op)) write_finish(w, m, reduces++);
    } else {
      continue;
    }
    first = m + 1;
  }
}

/* --- Functions --- */

static void write_namespace(const Part *part, const char *name) {
  Text *text = part->w.text;
  text_format(text, "namespace %s {\nconstexpr bool gg_multiplies = %d, gg_whole_chunks = %d;\n",
              name, part->multiplies, part->w.schedule->variant.whole_chunks);
  write_constants(&part->w);
  text_put(text, embedded_find("kernels/rows.h"));
}

/* `start` waits for the kernels ahead, and begins the product's loads. */
static void write_lead(const Writer *w) {
  Schedule schedule = *w->schedule;
  schedule.variant = schedule.lead;
  schedule.variant.guards = w->schedule->variant.guards;
  Part part = {{w->group, &schedule, w->text}, 0, w->group->lead_count};
  size_t vector = vector_field(w->group);
  write_namespace(&part, "gg_lead");
  write_field(
      w, vector,
      "template <class Start> GG_INLINE void gg_run(const gg_arguments &a, const gg_scalars "
      "&s, gg_index row, @ *vector, Start start) {\nconst gg_place p(a.job, row);\n");
  write_variables(&part);
  write_fetches(&part);
  text_put(w->text, "start();\n");
  write_row_moves(&part, LOAD);
  write_members(&part);
  write_field(w, vector,
              "GG_EACH_CHUNK GG_EACH_PACK v$[b].store(vector + column);\n__syncthreads();\n}}\n");
}

static bool places_wait(const Writer *w) {
  bool places = w->schedule->variant.releases;
  for (size_t i = 0; i < w->group->field_count; i++)
    places |= w->schedule->fetches[i] != FETCH_NOTHING;
  return places;
}

static void write_wait(const Part *part) {
  if (places_wait(&part->w)) text_put(part->w.text, "gg_wait();\n");
  write_row_moves(part, LOAD);
}

static void write_lead_call(const Part *part) {
  const Writer *w = &part->w;
  write_field(w, vector_field(w->group),
              "__shared__ uint4 vector[(gg_lead::gg_chunk * sizeof(@) + 15) / 16];\n"
              "gg_lead::gg_run(a, s, p.top / gg_index(a.job.step), (@ *)vector, [&] {\n");
  write_wait(part);
  if (w->schedule->variant.resident) {
    text_format(w->text, "GG_EACH_CHUNK %s {", each_pack(part));
    write_moves(w, FIELD_ARRAY, LOAD, part->first, part->end);
    text_put(w->text, "}");
  }
  text_put(w->text, "});\n");
}

void write_rows_kernel(const Writer *w) {
  const Group *group = w->group;
  Text *text = w->text;
  Part part = {*w, group->lead_count, group->member_count, group->multiplies};
  if (places_wait(w)) text_put(text, embedded_find("kernels/early.h"));
  if (group->lead_count) write_lead(w);
  write_namespace(&part, "gg_main");
  text_put(text, "GG_INLINE void gg_run(const gg_arguments &a, const gg_scalars &s) {\nconst "
                 "gg_place p(a.job);\n");
  write_variables(&part);
  if (w->schedule->variant.releases) text_put(text, "gg_release();\n");
  if (places_wait(w)) write_fetches(&part);
  (group->lead_count ? write_lead_call : write_wait)(&part);
  write_members(&part);
  write_row_moves(&part, STORE);
  /* Told that one block will do, the assembler spends registers to start all loads at once. */
  text_format(text,
              "}}\n__global__ void __launch_bounds__(gg_main::gg_threads%s) gg_elementwise(const "
              "gg_arguments a) {\ngg_scalars s; gg_main::gg_run(a, s);\n"
              "if (gg_main::gg_tables) gg_send_fault(a.job.report, s.fault); }\n",
              group->multiplies ? ", 1" : "");
}
