/* Finds the non-coherent loads (ld.global.nc) that could read what a kernel writes. */
#ifndef GG_BACKEND_CUDA_NVRTC_TABLES_H
#define GG_BACKEND_CUDA_NVRTC_TABLES_H

#include "backend/cuda/nvrtc/ptx_function.h"
#include "base/map.h"

/* Fills a zeroed map with the registers that only ever point into the math library's tables. */
Status tables_find(const Statements *statements, Map *pointers);

/* Whether it has a non-coherent load of anything but those tables. */
bool loads_data_incoherently(const Statement *statement, const Map *pointers);

#endif
