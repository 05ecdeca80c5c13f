/* What a kernel's argument needs on the device besides its buffers: the table of addresses behind a
   list, or a texture object.

   A descriptor never changes, and is found by what it describes. So a launch that is repeated makes
   none, and a graph whose buffers change is patched with another while earlier replays still read
   the old. Each is a storage, which its work reads. The device keeps those that were used lately,
   and a plan keeps its own. */
#ifndef GG_CORE_DEVICE_DESCRIPTOR_H
#define GG_CORE_DEVICE_DESCRIPTOR_H

#include "core/device/storage.h"

typedef struct Descriptor {
  Storage *storage;
  uint64_t argument; /* what the kernel is given */
  /* The rest is this file's own. */
  Device *device;
  uint64_t round;
  void *memory;
  size_t bytes;
  bool is_texture;
} Descriptor;

/* Starts a round. What the others give lasts until the next one does, and then for as long as
   somebody retains its storage. */
void descriptors_begin(Device *device);

Status descriptor_of_addresses(Device *device, const void *addresses, size_t bytes,
                               const Descriptor **out);

/* With a `pitch`, the object samples memory of its own, which has rows of so many bytes, and
   starts at descriptor_staging. The caller copies the texels there. */
Status descriptor_of_texture(Device *device, const Texture *texture, int64_t pitch,
                             const Descriptor **out);
void *descriptor_staging(const Descriptor *descriptor);

void descriptors_trim(Device *device); /* drops all that neither a plan nor this round uses */
void descriptors_close(Device *device);

#endif
