/* PNG files, through libpng. A picture is height x width, or height x width x channels. */
#ifndef GG_CORE_FILE_PNG_H
#define GG_CORE_FILE_PNG_H

#include "core/file/file.h"

/* As input_open, input_load and input_close, for an input whose file is open. */
Status picture_open(Input *input);
Status picture_load(Input *input, const Buffer *buffer, Stream *current);
void picture_close(Input *input);

Status picture_save(const Buffer *buffer, int descriptor, Shading shading);

#endif
