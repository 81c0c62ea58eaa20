// Chooses the instruction set at run time.
#include <atomic>
#include <cstdlib>

#include "cpu/kernels.hpp"
#include "sszsl/sszsl.hpp"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace sszsl {

extern const Kernels kAvx512, kAvx512Bw, kAvx2, kNeonDot, kNeon, kPortable;

namespace {

std::vector<const Kernels*> runnable() {
  std::vector<const Kernels*> sets;
#if defined(__x86_64__)
  __builtin_cpu_init();
  const bool avx512 =
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (avx512 && __builtin_cpu_supports("avx512vnni")) sets.push_back(&kAvx512);
  if (avx512) sets.push_back(&kAvx512Bw);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back(&kAvx2);
#elif defined(__aarch64__)
#if defined(__APPLE__)
  sets.push_back(&kNeonDot);
#elif defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) sets.push_back(&kNeonDot);
#endif
  sets.push_back(&kNeon);
#endif
  sets.push_back(&kPortable);
  return sets;
}

std::atomic<const Kernels*> chosen{nullptr};

}  // namespace

void use_instruction_set(const char* name) {
  std::string names;
  for (const Kernels* set : runnable()) {
    if (!name || !*name || std::string_view(name) == set->name) return chosen.store(set);
    names += (names.empty() ? "" : ", ") + std::string(set->name);
  }
  throw std::invalid_argument("SSZSL_ISA is '" + std::string(name) + "', but this processor runs: " + names + ".");
}

const Kernels& kernels() {
  if (!chosen.load()) use_instruction_set(std::getenv("SSZSL_ISA"));
  return *chosen.load();
}

const char* instruction_set() { return kernels().name; }

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* set : runnable()) names.emplace_back(set->name);
  return names;
}

}  // namespace sszsl
