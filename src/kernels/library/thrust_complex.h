// <thrust/complex.h>, whose own text needs the host's library.
#ifndef __GG_THRUST_COMPLEX_H
#define __GG_THRUST_COMPLEX_H

#include <cuda/std/complex>

namespace thrust {
// clang-format off
using cuda::std::complex; using cuda::std::polar; using cuda::std::abs; using cuda::std::arg;
using cuda::std::norm; using cuda::std::conj; using cuda::std::exp; using cuda::std::log;
using cuda::std::sqrt; using cuda::std::pow; using cuda::std::sin; using cuda::std::cos;
using cuda::std::tan; using cuda::std::sinh; using cuda::std::cosh; using cuda::std::tanh;
using cuda::std::real; using cuda::std::imag;
// clang-format on
} // namespace thrust

#endif
