// <iterator>, without the streams.
#ifndef __GG_ITERATOR_H
#define __GG_ITERATOR_H

#include <cuda/std/iterator>

namespace std {
using namespace ::cuda::std;
}

#endif
