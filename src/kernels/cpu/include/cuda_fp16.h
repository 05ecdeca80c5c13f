#pragma once
#define __CUDA_FP16_H__
#define __CUDA_FP16_TYPES_EXIST__

#define __GG_H __half
#define __GG_H2 __half2
#define __GG_RAW __half_raw
#define __GG_RAW2 __half2_raw
#define __GG_DOUBLED __half2half2
#define __GG_FRACTION 10
#define __GG_NAME(before, after) before##half##after
#define __GG_PAIR(before, after) before##half2##after
#include "../halves.h"

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;

#define CUDART_INF_FP16 __ushort_as_half(0x7C00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7FFF)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7BFF)
#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3C00)
