// AVX-512 without VNNI, as on Skylake.
#include "cpu/avx512.hpp"

namespace sszsl {
extern const Kernels kAvx512Bw = make_kernels("avx512bw");
}
