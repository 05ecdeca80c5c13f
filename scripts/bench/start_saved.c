/* start_saved FILE: from process start to a first result, as start.c, but from a saved graph. */
#include <stdio.h>

#include <gpugraph.h>

int main(int argc, char **argv) {
  gg_context *context;
  gg_graph *graph;
  gg_buffer *y;
  float values[4];
  if (argc != 2) return 2;
  if (gg_context_new(&context) || gg_graph_load(context, argv[1], NULL, &graph) ||
      gg_graph_get_buffer(graph, "y", &y) || gg_graph_replay(graph, NULL) ||
      gg_buffer_read(y, 0, values, sizeof values))
    return fprintf(stderr, "start_saved: %s\n", gg_last_error()), 1;
  printf("%g\n", values[3]);
  int status = fflush(stdout); /* the time ends here */
  gg_buffer_release(y);
  gg_graph_release(graph);
  gg_context_release(context);
  return status;
}
