// <complex>, from the toolkit's own C++ library.
#ifndef __GG_COMPLEX_H
#define __GG_COMPLEX_H

#include <cuda/std/complex>

namespace std {
using namespace ::cuda::std;
}

#endif
