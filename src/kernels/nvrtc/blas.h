// What the headers of cuBLAS and its like bring that a kernel can use.
#ifndef __GG_BLAS_H
#define __GG_BLAS_H

#include <gg_host.h>

// NVRTC may be installed without the toolkit's headers.
#if __has_include(<cuda_bf16.h>)
extern "C++" {
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
}
#endif

typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_INDEX_BASE_ONE } cusparseIndexBase_t;
typedef struct cusparseMatDescr *cusparseMatDescr_t;
typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusparseContext *cusparseHandle_t;

#endif
