#pragma once
#define __CUDA_BF16_H__
#define __CUDA_BF16_TYPES_EXIST__
#include <cuda_fp16.h>

#define __GG_H __nv_bfloat16
#define __GG_H2 __nv_bfloat162
#define __GG_RAW __nv_bfloat16_raw
#define __GG_RAW2 __nv_bfloat162_raw
#define __GG_DOUBLED __bfloat162bfloat162
#define __GG_FRACTION 7
#define __GG_NAME(before, after) before##bfloat16##after
#define __GG_PAIR(before, after) before##bfloat162##after
#include "../halves.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7F7F)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3F80)
