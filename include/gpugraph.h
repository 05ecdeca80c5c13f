/* gpugraph's C interface, for C and C++. It needs no header of CUDA, Lua or DLPack.

   Libraries. gpugraph::gpugraph has all of these functions. gpugraph::runtime, which needs no Lua,
   has those without "lua" in their names.

   Errors. Functions return a gg_status, or a null pointer, and leave a message for gg_last_error.
   A call that fails has changed nothing, and has taken over nothing that it was given. Only the
   functions that say so raise Lua errors.

   Ownership. Handles are counted. Each that a function gives out is the caller's to release, unless
   it says "borrowed". Handles stay good after lua_close, and may be released in any order. Retain
   and release accept null. Releasing never cancels queued work.

   Threads. Each handle belongs to a context: a Lua state's, or one from gg_context_new. One thread
   at a time uses a context, whether through Lua or through a handle; different contexts are
   independent. Any thread may retain or release at any time, except inside a CUDA callback. No call
   changes a thread's current CUDA device or context.

   Order. Work is asynchronous. gpugraph orders all that it knows of, on any stream. Tell it of your
   own with gg_buffer_begin_access and gg_buffer_end_access. */
#ifndef GPUGRAPH_H
#define GPUGRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GG_VERSION "0.1.0"
#define GG_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;
struct DLManagedTensor;
struct DLManagedTensorVersioned;

typedef struct gg_context gg_context;
typedef struct gg_stream gg_stream;
typedef struct gg_buffer gg_buffer;
typedef struct gg_graph gg_graph;

typedef enum gg_status {
  GG_OK,
  GG_FAILED,
  GG_OUT_OF_MEMORY, /* on the device; collecting Lua's garbage may help */
  GG_DEVICE_LOST,   /* a kernel faulted; releasing still works */
  GG_INTERRUPTED    /* a wait was given up */
} gg_status;

/* The calling thread's latest failure. The text lasts until that thread next calls gpugraph. */
GG_API const char *gg_last_error(void);

/* The GG_VERSION that the library was built with. */
GG_API const char *gg_version(void);

/* Gives something back to the host. It runs once, after its last user has gone and the work that
   uses it has finished. It runs inside a call of gpugraph, from C or Lua, on the thread that made
   the call and never on one of the driver's. So it may call CUDA and release handles, but may not
   otherwise use gpugraph or the Lua state.

   If work was still queued when the last user went, it runs in a later call that submits work, and
   at the latest in gg_context_sync, or once the state is closed and every handle released. */
typedef void gg_release_fn(void *data);

/* --- Contexts --- */

/* A context with no Lua state. It starts no driver until a device is used. */
GG_API gg_status gg_context_new(gg_context **out);

GG_API gg_context *gg_context_retain(gg_context *context);

/* The last of a context's handles to go, its Lua state included, waits for all queued work. But it
   never waits for another rank. Instead, while memory or a call is lent, or a tensor exported,
   whatever queues a collective waits for it, and so does lending: see docs/ranks.md. */
GG_API void gg_context_release(gg_context *context);

/* Waits for all queued work, and runs the release callbacks that were waiting for it. */
GG_API gg_status gg_context_sync(gg_context *context);

/* Runs the release callbacks whose work has finished. Does not wait. */
GG_API void gg_context_poll(gg_context *context);

/* The name of the default device, such as "cuda:0", which it opens. Borrowed from the context. */
GG_API gg_status gg_context_device(gg_context *context, const char **name);

/* --- Streams --- */

/* Lends a cudaStream_t or CUstream of the device's primary context; null is the legacy default
   stream. A null `device` is the default one. The stream must last until this handle, and any that
   Lua has, is released, and must not be capturing while gpugraph uses it. On a CPU device `native`
   is ignored, and the result is a new queue.

   cudaStreamPerThread means the stream of whichever thread makes a call. When that changes, the new
   thread's stream waits for what gpugraph knows to be on the last one's. */
GG_API gg_status gg_stream_wrap(gg_context *context, const char *device, void *native,
                                gg_stream **out);

GG_API gg_stream *gg_stream_retain(gg_stream *stream);
GG_API void gg_stream_release(gg_stream *stream);

/* Waits for all that is queued on the stream, the host's own work too, then polls the context. */
GG_API gg_status gg_stream_sync(gg_stream *stream);

/* --- Buffers --- */

/* Contiguous, row-major memory. */
typedef struct gg_buffer_info {
  void *address;
  const char *device; /* "cuda:0", "cpu:0"; in what you pass, null is the default device */
  const char *dtype;  /* as in Lua: "float32", "uint8" */
  int rank;
  const int64_t *shape;
  size_t bytes; /* for gg_buffer_wrap, how many there are at `address`, or 0 to trust the shape */
  bool read_only;
  bool pinned; /* host memory that the device reaches; gg_buffer_wrap finds that out itself */
} gg_buffer_info;

/* A buffer of zeros. Of `info` it reads the device, the dtype, the rank, the shape and `pinned`. */
GG_API gg_status gg_buffer_new(gg_context *context, const gg_buffer_info *info, gg_buffer **out);

/* Lends memory: device, managed or pinned for a GPU, and plain for a CPU device. It must be aligned
   for its dtype and last until `release`, which may be null, is called with `data`. If work of
   yours on it is still queued, follow with gg_buffer_end_access.

   Memory that lies inside a live buffer of the context becomes a view of that one, so work on the
   two stays ordered, and `release` waits for both. Memory that partly overlaps one is refused. */
GG_API gg_status gg_buffer_wrap(gg_context *context, const gg_buffer_info *info,
                                gg_release_fn *release, void *data, gg_buffer **out);

GG_API gg_buffer *gg_buffer_retain(gg_buffer *buffer);
GG_API void gg_buffer_release(gg_buffer *buffer);

/* The pointers in `info` are borrowed from the handle. The address of a module's variable changes
   when the module is reloaded; no other does. Orders nothing.

   It refuses a view with gaps, since `info` has no strides: DLPack can describe one. */
GG_API gg_status gg_buffer_describe(const gg_buffer *buffer, gg_buffer_info *info);

/* Copies `bytes` from `offset` bytes into the buffer to the host, once queued writers have ended.
   A view with gaps counts as its elements in row-major order, and moves only whole ones. */
GG_API gg_status gg_buffer_read(gg_buffer *buffer, size_t offset, void *to, size_t bytes);

/* The reverse, ordered after all queued work on the buffer. `from` is free again on return. */
GG_API gg_status gg_buffer_write(gg_buffer *buffer, size_t offset, const void *from, size_t bytes);

typedef enum gg_access { GG_READ = 1, GG_WRITE = 2 /* which allows reading too */ } gg_access;

/* Put these around your own work on the buffer's address. `begin` makes the stream wait for the
   queued work that conflicts; `end` makes later work, and the freeing of the memory, wait for what
   is on the stream by now. Neither blocks the caller. Queue nothing else on the buffer in between.

   With a null stream, or one of a CPU device, your work is that of the calling thread: `begin`
   blocks until it may start, and `end` says that it is complete. */
GG_API gg_status gg_buffer_begin_access(gg_buffer *buffer, gg_stream *stream, gg_access access);
GG_API gg_status gg_buffer_end_access(gg_buffer *buffer, gg_stream *stream, gg_access access);

/* --- DLPack --- */

/* Exports without a copy, after gg_buffer_begin_access for writing on the consumer's stream. The
   tensor keeps the memory alive until its deleter is called, once, on any thread, also after
   lua_close. DLPack orders nothing later: unless the consumer's work has finished by the time that
   the buffer is used again or the tensor deleted, report it with gg_buffer_end_access.

   A view keeps its strides, which may be negative, though not every consumer takes those. Where its
   elements repeat, a versioned tensor is marked read-only. Memory that is read-only needs the
   versioned call. A module's variable is refused, since it can move. */
GG_API gg_status gg_buffer_to_dlpack(gg_buffer *buffer, gg_stream *stream,
                                     struct DLManagedTensor **out);

/* Imports a tensor of any strides without a copy. Later work waits for what is on `stream`, the
   producer's, by now; null says that the data is ready. On success the tensor is gpugraph's, and
   its deleter is called like a gg_release_fn. Overlap is treated as in gg_buffer_wrap, and is that
   of all the bytes that a tensor spans, gaps included. But a tensor whose memory the context
   already keeps alive is deleted at once. */
GG_API gg_status gg_buffer_from_dlpack(gg_context *context, struct DLManagedTensor *tensor,
                                       gg_stream *stream, gg_buffer **out);

/* The same for DLPack 1.x, with its read-only flag. They fail, and say why, in a library that was
   built with an older dlpack.h. A tensor of another major version is refused. As after any failed
   import, it is still the caller's, who must call its deleter: gpugraph does not. */
GG_API gg_status gg_buffer_to_dlpack_versioned(gg_buffer *buffer, gg_stream *stream,
                                               struct DLManagedTensorVersioned **out);
GG_API gg_status gg_buffer_from_dlpack_versioned(gg_context *context,
                                                 struct DLManagedTensorVersioned *tensor,
                                                 gg_stream *stream, gg_buffer **out);

/* --- Graphs --- */

/* Another graph with the same nodes and buffers, and its own params, at their current values. */
GG_API gg_status gg_graph_copy(const gg_graph *graph, gg_graph **out);

GG_API gg_graph *gg_graph_retain(gg_graph *graph);
GG_API void gg_graph_release(gg_graph *graph);

/* Set a gpu.param for later replays; those that are queued keep their values. A buffer must have
   the param's dtype, shape, strides and device, and the graph keeps its memory alive. */
GG_API gg_status gg_graph_set_number(gg_graph *graph, const char *name, double value);
GG_API gg_status gg_graph_set_integer(gg_graph *graph, const char *name, int64_t value);
GG_API gg_status gg_graph_set_buffer(gg_graph *graph, const char *name, gg_buffer *value);

/* The buffer that a param has now, or one that was saved under that name. */
GG_API gg_status gg_graph_get_buffer(const gg_graph *graph, const char *name, gg_buffer **out);

/* A param, or a buffer that was saved under a name. */
typedef struct gg_graph_entry {
  const char *name;
  bool is_param;
  bool is_buffer;    /* or else a number */
  const char *dtype; /* for a number: "bool", "int64", "float64" or "complex128" */
  int rank;
  const int64_t *shape;
  const int64_t *strides; /* in elements */
} gg_graph_entry;

/* Entries count from 0, with the params first. What one points to is borrowed from the graph, and
   lasts until that param is next set. A null graph has none. */
GG_API size_t gg_graph_count_entries(const gg_graph *graph);
GG_API gg_status gg_graph_describe_entry(const gg_graph *graph, size_t index,
                                         gg_graph_entry *entry);

/* Builds the executable now, which the first replay would otherwise do. Runs nothing. */
GG_API gg_status gg_graph_instantiate(gg_graph *graph);

/* Queues one replay on the stream, which must be of the graph's device; null is the device's own.
   It runs no Lua, and blocks only while too much is queued, for a loop or branch that the host
   drives, or for a collective as gg_context_release says. */
GG_API gg_status gg_graph_replay(gg_graph *graph, gg_stream *stream);

/* --- Saved graphs --- */

/* Loads a .gpugraph file onto a device; null is the default one. If the file has code for that
   device, no compiler is needed, then or later. Such code runs in your process: load only files
   that you would trust as a shared library. */
GG_API gg_status gg_graph_load(gg_context *context, const char *path, const char *device,
                               gg_graph **out);

/* The same from a file's bytes, which need no alignment and are free again on return. */
GG_API gg_status gg_graph_load_memory(gg_context *context, const void *data, size_t size,
                                      const char *device, gg_graph **out);

typedef struct gg_save_options {
  const char *const *targets; /* "sm_90", "cpu"; with none, the graph's own */
  size_t target_count;
  const char *const *names; /* of `buffers`; if null, the graph's buffers keep their names */
  gg_buffer *const *buffers;
  size_t buffer_count;
} gg_save_options;

/* Saves the graph with its params and contents as they are once queued work has ended. `options`
   may be null. After a failure, the file at `path` is as it was. */
GG_API gg_status gg_graph_save(gg_graph *graph, const char *path, const gg_save_options *options);

/* --- Lua --- */

/* Pushes the module's table: pass it to luaL_requiref. It sets no global and starts no driver, and
   raises if memory runs out. */
GG_API int luaopen_gpugraph(struct lua_State *L);

/* The state's context, borrowed until lua_close; null if the module has not been opened there. */
GG_API gg_context *gg_lua_context(struct lua_State *L);

/* These give a new handle, or null if the value at `index` is of another type, closed, or a
   temporary. They do not raise. The handle does not depend on the Lua value, which may be closed
   afterwards. */
GG_API gg_buffer *gg_lua_tobuffer(struct lua_State *L, int index);
GG_API gg_stream *gg_lua_tostream(struct lua_State *L, int index);

/* Likewise, but the handle is a copy, as from gg_graph_copy: it follows mod:reload, and no edit of
   the original. A graph that has Lua steps, or is still being recorded, is refused. */
GG_API gg_graph *gg_lua_tograph(struct lua_State *L, int index);

/* These push a Lua object for the same memory or stream; the handle stays the caller's. They raise
   if it belongs to another state, or Lua is out of memory. */
GG_API void gg_lua_pushbuffer(struct lua_State *L, gg_buffer *buffer);
GG_API void gg_lua_pushstream(struct lua_State *L, gg_stream *stream);

typedef union gg_argument {
  void *address; /* of a buffer; null for gpu.null */
  double number;
} gg_argument;

/* A library's stream-based call, such as one of cuFFT, as an operation. */
typedef struct gg_call {
  const char *name; /* of the node; copied */

  /* Queues the work on `stream`, a cudaStream_t, and returns null, or else a message. `arguments`
     has the reads, then the writes, then the workspace. It must not use gpugraph or Lua.

     On a GPU it runs on the calling thread, with the device current. In a graph, `stream` is
     capturing: it runs when the executable is built and when an argument changes, not on each
     replay. On a CPU device it runs each time, on a worker thread, with a null stream, and does the
     work itself; a failure there loses the device, as a kernel's fault does. */
  const char *(*run)(void *data, void *stream, const gg_argument *arguments);

  gg_release_fn *release; /* may be null */
  void *data;
  int reads;        /* how many arguments are only read: buffers, numbers, and params of either */
  int writes;       /* how many buffers are written, and perhaps read */
  size_t workspace; /* bytes of scratch memory, this call's alone and aligned to 256; may be 0 */
} gg_call;

/* For use in a lua_CFunction. Pops the reads and, above them, the writes, and runs the call on
   their device, or records it. Returns how many values it pushed: 1 for the node, or 0. It raises
   on failure. `data` is taken over in either case: `release` is always called, once. */
GG_API int gg_lua_call(struct lua_State *L, const gg_call *call);

/* --- The REPL --- */

/* The registry key under which a host may put a table that gpu.repl reads its lines from, in place
   of standard input. See docs/repl.md. */
#define GG_CONSOLE "gpugraph.console"

/* --- Interrupts --- */

/* Interrupting, as for Ctrl-C. An interrupter belongs to one context, and may outlive it. */
typedef struct gg_interrupter gg_interrupter;

/* The caller releases it. The second raises if the module is not open in the state. */
GG_API gg_interrupter *gg_context_interrupter(gg_context *context);
GG_API gg_interrupter *gg_lua_interrupter(struct lua_State *L);
GG_API void gg_interrupter_release(gg_interrupter *interrupter);

/* Ends the while_ loops that are running or queued, and makes the current wait, or else the next,
   fail with "interrupted". Safe in a signal handler, and from any thread. */
GG_API void gg_interrupt(gg_interrupter *interrupter);

/* Withdraws an interrupt that no wait has reported yet. Returns 1 if there was one. As safe. */
GG_API int gg_interrupt_take(gg_interrupter *interrupter);

#ifdef __cplusplus
}
#endif

#endif
