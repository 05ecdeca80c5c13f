/* libsndfile takes a WAV file that was cut short for a shorter sound, so we look for ourselves. */
#ifndef GG_CORE_FILE_RIFF_H
#define GG_CORE_FILE_RIFF_H

#include "core/file/disk.h"

/* Refuses a file that has fewer samples than its header says. What is no WAV file passes. */
Status riff_check_length(int descriptor, size_t size);

#endif
