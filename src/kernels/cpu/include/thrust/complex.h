#pragma once
#include <complex>

namespace thrust {
using namespace ::std;
}
