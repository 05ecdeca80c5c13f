/* New buffers, with their first contents. Those are written at once, even in a scope that records,
   and the graph gets a restore point. After a failure there is no buffer, and after EXHAUSTED the
   caller may free memory and try again. */
#ifndef GG_CORE_GRAPH_CREATE_H
#define GG_CORE_GRAPH_CREATE_H

#include "core/graph/record.h"

typedef struct BufferOptions {
  DType dtype;
  Device *device;
  bool pinned;
  const char *name; /* or null */
} BufferOptions;

Status create_empty(const Scope *scope, const BufferOptions *options, const Shape *shape,
                    Buffer *out);
/* As create_empty, for a user who gives it no contents: see Storage.scratch_of. */
Status create_scratch(const Scope *scope, const BufferOptions *options, const Shape *shape,
                      Buffer *out);
Status create_full(const Scope *scope, const BufferOptions *options, const Shape *shape,
                   Number number, Buffer *out);
Status create_range(const Scope *scope, const BufferOptions *options, int64_t count, Buffer *out);
Status create_from(const Scope *scope, const BufferOptions *options, const Shape *shape,
                   const void *data, Buffer *out);

/* As create_from, for the library's own data, which no graph restores. */
Status create_constant(const Scope *scope, const BufferOptions *options, const Shape *shape,
                       const void *data, Buffer *out);

#endif
