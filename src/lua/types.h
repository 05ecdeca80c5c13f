/* What the files of the binding need of one another's types. */
#ifndef GG_LUA_TYPES_H
#define GG_LUA_TYPES_H

#include "core/graph/record.h"
#include "core/ops/launch.h"
#include "lua/state/object.h"

extern const Class device_class, stream_class, event_class, buffer_class, param_class, null_class,
    module_class, kernel_class, launcher_class, graph_class, node_class, frame_class, text_class;

/* The module's functions, by the file that has them. */
extern const luaL_Reg device_functions[], stream_functions[], scope_functions[], create_functions[],
    param_functions[], module_functions[], graph_functions[], flow_functions[],
    elementwise_functions[];

void push_library(lua_State *L);
int open_testing(lua_State *L);
int open_inspect(lua_State *L);

/* device.c */
void push_device(lua_State *L, Device *device);
Device *check_device(lua_State *L, int index); /* a device or its name; opens it */

/* stream.c */
typedef struct StreamObject {
  Object object;
  Stream *stream;
} StreamObject;

/* A buffer, a number param or a generator. */
typedef struct ValueObject {
  Object object;
  Value value;
} ValueObject;

/* buffer.c */
void close_value(lua_State *L, void *object);
static inline Value *new_buffer(lua_State *L) {
  return &((ValueObject *)object_new(L, &buffer_class))->value;
}
static inline const Value *check_buffer(lua_State *L, int index) {
  return &((ValueObject *)object_check(L, index, &buffer_class))->value;
}

/* What the buffer stands for in the current scope. Borrowed. */
Buffer check_buffer_now(lua_State *L, int index);

/* elementwise.c */
int buffer_reduce(lua_State *L, const char *kind);
int buffer_operator(lua_State *L, const char *name);

/* views.c */
int buffer_slice(lua_State *L);
int buffer_narrow(lua_State *L);
int buffer_at(lua_State *L);
int buffer_reshape(lua_State *L);
int buffer_view(lua_State *L);

/* random.c, matmul.c */
extern const Class generator_class;
extern const luaL_Reg random_functions[], matmul_functions[];

/* module.c, kernel.c */
Module **new_module(lua_State *L);
Kernel **new_kernel(lua_State *L);
Kernel *check_kernel(lua_State *L, int index);

/* launcher.c, config.c */
int kernel_configure(lua_State *L); /* k{config} */

typedef struct LauncherObject {
  Object object;
  Launcher *launcher;
  VECTOR(Value) extras; /* see config_extras */
} LauncherObject;

/* Fills an empty launcher from the table at `options`, which may be 0. What that leaves out comes
   from the kernel op `base`, which may be null. Runs no finalizer. */
void launcher_configure(lua_State *L, LauncherObject *object, Kernel *kernel, int options,
                        const Op *base);

/* Turns a Lua table or string given for a parameter into what to_value reads, in place. */
void convert_argument(lua_State *L, int index, const Kernel *kernel, size_t i, Device *device);

/* graph.c */
typedef struct GraphObject {
  Object object;
  Graph *graph;
  uint64_t listed_version; /* of the graph when g.nodes was last made */
  size_t listed_count;
  lua_Integer handles; /* how many its nodes have been given */
} GraphObject;

enum { GRAPH_HANDLES = 1, GRAPH_STEPS, GRAPH_NODE_LIST }; /* its user values */

GraphObject *new_graph(lua_State *L);
GraphObject *check_graph_object(lua_State *L, int index);
static inline Graph *check_graph(lua_State *L, int index) {
  return check_graph_object(L, index)->graph;
}
bool push_graph(lua_State *L, Graph *graph); /* pushes nil if it is being collected */

/* Raises if a finalizer has closed the graph, or added or removed nodes, since it had `version`. */
void check_unchanged(lua_State *L, int index, uint64_t version);
void free_graph(lua_State *L, Graph *graph);

/* Records into the graph at 1 by calling the function at 2 with the rest. Returns the graph. */
int graph_record(lua_State *L);

/* replay.c */
int graph_replay(lua_State *L);
int graph_set(lua_State *L);

/* node.c */
typedef struct NodeObject {
  Node *node;      /* null once that is gone */
  lua_Integer key; /* among its graph's handles */
} NodeObject;

Node *check_node(lua_State *L, int index);

/* Replaces the blank node on top of the stack by the node's one handle. Runs no finalizer. */
void settle_node(lua_State *L, int graph_index, Node *node);

/* Pushes a list of the nodes in the bodies of `parent`, or at the top if that is null. */
void push_nodes(lua_State *L, int graph_index, Node *parent);

/* Lets go of all that Lua keeps for a node and those under it, before the core deletes it. */
void node_detach(lua_State *L, Node *node);

/* file.c */
extern const Class input_class;
extern const luaL_Reg file_functions[];
int buffer_save(lua_State *L);

/* repl.c */
extern const luaL_Reg repl_functions[];

/* probes.c */
extern const luaL_Reg benchmark_functions[];
int buffer_show(lua_State *L);
int graph_dot(lua_State *L);
int graph_draw(lua_State *L);
int graph_profile(lua_State *L);
int open_probes(lua_State *L); /* what those scripts need from C */

/* profiler.c */
extern const Class profiler_class;
int graph_measure(lua_State *L);

/* holders.c */
int buffer_holders(lua_State *L);

/* script.c */
void push_script(lua_State *L, const char *name); /* the module lua/gpugraph/<name>.lua */

/* Calls a function of such a module with the whole stack, and returns what that does. */
int script_forward(lua_State *L, const char *name, const char *function);

#endif
