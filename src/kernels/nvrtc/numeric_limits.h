// <limits>, from the toolkit's own C++ library.
#ifndef __GG_NUMERIC_LIMITS_H
#define __GG_NUMERIC_LIMITS_H

#include <cuda/std/limits>

namespace std {
using namespace ::cuda::std;
}

#endif
