/* Graphs in .gpugraph files. docs/file-format.md has the format. */
#ifndef GG_CORE_SAVED_SAVED_H
#define GG_CORE_SAVED_SAVED_H

#include "core/graph/graph.h"

enum { TARGET_LIMIT = 32 };

/* All is borrowed, and all zeros gives the defaults. */
typedef struct SaveOptions {
  const char *const *targets; /* "sm_90" or "cpu"; with none, that of the graph's device */
  size_t target_count;
  const NamedBuffer *buffers; /* if null, those that the graph has names for already */
  size_t buffer_count;
  const Map *aliases; /* by storage id: what to call those that have no name. May be null. */
} SaveOptions;

/* Waits for the work that writes the graph's buffers. If this fails, `path` is as it was. */
Status graph_save(Graph *graph, const char *path, const SaveOptions *options);

/* These give a root graph, for graph_free, that owns all that it needs. After EXHAUSTED nothing has
   happened, and the caller may free memory and try again. */
Status graph_load(Device *device, const char *path, Graph **out);
Status graph_load_memory(Device *device, const void *data, size_t size, Graph **out);

/* Checks a file, and appends a listing of it for people. It needs no device and no compiler. */
Status saved_describe(const char *path, Text *text);

#endif
