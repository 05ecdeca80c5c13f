#include "base/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3 };

/* Files rather than pipes, so that neither side can block the other or raise SIGPIPE. They keep
   clear of the standard descriptors, which a host may have closed. */
static int memory_file(void) {
  int first = memfd_create("gpugraph", MFD_CLOEXEC);
  if (first < 0 || first >= STREAMS) return first;
  int moved = fcntl(first, F_DUPFD_CLOEXEC, STREAMS);
  close(first);
  return moved;
}

static Status read_back(int file, Text *text) {
  char chunk[8192];
  ssize_t count;
  for (off_t at = 0; (count = pread(file, chunk, sizeof chunk, at)) > 0; at += count)
    text_add(text, chunk, (size_t)count);
  return count < 0 ? fail("cannot read a program's output: %s", strerror(errno))
                   : text_status(text);
}

static Status complain(const char *program, int outcome, int errors) {
  Text said = {0};
  if (read_back(errors, &said) == OK) {
    while (said.size && said.data[said.size - 1] == '\n') said.data[--said.size] = '\0';
    if (WIFSIGNALED(outcome)) error_set("%s was ended by signal %d", program, WTERMSIG(outcome));
    else error_set("%s failed: %s", program, said.size ? said.data : "it gave no reason");
  }
  text_free(&said);
  return FAILED;
}

static Status run(const char *const *words, const char *missing, const int files[STREAMS],
                  Text *output) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return fail("cannot run %s: %s", words[0], strerror(error));
  for (int i = 0; i < STREAMS && !error; i++)
    error = posix_spawn_file_actions_adddup2(&actions, files[i], i);
  pid_t child = 0;
  if (!error) error = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) return fail("%s", missing);
  if (error) return fail("cannot run %s: %s", words[0], strerror(error));

  int outcome = 0; /* a host that reaps children itself leaves only the output to judge by */
  while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) continue;
  TRY(read_back(files[STDOUT_FILENO], output));
  return outcome == 0 && output->size ? OK : complain(words[0], outcome, files[STDERR_FILENO]);
}

Status filter_run(const char *const *words, const char *missing, const void *input, size_t size,
                  Text *output) {
  int files[STREAMS], made = 0;
  while (made < STREAMS && (files[made] = memory_file()) >= 0) made++;
  bool ready = made == STREAMS && pwrite(files[STDIN_FILENO], input, size, 0) == (ssize_t)size;
  Status status = ready ? run(words, missing, files, output)
                        : fail("cannot run %s: %s", words[0], strerror(errno));
  while (made > 0) close(files[--made]);
  return status;
}
