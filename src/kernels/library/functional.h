// <functional>, as far as a device can have it.
#ifndef __GG_FUNCTIONAL_H
#define __GG_FUNCTIONAL_H

#include <cuda/std/functional>

namespace std {
using namespace ::cuda::std;
}

#endif
