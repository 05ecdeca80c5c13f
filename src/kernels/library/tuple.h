// <tuple>, as far as a device can have it.
#ifndef __GG_TUPLE_H
#define __GG_TUPLE_H

#include <cuda/std/tuple>

namespace std {
using namespace ::cuda::std;
}

#endif
