// NEON with the dot-product extension.
#include "cpu/neon.hpp"

namespace sszsl {
extern const Kernels kNeonDot = make_kernels("neondot");
}
