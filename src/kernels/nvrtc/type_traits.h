// <type_traits> and <utility>, from the toolkit's own C++ library.
#ifndef __GG_TYPE_TRAITS_H
#define __GG_TYPE_TRAITS_H

#include <cuda/std/type_traits>
#include <cuda/std/utility>

namespace std {
using namespace ::cuda::std;
}

#endif
