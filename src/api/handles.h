/* What is behind the public handles. A gg_context is the Context itself. */
#ifndef GG_API_HANDLES_H
#define GG_API_HANDLES_H

#include "core/buffer/external.h"
#include "core/graph/graph.h"
#include "core/lifecycle.h"
#include "gpugraph.h"

/* Each owns its context, and lets go of that last. */
typedef struct Owner {
  Refs refs;
  Context *context;
} Owner;

struct gg_stream {
  Owner owner;
  Stream *stream;
};

struct gg_buffer {
  Owner owner;
  Buffer buffer;
};

struct gg_graph {
  Owner owner;
  Graph *graph;
  Device *device; /* null if it uses none, or several */
};

static inline Context *context_behind(gg_context *context) { return (Context *)context; }
static inline gg_status public_status(Status status) { return (gg_status)status; }

/* For the top of a public function. */
#define REQUIRE(argument)                                                                          \
  do {                                                                                             \
    if (!(argument)) return public_status(fail("%s: '%s' is null", __func__, #argument));          \
  } while (0)

/* A zeroed handle of `size` bytes, or null. */
void *handle_new(Context *context, size_t size);
void *handle_retain(void *handle);

/* `clear` gets the handle from its last owner, and copes with one that is half built. */
void handle_release(void *handle, void (*clear)(void *handle));

/* Refuses a handle of another context; null passes. */
Status handle_check(const void *handle, const Context *context, const char *noun);

/* Opens it. A null name is the default device. */
Status device_named(Context *context, const char *name, Device **out);

/* New handles. The first two share what they are given, and the third copies it. */
Status stream_handle(Stream *stream, gg_stream **out);
Status buffer_handle(const Buffer *buffer, gg_buffer **out);
Status graph_handle(Graph *graph, gg_graph **out);

/* Takes a graph with no Lua steps, which is freed if this fails. */
Status graph_adopt(Graph *graph, gg_graph **out);

/* A handle on external memory, with no release callback yet. `strides` may be null. */
Status buffer_external(const ExternalMemory *external, DType dtype, int rank, const int64_t *shape,
                       const int64_t *strides, gg_buffer **out);

Status access_begin(const gg_buffer *buffer, const gg_stream *stream, bool write);
Status access_end(const gg_buffer *buffer, const gg_stream *stream, bool write);

#endif
