/* A .gpugraph file as a safetensors file: its version, three texts, the weights, and checksums of
   all those. */
#ifndef GG_CORE_SAVED_CONTAINER_H
#define GG_CORE_SAVED_CONTAINER_H

#include "core/file/safetensors.h"

#define FORMAT_VERSION "1"

/* Each part of the weights of this size has a checksum, so that threads can load them. */
enum { CHECKED_BYTES = 1 << 20 };

/* The description and its bytes are as in records.h, and the code is a Store's. */
enum { TEXT_DESCRIPTION, TEXT_BYTES, TEXT_CODE, TEXTS };

/* --- Writing --- */

bool is_reserved_name(const char *name);

/* It pads the texts. Each weight has a name, and a buffer that is all of one storage, in order. */
Status container_write(const char *path, Text texts[TEXTS], const Tensors *weights);

/* --- Reading --- */

typedef struct Container {
  const char *memory; /* or null for a file */
  int descriptor;
  bool is_open;
  size_t size;
  Tensors tensors;
  uint64_t *checksums;
  size_t checksum_count;
  Text texts[TEXTS];
  Storage **targets; /* borrowed, for each tensor: where it is to be loaded, or null */
} Container;

/* These read and check all but the weights. Close it even after a failure. */
Status container_open(Container *container, const char *path);
Status container_open_memory(Container *container, const void *data, size_t size);
void container_close(Container *container);

/* Has that weight loaded into a storage, which must be of its size. */
Status container_aim(Container *container, const char *name, Storage *storage);

/* Checks all the weights, and loads those that were aimed. */
Status container_load(const Container *container);

/* What container.c shares with weights.c. */
enum { FIRST_WEIGHT_CHECKSUM = 1 + TEXTS };
Status container_read(const Container *container, size_t at, void *to, size_t size);
uint64_t checksum_of(const void *data, size_t size);

#endif
