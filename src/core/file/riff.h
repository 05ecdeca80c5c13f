/* libsndfile takes a WAV file that was cut short, or whose header was never finished, for a shorter
   sound, so we look for ourselves. */
#ifndef GG_CORE_FILE_RIFF_H
#define GG_CORE_FILE_RIFF_H

#include "core/file/disk.h"

/* Refuses a file that has fewer samples than its header says. What is no WAV file passes. If the
   samples' length is only a placeholder, and they run to the end of the file, `placeholder_at`
   becomes the place of its 4 bytes. */
Status riff_check_length(int descriptor, size_t size, size_t *placeholder_at);

#endif
