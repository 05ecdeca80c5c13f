/* NumPy's .npz: a zip archive with a .npy file for each tensor, through libzip. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/dependency.h"
#include "core/file/cursor.h"
#include "core/file/elements.h"
#include "core/file/format.h"
#include "core/file/npy.h"
#include "core/file/upload.h"

#ifndef GG_LIBZIP
static Dependency libzip = {"libzip", "libzip-dev"};
static Status open_npz(Input *input) { return dependency_load(&libzip, "a .npz file"); }
static Status save_npz(Output *output) { return open_npz(NULL); }
const Format npz_files = {"npz", open_npz, .save = save_npz, .save_options = ~0u,
                          .has_names = true};
#else
#include <zip.h>

#define ZIP_FUNCTIONS(X)                                                                           \
  X(zip_, close)                                                                                   \
  X(zip_, discard)                                                                                 \
  X(zip_, error_fini)                                                                              \
  X(zip_, error_strerror)                                                                          \
  X(zip_, fclose)                                                                                  \
  X(zip_, file_add)                                                                                \
  X(zip_, file_strerror)                                                                           \
  X(zip_, fopen_index)                                                                             \
  X(zip_, fread)                                                                                   \
  X(zip_, get_num_entries)                                                                         \
  X(zip_, open_from_source)                                                                        \
  X(zip_, set_file_compression)                                                                    \
  X(zip_, source_free)                                                                             \
  X(zip_, source_function_create)                                                                  \
  X(zip_, stat_index)                                                                              \
  X(zip_, strerror)

static ENTRY_POINTS(ZIP_FUNCTIONS) zip;
static Dependency libzip = {"libzip", "libzip-dev", GG_LIBZIP, ENTRY_NAMES(ZIP_FUNCTIONS), &zip};

static const char suffix[] = ".npy";

enum {
  SUFFIX_SIZE = sizeof suffix - 1,
  NAME_LIMIT = UINT16_MAX - SUFFIX_SIZE,
  MEMBER_LIMIT = 1 << 18
};

typedef struct Archive {
  FileCursor cursor;
  zip_t *zip;
  zip_file_t *member; /* that is being read */
  size_t element;     /* its size */
} Archive;

/* The commands that all sources answer alike. Reasons are kept by the cursor. */
static zip_int64_t answer(void *data, zip_source_cmd_t command) {
  if (command != ZIP_SOURCE_ERROR) return 0;
  memcpy(data, (int[]){ZIP_ER_READ, EIO}, sizeof(int[2]));
  return sizeof(int[2]);
}

static zip_int64_t give_size(zip_stat_t *about, size_t size) {
  about->size = size;
  about->mtime = 0; /* so that the same buffers make the same file */
  about->valid |= ZIP_STAT_SIZE | ZIP_STAT_MTIME;
  return sizeof *about;
}

/* libzip reaches the file through this, so a save goes to our draft rather than to one of its own.
 */
static zip_int64_t on_archive(void *cursor, void *data, zip_uint64_t size,
                              zip_source_cmd_t command) {
  const zip_source_args_seek_t *seek = data;
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: return give_size(data, ((FileCursor *)cursor)->size);
    case ZIP_SOURCE_READ: return cursor_read(cursor, data, size);
    case ZIP_SOURCE_WRITE: return cursor_write(cursor, data, size);
    case ZIP_SOURCE_SEEK:
    case ZIP_SOURCE_SEEK_WRITE: return cursor_seek(cursor, seek->offset, seek->whence) < 0 ? -1 : 0;
    case ZIP_SOURCE_TELL:
    case ZIP_SOURCE_TELL_WRITE: return cursor_seek(cursor, 0, SEEK_CUR);
    default: return answer(data, command);
  }
}

static Status refuse_zip(const Archive *archive, const char *why) {
  TRY(archive->cursor.status);
  return fail("libzip refuses it: %s", why);
}

static Status archive_start(Archive *archive, int flags) {
  TRY(dependency_load(&libzip, "a .npz file"));
  zip_error_t error = {0};
  zip_source_t *source = zip.source_function_create(on_archive, &archive->cursor, &error);
  if (source && (archive->zip = zip.open_from_source(source, flags, &error))) return OK;
  zip.source_free(source);
  Status status =
      error.zip_err == ZIP_ER_NOZIP
          ? fail("it is not a .npz file, or it is truncated: it does not end as a zip archive does")
          : refuse_zip(archive, zip.error_strerror(&error));
  zip.error_fini(&error);
  return status;
}

static void archive_stop(Archive *archive) {
  if (archive->member) zip.fclose(archive->member);
  if (archive->zip) zip.discard(archive->zip);
}

/* Loading */

static bool ends_with(const char *name, const char *end) {
  return strlen(name) >= strlen(end) && strcmp(name + strlen(name) - strlen(end), end) == 0;
}

static Status describe_member(const Archive *archive, size_t index, zip_stat_t *about) {
  return zip.stat_index(archive->zip, index, 0, about) == 0
             ? OK
             : refuse_zip(archive, zip.strerror(archive->zip));
}

/* A zip bomb's members share their bytes, and so take more together than the file has. */
static Status list_members(Input *input, const Archive *archive) {
  size_t count = (size_t)zip.get_num_entries(archive->zip, 0), left = input->size;
  if (count > MEMBER_LIMIT)
    return fail("it has %zu members, and the limit is %d", count, MEMBER_LIMIT);
  for (size_t i = 0; i < count; i++) {
    zip_stat_t about;
    TRY(describe_member(archive, i, &about));
    if (about.comp_size > left)
      return fail("its members take more bytes than the file has: it is truncated, or they "
                  "overlap, as in a zip bomb");
    left -= about.comp_size;
    bool is_finders = starts_with(about.name, "__MACOSX/") && strstr(about.name, "/._");
    if (ends_with(about.name, "/") || is_finders) continue;
    size_t size = strlen(about.name) - (ends_with(about.name, suffix) ? SUFFIX_SIZE : 0);
    TRY(tensors_add(&input->tensors, &(Tensor){.member = i}, about.name, size));
  }
  return OK;
}

static Status open_npz(Input *input) {
  Archive *archive = input->decoder = mem_alloc(sizeof *archive);
  if (!archive) return FAILED;
  archive->cursor = (FileCursor){input->descriptor, .size = input->size};
  TRY(archive_start(archive, ZIP_RDONLY));
  if (input->size == 0) return fail("the file is truncated: it is empty");
  TRY(list_members(input, archive));
  Tensors *tensors = &input->tensors;
  tensors_sort(tensors->at, tensors->count, tensor_by_name);
  for (size_t i = 1; i < tensors->count; i++)
    if (tensor_by_name(&tensors->at[i - 1], &tensors->at[i]) == 0)
      return fail("it has a duplicate tensor '%.200s'", tensors->at[i].name);
  return OK;
}

static Status open_member(Archive *archive, const Tensor *tensor) {
  if (archive->member) zip.fclose(archive->member);
  archive->member = zip.fopen_index(archive->zip, tensor->member, 0);
  return archive->member ? OK : refuse_zip(archive, zip.strerror(archive->zip));
}

/* Reads `bytes`, of which `expected` must be there. */
static Status read_member(Archive *archive, void *to, size_t bytes, size_t expected) {
  zip_int64_t got = zip.fread(archive->member, to, bytes);
  if (got < 0) return refuse_zip(archive, zip.file_strerror(archive->member));
  if ((size_t)got == expected) return OK;
  return fail("it is damaged: it unpacks to %s bytes than the archive says",
              (size_t)got < expected ? "fewer" : "more");
}

static Status check_packing(const zip_stat_t *about) {
  if (about->encryption_method != ZIP_EM_NONE) return fail("it is encrypted");
  if (about->comp_method != ZIP_CM_STORE && about->comp_method != ZIP_CM_DEFLATE)
    return fail("it is neither stored nor deflated, as NumPy's are, but has method %d",
                about->comp_method);
  if (about->size / (about->comp_method == ZIP_CM_STORE ? 1 : BEST_DEFLATION) <= about->comp_size)
    return OK;
  return fail("its size is false, as in a zip bomb: %" PRIu64 " bytes cannot unpack to %" PRIu64,
              about->comp_size, about->size);
}

static Status read_header(Archive *archive, Tensor *tensor, size_t size) {
  char *start = mem_resize(NULL, size);
  Status status = start ? open_member(archive, tensor) : FAILED;
  if (status == OK) status = read_member(archive, start, size, size);
  if (status == OK) status = npy_parse(start, size, &tensor->contents);
  mem_free(start);
  return status;
}

static Status pick_npz(Input *input, Tensor *tensor) {
  Archive *archive = input->decoder;
  zip_stat_t about;
  size_t bytes;
  TRY(describe_member(archive, tensor->member, &about));
  TRY(check_packing(&about));
  TRY(read_header(archive, tensor, least(about.size, NPY_HEADER_LIMIT)));
  TRY(contents_measure(&tensor->contents, &bytes));
  size_t rest = about.size - tensor->contents.offset;
  if (bytes == rest) return OK;
  return fail("%s: %s takes %zu bytes, and there are %zu",
              bytes > rest ? "it is truncated" : "its size does not match its shape",
              contents_text(&tensor->contents).text, bytes, rest);
}

static Status read_elements(void *source, void *to, size_t count) {
  Archive *archive = source;
  return read_member(archive, to, count * archive->element, count * archive->element);
}

/* Copies the member's next bytes to a file, or with a descriptor of -1 only passes them. */
static Status unpack(Archive *archive, size_t bytes, int descriptor, Progress *progress) {
  char chunk[16 << 10];
  for (size_t size; bytes > 0; bytes -= size) {
    size = least(bytes, sizeof chunk);
    TRY(read_member(archive, chunk, size, size));
    if (descriptor >= 0) TRY(disk_write(descriptor, chunk, size));
    TRY(progress_advance(progress, 0));
  }
  return OK;
}

/* Turning an array takes reads from all over it, and a member can only be read forwards. */
static Status load_by_temporary_file(Input *input, Tensor tensor, Stream *current) {
  Archive *archive = input->decoder;
  FILE *file = tmpfile();
  if (!file)
    return fail("cannot make a temporary file for an array in Fortran order: %s", strerror(errno));
  tensor.contents.offset = 0;
  Status status = unpack(archive, tensor.buffer.layout->count * archive->element, fileno(file),
                         &input->progress);
  if (status == OK)
    status =
        upload_turning(&(Upload){fileno(file), .progress = &input->progress, current}, &tensor);
  fclose(file);
  return status;
}

static Status load_member(Input *input, const Tensor *tensor, Stream *current) {
  Archive *archive = input->decoder;
  archive->element = dtypes[tensor->contents.dtype].size;
  TRY(open_member(archive, tensor));
  TRY(unpack(archive, tensor->contents.offset, -1, &input->progress));
  if (contents_need_turning(&tensor->contents))
    TRY(load_by_temporary_file(input, *tensor, current));
  else
    TRY(elements_fill(tensor, (ElementSource){read_elements, archive, 1}, &input->progress,
                      current));
  return read_member(archive, &(char){0}, 1, 0); /* at the end, libzip checks the CRC */
}

static Status load_npz(Input *input, size_t count, Stream *current) {
  for (size_t i = 0; i < count; i++)
    TRY(within_tensor(load_member(input, &input->tensors.at[i], current),
                      input->tensors.at[i].name));
  return OK;
}

static void close_npz(void *opened) {
  archive_stop(opened);
  mem_free(opened);
}

/* Saving */

/* libzip asks for the members' bytes as it closes the archive: one member at a time, in order, and
   a few kilobytes at each call. */
typedef struct Packer {
  Archive archive;
  Progress *progress;
  char *piece;
  size_t at; /* in the member that is open */
} Packer;

typedef struct Member {
  Packer *packer;
  const Buffer *buffer;
  Text header;
} Member;

static Status next_bytes(const Member *member, void *to, size_t *size) {
  Packer *packer = member->packer;
  if (packer->at < member->header.size) {
    *size = least(*size, member->header.size - packer->at);
    memcpy(to, member->header.data + packer->at, *size);
    return OK;
  }
  size_t at = packer->at - member->header.size, within = at % PIECE_BYTES;
  size_t left = least(PIECE_BYTES - within, member->buffer->layout->bytes - at);
  if (within == 0 && left > 0) {
    TRY(buffer_read(member->buffer, at, packer->piece, left));
    TRY(progress_advance(packer->progress, left));
  }
  *size = least(*size, left);
  memcpy(to, packer->piece + within, *size);
  return OK;
}

static zip_int64_t on_member(void *state, void *data, zip_uint64_t wanted,
                             zip_source_cmd_t command) {
  const Member *member = state;
  Packer *packer = member->packer;
  size_t size = wanted;
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT:
      return give_size(data, member->header.size + member->buffer->layout->bytes);
    case ZIP_SOURCE_OPEN: packer->at = 0; return 0;
    case ZIP_SOURCE_READ:
      if (packer->archive.cursor.status == OK)
        packer->archive.cursor.status = next_bytes(member, data, &size);
      packer->at += size;
      return packer->archive.cursor.status == OK ? (zip_int64_t)size : -1;
    default: return answer(data, command);
  }
}

static Status add_source(Archive *archive, const char *name, Member *member, bool compress) {
  zip_source_t *source = zip.source_function_create(on_member, member, NULL);
  if (!source) return fail("cannot start libzip: not enough memory on the host");
  zip_int64_t index = zip.file_add(archive->zip, name, source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip.source_free(source);
    return fail("a name must be valid UTF-8 (%s)", zip.strerror(archive->zip));
  }
  /* libzip's own level is the slowest. This one is NumPy's. */
  zip.set_file_compression(archive->zip, (zip_uint64_t)index,
                           compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compress ? 6 : 0);
  return OK;
}

static Status add_member(Member *member, const char *name, bool compress) {
  if (strlen(name) > NAME_LIMIT) return fail("a name has at most %d bytes", NAME_LIMIT);
  TRY(npy_format(member->buffer->layout, &member->header));
  Text file = {0};
  text_format(&file, "%s%s", name, suffix);
  Status status = text_status(&file);
  if (status == OK) status = add_source(&member->packer->archive, file.data, member, compress);
  text_free(&file);
  return status;
}

static Status pack(Packer *packer, Member *members, const Output *output) {
  static const char empty[22] = "PK\5\6"; /* libzip writes no archive without members */
  Archive *archive = &packer->archive;
  TRY(archive_start(archive, ZIP_TRUNCATE));
  if (output->count == 0) return disk_write(output->descriptor, empty, sizeof empty);
  for (size_t i = 0; i < output->count; i++) {
    const Tensor *tensor = &output->tensors[i];
    members[i] = (Member){packer, &tensor->buffer};
    TRY(within_tensor(add_member(&members[i], tensor->name, output->compress), tensor->name));
  }
  if (zip.close(archive->zip) != 0) return refuse_zip(archive, zip.strerror(archive->zip));
  archive->zip = NULL;
  return archive->cursor.status;
}

static Status save_npz(Output *output) {
  if (output->count > MEMBER_LIMIT) return fail("a .npz file has at most %d members", MEMBER_LIMIT);
  tensors_sort(output->tensors, output->count, tensor_by_name);
  Packer packer = {{{output->descriptor}}, &output->progress, mem_resize(NULL, PIECE_BYTES)};
  Member *members = packer.piece ? mem_array(output->count, sizeof *members) : NULL;
  Status status = members ? pack(&packer, members, output) : FAILED;
  archive_stop(&packer.archive);
  for (size_t i = 0; members && i < output->count; i++) text_free(&members[i].header);
  mem_free(members);
  mem_free(packer.piece);
  return status;
}

const Format npz_files = {"npz",     open_npz, pick_npz,           load_npz,
                          close_npz, save_npz, 1 << SAVE_COMPRESS, .has_names = true};
#endif
