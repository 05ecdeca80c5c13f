/* Links the runtime alone, and replays the graph that graph.lua saved. */
#include <stdio.h>

#include <gpugraph.h>

int main(int argc, char **argv) {
  gg_context *context;
  gg_graph *graph;
  gg_buffer *y;
  int values[3];
  if (argc != 2) return fputs("usage: replay file\n", stderr), 2;
  if (gg_context_new(&context) || gg_graph_load(context, argv[1], NULL, &graph) ||
      gg_graph_get_buffer(graph, "y", &y) || gg_graph_replay(graph, NULL) ||
      gg_buffer_read(y, 0, values, sizeof values))
    return fprintf(stderr, "%s\n", gg_last_error()), 1;
  printf("%d %d %d\n", values[0], values[1], values[2]);
  return 0;
}
