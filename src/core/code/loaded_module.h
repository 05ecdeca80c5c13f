/* Compiling and loading a source for one device. */
#ifndef GG_CORE_CODE_LOADED_MODULE_H
#define GG_CORE_CODE_LOADED_MODULE_H

#include "core/code/module.h"

Status image_load(Device *device, const Source *source, Image *out);
void image_clear(Image *image);

/* Replacing an image takes two steps. The first queues a copy of each variable that kept its name
   and size, and may fail. The second hands those variables' storages over, and empties `old`. */
Status image_copy_globals(const Image *old, const Image *image);
void image_succeed(Image *old, Image *image);

/* For NVRTC alone, with no device. */
Status program_for_target(const char *target, const Source *source, Program *program);

#endif
