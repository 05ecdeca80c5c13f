/* generate FILE [token ...]: continues a prompt with the GPT-2 that `gpt2.lua --save=FILE` wrote.
   A prompt must be as long as the saved one, which is the default. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <gpugraph.h>

static void check(gg_status status) {
  if (status == GG_OK) return;
  fprintf(stderr, "generate: %s\n", gg_last_error());
  exit(1);
}

int main(int argc, char **argv) {
  if (argc < 2) return fputs("usage: generate FILE [token ...]\n", stderr), 2;
  gg_context *context;
  gg_graph *graph;
  gg_buffer *prompt, *chosen;
  gg_buffer_info asked, answered;
  check(gg_context_new(&context));
  check(gg_graph_load(context, argv[1], NULL, &graph));
  check(gg_graph_get_buffer(graph, "prompt", &prompt));
  check(gg_graph_get_buffer(graph, "chosen", &chosen));
  check(gg_buffer_describe(prompt, &asked));
  check(gg_buffer_describe(chosen, &answered));
  if (argc > 2 && argc - 2 != asked.shape[0]) {
    fprintf(stderr, "generate: the prompt must have %" PRId64 " tokens\n", asked.shape[0]);
    exit(2);
  }

  for (int i = 2; i < argc; i++) {
    char *end;
    int64_t token = strtoll(argv[i], &end, 10);
    if (end == argv[i] || *end) fprintf(stderr, "generate: '%s' is no token\n", argv[i]), exit(2);
    check(gg_buffer_write(prompt, (i - 2) * sizeof token, &token, sizeof token));
  }
  check(gg_graph_replay(graph, NULL));
  for (int64_t i = 0, token; i < answered.shape[0]; i++) {
    check(gg_buffer_read(chosen, i * sizeof token, &token, sizeof token)); /* waits for it */
    printf("%" PRId64 "%c", token, i + 1 < answered.shape[0] ? ' ' : '\n');
  }

  gg_buffer_release(prompt);
  gg_buffer_release(chosen);
  gg_graph_release(graph);
  gg_context_release(context);
  return 0;
}
