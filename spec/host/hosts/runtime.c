/* runtime FILE COPY: uses the file that runtime_spec.lua saved, with no Lua, and is silent if all
   goes well. The graph does y += a * x for `steps` passes, with y a param and x a named buffer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gpugraph.h>

#define EXPECT(condition)                                                                          \
  ((condition)                                                                                     \
       ? (void)0                                                                                   \
       : (fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, gg_last_error()), exit(1)))
#define MUST(call) EXPECT((call) == GG_OK)
#define REFUSED(call, words) EXPECT((call) == GG_FAILED && strstr(gg_last_error(), words))

/* The core has functions of these names, and must not end up calling ours. */
void submit(void) { abort(); }
void mem_alloc(void) { abort(); }

static const int64_t shape[] = {2, 3};
static const gg_buffer_info like_y = {.dtype = "float32", .rank = 2, .shape = shape};

static float last_of(const gg_graph *graph, const char *name) {
  gg_buffer *buffer;
  float last;
  MUST(gg_graph_get_buffer(graph, name, &buffer));
  MUST(gg_buffer_read(buffer, 5 * sizeof last, &last, sizeof last));
  gg_buffer_release(buffer);
  return last;
}

static void list(const gg_graph *graph) {
  char listing[200], *at = listing;
  gg_graph_entry e;
  size_t count = gg_graph_count_entries(graph);
  for (size_t i = 0; i < count; i++) {
    MUST(gg_graph_describe_entry(graph, i, &e));
    at += sprintf(at, "%s %s %s", e.is_param ? "param" : "named", e.name, e.dtype);
    for (int k = 0; e.is_buffer && k < e.rank; k++)
      at += sprintf(at, " %d/%d", (int)e.shape[k], (int)e.strides[k]);
    at += sprintf(at, "; ");
  }
  EXPECT(!strcmp(listing, "param steps int64; param a float64; param y float32 2/3 3/1; "
                          "named x float32 2/3 3/1; "));
  REFUSED(gg_graph_describe_entry(graph, count, &e), "the graph has 4");
  EXPECT(gg_graph_count_entries(NULL) == 0);
}

static void replay(gg_context *context, gg_graph *graph) {
  MUST(gg_graph_replay(graph, NULL));
  EXPECT(last_of(graph, "y") == 1 + 3 * 2 * 5);
  gg_buffer *y;
  MUST(gg_buffer_new(context, &like_y, &y));
  MUST(gg_graph_set_buffer(graph, "y", y));
  gg_buffer_release(y);
  MUST(gg_graph_set_number(graph, "a", 0.5));
  MUST(gg_graph_set_integer(graph, "steps", 4));
  MUST(gg_graph_replay(graph, NULL));
  EXPECT(last_of(graph, "y") == 10);
}

/* The bytes are at an odd address. */
static gg_status load_bytes(gg_context *context, const char *path, size_t missing, gg_graph **out) {
  enum { ROOM = 4 << 20 };
  char *data = malloc(ROOM);
  FILE *file = fopen(path, "rb");
  EXPECT(data && file);
  size_t size = fread(data + 1, 1, ROOM - 1, file);
  fclose(file);
  gg_status status = gg_graph_load_memory(context, data + 1, size - missing, NULL, out);
  memset(data, 0, ROOM);
  free(data);
  return status;
}

static void save_again(gg_context *context, gg_graph *graph, const char *path) {
  gg_graph *again;
  MUST(gg_graph_save(graph, path, NULL));
  MUST(load_bytes(context, path, 0, &again));
  MUST(gg_graph_replay(again, NULL));
  EXPECT(last_of(again, "y") == 20 && last_of(again, "x") == 5 && last_of(graph, "y") == 10);
  gg_graph_release(again);

  gg_buffer *x;
  MUST(gg_graph_get_buffer(graph, "x", &x));
  gg_save_options renamed = {.names = (const char *[]){"input"}, .buffers = &x, .buffer_count = 1};
  MUST(gg_graph_save(graph, path, &renamed));
  gg_buffer_release(x);
  MUST(gg_graph_load(context, path, NULL, &again));
  EXPECT(last_of(again, "input") == 5);
  REFUSED(gg_graph_get_buffer(again, "x", &x), "'x'");
  gg_graph_release(again);
}

static void refusals(gg_context *context, gg_graph *graph, const char *path) {
  gg_graph *none;
  gg_buffer *buffer;
  gg_context *other;
  REFUSED(gg_context_new(NULL), "null");
  REFUSED(gg_graph_load(context, "no/such.gpugraph", NULL, &none), "no/such.gpugraph");
  REFUSED(gg_graph_load(context, path, "abacus", &none), "abacus");
  REFUSED(load_bytes(context, path, 1, &none), "cannot load");
  REFUSED(gg_graph_get_buffer(graph, "a", &buffer), "is a number");
  REFUSED(gg_buffer_new(context, &(gg_buffer_info){.dtype = "real"}, &buffer), "real");
  REFUSED(gg_buffer_new(context, &(gg_buffer_info){.dtype = "int8", .rank = 1}, &buffer), "null");
  REFUSED(gg_buffer_new(context, &(gg_buffer_info){.dtype = "int8", .rank = 99}, &buffer), "most");
  REFUSED(gg_graph_save(graph, path, &(gg_save_options){.target_count = 1}), "target 0");
  REFUSED(gg_graph_save(graph, path, &(gg_save_options){.buffer_count = 1}), "no name");

  MUST(gg_context_new(&other));
  MUST(gg_buffer_new(other, &like_y, &buffer));
  gg_context_release(other);
  gg_save_options foreign = {NULL, 0, (const char *[]){"b"}, &buffer, 1};
  REFUSED(gg_graph_set_buffer(graph, "y", buffer), "another");
  REFUSED(gg_graph_save(graph, path, &foreign), "another");
  gg_buffer_release(buffer);
}

static void interrupt(gg_context *context, gg_graph *graph) {
  gg_interrupter *interrupter = gg_context_interrupter(context);
  MUST(gg_graph_set_integer(graph, "steps", 1 << 30));
  MUST(gg_graph_replay(graph, NULL));
  gg_interrupt(interrupter);
  EXPECT(gg_context_sync(context) == GG_INTERRUPTED);
  MUST(gg_context_sync(context));
  gg_interrupter_release(interrupter);
}

int main(int argc, char **argv) {
  gg_context *context;
  gg_graph *graph;
  EXPECT(argc == 3);
  MUST(gg_context_new(&context));
  MUST(gg_graph_load(context, argv[1], NULL, &graph));
  list(graph);
  replay(context, graph);
  save_again(context, graph, argv[2]);
  refusals(context, graph, argv[1]);
  interrupt(context, graph);
  gg_context_release(context);
  gg_graph_release(graph);

  char line[1024];
  FILE *maps = fopen("/proc/self/maps", "r");
  EXPECT(maps);
  while (fgets(line, sizeof line, maps)) EXPECT(!strstr(line, "liblua") && !strstr(line, "nvrtc"));
  return fclose(maps);
}
