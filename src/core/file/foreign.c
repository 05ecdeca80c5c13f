#include "core/file/foreign.h"

#include <ctype.h>
#include <string.h>

#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/format.h"

enum { HEAD_BYTES = 512 };

static const struct {
  const char *extensions, *magic;
  size_t at;
} headers[] = {
    {"ckpt keras pt pth xlsx zip", "PK\3\4"},
    {"ckpt pt pth", "\x80\2\x8a\n"},
    {"pickle pkl", "\x80\3c"},
    {"pickle pkl", "\x80\4\x95"},
    {"pickle pkl", "\x80\5\x95"},
    {"gguf", "GGUF"},
    {"tflite", "TFL3", 4},
    {"hdf hdf5 keras nc", "\x89HDF"},
    {"nc", "CDF"},
    {"mat", "MATLAB"},
    {"parquet", "PAR1"},
    {"arrow feather", "ARROW1"},
    {"fits", "SIMPLE  ="},
    {"dcm", "DICM", 128},
    {"nii", "n+1", 344},
    {"nrrd", "NRRD"},
    {"vtk", "# vtk"},
    {"ply", "ply"},
    {"glb", "glTF"},
    {"pbm pnm", "P4\n"},
    {"pgm pnm", "P5\n"},
    {"ppm pnm", "P6\n"},
    {"pfm", "PF\n"},
    {"pfm", "Pf\n"},
    {"hdr", "#?R"},
    {"dds", "DDS "},
    {"qoi", "qoif"},
    {"pdf", "%PDF"},
    {"avif heic m4a mov mp4", "ftyp", 4},
    {"mkv webm", "\x1a\x45\xdf\xa3"},
    {"avi", "RIFF"},
    {"aif aiff", "FORM"},
    {"mp3", "ID3"},
    {"ogg opus", "OggS"},
    {"gz tgz", "\x1f\x8b\x08"},
    {"bz2", "BZh"},
    {"xz", "\xfd\x37zXZ"},
    {"zst", "\x28\xb5\x2f\xfd"},
    {"7z", "7z\xbc\xaf"},
    {"tar", "ustar", 257},
};

static const char textual[] = "html json jsonl svg toml tsv txt xml yaml yml";

/* Numbers may be all printing characters, as the float 0.7 is, but text also has separators. */
static bool is_text(const char *head, size_t size) {
  size_t i = bom_size(head, size);
  while (i < size && isascii(head[i]) && (isgraph(head[i]) || isspace(head[i]))) i++;
  return i == size && strpbrk(head, " \t\n,");
}

Status foreign_check(const Input *input, const char *path) {
  char head[HEAD_BYTES + 1] = "";
  size_t size = least(input->size, HEAD_BYTES);
  if (dtypes[input->wanted].size == 1) return OK;
  TRY(disk_read(input->descriptor, 0, head, size));
  if (path_has_extension(path, textual) && is_text(head, size))
    return fail("it is text: load it as \"uint8\", or give format = \"raw\" to read its characters "
                "as numbers");
  for (size_t i = 0; i < COUNT_OF(headers); i++)
    if (path_has_extension(path, headers[i].extensions) &&
        starts_with(head + headers[i].at, headers[i].magic))
      return format_refuse(path);
  return OK;
}
