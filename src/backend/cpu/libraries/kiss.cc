#include <kissfft/kissfft.hh>

extern "C" {
#include "backend/cpu/libraries/kiss.h"
}

struct Kiss {
  kissfft<double> forward;
};

Kiss *kiss_new(size_t points) try {
  return new Kiss{{points, false}};
} catch (const std::exception &) {
  return nullptr;
}

void kiss_free(Kiss *kiss) { delete kiss; }

void kiss_transform(const Kiss *kiss, const void *in, void *out) {
  using Complex = std::complex<double>;
  kiss->forward.transform(static_cast<const Complex *>(in), static_cast<Complex *>(out));
}
