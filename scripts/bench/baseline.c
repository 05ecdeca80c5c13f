/* The workloads in C on the driver API, as a Lua module, so that they share a process and buffers
   with gpugraph. Each function does a whole burst; all work goes to one stream of its own. */
#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

#include "launch.h"
#include "resident.h"

#define GRAPH "baseline graph"

static CUdevice device;
static CUcontext context;
static CUmodule module;
static CUstream stream;
static CUmemoryPool pool;

typedef struct Graph {
  CUgraph graph;
  CUgraphExec exec;
  CUgraphNode first; /* of a chain, with its function and arguments */
  CUfunction function;
  Saxpy saxpy;
} Graph;

static void check(lua_State *L, CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char *name = "an unknown error";
  cuGetErrorName(result, &name);
  luaL_error(L, "the C baseline got %s", name);
}

static int integer(lua_State *L, int index) { return (int)luaL_checkinteger(L, index); }
static CUdeviceptr address(lua_State *L, int index) { return luaL_checkinteger(L, index); }

static CUfunction function_named(lua_State *L, const char *name) {
  CUfunction function;
  check(L, cuModuleGetFunction(&function, module, name));
  return function;
}

static Saxpy saxpy_at(lua_State *L, int index) {
  return (Saxpy){integer(L, index), (float)luaL_checknumber(L, index + 1), address(L, index + 2),
                 address(L, index + 3)};
}

/* open(ordinal, cubin) */
static int open_device(lua_State *L) {
  check(L, cuInit(0));
  check(L, cuDeviceGet(&device, integer(L, 1)));
  check(L, cuDevicePrimaryCtxRetain(&context, device));
  check(L, cuCtxSetCurrent(context));
  check(L, cuModuleLoad(&module, luaL_checkstring(L, 2)));
  check(L, cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  check(L, cuDeviceGetDefaultMemPool(&pool, device));
  check(L, cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){~0ull}));
  return 0;
}

static int sync_stream(lua_State *L) {
  check(L, cuStreamSynchronize(stream));
  return 0;
}

/* launches(times, n, a, x, y) */
static int launches(lua_State *L) {
  Saxpy saxpy = saxpy_at(L, 2);
  CUfunction function = function_named(L, "saxpy");
  unsigned grid = blocks_for(saxpy.n);
  for (int i = integer(L, 1); i > 0; i--)
    check(L, cuLaunchKernel(function, grid, 1, 1, BLOCK, 1, 1, 0, stream, NULL, PACKED(saxpy)));
  return 0;
}

/* copies(times, to, from, bytes) */
static int copies(lua_State *L) {
  for (int i = integer(L, 1); i > 0; i--)
    check(L, cuMemcpyDtoDAsync(address(L, 2), address(L, 3), luaL_checkinteger(L, 4), stream));
  return 0;
}

/* allocations(times, bytes) */
static int allocations(lua_State *L) {
  size_t bytes = luaL_checkinteger(L, 2);
  for (int i = integer(L, 1); i > 0; i--) {
    CUdeviceptr memory;
    check(L, cuMemAllocAsync(&memory, bytes, stream));
    check(L, cuMemFreeAsync(memory, stream));
  }
  return 0;
}

/* in_use(bytes): what the pool has given out, while it holds one more allocation. */
static int in_use(lua_State *L) {
  CUdeviceptr memory;
  cuuint64_t used;
  check(L, cuMemAllocAsync(&memory, luaL_checkinteger(L, 1), stream));
  check(L, cuStreamSynchronize(stream));
  check(L, cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
  check(L, cuMemFreeAsync(memory, stream));
  lua_pushinteger(L, (lua_Integer)used);
  return 1;
}

static Graph *push_graph(lua_State *L) {
  Graph *graph = memset(lua_newuserdatauv(L, sizeof *graph, 0), 0, sizeof *graph);
  luaL_setmetatable(L, GRAPH);
  check(L, cuGraphCreate(&graph->graph, 0));
  return graph;
}

static int instantiate(lua_State *L, Graph *graph) {
  check(L, cuGraphInstantiate(&graph->exec, graph->graph, 0));
  return 1;
}

static CUDA_KERNEL_NODE_PARAMS node_params(CUfunction function, unsigned grid, unsigned block,
                                           void **extra) {
  return (CUDA_KERNEL_NODE_PARAMS){function, grid, 1, 1, block, 1, 1, .extra = extra};
}

/* Adds a node after `*last`, if there is one, and makes it the last. */
static void append(lua_State *L, CUgraph graph, CUgraphNode *last, CUDA_KERNEL_NODE_PARAMS params) {
  CUgraphNode before = *last;
  check(L, cuGraphAddKernelNode(last, graph, before ? &before : NULL, before != NULL, &params));
}

/* chain(length, n, a, x, y) */
static int chain(lua_State *L) {
  int length = integer(L, 1);
  Graph *graph = push_graph(L);
  graph->saxpy = saxpy_at(L, 2);
  graph->function = function_named(L, "saxpy");
  CUgraphNode last = NULL;
  for (int i = 0; i < length; i++) {
    append(L, graph->graph, &last,
           node_params(graph->function, blocks_for(graph->saxpy.n), BLOCK, PACKED(graph->saxpy)));
    if (i == 0) graph->first = last;
  }
  return instantiate(L, graph);
}

/* mirrors(length, n, a, x, y): a chain in which x and y change places after each node. */
static int mirrors(lua_State *L) {
  int length = integer(L, 1);
  Saxpy now = saxpy_at(L, 2);
  CUfunction function = function_named(L, "mirror");
  Graph *graph = push_graph(L);
  CUgraphNode last = NULL;
  for (int i = 0; i < length; i++, now = (Saxpy){now.n, now.a, now.y, now.x})
    append(L, graph->graph, &last, node_params(function, blocks_for(now.n), BLOCK, PACKED(now)));
  return instantiate(L, graph);
}

/* jacobi(sweeps, n, u, next): likewise. */
static int jacobi(lua_State *L) {
  int sweeps = integer(L, 1), n = integer(L, 2);
  CUfunction function = function_named(L, "jacobi");
  Graph *graph = push_graph(L);
  CUgraphNode last = NULL;
  for (int i = 0; i < sweeps; i++) {
    struct {
      int n;
      CUdeviceptr u, next;
    } sweep = {n, address(L, 3 + i % 2), address(L, 4 - i % 2)};
    append(L, graph->graph, &last, node_params(function, blocks_for(n * n), BLOCK, PACKED(sweep)));
  }
  return instantiate(L, graph);
}

/* tiny(count, length, n, a, x, y): chains of saxpys, each on its own row of y. */
static int tiny(lua_State *L) {
  int count = integer(L, 1), length = integer(L, 2);
  Saxpy row = saxpy_at(L, 3);
  CUfunction function = function_named(L, "saxpy");
  Graph *graph = push_graph(L);
  for (int branch = 0; branch < count; branch++, row.y += row.n * sizeof(float)) {
    CUgraphNode last = NULL;
    for (int i = 0; i < length; i++)
      append(L, graph->graph, &last, node_params(function, blocks_for(row.n), BLOCK, PACKED(row)));
  }
  return instantiate(L, graph);
}

/* branches(count, length, threads, steps, y): each branch has its own row of y. */
static int branches(lua_State *L) {
  int count = integer(L, 1), length = integer(L, 2), threads = integer(L, 3);
  struct {
    int steps;
    float a, b;
    CUdeviceptr y;
  } spin = {integer(L, 4), 1, 1, address(L, 5)};
  CUfunction function = function_named(L, "spin");
  Graph *graph = push_graph(L);
  for (int branch = 0; branch < count; branch++, spin.y += threads * sizeof(float)) {
    CUgraphNode last = NULL;
    for (int i = 0; i < length; i++)
      append(L, graph->graph, &last,
             node_params(function, blocks_for(threads), BLOCK, PACKED(spin)));
  }
  return instantiate(L, graph);
}

static CUgraph add_loop(lua_State *L, CUgraph graph, CUgraphConditionalHandle *handle) {
  check(L, cuGraphConditionalHandleCreate(handle, graph, context, 1, CU_GRAPH_COND_ASSIGN_DEFAULT));
  CUgraphNodeParams params;
  memset(&params, 0, sizeof params);
  params.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  params.conditional.handle = *handle;
  params.conditional.type = CU_GRAPH_COND_TYPE_WHILE;
  params.conditional.size = 1;
  params.conditional.ctx = context;
  CUgraphNode node;
  check(L, cuGraphAddNode_v2(&node, graph, NULL, NULL, 0, &params));
  return params.conditional.phGraph_out[0];
}

/* cg(n, x, r, p, q, scalars): the grid fills the device once, at most. */
static int cg(lua_State *L) {
  enum { THREADS = 512, BLOCKS_PER_PROCESSOR = 4 };
  static const char *const kernels[] = {"cg_apply", "cg_advance", "cg_turn"};
  struct {
    CUdeviceptr buffers[5];
    CUgraphConditionalHandle loop;
    int n;
  } problem = {.n = integer(L, 1)};
  for (int i = 0; i < 5; i++) problem.buffers[i] = address(L, 2 + i);
  int processors, grid = (problem.n * problem.n + THREADS - 1) / THREADS;
  check(L, cuDeviceGetAttribute(&processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
  if (grid > processors * BLOCKS_PER_PROCESSOR) grid = processors * BLOCKS_PER_PROCESSOR;
  Graph *graph = push_graph(L);
  CUgraph body = add_loop(L, graph->graph, &problem.loop);
  CUgraphNode last = NULL;
  for (int i = 0; i < 3; i++)
    append(L, body, &last,
           node_params(function_named(L, kernels[i]), grid, THREADS, PACKED(problem)));
  return instantiate(L, graph);
}

/* resident_cg(cells, n, x, r, p, scalars, mail): launches the solver whose threads have so many
   cells each. It gives false instead if the device has no room for all of its blocks at once. */
static int resident_cg(lua_State *L) {
  int cells = integer(L, 1), n = integer(L, 2), owned = cells * RESIDENT_THREADS;
  struct {
    CUdeviceptr buffers[5];
    int n;
  } problem = {.n = n};
  for (int i = 0; i < 5; i++) problem.buffers[i] = address(L, 3 + i);
  CUfunction function = function_named(L, lua_pushfstring(L, "resident_%d", cells));
  int grid = (n * n + owned - 1) / owned, shared = (2 * owned + 2 * n) * (int)sizeof(double);
  int processors, each = 0;
  check(L, cuDeviceGetAttribute(&processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
  if (cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared) ==
      CUDA_SUCCESS)
    check(L,
          cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, function, RESIDENT_THREADS, shared));
  bool fits = grid <= processors * each && grid <= RESIDENT_THREADS &&
              2 * n <= RESIDENT_HALO * RESIDENT_THREADS;
  if (fits)
    check(L, cuLaunchCooperativeKernel(function, grid, 1, 1, RESIDENT_THREADS, 1, 1, shared, stream,
                                       (void *[]){&problem}));
  lua_pushboolean(L, fits);
  return 1;
}

/* loop(left, n, a, x, y): a saxpy in each pass, until the int at `left` is counted down to 0. No
   kernel follows the loop, so wait for each replay before the next: queued ones can fault. */
static int loop(lua_State *L) {
  struct {
    CUdeviceptr left;
    CUgraphConditionalHandle loop;
  } countdown = {.left = address(L, 1)};
  Saxpy saxpy = saxpy_at(L, 2);
  Graph *graph = push_graph(L);
  CUgraph body = add_loop(L, graph->graph, &countdown.loop);
  CUgraphNode last = NULL;
  append(L, body, &last,
         node_params(function_named(L, "saxpy"), blocks_for(saxpy.n), BLOCK, PACKED(saxpy)));
  append(L, body, &last, node_params(function_named(L, "count_down"), 1, 1, PACKED(countdown)));
  append(L, body, &last, node_params(function_named(L, "test_count"), 1, 1, PACKED(countdown)));
  return instantiate(L, graph);
}

/* graph:replay([times]) */
static int replay(lua_State *L) {
  const Graph *graph = luaL_checkudata(L, 1, GRAPH);
  for (lua_Integer i = luaL_optinteger(L, 2, 1); i > 0; i--)
    check(L, cuGraphLaunch(graph->exec, stream));
  return 0;
}

/* chain:sweep(times): replays with a = 1, 2, ... in the first node. */
static int sweep(lua_State *L) {
  Graph *graph = luaL_checkudata(L, 1, GRAPH);
  Saxpy saxpy = graph->saxpy;
  CUDA_KERNEL_NODE_PARAMS params =
      node_params(graph->function, blocks_for(saxpy.n), BLOCK, PACKED(saxpy));
  for (int i = 1, times = integer(L, 2); i <= times; i++) {
    saxpy.a = (float)i;
    check(L, cuGraphExecKernelNodeSetParams(graph->exec, graph->first, &params));
    check(L, cuGraphLaunch(graph->exec, stream));
  }
  return 0;
}

static int close_graph(lua_State *L) {
  Graph *graph = luaL_checkudata(L, 1, GRAPH);
  if (graph->exec) cuGraphExecDestroy(graph->exec);
  if (graph->graph) cuGraphDestroy(graph->graph);
  *graph = (Graph){0};
  return 0;
}

int luaopen_baseline(lua_State *L) {
  static const luaL_Reg methods[] = {{"replay", replay},
                                     {"sweep", sweep},
                                     {"__close", close_graph},
                                     {"__gc", close_graph},
                                     {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"open", open_device}, {"sync", sync_stream},        {"launches", launches},
      {"copies", copies},    {"allocations", allocations}, {"in_use", in_use},
      {"chain", chain},      {"branches", branches},       {"cg", cg},
      {"mirrors", mirrors},  {"jacobi", jacobi},           {"tiny", tiny},
      {"loop", loop},        {"resident_cg", resident_cg}, {NULL, NULL}};
  luaL_newmetatable(L, GRAPH);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  luaL_newlib(L, functions);
  return 1;
}
