// What NCCL's header brings that a kernel, or a struct that it uses, can have.
#ifndef __GG_NCCL_H
#define __GG_NCCL_H

#include <gg_blas.h>

typedef struct ncclComm *ncclComm_t;

#endif
