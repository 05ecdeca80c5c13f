/* What the core asks of a kind of device. Back ends decide nothing: they run what they are given.

   One thread at a time uses an open device, with one exception: free, unload, exec_destroy,
   texture_destroy, library_close and close may come from any thread, all but the last while another
   thread is at work. Several open devices, also of the same ordinal, work at once. Nothing blocks
   unless it says so, and nothing is freed, unloaded or destroyed while queued work needs it,
   streams and events excepted. After a fault inside a kernel, calls return FAULTED and those that
   release things still work.

   Any call may answer EXHAUSTED. It has then done nothing, and the core makes room and repeats
   it. */
#ifndef GG_BACKEND_BACKEND_H
#define GG_BACKEND_BACKEND_H

#include "backend/collective.h"
#include "backend/problem.h"
#include "compile/program/program.h"

typedef void *Handle; /* a back end's own device, module, function, stream, event or executable */

typedef struct Dim3 {
  uint32_t x, y, z;
} Dim3;

enum { WARP = 32 };

static inline uint64_t volume_of(Dim3 size) { return (uint64_t)size.x * size.y * size.z; }

typedef struct Launch {
  Handle function;
  Dim3 grid, block; /* checked against the limits; never zero */
  Dim3 cluster;     /* all zeros for none */
  uint32_t shared;  /* dynamic bytes, which the function's attribute already allows */
  bool cooperative;
  bool pdl_safe; /* copied from the kernel's Signature */
} Launch;

/* The two ranges are disjoint, and at least one is in the device's reach. */
typedef struct Copy {
  void *to;
  const void *from;
  size_t bytes;
  bool to_pageable, from_pageable; /* plain host memory, which a GPU's driver has never seen */
} Copy;

typedef struct Fill {
  void *to;
  size_t count;
  uint32_t pattern;
  uint8_t width; /* 1, 2 or 4 bytes */
} Fill;

/* A library's own stream-based call. CUDA runs it at once, with the context current, on the stream
   or on one that captures it for a graph. The CPU runs it in its turn, with a null stream; a
   failure there is a fault. */
typedef struct Call {
  Status (*run)(void *data, void *native_stream, const void *arguments);
  void *data;
  uint64_t variant; /* differs where the library may pick other kernels, which rules out a patch */
  bool eager;       /* it is never captured, but run again at each launch of its executable */
} Call;

/* In the order of CUaddress_mode. */
typedef enum AddressMode {
  ADDRESS_WRAP,
  ADDRESS_CLAMP,
  ADDRESS_MIRROR,
  ADDRESS_BORDER
} AddressMode;

typedef struct Sampling {
  uint8_t address[2]; /* along x and y */
  bool linear;
  bool normalized; /* coordinates go from 0 to 1 */
  bool as_float;   /* so do integers of 8 or 16 bits, or from -1 if they are signed */
} Sampling;

/* A GPU can sample only texels that lie side by side, in rows that start at multiples of these. */
enum { TEXTURE_ALIGNMENT = 512, PITCH_ALIGNMENT = 32 };

typedef struct Texture {
  const void *data;
  int64_t sizes[2]; /* width and height */
  int64_t steps[3]; /* bytes to the next texel, row and channel */
  DType dtype;      /* of a channel: an integer of up to 32 bits, float16 or float32 */
  int axes, channels;
  bool fetched; /* only tex1Dfetch reads it */
  Sampling sampling;
} Texture;

/* In the order of CUlimit. */
typedef enum Limit { LIMIT_STACK, LIMIT_PRINTF_FIFO, LIMIT_MALLOC_HEAP, LIMIT_COUNT } Limit;

static inline Status refuse_late_limit(Limit which) {
  return fail("it must be set before the first launch of a kernel that calls %s",
              which == LIMIT_MALLOC_HEAP ? "malloc" : "printf");
}

typedef enum WorkKind {
  WORK_NONE, /* only keeps order */
  WORK_LAUNCH,
  WORK_COPY,
  WORK_FILL,
  WORK_CALL,
  WORK_MERGED, /* a launch with no function, which only the CPU is given: see merged.h */
  /* Conditionals exist only in executables. Each has a value that a kernel sets on the device. */
  WORK_IF,     /* runs its body if the value is not zero */
  WORK_SWITCH, /* runs the body that the value numbers, if there is one */
  WORK_WHILE   /* runs its body for as long as the value is not zero, testing first */
} WorkKind;

/* A back end copies what it keeps of a Work, the arguments too. Sizes are never zero. */
typedef struct Work {
  WorkKind kind;
  uint32_t arguments_size;
  const void *arguments; /* of a launch, packed as its Signature says, or of a call */
  union {
    Launch launch;
    Copy copy;
    Fill fill;
    Call call;
    uint32_t bodies; /* of a conditional; one may be empty, given DeviceProperties.switches */
  };
} Work;

static inline bool work_launches(const Work *work) {
  return work->kind == WORK_LAUNCH || work->kind == WORK_MERGED;
}

static inline bool work_is_eager(const Work *work) {
  return work->kind == WORK_CALL && work->call.eager;
}

static inline bool work_is_conditional(const Work *work) { return work->kind >= WORK_IF; }

enum { PER_THREAD_STREAM = 2 }; /* the value of CU_STREAM_PER_THREAD and cudaStreamPerThread */

enum { NO_EXEC_NODE = -1 };

/* One node of an executable: for CUDA, one node of the driver's graph. The back end gets an array
   of them, in an order in which they could run, and they refer to each other by index.

   The core has already kept clear of CUDA's races around conditionals, which
   core/plan/cuda_races.c describes. A back end adds no node and no edge of its own. */
typedef struct ExecNode {
  Work work;
  const int32_t *after; /* the nodes that it waits for: distinct, earlier, and of the same body */
  uint32_t after_count;
  int32_t parent; /* the conditional whose body holds this node, or NO_EXEC_NODE at the top */
  uint32_t body;  /* which of that conditional's bodies */
  /* The conditional whose value this launch sets, or NO_EXEC_NODE. Only the back end knows the
     conditional's handle, so it writes that over the first 8 bytes of the arguments, and the kernel
     passes it to cudaGraphSetConditional. Every conditional is set by a launch before it in the
     same body. A loop is set again by the last launch of its own body. */
  int32_t decides;
  bool disabled; /* it does nothing but keep order: a call, or on the CPU also a copy or a fill */
  bool pdl;      /* its edges are programmatic: it may start before the launches in `after` end */
  /* A back end may launch the pieces in turn, from 0, in place of the edges between them. An eager
     call is a piece by itself. `beside` is how many such, just before this piece, need not hold it
     up. */
  uint32_t piece, beside;
} ExecNode;

/* In the order of CUfunction_attribute. */
typedef enum FunctionAttribute {
  ATTRIBUTE_MAX_THREADS_PER_BLOCK,
  ATTRIBUTE_SHARED_SIZE_BYTES,
  ATTRIBUTE_CONST_SIZE_BYTES,
  ATTRIBUTE_LOCAL_SIZE_BYTES,
  ATTRIBUTE_NUM_REGS,
  ATTRIBUTE_PTX_VERSION,
  ATTRIBUTE_BINARY_VERSION,
  ATTRIBUTE_CACHE_MODE_CA,
  ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
  ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
  ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET,
  ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
  ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
  ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
  ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
  ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
  ATTRIBUTE_COUNT
} FunctionAttribute;

/* What the core needs to know of a device. */
typedef struct DeviceProperties {
  char model[128]; /* "NVIDIA H100 80GB HBM3" */
  char target[32]; /* for the back end's compiler */
  size_t memory;
  Dim3 max_grid, max_block;
  uint32_t max_threads_per_block, max_threads_per_processor, processors;
  uint32_t loop_processors; /* that a kernel may hold for as long as a loop takes; maybe none */
  uint32_t max_shared;      /* static plus dynamic bytes of a block, after the opt-in */
  bool clusters, cooperative;
  bool switches; /* WORK_SWITCH */
  bool checks;   /* it is in check mode: see checking.h */
} DeviceProperties;

typedef struct Backend {
  const char *name;
  bool host_memory; /* its memory is plain host memory */
  const Compiler *compiler;
  const Communicator *communicator; /* null if MPI can reach its memory */

  /* Starts the driver. Fails, saying why, rather than count no devices. */
  Status (*count)(int *devices);
  /* Appends lines of "label: value" on the driver and the compiler, or on why there is none. */
  void (*describe)(Text *text);
  Status (*open)(int ordinal, Handle *device, DeviceProperties *properties);
  void (*close)(Handle device);
  /* The `index`th attribute, named in snake case. False past the last; a null name is a gap. */
  bool (*attribute)(Handle device, int index, const char **name, int *value);

  /* No work is queued when a limit is set. */
  Status (*get_limit)(Handle device, Limit which, size_t *bytes);
  Status (*set_limit)(Handle device, Limit which, size_t bytes);

  /* Aligned to 256 bytes. Pinned memory has one address for host and device. */
  Status (*alloc)(Handle device, size_t bytes, bool pinned, void **address);
  void (*free)(Handle device, void *address, size_t bytes, bool pinned);
  /* Lets go of freed memory that the allocator still holds. Null if it holds none. */
  void (*trim)(Handle device);
  /* Refuses someone else's memory if it can tell that the device would not reach all of it. */
  Status (*locate)(Handle device, const void *address, size_t bytes, bool *pinned);
  /* Has later copies between two devices take a direct link, if they have one. May be null. */
  void (*link)(Handle device, Handle other);
  /* Copies between the device and the host now, whatever the streams are doing. Blocks. */
  Status (*transfer)(Handle device, const Copy *copy);

  /* Gives a cudaTextureObject_t, which samples the memory as it is when a kernel starts. */
  Status (*texture_create)(Handle device, const Texture *texture, uint64_t *object);
  void (*texture_destroy)(Handle device, uint64_t object);

  /* The program outlives the module; functions and variables die with it. */
  Status (*load)(Handle device, const Program *program, Handle *module);
  void (*unload)(Handle device, Handle module);
  Status (*function)(Handle device, Handle module, const Signature *kernel, Handle *function);
  /* A hidden variable that cannot be found gets a null address. */
  Status (*variable)(Handle device, Handle module, const Variable *variable, void **address);
  Status (*get_attribute)(Handle device, Handle function, FunctionAttribute which, int *value);
  Status (*set_attribute)(Handle device, Handle function, FunctionAttribute which, int value);
  /* How many such blocks fit one multiprocessor. A `*block` of 0 is replaced by the best size. */
  Status (*occupancy)(Handle device, Handle function, uint32_t shared, int *block, int *blocks);

  /* Makes a call whose arguments are a Problem of this one's library, and if it is an FFT, of its
     shape. The call's data is the `library` of the next two. This may load a library, and block. */
  Status (*library_open)(Handle device, const Problem *problem, Call *call);
  /* The problem's addresses may be a temporary's, which show only their alignment. */
  Status (*library_workspace)(Handle device, Handle library, const Problem *problem, size_t *bytes);
  void (*library_close)(Handle device, Handle library); /* may wait for the device */

  Status (*stream_create)(Handle device, Handle *stream);
  /* Borrows a CUstream, where null is the legacy default stream. The CPU makes a new stream. */
  Status (*stream_wrap)(Handle device, void *native, Handle *stream);
  void (*stream_destroy)(Handle device, Handle stream); /* its queued work still runs */
  Status (*issue)(Handle device, Handle stream, const Work *work);
  /* For a Call that launches kernels, on the stream that it was given. The CPU has none. */
  Status (*launch_in_call)(void *native_stream, const Launch *launch, const void *arguments);
  /* Later work waits for the event's latest record, made on any device of this back end. */
  Status (*stream_wait)(Handle device, Handle stream, Handle event);

  Status (*event_create)(Handle device, bool timed, Handle *event);
  void (*event_destroy)(Handle device, Handle event);
  Status (*event_record)(Handle device, Handle event, Handle stream);
  /* Blocks for up to `milliseconds`, and then what finished kernels printed is on stdout. With 0
     it only looks. */
  Status (*event_wait)(Handle device, Handle event, int milliseconds, bool *done);
  Status (*event_elapsed)(Handle device, Handle earlier, Handle later, double *seconds);

  Status (*exec_build)(Handle device, const ExecNode *nodes, size_t count, Handle *exec);
  /* Gives node `index` new work of the same kind, or disables it, for later launches only. Edges do
     not change. It answers UNPATCHABLE for work that only a new executable can take. After that,
     or FAILED, the executable is only good for destroying. */
  Status (*exec_patch)(Handle device, Handle exec, size_t index, const ExecNode *node);
  /* The core orders each launch of an executable after the one before. `name`, which may be
     null, is for profilers. */
  Status (*exec_launch)(Handle device, Handle exec, Handle stream, const char *name);
  void (*exec_destroy)(Handle device, Handle exec);

  /* Only for a device that checks. Fails with the first report since the last call, if any. */
  Status (*findings)(Handle device);
} Backend;

extern const Backend cpu_backend;
extern const Backend cuda_backend; /* built without the toolkit, it only counts and describes */

#endif
