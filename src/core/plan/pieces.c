/* An executable is launched in pieces for one of two reasons. A long one is faster to build so. And
   an eager call, which no driver graph may hold, must be a piece of its own.

   To cut at each such call in recorded order would lose the edges' freedom, by which a halo
   exchange runs while the interior is worked on. So the nodes are sorted into rounds. A node is in
   the round of its latest predecessor; or in the next, if that is an eager call and it is not. A
   round then has up to three parts: the nodes that lead to its calls, the calls, and the rest,
   which neither lead to the calls nor follow them, and so run beside them. */
#include "core/plan/pieces.h"

#include "core/plan/lone.h"

/* Shorter pieces are no faster to build, and each is a launch. */
enum { PIECE_NODES = 1024 };

/* Conditionals are left in one piece with all that cuda_races.c has put around them. */
static Status cut_by_length(ExecNode *nodes, size_t count) {
  if (count < (size_t)2 * PIECE_NODES) return OK;
  for (size_t i = 0; i < count; i++)
    if (work_is_conditional(&nodes[i].work)) return OK;
  bool *is_alone = mem_alloc(count);
  Status status = is_alone ? find_lone_nodes(nodes, count, is_alone) : FAILED;
  uint32_t piece = 0;
  for (size_t i = 0, first = 0; status == OK && i < count; i++) {
    if (is_alone[i] && i - first >= PIECE_NODES && i + PIECE_NODES / 2 < count) piece++, first = i;
    nodes[i].piece = piece;
  }
  mem_free(is_alone);
  return status;
}

enum { BEFORE, CALLS, BESIDE, PARTS };

/* Leaves in each node's `piece` its part, counted through all rounds. */
static void find_parts(ExecNode *nodes, size_t count) {
  for (ExecNode *node = nodes; node < nodes + count; node++) {
    bool is_call = work_is_eager(&node->work);
    uint32_t round = 0;
    for (uint32_t e = 0; e < node->after_count; e++) {
      uint32_t part = nodes[node->after[e]].piece;
      uint32_t least = part / PARTS + (part % PARTS == CALLS && !is_call);
      if (least > round) round = least;
    }
    node->piece = round * PARTS + (is_call ? CALLS : BESIDE);
  }
  for (const ExecNode *node = nodes + count; node-- > nodes;) {
    uint32_t start = node->piece - node->piece % PARTS;
    for (uint32_t e = 0; node->piece != start + BESIDE && e < node->after_count; e++)
      if (nodes[node->after[e]].piece == start + BESIDE) nodes[node->after[e]].piece = start;
  }
}

/* stages.c keeps conditionals out of a stage that has such calls. */
static Status cut_at_calls(ExecNode *nodes, size_t count, size_t calls) {
  size_t parts = (calls + 1) * PARTS;
  uint32_t *sizes = mem_array(2 * parts, sizeof *sizes); /* in pieces */
  if (!sizes) return FAILED;
  uint32_t *next = sizes + parts;
  find_parts(nodes, count);
  for (const ExecNode *node = nodes; node < nodes + count; node++) {
    ASSERT(!work_is_conditional(&node->work));
    sizes[node->piece] = node->piece % PARTS == CALLS ? sizes[node->piece] + 1 : 1;
  }
  for (size_t i = 1; i < parts; i++) next[i] = next[i - 1] + sizes[i - 1];
  for (ExecNode *node = nodes; node < nodes + count; node++) {
    uint32_t part = node->piece;
    node->piece = next[part];
    next[part] += part % PARTS == CALLS;
    node->beside = part % PARTS == BESIDE ? sizes[part - 1] : 0;
  }
  mem_free(sizes);
  return OK;
}

Status cut_into_pieces(ExecNode *nodes, size_t count) {
  size_t calls = 0;
  for (size_t i = 0; i < count; i++) {
    nodes[i].piece = nodes[i].beside = 0;
    calls += work_is_eager(&nodes[i].work);
  }
  return calls ? cut_at_calls(nodes, count, calls) : cut_by_length(nodes, count);
}
