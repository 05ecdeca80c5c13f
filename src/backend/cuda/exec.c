/* The nodes of executables: each is added to its piece's CUDA graph once, and then patched in
   place. */
#include "backend/cuda/exec.h"

#include <string.h>

/* Where a new node goes. */
typedef struct Place {
  CUgraph graph;
  VECTOR(CUgraphNode) after;
  VECTOR(CUgraphEdgeData) programmatic; /* for a PDL node: at least one for each of `after` */
} Place;

static CUDA_KERNEL_NODE_PARAMS launch_params(Gpu *gpu, const GpuExec *exec,
                                             const ExecNode *exec_node) {
  const Launch *launch = &exec_node->work.launch;
  GpuFunction *function = launch->function;
  const void *packed = exec_node->work.arguments;
  if (exec_node->decides != NO_EXEC_NODE) {
    packed = memcpy(gpu->deciding, packed, exec_node->work.arguments_size);
    memcpy(gpu->deciding, &exec->nodes[exec_node->decides].handle,
           sizeof(CUgraphConditionalHandle));
  }
  Dim3 grid = launch->grid, block = launch->block;
  GpuArguments arguments = launch_arguments(launch, packed);
  return (CUDA_KERNEL_NODE_PARAMS){.func = function->native,
                                   .gridDimX = grid.x,
                                   .gridDimY = grid.y,
                                   .gridDimZ = grid.z,
                                   .blockDimX = block.x,
                                   .blockDimY = block.y,
                                   .blockDimZ = block.z,
                                   .sharedMemBytes = launch->shared,
                                   .kernelParams = arguments.pointers,
                                   .extra = arguments.extra};
}

/* A node keeps its cluster through a patch, even one that came with the function being replaced. */
static Dim3 cluster_of(const Launch *launch) {
  const GpuFunction *function = launch->function;
  return launch->cluster.x ? launch->cluster : function->cluster;
}

/* Without concurrent managed access, cuGraphAddMemcpyNode forbids UNIFIED for managed memory. */
static CUmemorytype memory_type(const Gpu *gpu, const void *address, bool pageable) {
  if (pageable) return CU_MEMORYTYPE_HOST;
  return gpu->marks_managed && memory_is_managed(address) ? CU_MEMORYTYPE_DEVICE
                                                          : CU_MEMORYTYPE_UNIFIED;
}

static CUDA_MEMCPY3D copy_params(const Gpu *gpu, const Copy *copy) {
  return (CUDA_MEMCPY3D){
      .srcMemoryType = memory_type(gpu, copy->from, copy->from_pageable),
      .srcHost = copy->from,
      .srcDevice = device_pointer(copy->from),
      .dstMemoryType = memory_type(gpu, copy->to, copy->to_pageable),
      .dstHost = copy->to,
      .dstDevice = device_pointer(copy->to),
      .WidthInBytes = copy->bytes,
      .Height = 1,
      .Depth = 1,
  };
}

static CUDA_MEMSET_NODE_PARAMS fill_params(const Fill *fill) {
  return (CUDA_MEMSET_NODE_PARAMS){
      .dst = device_pointer(fill->to),
      .value = fill->pattern & (UINT32_MAX >> (32 - 8 * fill->width)),
      .elementSize = fill->width,
      .width = fill->count,
      .height = 1,
  };
}

/* The caller destroys the graph. Relaxed mode lets the library set itself up during its first call,
   and restricts no other thread of the host. */
static Status capture_call(Gpu *gpu, const Work *work, CUgraph *graph) {
  if (!gpu->capture)
    TRY(check(cu.StreamCreate(&gpu->capture, CU_STREAM_NON_BLOCKING), "create a stream"));
  TRY(check(cu.StreamBeginCapture(gpu->capture, CU_STREAM_CAPTURE_MODE_RELAXED),
            "capture the call"));
  Status status = work->call.run(work->call.data, gpu->capture, work->arguments);
  CUresult ended = cu.StreamEndCapture(gpu->capture, graph);
  if (status == OK) return check(ended, "capture the call");
  if (ended == CUDA_SUCCESS) cu.GraphDestroy(*graph);
  return status;
}

/* A conditional's handle is made when it is first needed, by the deciding launch or by the
   conditional itself. Both are in `graph`. */
static Status ensure_handle(const Gpu *gpu, CUgraph graph, GpuNode *conditional) {
  if (conditional->has_handle) return OK;
  conditional->has_handle = true;
  return check(cu.GraphConditionalHandleCreate(&conditional->handle, graph, gpu->context, 0, 0),
               "create a condition");
}

static CUresult add_kernel_node(const Place *place, const CUDA_KERNEL_NODE_PARAMS *kernel, bool pdl,
                                CUgraphNode *node) {
  if (!pdl || place->after.count == 0)
    return cu.GraphAddKernelNode(node, place->graph, place->after.at, place->after.count, kernel);
  CUgraphNodeParams params;
  memset(&params, 0, sizeof params);
  params.type = CU_GRAPH_NODE_TYPE_KERNEL;
  _Static_assert(sizeof params.kernel == sizeof *kernel, "two names for one layout");
  memcpy(&params.kernel, kernel, sizeof *kernel);
  return cu.GraphAddNode(node, place->graph, place->after.at, place->programmatic.at,
                         place->after.count, &params);
}

static Status add_launch(Gpu *gpu, GpuExec *exec, const Place *place, const ExecNode *exec_node,
                         GpuNode *node) {
  const Launch *launch = &exec_node->work.launch;
  if (exec_node->decides != NO_EXEC_NODE)
    TRY(ensure_handle(gpu, place->graph, &exec->nodes[exec_node->decides]));
  CUDA_KERNEL_NODE_PARAMS params = launch_params(gpu, exec, exec_node);
  CUresult result = add_kernel_node(place, &params, exec_node->pdl, &node->native);
  CUlaunchAttribute attributes[MOST_LAUNCH_ATTRIBUTES];
  unsigned count = launch_attributes(launch, attributes);
  for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++)
    result = cu.GraphKernelNodeSetAttribute(node->native, attributes[i].id, &attributes[i].value);
  node->cluster = cluster_of(launch);
  node->cooperative = launch->cooperative;
  return check(result, "add the kernel to a graph");
}

static Status add_copy(const Gpu *gpu, const Place *place, const Copy *copy, GpuNode *node) {
  CUDA_MEMCPY3D params = copy_params(gpu, copy);
  return check(cu.GraphAddMemcpyNode(&node->native, place->graph, place->after.at,
                                     place->after.count, &params, gpu->context),
               "add the copy to a graph");
}

static Status add_fill(const Gpu *gpu, const Place *place, const Fill *fill, GpuNode *node) {
  CUDA_MEMSET_NODE_PARAMS params = fill_params(fill);
  return check(cu.GraphAddMemsetNode(&node->native, place->graph, place->after.at,
                                     place->after.count, &params, gpu->context),
               "add the fill to a graph");
}

static Status add_empty(const Place *place, GpuNode *node) {
  return check(
      cu.GraphAddEmptyNode(&node->native, place->graph, place->after.at, place->after.count),
      "add a node to a graph");
}

static Status add_call(Gpu *gpu, const Place *place, const Work *work, GpuNode *node) {
  CUgraph child;
  node->variant = work->call.variant;
  TRY(capture_call(gpu, work, &child));
  CUresult result = cu.GraphAddChildGraphNode(&node->native, place->graph, place->after.at,
                                              place->after.count, child);
  cu.GraphDestroy(child);
  if (result == CUDA_ERROR_NOT_SUPPORTED)
    return fail("a call in a graph cannot allocate on its stream, or hold a conditional; give it a "
                "workspace");
  return check(result, "add the call to a graph");
}

static CUgraphConditionalNodeType conditional_type(WorkKind kind) {
  if (kind == WORK_IF) return CU_GRAPH_COND_TYPE_IF;
  if (kind == WORK_WHILE) return CU_GRAPH_COND_TYPE_WHILE;
  return CU_GRAPH_COND_TYPE_WHILE + 1; /* SWITCH, which headers before 12.8 lack */
}

static Status add_conditional(const Gpu *gpu, const Place *place, const Work *work, GpuNode *node) {
  TRY(ensure_handle(gpu, place->graph, node));
  CUgraphNodeParams params;
  memset(&params, 0, sizeof params); /* the driver checks the padding too */
  params.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  params.conditional.handle = node->handle;
  params.conditional.type = conditional_type(work->kind);
  params.conditional.size = work->kind == WORK_SWITCH ? work->bodies : 1;
  params.conditional.ctx = gpu->context;
  CUresult result = cu.GraphAddNode(&node->native, place->graph, place->after.at, NULL,
                                    place->after.count, &params);
  node->bodies = params.conditional.phGraph_out;
  return check(result, "add the conditional to a graph");
}

static Status locate(const GpuExec *exec, const ExecNode *exec_node, Place *place) {
  place->graph = exec_node->parent == NO_EXEC_NODE
                     ? exec->pieces.at[exec_node->piece].graph
                     : exec->nodes[exec_node->parent].bodies[exec_node->body];
  TRY(VECTOR_RESERVE(place->after, exec_node->after_count));
  place->after.count = 0;
  for (size_t i = 0; i < exec_node->after_count; i++) {
    const GpuNode *earlier = &exec->nodes[exec_node->after[i]];
    if (earlier->piece == exec_node->piece) place->after.at[place->after.count++] = earlier->native;
  }
  CUgraphEdgeData edge = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                          .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  while (exec_node->pdl && place->programmatic.count < exec_node->after_count)
    TRY(VECTOR_PUSH(place->programmatic, edge));
  return OK;
}

static Status add_node(Gpu *gpu, GpuExec *exec, Place *place, const ExecNode *exec_node,
                       GpuNode *node) {
  const Work *work = &exec_node->work;
  TRY(locate(exec, exec_node, place));
  switch (work->kind) {
    case WORK_NONE: return add_empty(place, node);
    case WORK_LAUNCH: return add_launch(gpu, exec, place, exec_node, node);
    case WORK_COPY:
      if (exec_node->parent != NO_EXEC_NODE && (work->copy.to_pageable || work->copy.from_pageable))
        return fail("a copy inside a loop or branch on a GPU needs its host memory to be pinned");
      return add_copy(gpu, place, &work->copy, node);
    case WORK_FILL: return add_fill(gpu, place, &work->fill, node);
    case WORK_CALL: /* CUDA cannot disable a child graph */
      node->disabled = exec_node->disabled;
      return exec_node->disabled ? add_empty(place, node) : add_call(gpu, place, work, node);
    default: return add_conditional(gpu, place, work, node);
  }
}

static Status keep_call(Piece *piece, const ExecNode *exec_node) {
  const Work *work = &exec_node->work;
  void *arguments = mem_copy(work->arguments, work->arguments_size);
  if (!arguments) return FAILED;
  mem_free((void *)piece->call.arguments);
  piece->call = *work;
  piece->call.arguments = arguments;
  if (exec_node->disabled) piece->call.kind = WORK_NONE;
  return OK;
}

static Status open_side_stream(Gpu *gpu) {
  if (!gpu->side_event)
    TRY(check(cu.EventCreate(&gpu->side_event, CU_EVENT_DISABLE_TIMING), "create an event"));
  if (gpu->side) return OK;
  return check(cu.StreamCreate(&gpu->side, CU_STREAM_NON_BLOCKING), "create a stream");
}

static Status add_to_piece(Gpu *gpu, GpuExec *exec, Place *place, const ExecNode *exec_node,
                           GpuNode *node) {
  node->piece = exec_node->piece;
  while (exec->pieces.count <= node->piece) TRY(VECTOR_PUSH(exec->pieces, (Piece){0}));
  Piece *piece = &exec->pieces.at[node->piece];
  if (work_is_eager(&exec_node->work)) return keep_call(piece, exec_node);
  if (exec_node->beside) {
    piece->beside = (piece - exec_node->beside)->forks = true;
    TRY(open_side_stream(gpu));
  }
  if (!piece->graph) TRY(check(cu.GraphCreate(&piece->graph, 0), "create a graph"));
  return add_node(gpu, exec, place, exec_node, node);
}

static Status build(Gpu *gpu, GpuExec *exec, const ExecNode *exec_nodes, size_t count) {
  Place place = {0};
  Status status = OK;
  for (size_t i = 0; i < count && status == OK; i++)
    status = add_to_piece(gpu, exec, &place, &exec_nodes[i], &exec->nodes[i]);
  mem_free((void *)place.after.at);
  mem_free(place.programmatic.at);
  return status == OK ? instantiate_pieces(gpu, exec, count) : status;
}

Status cuda_exec_build(Handle device, const ExecNode *exec_nodes, size_t count, Handle *exec) {
  GpuExec *built = mem_alloc(sizeof *built + count * sizeof(GpuNode));
  if (!built) return FAILED;
  Status status = gpu_enter(device);
  if (status == OK) status = gpu_leave(build(device, built, exec_nodes, count));
  if (status == OK) *exec = built;
  else cuda_exec_destroy(device, built);
  return status;
}

static CUgraphExec native_for(const GpuExec *exec, const GpuNode *node) {
  return exec->pieces.at[node->piece].native;
}

static Status patch_launch(Gpu *gpu, const GpuExec *exec, const GpuNode *node,
                           const ExecNode *exec_node) {
  const Launch *launch = &exec_node->work.launch;
  Dim3 cluster = cluster_of(launch);
  if (launch->cooperative != node->cooperative ||
      memcmp(&cluster, &node->cluster, sizeof(Dim3)) != 0)
    return fail("CUDA cannot change how a node's blocks are grouped");
  CUDA_KERNEL_NODE_PARAMS params = launch_params(gpu, exec, exec_node);
  return check(cu.GraphExecKernelNodeSetParams(native_for(exec, node), node->native, &params),
               "update the kernel");
}

static Status patch_copy(const Gpu *gpu, const GpuExec *exec, const GpuNode *node,
                         const Copy *copy) {
  CUDA_MEMCPY3D params = copy_params(gpu, copy);
  return check(
      cu.GraphExecMemcpyNodeSetParams(native_for(exec, node), node->native, &params, gpu->context),
      "update the copy");
}

static Status patch_fill(const Gpu *gpu, const GpuExec *exec, const GpuNode *node,
                         const Fill *fill) {
  CUDA_MEMSET_NODE_PARAMS params = fill_params(fill);
  return check(
      cu.GraphExecMemsetNodeSetParams(native_for(exec, node), node->native, &params, gpu->context),
      "update the fill");
}

static Status patch_call(Gpu *gpu, const GpuExec *exec, const GpuNode *node,
                         const ExecNode *exec_node) {
  if (work_is_eager(&exec_node->work)) return keep_call(&exec->pieces.at[node->piece], exec_node);
  if (exec_node->disabled != node->disabled) return fail("CUDA cannot switch a call on or off");
  if (exec_node->disabled) return OK;
  if (exec_node->work.call.variant !=
      node->variant) /* a new kernel would keep the old one's cluster */
    return fail("CUDA cannot safely change a call's kernels");
  CUgraph child;
  TRY(capture_call(gpu, &exec_node->work, &child));
  CUresult result =
      cu.GraphExecChildGraphNodeSetParams(native_for(exec, node), node->native, child);
  cu.GraphDestroy(child);
  return check(result, "update the call");
}

static Status patch(Gpu *gpu, const GpuExec *exec, GpuNode *node, const ExecNode *exec_node) {
  const Work *work = &exec_node->work;
  switch (work->kind) {
    case WORK_LAUNCH: return patch_launch(gpu, exec, node, exec_node);
    case WORK_COPY: return patch_copy(gpu, exec, node, &work->copy);
    case WORK_FILL: return patch_fill(gpu, exec, node, &work->fill);
    case WORK_CALL: return patch_call(gpu, exec, node, exec_node);
    default: return OK; /* there is nothing to change */
  }
}

/* The driver has no code of its own for a change that it cannot make in place. Nor does it say what
   is left after one that ran out of memory, so the core builds anew, and makes room for that. */
Status cuda_exec_patch(Handle device, Handle exec, size_t index, const ExecNode *exec_node) {
  GpuExec *patched = exec;
  bool enters = exec_node->work.kind == WORK_CALL || !gpu_is_current(device);
  if (enters) TRY(gpu_enter(device));
  Status status = patch(device, patched, &patched->nodes[index], exec_node);
  if (status == FAILED || status == EXHAUSTED) status = UNPATCHABLE;
  return enters ? gpu_leave(status) : status;
}
