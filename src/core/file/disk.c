#include "core/file/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define fail_with(number) fail("%s", strerror(number))

static Status check_regular(const struct stat *about) {
  if (S_ISDIR(about->st_mode)) return fail_with(EISDIR);
  return S_ISREG(about->st_mode) ? OK : fail("it is not a regular file");
}

Status disk_open(const char *path, int *descriptor, size_t *size) {
  /* Without O_NONBLOCK, a pipe would wait for a writer before it could be refused. */
  *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (*descriptor < 0) return fail_with(errno);
  struct stat about;
  Status status = fstat(*descriptor, &about) == 0 ? check_regular(&about) : fail_with(errno);
  if (status == OK) *size = (size_t)about.st_size;
  else close(*descriptor);
  return status;
}

void disk_close(int descriptor) { close(descriptor); }

Status disk_read(int descriptor, size_t at, void *to, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t got = pread(descriptor, (char *)to + done, bytes - done, (off_t)(at + done));
    if (got > 0) done += (size_t)got;
    else if (got == 0) return fail("the file is truncated: it ends after %zu bytes", at + done);
    else if (errno != EINTR) return fail_with(errno);
  }
  return OK;
}

Status disk_write(int descriptor, const void *from, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t put = write(descriptor, (const char *)from + done, bytes - done);
    if (put >= 0) done += (size_t)put;
    else if (errno != EINTR) return fail_with(errno);
  }
  return OK;
}

Status disk_write_at(int descriptor, size_t at, const void *from, size_t bytes) {
  if (lseek(descriptor, (off_t)at, SEEK_SET) < 0) return fail_with(errno);
  return disk_write(descriptor, from, bytes);
}

/* The path of `name` as seen from the folder that holds `neighbour`, which may be `out` itself. */
static Status path_beside(const char *neighbour, const char *name, char out[PATH_MAX]) {
  const char *slash = strrchr(neighbour, '/');
  size_t folder = slash && *name != '/' ? (size_t)(slash + 1 - neighbour) : 0;
  size_t size = strlen(name) + 1;
  if (folder + size > PATH_MAX) return fail_with(ENAMETOOLONG);
  memmove(out, neighbour, folder);
  memcpy(out + folder, name, size);
  return OK;
}

/* Unlike realpath, this also follows a link to a file that is yet to be made. */
static Status follow_links(const char *path, char target[PATH_MAX]) {
  enum { MOST_LINKS = 40 };
  char link[PATH_MAX];
  TRY(path_beside("", path, target));
  for (int links = 0; links < MOST_LINKS; links++) {
    ssize_t size = readlink(target, link, sizeof link - 1);
    if (size < 0) return OK;
    link[size] = '\0';
    TRY(path_beside(target, link, target));
  }
  return fail_with(ELOOP);
}

/* mkstemp would not let the umask decide the mode, and that cannot be read without changing it. */
static Status create_beside_target(Draft *draft, mode_t mode) {
  do {
    char name[64];
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(name, sizeof name, ".gpugraph-%d-%ld", (int)getpid(), now.tv_nsec);
    TRY(path_beside(draft->target, name, draft->path));
    draft->descriptor = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (draft->descriptor < 0 && errno == EEXIST);
  return draft->descriptor >= 0 ? OK
                                : fail("cannot make a file in its folder: %s", strerror(errno));
}

/* Only root can give a file away, and a new group gets only what everyone had. */
static void inherit_permissions(int descriptor, const struct stat *old) {
  bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                    fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
  mode_t group = same_group ? old->st_mode & S_IRWXG : (old->st_mode & S_IRWXO) << 3;
  fchmod(descriptor, (old->st_mode & (S_IRWXU | S_IRWXO)) | group);
}

Status draft_begin(Draft *draft, const char *path) {
  struct stat old;
  draft->replaces = stat(path, &old) == 0;
  if (draft->replaces) {
    TRY(check_regular(&old));
    /* Renaming would check only the folder's permissions. */
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return fail_with(errno);
  } else if (errno != ENOENT || !*path) {
    return fail_with(errno);
  }
  TRY(follow_links(path, draft->target));
  TRY(create_beside_target(draft, draft->replaces ? 0600 : 0666));
  if (draft->replaces) inherit_permissions(draft->descriptor, &old);
  return OK;
}

Status draft_end(Draft *draft, Status status) {
  /* Otherwise a power cut could take both the old contents and the new. */
  if (status == OK && draft->replaces && fsync(draft->descriptor) != 0 && errno != EINVAL)
    status = fail_with(errno);
  if (close(draft->descriptor) != 0 && status == OK) status = fail_with(errno);
  if (status == OK && rename(draft->path, draft->target) != 0) status = fail_with(errno);
  if (status != OK) unlink(draft->path);
  return status;
}
