/* A host that calls every function of release 0.1. It needs no CUDA of its own: what it touches by
   address is on a CPU device, and the rest is on the default device.

   With the argument "versioned", the library must have been built with DLPack 1.0 or later. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gpugraph.h>
#include <lauxlib.h>
#include <lualib.h>

#define HOLDS(condition) _Static_assert(condition, #condition)
#define FIELD(type, name, offset, size)                                                            \
  HOLDS(offsetof(type, name) == (offset) && sizeof(((type *)0)->name) == (size))

HOLDS(GG_OK == 0 && GG_FAILED == 1 && GG_OUT_OF_MEMORY == 2);
HOLDS(GG_DEVICE_LOST == 3 && GG_INTERRUPTED == 4 && sizeof(gg_status) == 4);
HOLDS(GG_READ == 1 && GG_WRITE == 2 && sizeof(gg_access) == 4);

HOLDS(sizeof(gg_buffer_info) == 56);
FIELD(gg_buffer_info, address, 0, 8);
FIELD(gg_buffer_info, device, 8, 8);
FIELD(gg_buffer_info, dtype, 16, 8);
FIELD(gg_buffer_info, rank, 24, 4);
FIELD(gg_buffer_info, shape, 32, 8);
FIELD(gg_buffer_info, bytes, 40, 8);
FIELD(gg_buffer_info, read_only, 48, 1);
FIELD(gg_buffer_info, pinned, 49, 1);

HOLDS(sizeof(gg_argument) == 8);
FIELD(gg_argument, address, 0, 8);
FIELD(gg_argument, number, 0, 8);

HOLDS(sizeof(gg_call) == 48);
FIELD(gg_call, name, 0, 8);
FIELD(gg_call, run, 8, 8);
FIELD(gg_call, release, 16, 8);
FIELD(gg_call, data, 24, 8);
FIELD(gg_call, reads, 32, 4);
FIELD(gg_call, writes, 36, 4);
FIELD(gg_call, workspace, 40, 8);

/* DLPack's layout is fixed. It is spelled out because older headers lack the versioned tensor. */
enum { DL_CPU = 1, DL_CUDA = 2, DL_FLOAT = 2, DL_READ_ONLY = 1 };

typedef struct Tensor {
  void *data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} Tensor;

struct DLManagedTensor {
  Tensor tensor;
  void *manager;
  void (*deleter)(struct DLManagedTensor *);
};

struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct DLManagedTensorVersioned *);
  uint64_t flags;
  Tensor tensor;
};

static lua_State *L;
static gg_context *context;
static const char *device;
static int64_t four[] = {4};

static void give_up(int line, const char *what, const char *detail) {
  fprintf(stderr, "host.c:%d: expected %s (%s)\n", line, what, detail);
  _Exit(1);
}

#define EXPECT(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition, gg_last_error()))
#define MUST(call) EXPECT((call) == GG_OK)
#define REFUSED(call) EXPECT((call) == GG_FAILED && *gg_last_error())
#define RUN(code) (luaL_dostring(L, code) ? give_up(__LINE__, code, lua_tostring(L, -1)) : (void)0)

static void count(void *counter) { ++*(atomic_int *)counter; }
static void count_plain(struct DLManagedTensor *tensor) { count(tensor->manager); }
static void count_versioned(struct DLManagedTensorVersioned *tensor) { count(tensor->manager); }

static gg_buffer *pop_buffer(void) {
  gg_buffer *buffer = gg_lua_tobuffer(L, -1);
  EXPECT(buffer);
  lua_pop(L, 1);
  return buffer;
}

static bool holds(gg_buffer *buffer, float a, float b, float c, float d) {
  float values[4];
  MUST(gg_buffer_read(buffer, 0, values, sizeof values));
  return values[0] == a && values[1] == b && values[2] == c && values[3] == d;
}

static void buffers(void) {
  RUN("b = gpu.buffer {{1, 2}, {3, 4}} return b");
  EXPECT(!gg_lua_tograph(L, -1) && !gg_lua_tostream(L, -1));
  gg_buffer *buffer = pop_buffer(), *view;

  /* A library whose struct had grown would write over what follows it. */
  struct {
    gg_buffer_info info;
    char after[16];
  } guarded = {.after = "is left alone"};
  const gg_buffer_info *info = &guarded.info;
  MUST(gg_buffer_describe(buffer, &guarded.info));
  EXPECT(!strcmp(guarded.after, "is left alone"));
  EXPECT(info->address && !strcmp(info->device, device) && !strcmp(info->dtype, "float32"));
  EXPECT(info->rank == 2 && info->shape[0] == 2 && info->shape[1] == 2 && info->bytes == 16);
  EXPECT(!info->read_only && !info->pinned);

  float value = 20;
  MUST(gg_buffer_write(buffer, 4, &value, sizeof value));
  RUN("assert(b[2] == 20) b:at(2):fill(9)");
  MUST(gg_buffer_read(buffer, 12, &value, sizeof value));
  EXPECT(value == 9);
  REFUSED(gg_buffer_read(buffer, 16, &value, sizeof value));

  /* Memory inside a live buffer becomes a view of it. */
  gg_buffer_info inside = {.address = info->address, .dtype = "float32", .rank = 1, .shape = four};
  MUST(gg_buffer_wrap(context, &inside, NULL, NULL, &view));
  EXPECT(gg_buffer_retain(buffer) == buffer && !gg_buffer_retain(NULL));
  gg_buffer_release(buffer);
  RUN("b[1] = 5 b:close() return b");
  EXPECT(!gg_lua_tobuffer(L, -1));
  lua_pop(L, 1);
  EXPECT(holds(view, 5, 20, 9, 9) && holds(buffer, 5, 20, 9, 9));
  gg_buffer_release(view);
  gg_buffer_release(buffer);
  gg_buffer_release(NULL);
}

static void lending(void) {
  float floats[] = {1, 2, 3, 4};
  atomic_int released = 0;
  gg_buffer_info info = {floats, "cpu:1", "float32", 1, four, 12, false, false};
  gg_buffer *buffer;
  REFUSED(gg_buffer_wrap(context, &info, count, &released, &buffer));
  info.bytes = sizeof floats;
  MUST(gg_buffer_wrap(context, &info, count, &released, &buffer));
  gg_lua_pushbuffer(L, buffer);
  lua_setglobal(L, "b");
  RUN("assert(b[3] == 3 and b.device.name == 'cpu:1') b:fill(7)");
  MUST(gg_buffer_begin_access(buffer, NULL, GG_READ));
  EXPECT(floats[3] == 7);
  MUST(gg_buffer_end_access(buffer, NULL, GG_READ));
  MUST(gg_buffer_begin_access(buffer, NULL, GG_WRITE));
  floats[0] = 8;
  MUST(gg_buffer_end_access(buffer, NULL, GG_WRITE));
  gg_buffer_release(buffer);
  gg_context_poll(context);
  EXPECT(released == 0);
  RUN("assert(b[1] == 8) b:fill(6) b:close()");
  MUST(gg_context_sync(context));
  EXPECT(released == 1 && floats[0] == 6);

  info.read_only = true;
  MUST(gg_buffer_wrap(context, &info, NULL, NULL, &buffer));
  REFUSED(gg_buffer_write(buffer, 0, "", 1));
  gg_buffer_release(buffer);
}

static void tensors(bool versioned) {
  RUN("return gpu.buffer {{1, 2}, {3, 4}}");
  gg_buffer *buffer = pop_buffer(), *back;
  struct DLManagedTensor *ours;
  MUST(gg_buffer_to_dlpack(buffer, NULL, &ours));
  const Tensor *t = &ours->tensor;
  EXPECT(t->device_type == (strncmp(device, "cuda", 4) ? DL_CPU : DL_CUDA) && t->ndim == 2);
  EXPECT(t->code == DL_FLOAT && t->bits == 32 && t->lanes == 1 && t->byte_offset == 0);
  EXPECT(t->shape[0] == 2 && t->shape[1] == 2 && t->strides[0] == 2 && t->strides[1] == 1);
  gg_buffer_release(buffer);
  MUST(gg_buffer_from_dlpack(context, ours, NULL, &back));
  EXPECT(holds(back, 1, 2, 3, 4));

  float floats[] = {0, 5, 6, 7, 8};
  atomic_int deleted = 0;
  Tensor tensor = {floats, DL_CPU, 0, 1, DL_FLOAT, 32, 1, four, NULL, sizeof(float)};
  struct DLManagedTensor theirs = {tensor, &deleted, count_plain};
  MUST(gg_buffer_from_dlpack(context, &theirs, NULL, &buffer));
  EXPECT(holds(buffer, 5, 6, 7, 8) && deleted == 0);
  gg_buffer_release(buffer);
  MUST(gg_context_sync(context));
  EXPECT(deleted == 1);

  struct DLManagedTensorVersioned *newer;
  struct DLManagedTensorVersioned lent = {1, 0, &deleted, count_versioned, DL_READ_ONLY, tensor};
  gg_status status = gg_buffer_to_dlpack_versioned(back, NULL, &newer);
  if (versioned || status == GG_OK) {
    MUST(status);
    EXPECT(newer->major == 1 && newer->flags == 0 && newer->tensor.ndim == 2);
    newer->deleter(newer);
    MUST(gg_buffer_from_dlpack_versioned(context, &lent, NULL, &buffer));
    EXPECT(holds(buffer, 5, 6, 7, 8));
    REFUSED(gg_buffer_write(buffer, 0, "", 1));
    gg_buffer_release(buffer);
    MUST(gg_context_sync(context));
    EXPECT(deleted == 2);
  } else {
    REFUSED(status);
    REFUSED(gg_buffer_from_dlpack_versioned(context, &lent, NULL, &buffer));
    EXPECT(deleted == 1);
  }
  gg_buffer_release(back);
}

static atomic_int calls_released;

static const char *run_scale(void *data, void *stream, const gg_argument *arguments) {
  float *from = arguments[1].address, *to = arguments[2].address, *scratch = arguments[3].address;
  if (data != &calls_released || stream || (uintptr_t)scratch % 256) return "wrong arguments";
  for (int i = 0; i < 4; i++) scratch[i] = (float)arguments[0].number * from[i];
  memcpy(to, scratch, 4 * sizeof(float));
  return NULL;
}

static int scale(lua_State *state) {
  return gg_lua_call(state, &(gg_call){"scale", run_scale, count, &calls_released, 2, 1, 16});
}

static void calls(void) {
  lua_register(L, "scale", scale);
  RUN("local x = gpu.buffer({1, 2, 3, 4}, {device = 'cpu:1'}) local y = x:clone() "
      "assert(select('#', scale(2, x, y)) == 0 and y[4] == 8) "
      "assert(not pcall(scale, 2, x, 3)) "
      "local node "
      "local g <close> = gpu.graph(function() node = scale(gpu.param('a', 1), x, y) end) "
      "assert(node.kind == 'call' and node.name == 'scale') "
      "g:replay {a = 10} assert(y[4] == 40)");
  MUST(gg_context_sync(context));
  EXPECT(calls_released == 3);
}

static int read_line(lua_State *state) {
  static int lines;
  lua_pushstring(state, lines++ ? NULL : "typed.value = 42");
  return 1;
}

static void console(void) {
  EXPECT(!strcmp(GG_CONSOLE, "gpugraph.console"));
  lua_newtable(L);
  lua_pushcfunction(L, read_line);
  lua_setfield(L, -2, "read");
  lua_setfield(L, LUA_REGISTRYINDEX, GG_CONSOLE);
  RUN("local typed = {} assert(gpu.repl {typed = typed} and typed.value == 42)");
}

/* It closes the state halfway, since handles must outlive that. */
static void graphs_and_streams(void) {
  gg_stream *stream;
  MUST(gg_stream_wrap(context, NULL, NULL, &stream));
  EXPECT(gg_stream_retain(stream) == stream);
  gg_stream_release(stream);
  gg_lua_pushstream(L, stream);
  lua_setglobal(L, "stream");
  RUN("assert(stream.device == gpu.device()) return gpu.stream()");
  gg_stream *second = gg_lua_tostream(L, -1);
  EXPECT(second);

  RUN("local ys = gpu.zeros(4) "
      "return gpu.graph(function()"
      "  local y = gpu.param('y', ys)"
      "  y:slice(1, 2):fill(gpu.param('a', 0.5))"
      "  y:narrow(gpu.param('at', 3), 1):fill(9) "
      "end), gpu.zeros(4)");
  gg_buffer *other = pop_buffer(), *y;
  gg_graph *graph = gg_lua_tograph(L, -1), *copy;
  EXPECT(graph && gg_graph_retain(graph) == graph);
  gg_graph_release(graph);
  gg_interrupter *interrupter = gg_lua_interrupter(L);
  EXPECT(interrupter && gg_interrupt_take(interrupter) == 0);
  gg_interrupt(interrupter);
  EXPECT(gg_interrupt_take(interrupter) == 1 && gg_interrupt_take(interrupter) == 0);
  EXPECT(gg_context_retain(context) == context);
  lua_close(L);

  MUST(gg_graph_get_buffer(graph, "y", &y));
  MUST(gg_graph_instantiate(graph));
  EXPECT(holds(y, 0, 0, 0, 0));
  MUST(gg_graph_replay(graph, NULL));
  EXPECT(holds(y, 0.5f, 0.5f, 9, 0));

  MUST(gg_graph_copy(graph, &copy));
  MUST(gg_graph_set_number(copy, "a", 1.5));
  MUST(gg_graph_set_integer(copy, "at", 4));
  MUST(gg_graph_set_buffer(copy, "y", other));
  REFUSED(gg_graph_set_number(copy, "absent", 1));
  REFUSED(gg_graph_set_integer(copy, "at", 5));
  MUST(gg_graph_replay(copy, stream));
  MUST(gg_graph_replay(graph, second));
  MUST(gg_buffer_begin_access(y, stream, GG_READ));
  MUST(gg_buffer_end_access(y, stream, GG_READ));
  gg_graph_release(graph);
  gg_graph_release(copy);
  MUST(gg_stream_sync(stream));
  EXPECT(holds(other, 1.5f, 1.5f, 0, 9) && holds(y, 0.5f, 0.5f, 9, 0));
  MUST(gg_context_sync(context));

  gg_context_release(context);
  gg_stream_release(stream);
  gg_stream_release(second);
  gg_buffer_release(y);
  gg_buffer_release(other);
  gg_interrupter_release(interrupter);
}

/* Only an interrupt can end this loop. */
static void interrupts(void) {
  RUN("local flag, x = gpu.buffer({1}, 'int32'), gpu.zeros(1) "
      "return gpu.graph(function() gpu.while_(flag, function() x:fill(1) end) end)");
  gg_graph *graph = gg_lua_tograph(L, -1);
  gg_interrupter *interrupter = gg_lua_interrupter(L);
  lua_pop(L, 1);
  MUST(gg_graph_replay(graph, NULL));
  gg_interrupt(interrupter);
  gg_status status = gg_context_sync(context);
  /* A wait that finds the loop ended already has nothing to give up. */
  EXPECT(status == GG_INTERRUPTED || (status == GG_OK && gg_interrupt_take(interrupter) == 1));
  MUST(gg_context_sync(context));
  gg_interrupter_release(interrupter);
  gg_graph_release(graph);
}

int main(int argc, char **argv) {
  L = luaL_newstate();
  luaL_openlibs(L);
  EXPECT(!gg_lua_context(L));
  luaL_requiref(L, "gpugraph", luaopen_gpugraph, 0);
  lua_setglobal(L, "gpu");
  context = gg_lua_context(L);
  EXPECT(context);
  MUST(gg_context_device(context, &device));
  RUN("return gpu.version, gpu.device().name");
  EXPECT(!strcmp(lua_tostring(L, -2), gg_version()) && !strcmp(lua_tostring(L, -1), device));
  lua_settop(L, 0);

  buffers();
  lending();
  tensors(argc > 1 && !strcmp(argv[1], "versioned"));
  calls();
  console();
  interrupts();
  graphs_and_streams();
  return 0;
}
