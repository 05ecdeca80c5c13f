#include "core/plan/lone.h"

typedef struct Search {
  const ExecNode *nodes;
  size_t count;
  uint32_t *followers; /* how many edges leave each node */
  bool *is_alone;
} Search;

/* Goes through the body that starts at `first`, and those inside it, and returns where it ends. A
   node is alone if no edge passes it by, no node before it is a dead end, and none after it a fresh
   start. */
static size_t search_body(const Search *s, size_t first) {
  const ExecNode *nodes = s->nodes;
  size_t end = first, last_start = first, passing = 0;
  for (bool has_ended = false; end < s->count && nodes[end].parent >= nodes[first].parent;) {
    if (nodes[end].parent > nodes[first].parent) {
      end = search_body(s, end);
      continue;
    }
    if (nodes[end].body != nodes[first].body) break;
    if (nodes[end].after_count == 0) last_start = end;
    passing -= nodes[end].after_count;
    s->is_alone[end] = passing == 0 && !has_ended;
    passing += s->followers[end];
    has_ended |= s->followers[end++] == 0;
  }
  for (size_t i = first; i < last_start; i++)
    s->is_alone[i] &= nodes[i].parent != nodes[first].parent;
  return end;
}

Status find_lone_nodes(const ExecNode *nodes, size_t count, bool *is_alone) {
  Search s = {nodes, count, mem_array(count, sizeof(uint32_t)), is_alone};
  if (!s.followers) return FAILED;
  for (size_t i = 0; i < count; i++)
    for (uint32_t e = 0; e < nodes[i].after_count; e++) s.followers[nodes[i].after[e]]++;
  search_body(&s, 0);
  mem_free(s.followers);
  return OK;
}
