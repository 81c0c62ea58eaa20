// NEON.
#include "cpu/neon.hpp"

namespace sszsl {
extern const Kernels kNeon = make_kernels("neon");
}
