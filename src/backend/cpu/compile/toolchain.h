/* Runs the host's C++ compiler, in a private folder. */
#ifndef GG_BACKEND_CPU_COMPILE_TOOLCHAIN_H
#define GG_BACKEND_CPU_COMPILE_TOOLCHAIN_H

#include <limits.h>

#include "base/text.h"

typedef struct Toolchain {
  Text command;          /* the compiler's path and any words of its own, each ending in a NUL */
  char folder[PATH_MAX]; /* empty until it is made */
  Text messages;         /* what the last run printed */
} Toolchain;

/* Both start from zeros, and need toolchain_close even after a failure. */
Status toolchain_find(Toolchain *toolchain);
Status toolchain_open(Toolchain *toolchain); /* finds it, and makes the folder */
void toolchain_close(Toolchain *toolchain);

typedef struct ToolPath {
  char text[PATH_MAX + 128];
} ToolPath;

ToolPath toolchain_path(const Toolchain *toolchain, const char *name);
Status toolchain_write(const Toolchain *toolchain, const char *name, const char *data, size_t size);

/* Command lines are words that each end in a NUL. */
void words_add(Text *words, const char *prefix, const char *word);
void words_split(Text *words, const char *spaced);

/* Compiles the file `input` into `*result`, which stays empty if the compiler refuses. */
Status toolchain_run(Toolchain *toolchain, const char *input, const Text *words, Text *result);

/* Runs another program from the PATH, and leaves its output in `messages`. */
Status toolchain_run_tool(Toolchain *toolchain, const char *program, const Text *words);

#endif
