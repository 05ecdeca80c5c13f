#include "core/plan/merge_report.h"

#include "core/ops/launch.h"
#include "core/plan/merged.h"
#include "core/plan/replay.h"

enum { LINE_LIMIT = 6 }; /* of merges, and again of refusals */

static bool may_merge(Graph *graph) {
  FOR_NODES(node, graph) {
    if ((op_launcher(&node->op) || node->op.type->form == FORM_WHILE) &&
        device_merges(node->op.device))
      return !graph->no_optimize && !graph->recording;
  }
  return false;
}

/* A hidden node takes the number of the one before it. */
static void number_nodes(Graph *graph) {
  int32_t count = 0;
  FOR_NODES(node, graph) node->position = count += !node->op.type->hidden;
}

static void write_node(Text *text, const Node *node) {
  text_format(text, "%d (%s)", node->position, node_name(node));
}

static void write_count(Text *text, const char *before, size_t count, const char *noun) {
  text_format(text, "%s%zu %s%s", before, count, noun, count == 1 ? "" : "s");
}

static size_t count_waits(const Merge *merge, Wait wait) {
  size_t count = 0;
  FOR_STEPS(step, merge) count += step->wait == wait && step->strand != step - merge->steps.at;
  return count;
}

static void write_loop(Text *text, const Node *loop, const Merge *merge) {
  text_put(text, "Node ");
  write_node(text, loop);
  write_count(text, " is one kernel that loops, on ", merge->blocks, "block");
  if (merge->blocks == 1) return;
  write_count(text, ", which meet at ", 1 + count_waits(merge, WAIT_FOR_ALL), "barrier");
  text_put(text, " in each pass");
}

static void write_run(Text *text, const Slot *slots, const Merge *merge) {
  const Node *first = slots->node, *last = first;
  for (size_t i = 1; i < merge->steps.count; i++) {
    if (slots[i].node->position < first->position) first = slots[i].node;
    if (slots[i].node->position > last->position) last = slots[i].node;
  }
  text_format(text, "The %zu launches of node%s ", merge->steps.count, first == last ? "" : "s");
  write_node(text, first);
  if (first != last) text_put(text, " to "), write_node(text, last);
  text_put(text, " are one kernel");
  if (merge->strands > 1) text_format(text, ", as %u strands side by side", merge->strands);
  size_t barriers = count_waits(merge, WAIT_FOR_BLOCK);
  if (barriers) write_count(text, ", with ", barriers, "barrier");
  text_put(text, barriers ? " within each block" : ", with no barrier");
}

/* Returns how many parts it has left out. */
static size_t write_parts(Text *text, const Plan *plan, const Merged *merged, size_t *lines) {
  const Slot *slots = plan->slots.at + merged->stage->first_slot;
  for (size_t i = 0; i < merged->parts.count; i++) {
    const Part *part = &merged->parts.at[i];
    if (!merged->in_use && !part->merge->refusal) continue;
    if (*lines == LINE_LIMIT) return merged->in_use ? merged->parts.count - i : 0;
    ++*lines;
    if (!merged->in_use) {
      text_put(text, "Merging is off since an edit, because of the kernel that starts at node ");
      write_node(text, slots[part->first].node);
      text_format(text, ": %s", part->merge->refusal);
    } else if (part->merge->is_loop) {
      write_loop(text, slots[part->first].node, part->merge);
    } else {
      write_run(text, slots + part->first, part->merge);
    }
    text_put(text, ".\n");
  }
  return 0;
}

static void write_note(Text *text, const Note *note, size_t others) {
  text_put(text, "Node ");
  write_node(text, note->node);
  if (others) text_format(text, ", like %zu more,", others);
  text_put(text, note->node->op.type->form == FORM_WHILE ? " is not one kernel" : " is not merged");
  if (note->culprit) text_put(text, ", because of node "), write_node(text, note->culprit);
  text_format(text, ": %s.\n", note->refusal);
}

/* Each refusal is given once, for the first node that met it. */
static void write_notes(Text *text, const Plan *plan) {
  const Note *firsts[LINE_LIMIT];
  size_t others[LINE_LIMIT] = {0}, count = 0;
  for (const Note *note = plan->notes.at; note < plan->notes.at + plan->notes.count; note++) {
    size_t i = 0;
    while (i < count && (strcmp(firsts[i]->refusal, note->refusal) != 0 ||
                         firsts[i]->node->op.type != note->node->op.type))
      i++;
    if (i < count) others[i] += note->node != firsts[i]->node;
    else if (count < LINE_LIMIT) firsts[count++] = note;
  }
  for (size_t i = 0; i < count; i++) write_note(text, firsts[i], others[i]);
}

Status graph_report_merges(Graph *graph, Text *text) {
  if (!may_merge(graph)) return OK;
  TRY(graph_update_plan(graph));
  number_nodes(graph);
  const Plan *plan = graph->plan;
  size_t lines = 0, more = 0;
  for (size_t i = 0; i < plan->stages.count; i++)
    if (plan->stages.at[i]->merged)
      more += write_parts(text, plan, plan->stages.at[i]->merged, &lines);
  if (more) write_count(text, "And so on, for ", more, "more kernel"), text_put(text, ".\n");
  write_notes(text, plan);
  return text_status(text);
}
