/* NVRTC's log, sorted into what is about the user's code and what is about our probes. */
#ifndef GG_BACKEND_CUDA_NVRTC_LOG_H
#define GG_BACKEND_CUDA_NVRTC_LOG_H

#include "base/text.h"

typedef struct Log {
  Text user;       /* positions are written "file:12:", as editors expect */
  Text probes;     /* errors in name expressions, each of which is quoted */
  bool has_errors; /* among the user's */
} Log;

/* Fills a zeroed log. `ptx` is what the assembler was given, if it got that far. */
Status log_sort(const char *raw, const char *ptx, Log *log);
/* Appends the compiler's first complaint about this name expression. False if it has none. */
bool log_blames(const Log *log, const char *expression, Text *message);
/* Changes a file's name throughout what NVRTC wrote. */
Status log_rename(Text *raw, const char *from, const char *to);
void log_free(Log *log);

#endif
