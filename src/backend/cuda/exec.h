/* An executable is a list of exec nodes. Each of the pieces that the core has cut it into is a CUDA
   graph of its own, or an eager call. */
#ifndef GG_BACKEND_CUDA_EXEC_H
#define GG_BACKEND_CUDA_EXEC_H

#include "backend/cuda/cuda_backend.h"

/* What later nodes and patches need to know of a node. */
typedef struct GpuNode {
  CUgraphNode native;
  union {
    struct { /* a launch; a patch cannot change these */
      Dim3 cluster;
      bool cooperative;
    };
    struct { /* a conditional */
      CUgraphConditionalHandle handle;
      CUgraph *bodies; /* the driver's */
    };
    uint64_t variant; /* of a call */
  };
  uint32_t piece;
  bool has_handle, disabled;
} GpuNode;

typedef struct Piece {
  CUgraph graph; /* kept because patches name nodes by their handles in it */
  CUgraphExec native;
  Work call;   /* in place of those, with arguments of its own; WORK_NONE while it is disabled */
  bool beside; /* the calls since the last piece that `forks` */
  bool forks;
} Piece;

typedef struct GpuExec {
  VECTOR(Piece) pieces;
  bool is_uploaded;
  GpuNode nodes[];
} GpuExec;

/* With the context current, once the pieces have all their nodes. */
Status instantiate_pieces(const Gpu *gpu, GpuExec *exec, size_t nodes);

#endif
