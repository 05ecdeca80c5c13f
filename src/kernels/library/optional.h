// <optional>, as far as a device can have it.
#ifndef __GG_OPTIONAL_H
#define __GG_OPTIONAL_H

#include <cuda/std/optional>

namespace std {
using namespace ::cuda::std;
}

#endif
