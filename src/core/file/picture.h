/* What PNG and JPEG share. A picture is height x width, or height x width x channels. */
#ifndef GG_CORE_FILE_PICTURE_H
#define GG_CORE_FILE_PICTURE_H

#include "core/file/file.h"

/* A picture's rows, as many at a time as fit in a piece. All zeros when closed. */
typedef struct Band {
  const Buffer *buffer;
  Progress *progress;
  size_t height, row_bytes, capacity;
  size_t first, rows;
  char *data;
} Band;

Status band_open(Band *band, const Buffer *buffer, Progress *progress);
void band_close(Band *band);

/* After the last band it returns false, and starts over. */
bool band_next(Band *band);

static inline char *band_row(const Band *band, size_t y) {
  return band->data + (y - band->first) * band->row_bytes;
}

Status band_fetch(Band *band);

/* The whole picture is stored `passes` times. */
Status band_store(const Band *band, size_t passes, Stream *current);

/* Refuses a buffer that is no picture. `kind` is the format's name, for messages. */
Status picture_channels(const Layout *layout, const char *kind, int *channels);

/* Takes one row of samples. */
typedef Status RowSink(void *sink, void *samples);

/* Turns the output's numbers into samples of 8 or 16 bits, and hands them over row by row. */
Status picture_shade(Output *output, int bits, RowSink *write, void *sink);

#endif
