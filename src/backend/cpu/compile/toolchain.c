#include "backend/cpu/compile/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 1 << 30 };

void words_add(Text *words, const char *prefix, const char *word) {
  text_put(words, prefix);
  text_add(words, word, strlen(word) + 1);
}

void words_split(Text *words, const char *spaced) {
  for (size_t size; spaced += strspn(spaced, " "), (size = strcspn(spaced, " ")); spaced += size) {
    text_add(words, spaced, size);
    text_add(words, "", 1);
  }
}

static bool is_program(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, X_OK) == 0;
}

static bool locate(const char *name, size_t size, Text *command) {
  const char *folders = getenv("PATH");
  char path[PATH_MAX];
  if (memchr(name, '/', size)) folders = "";
  else if (!folders) folders = "/usr/bin:/bin";
  for (size_t length;; folders += length + 1) {
    length = strcspn(folders, ":");
    snprintf(path, sizeof path, "%.*s%s%.*s", (int)length, folders, length ? "/" : "", (int)size,
             name);
    if (is_program(path)) break;
    if (!folders[length]) return false;
  }
  words_add(command, "", path);
  return true;
}

/* A setting is a path, or a command with words of its own: "ccache g++". */
static bool locate_setting(const char *setting, Text *command) {
  size_t first = strcspn(setting, " ");
  if (locate(setting, strlen(setting), command)) return true;
  if (!locate(setting, first, command)) return false;
  words_split(command, setting + first);
  return true;
}

Status toolchain_find(Toolchain *toolchain) {
  const char *chosen = getenv("GPUGRAPH_CXX");
  const char *usual[] = {getenv("CXX"), "c++", "g++", "clang++"};
  if (chosen && *chosen) {
    if (locate_setting(chosen, &toolchain->command)) return text_status(&toolchain->command);
    return fail("GPUGRAPH_CXX names '%s', and there is no such program", chosen);
  }
  for (size_t i = 0; i < COUNT_OF(usual); i++)
    if (usual[i] && locate_setting(usual[i], &toolchain->command))
      return text_status(&toolchain->command);
  return fail("kernels need a C++ compiler to run on the CPU: install g++, or set GPUGRAPH_CXX");
}

Status toolchain_open(Toolchain *toolchain) {
  TRY(toolchain_find(toolchain));
  const char *places[] = {getenv("TMPDIR"), "/tmp"};
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    if (!places[i] || !*places[i]) continue;
    snprintf(toolchain->folder, sizeof toolchain->folder, "%s/gpugraph-XXXXXX", places[i]);
    if (mkdtemp(toolchain->folder)) return OK;
  }
  toolchain->folder[0] = '\0';
  return fail("cannot make a folder to compile in, under TMPDIR or /tmp: %s", strerror(errno));
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where) {
  remove(path);
  return 0;
}

void toolchain_close(Toolchain *toolchain) {
  if (toolchain->folder[0]) nftw(toolchain->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  text_free(&toolchain->command);
  text_free(&toolchain->messages);
}

ToolPath toolchain_path(const Toolchain *toolchain, const char *name) {
  ToolPath path;
  snprintf(path.text, sizeof path.text, "%s/%s", toolchain->folder, name);
  return path;
}

Status toolchain_write(const Toolchain *toolchain, const char *name, const char *data,
                       size_t size) {
  ToolPath path = toolchain_path(toolchain, name);
  for (char *slash = path.text + strlen(toolchain->folder); (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path.text, 0700);
    *slash = '/';
  }
  FILE *file = fopen(path.text, "wbe");
  bool written = file && (!size || fwrite(data, size, 1, file) == 1);
  if (file && fclose(file)) written = false;
  return written ? OK : fail("cannot write %s: %s", path.text, strerror(errno));
}

/* Points `list` at each of the words, and ends it with a null. */
static Status list_words(const Text *words, Strings *list) {
  TRY(text_status(words));
  for (size_t at = 0; at < words->size; at += strlen(words->data + at) + 1)
    TRY(VECTOR_PUSH(*list, words->data + at));
  return VECTOR_PUSH(*list, NULL);
}

/* Diagnostics come in plain English, and the compiler's own files go where ours are. */
static void child_environment(const Toolchain *toolchain, Text *words) {
  for (char **setting = environ; setting && *setting; setting++)
    if (!starts_with(*setting, "LC_ALL=") && !starts_with(*setting, "TMPDIR="))
      words_add(words, "", *setting);
  words_add(words, "LC_ALL=", "C");
  words_add(words, "TMPDIR=", toolchain->folder);
}

static Status spawn_and_wait(char **arguments, char **environment, const char *log) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  sigset_t none, child;
  sigemptyset(&none);
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &child);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t process;
  int error = posix_spawn(&process, arguments[0], &files, &attributes, arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error) return fail("cannot run %s: %s", arguments[0], strerror(error));

  /* A host that reaps or ignores its children takes the status away, so success is judged by
     whether the output file exists. */
  int outcome = 0;
  while (waitpid(process, &outcome, 0) < 0 && errno == EINTR) {
  }
  if (!WIFSIGNALED(outcome)) return OK;
  return fail_as(WTERMSIG(outcome) == SIGINT ? INTERRUPTED : FAILED, "%s was stopped: %s",
                 arguments[0], strsignal(WTERMSIG(outcome)));
}

/* Adds `words` to the command, and frees that. */
static Status run(Toolchain *toolchain, Text *command, const Text *words) {
  ToolPath log = toolchain_path(toolchain, "log");
  Text settings = {0};
  Strings arguments = {0}, environment = {0};
  text_add(command, words->data, words->size);
  child_environment(toolchain, &settings);
  text_free(&toolchain->messages);

  Status status = text_status(words);
  if (status == OK) status = list_words(command, &arguments);
  if (status == OK) status = list_words(&settings, &environment);
  if (status == OK) status = spawn_and_wait(arguments.at, environment.at, log.text);
  if (status == OK) status = text_read_file(&toolchain->messages, log.text, OUTPUT_LIMIT);
  mem_free(arguments.at);
  mem_free(environment.at);
  text_free(command);
  text_free(&settings);
  return status;
}

Status toolchain_run(Toolchain *toolchain, const char *input, const Text *words, Text *result) {
  ToolPath output = toolchain_path(toolchain, "product");
  Text command = {0};
  text_add(&command, toolchain->command.data, toolchain->command.size);
  words_add(&command, "", toolchain_path(toolchain, input).text);
  words_add(&command, "", "-o");
  words_add(&command, "", output.text);
  unlink(output.text);
  TRY(run(toolchain, &command, words));
  return access(output.text, F_OK) == 0 ? text_read_file(result, output.text, OUTPUT_LIMIT) : OK;
}

Status toolchain_run_tool(Toolchain *toolchain, const char *program, const Text *words) {
  Text command = {0};
  if (!locate(program, strlen(program), &command)) return fail("%s is not installed", program);
  return run(toolchain, &command, words);
}
