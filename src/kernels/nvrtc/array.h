// <array>, from the toolkit's own C++ library.
#ifndef __GG_ARRAY_H
#define __GG_ARRAY_H

#include <cuda/std/array>

namespace std {
using namespace ::cuda::std;
}

#endif
