/* The source of a merged kernel, around kernels/merged.h. */
#include "base/embedded.h"
#include "core/merge/merge.h"

static void write_step(const Merge *merge, const Step *step, Text *text) {
  text_format(text, "gg_run_step<%td, %u, %d, %d, %d>(table, meeting);\n", step - merge->steps.at,
              step->at, step_shares(step), merge->fills >> (step - merge->steps.at) & 1,
              !step->is_ours);
}

/* Each step has a copy of its callable, so its place in the table is a constant, and its arguments
   take no registers. Few bounds are told apart, since each is another kernel to compile. */
static void write_loop(const Merge *merge, Text *text) {
  enum { BOUND_STEP = 256, PROCESSOR_THREADS = 1024 };
  uint32_t threads = (uint32_t)round_up(merge->threads, BOUND_STEP);
  text_format(text,
              "__launch_bounds__(%u, %u) gg_merged(const __grid_constant__ gg_table table) {\n"
              "gg_meeting meeting(table.head);\n",
              threads, resident_crowding(merge) > 1 ? PROCESSOR_THREADS / threads : 1);
  if (merge->has_entry) {
    write_step(merge, merge->steps.at, text);
    text_put(text, "if (!meeting.decide(1)) return;\n");
  }
  text_put(text,
           "#pragma unroll 1\nfor (long long pass = 0; pass < table.head.passes; pass++) {\n");
  for (size_t i = merge->has_entry; i < merge->steps.count; i++)
    write_step(merge, &merge->steps.at[i], text);
  text_put(text, "if (!meeting.decide(pass & 1)) return;\n}}\n");
}

void merge_write_source(const Merge *merge, const Step *const *owners, Text *text) {
  text_format(
      text, "#define GG_TABLE_SPACE \"%s\"\nconstexpr unsigned gg_capacity = %zu, gg_span = %u;\n",
      merge->is_loop ? ".param" : ".shared", merge->capacity, merge->span);
  text_put(text, embedded_find("kernels/merged.h"));
  for (size_t i = 0; i < merge->callable_count; i++) {
    text_format(text, "template <> GG_INLINE void gg_callable<%zu>(const gg_place &p) {\n", i);
    callable_write_asm(owners[i]->callable, text);
    text_put(text, "}\n");
  }
  text_put(text, "extern \"C\" __global__ void ");
  if (merge->is_loop) write_loop(merge, text);
  else
    text_format(
        text, "gg_merged(const __grid_constant__ gg_table table) { gg_run_strands<%zu>(table); }\n",
        merge->callable_count);
}
