#include "compile/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_LIMIT = 256 << 20, KEY_DIGITS = 32, ABANDONED_SECONDS = 3600 };

static const char PROGRAM[] = ".program", SOURCE[] = ".cu";

typedef struct FileName {
  char text[80];
} FileName;

static FileName name_of(Digest key, const char *suffix) {
  FileName name;
  snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 "%s", key.high, key.low,
           suffix);
  return name;
}

static size_t size_limit(void) {
  const char *setting = secure_getenv("GPUGRAPH_CACHE_LIMIT");
  if (!setting || *setting < '0' || *setting > '9') return DEFAULT_LIMIT;
  char *end;
  size_t limit = strtoull(setting, &end, 10);
  return *end ? DEFAULT_LIMIT : limit;
}

static Status find_folder(char path[static PATH_MAX]) {
  const char *own = secure_getenv("GPUGRAPH_CACHE"), *shared = secure_getenv("XDG_CACHE_HOME");
  const char *home = secure_getenv("HOME");
  int size;
  if (own && *own) size = snprintf(path, PATH_MAX, "%s", own);
  else if (shared && *shared == '/') size = snprintf(path, PATH_MAX, "%s/gpugraph", shared);
  else if (home && *home) size = snprintf(path, PATH_MAX, "%s/.cache/gpugraph", home);
  else return fail("none of GPUGRAPH_CACHE, XDG_CACHE_HOME and HOME is set");
  return size < PATH_MAX ? OK : fail("its path is too long");
}

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, 0700);
  }
  mkdir(path, 0700);
}

/* Entries are code that we run, so nobody else may be able to put one there. */
static Status open_folder(char path[static PATH_MAX], int *folder) {
  TRY(find_folder(path));
  if (access(path, F_OK) != 0) make_folders(path);
  *folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (*folder < 0) return fail("cannot open '%s': %s", path, strerror(errno));
  struct stat info;
  const char *flaw = fstat(*folder, &info) != 0 || info.st_uid != geteuid()
                         ? "belongs to another user"
                     : info.st_mode & (S_IWGRP | S_IWOTH) ? "can be written by other users"
                                                          : NULL;
  if (!flaw) return OK;
  close(*folder);
  return fail("'%s' %s", path, flaw);
}

static bool read_entry(int file, Digest key, Program *program) {
  struct stat info;
  if (fstat(file, &info) != 0 || !S_ISREG(info.st_mode) || info.st_uid != geteuid() ||
      (size_t)info.st_size > size_limit())
    return false;
  size_t size = (size_t)info.st_size;
  char *bytes = mem_resize(NULL, size);
  bool good = bytes && read(file, bytes, size) == info.st_size &&
              deserialize_program(key, bytes, size, program) == OK;
  mem_free(bytes);
  return good;
}

bool cache_load(Digest key, Program *program) {
  char path[PATH_MAX];
  int folder;
  if (open_folder(path, &folder) != OK) return false;
  int file =
      openat(folder, name_of(key, PROGRAM).text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  close(folder);
  if (file < 0) return false;
  bool hit = read_entry(file, key, program);
  if (hit) futimens(file, NULL); /* eviction goes by this time */
  close(file);
  return hit;
}

typedef struct Stored {
  FileName name;
  size_t size;
  struct timespec used;
} Stored;

typedef struct Listing {
  VECTOR(Stored) entries;
  size_t bytes;
} Listing;

/* Lists our own files only, and removes those that a writer left unfinished long ago. */
static void list_entries(int folder, Listing *listing) {
  int copy = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *dir = copy < 0 ? NULL : fdopendir(copy);
  if (!dir && copy >= 0) close(copy);
  for (const struct dirent *item; dir && (item = readdir(dir));) {
    const char *name = item->d_name;
    struct stat info;
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS) continue;
    const char *suffix = starts_with(name + KEY_DIGITS, SOURCE) ? SOURCE : PROGRAM;
    if (!starts_with(name + KEY_DIGITS, suffix) ||
        fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    Stored stored = {.size = (size_t)info.st_size, .used = info.st_mtim};
    memcpy(stored.name.text, name, KEY_DIGITS + strlen(suffix));
    if (strcmp(name, stored.name.text) != 0) {
      if (time(NULL) - info.st_mtime > ABANDONED_SECONDS) unlinkat(folder, name, 0);
    } else if (VECTOR_PUSH(listing->entries, stored) == OK) listing->bytes += stored.size;
  }
  if (dir) closedir(dir);
}

static int by_use(const void *a, const void *b) {
  struct timespec x = ((const Stored *)a)->used, y = ((const Stored *)b)->used;
  if (x.tv_sec != y.tv_sec) return x.tv_sec < y.tv_sec ? -1 : 1;
  return (x.tv_nsec > y.tv_nsec) - (x.tv_nsec < y.tv_nsec);
}

static void evict(int folder, size_t limit) {
  Listing listing = {0};
  list_entries(folder, &listing);
  if (listing.bytes > limit)
    qsort(listing.entries.at, listing.entries.count, sizeof(Stored), by_use);
  for (size_t i = 0; i < listing.entries.count && listing.bytes > limit; i++) {
    unlinkat(folder, listing.entries.at[i].name.text, 0);
    listing.bytes -= listing.entries.at[i].size;
  }
  mem_free(listing.entries.at);
}

/* Writes a temporary file and renames it, so that readers see a whole entry or none. There is no
   fsync: an entry that a crash leaves incomplete fails its checksum. */
static void publish(int folder, FileName name, const char *bytes, size_t size) {
  char draft[sizeof name + 32];
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  snprintf(draft, sizeof draft, "%s.%d.%d", name.text, (int)getpid(), (int)now.tv_nsec);
  int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return;
  bool whole = write(file, bytes, size) == (ssize_t)size;
  if (close(file) != 0 || !whole || renameat(folder, draft, folder, name.text) != 0)
    unlinkat(folder, draft, 0);
}

void cache_store(Digest key, const Program *program) {
  char path[PATH_MAX];
  int folder;
  if (open_folder(path, &folder) != OK) return;
  Text bytes = {0};
  size_t limit = size_limit();
  if (serialize_program(key, program, &bytes) == OK && bytes.size <= limit) {
    publish(folder, name_of(key, PROGRAM), bytes.data, bytes.size);
    evict(folder, limit);
  }
  text_free(&bytes);
  close(folder);
}

void cache_store_source(const char *text, size_t size, Text *file) {
  char path[PATH_MAX], whole[PATH_MAX];
  int folder;
  if (size > size_limit() || open_folder(path, &folder) != OK) return;
  FileName name = name_of(digest_of(text, size), SOURCE);
  publish(folder, name, text, size);
  if (faccessat(folder, name.text, R_OK, 0) == 0 && realpath(path, whole))
    text_format(file, "%s/%s", whole, name.text);
  close(folder);
}

void cache_describe(Text *text) {
  char path[PATH_MAX];
  int folder;
  if (open_folder(path, &folder) != OK) {
    text_format(text, "cache: none (%s)\n", error_message());
    return;
  }
  Listing listing = {0};
  list_entries(folder, &listing);
  text_format(text, "cache: %s (%zu programs, %.1f of %.0f MiB%s)\n", path, listing.entries.count,
              (double)listing.bytes / (1 << 20), (double)size_limit() / (1 << 20),
              access(path, W_OK) == 0 ? "" : ", not writable");
  mem_free(listing.entries.at);
  close(folder);
}
