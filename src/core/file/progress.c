#include "core/file/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { LARGE = 64 << 20, NAME_ROOM = 40 };
static const double patience = 0.5, redraw_interval = 0.1; /* seconds */

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* A job in the background would write over what the user types. */
static bool is_watched(void) {
  const char *kind = getenv("TERM");
  if (!isatty(STDERR_FILENO) || (kind && strcmp(kind, "dumb") == 0)) return false;
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground < 0 || foreground == getpgrp();
}

/* The end of the file's name, cut between characters, with nothing that a terminal would obey. */
static void shorten(const char *path, char name[NAME_ROOM + 1]) {
  const char *slash = strrchr(path, '/'), *start = slash ? slash + 1 : path;
  if (strlen(start) > NAME_ROOM) start += strlen(start) - NAME_ROOM;
  while ((*start & 0xC0) == 0x80) start++;
  for (; *start; start++) *name++ = (unsigned char)*start < ' ' || *start == 0x7F ? '?' : *start;
  *name = '\0';
}

static void draw(Progress *progress) {
  char name[NAME_ROOM + 1];
  shorten(progress->path, name);
  double share = fmin((double)progress->done / (double)progress->total, 1);
  fprintf(stderr, "\r%s %s: %d%% of %zu MiB\33[K", progress->verb, name, (int)(100 * share),
          divide_up(progress->total, 1 << 20));
  progress->shown = true;
}

Progress progress_new(Context *context, const char *verb, const char *path) {
  return (Progress){context, verb, path, .due = now() + patience};
}

void progress_begin(Progress *progress, size_t total) {
  progress->done = 0;
  progress->total = total;
  if (total >= LARGE) progress->due = 0;
}

Status progress_advance(Progress *progress, size_t bytes) {
  progress->done += bytes;
  if (progress->total && now() >= progress->due) {
    if (is_watched()) draw(progress);
    progress->due = now() + redraw_interval;
  }
  return context_check_interrupt(progress->context);
}

void progress_end(Progress *progress) {
  if (progress->shown) fputs("\r\33[K", stderr);
  progress->shown = false;
}
