/* Which kinds of texture each kernel samples. */
#ifndef GG_BACKEND_CUDA_NVRTC_TEXTURES_H
#define GG_BACKEND_CUDA_NVRTC_TEXTURES_H

#include "compile/program/program.h"

void textures_note_uses(Program *program); /* sets Signature.uses, from the PTX */

#endif
