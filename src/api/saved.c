/* Loading and saving .gpugraph files. */
#include "core/saved/saved.h"

#include "api/handles.h"

/* From the file at `path`, or from memory if that is null. */
static Status load(Context *context, const char *path, const void *data, size_t size,
                   const char *name, gg_graph **out) {
  Device *device;
  Graph *graph;
  TRY(device_named(context, name, &device));
  TRY(path ? graph_load(device, path, &graph) : graph_load_memory(device, data, size, &graph));
  return graph_adopt(graph, out);
}

gg_status gg_graph_load(gg_context *context, const char *path, const char *device, gg_graph **out) {
  REQUIRE(context);
  REQUIRE(path);
  REQUIRE(out);
  return public_status(load(context_behind(context), path, NULL, 0, device, out));
}

gg_status gg_graph_load_memory(gg_context *context, const void *data, size_t size,
                               const char *device, gg_graph **out) {
  REQUIRE(context);
  REQUIRE(data);
  REQUIRE(out);
  return public_status(load(context_behind(context), NULL, data, size, device, out));
}

static Status name_buffers(const gg_graph *graph, const gg_save_options *options,
                           NamedBuffer *named) {
  for (size_t i = 0; i < options->buffer_count; i++) {
    if (!options->names || !options->names[i]) return fail("buffer %zu has no name", i);
    if (!options->buffers || !options->buffers[i])
      return fail("buffer '%s' is null", options->names[i]);
    TRY(handle_check(options->buffers[i], graph->owner.context, "buffer"));
    named[i] = (NamedBuffer){(char *)options->names[i], options->buffers[i]->buffer};
  }
  return OK;
}

static Status save(const gg_graph *graph, const char *path, const gg_save_options *options) {
  for (size_t i = 0; i < options->target_count; i++)
    if (!options->targets || !options->targets[i]) return fail("target %zu is null", i);
  NamedBuffer *named = mem_array(options->buffer_count, sizeof *named);
  if (!named) return FAILED;
  Status status = name_buffers(graph, options, named);
  if (status == OK)
    status = graph_save(graph->graph, path,
                        &(SaveOptions){options->targets, options->target_count,
                                       options->names ? named : NULL, options->buffer_count});
  mem_free(named);
  return status;
}

gg_status gg_graph_save(gg_graph *graph, const char *path, const gg_save_options *options) {
  REQUIRE(graph);
  REQUIRE(path);
  return public_status(save(graph, path, options ? options : &(gg_save_options){0}));
}
