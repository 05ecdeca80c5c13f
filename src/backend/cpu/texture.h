/* Textures, sampled in software. */
#ifndef GG_BACKEND_CPU_TEXTURE_H
#define GG_BACKEND_CPU_TEXTURE_H

#include "backend/cpu/device.h"

Status cpu_texture_create(Handle device, const Texture *texture, uint64_t *object);
void cpu_texture_destroy(Handle device, uint64_t object);

void texture_sample(GgBlock *block, unsigned long long object, GgSample *sample);

#endif
