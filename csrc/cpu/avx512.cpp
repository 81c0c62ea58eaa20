// AVX-512 with VNNI.
#include "cpu/avx512.hpp"

namespace sszsl {
extern const Kernels kAvx512 = make_kernels("avx512");
}
