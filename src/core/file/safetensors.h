/* The header of the safetensors format, to and from bytes. */
#ifndef GG_CORE_FILE_SAFETENSORS_H
#define GG_CORE_FILE_SAFETENSORS_H

#include "core/file/file.h"

/* The limit is room for about 150,000 tensors. It is below the format's own, of 100 MB, since
   parsed JSON can take 80 times the memory of its text. */
enum { SAFETENSORS_JSON_AT = 8, SAFETENSORS_JSON_LIMIT = 16 << 20 };

/* The length of the JSON. `start` is a file's first SAFETENSORS_JSON_AT bytes, if it has those. */
Status safetensors_measure(const char *start, size_t file_size, size_t *length);

/* Checks that the tensors share out the rest of the file exactly, and lists them by name. `out`
   starts empty and must be freed, also if this fails. */
Status safetensors_parse(const char *json, size_t length, size_t file_size, Tensors *out);

/* Such as "F32". Null for a dtype that the format lacks. */
const char *safetensors_dtype_name(DType dtype);

/* The length and the JSON of a file with the output's metadata, and its tensors in their order.
   `header` starts empty. */
Status safetensors_format(const Output *output, Text *header);

/* A copy of one string in the '__metadata__' of JSON that safetensors_parse took, or else null. */
Status safetensors_metadata(const char *json, size_t length, const char *key, char **out);

#endif
